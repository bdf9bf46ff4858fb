import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, describe, test } from 'node:test';
import { parse } from 'yaml';
import { scaffold } from '../../../infra/operate/init/scaffold.ts';
import { loadProject } from '../../../infra/project/load.ts';
import { buildIdOf } from '../../../infra/project/project-module.ts';
import { packProject, podText, TOKEN_HASH } from '../../support/pack-project.ts';
import { pratique, pratiqueOk, projectFolder } from '../../support/pratique.ts';
import { run } from '../../support/processes.ts';
import { scratch, writeFiles } from '../../support/scratch.ts';
import { envWith, findTool, needs } from '../../support/tools.ts';

const deployment = (name, { image = 'web:1', more = '', replicas = 1 } = {}) => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  replicas: ${replicas}
  selector: { matchLabels: { owner: a } }
  template:
    metadata: { labels: { owner: a } }
    spec:
      containers:
        - name: side
          image: side:1
        - name: web
          image: ${image}
${more}`;
const ingress = (name) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name, namespace: 'shop' },
  spec: { rules: [{ host: 'shop.example' }] },
});
const small = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels: { size: 'small' } } };

describe('a pack', needs('opa', 'helm', 'kustomize', 'git'), () => {
  let project, pack, build;
  const buildFrom = async (folder) => {
    const file = join(scratch(), 'made/pack.mjs');
    const printed = await pratiqueOk(['build', '--project', folder, '--pack', file], { env: envWith('opa') });
    return [file, /build (\w+):/.exec(printed)[1]];
  };
  /** In a folder with only these files, and with no program on PATH unless `env` is given. */
  const check = (files, args, { file = pack, env = { PATH: scratch() } } = {}) =>
    pratique(['check', '--pack', file, '--cluster', 'prod', '-n', 'shop', ...args], { cwd: scratch(files), env });
  const placesIn = (text) =>
    [...text.matchAll(/^(\S+?:\d+):\d+: error: (\S+) .*?\[(.*?)\]/gm)].map(([, ...parts]) => parts.join(' '));

  before(async () => {
    project = packProject();
    [pack, build] = await buildFrom(project);
  });

  test('it alone refuses a bad manifest, passes a good one, and names what it did not judge', async () => {
    const files = {
      'bad.yaml': podText({}),
      'good.yaml': podText({ owner: 'a' }),
      'more.yaml': deployment('web', { replicas: 9 }),
      'in.yaml': ingress('a'),
    };
    const bad = await check(files, ['-f', 'bad.yaml']);
    assert.equal(bad.code, 1, bad.output);
    assert.match(bad.stdout, /deny +\[owned\] name an owner/);
    assert.match(bad.stdout, /not judged \[unique-ingress-host\] it reads the cluster's objects/);
    assert.match(bad.stdout, /not judged \[resolvable\] it needs a registry/);
    const good = await check(files, ['-f', 'good.yaml', 'more.yaml', 'in.yaml', '-o', 'json']);
    assert.equal(good.code, 0, good.output);
    const report = JSON.parse(good.stdout);
    assert.deepEqual(
      report.objects.map(({ verdict, notJudged }) => [verdict, ...notJudged]),
      [
        ['allowed', 'resolvable'],
        ['allowed', 'resolvable', 'max-replicas'],
        ['allowed', 'unique-ingress-host'],
      ],
    );
    assert.equal(report.build, build);
  });

  test('it says which build it is, and holds no credential, address or path', async () => {
    const text = readFileSync(pack, 'utf8');
    const printed = await pratiqueOk(['build', '--project', project], { env: envWith('opa') });
    assert.match(printed, new RegExp(`build ${build}:`));
    assert.ok(text.startsWith(`// Pratique pack, build ${build}, `));
    assert.doesNotMatch(text, /private-|PRIVATE_/);
    for (const secret of [TOKEN_HASH.slice(7), project, process.cwd()]) assert.ok(!text.includes(secret), secret);
    // A relative path would tell of the machine too, and differs with the project's depth.
    const deeper = join(scratch(), 'one/two/three');
    cpSync(project, deeper, { recursive: true });
    const [other] = await buildFrom(deeper);
    assert.ok(readFileSync(other, 'utf8') === text, 'the pack depends on where the project is');
  });

  test('--state gives policies their objects, with a pack and with the project', async () => {
    const files = {
      'state.yaml': [ingress('other'), small],
      'in.yaml': ingress('a'),
      'web.yaml': deployment('web', { replicas: 9 }),
    };
    const args = ['-f', 'in.yaml', 'web.yaml', '--state', 'state.yaml', '-o', 'lines'];
    const expected = [
      'in.yaml:8 ingress.networking.k8s.io/a unique-ingress-host',
      'web.yaml:6 deployment.apps/web max-replicas',
    ];
    const packed = await check(files, args);
    assert.deepEqual([packed.code, placesIn(packed.stdout)], [1, expected]);
    const live = { server: 'https://127.0.0.1:1', token: { env: 'NOT_SET' } };
    const own = projectFolder({
      clusters: [{ name: 'prod', enforcement: 'deny', state: live }],
      policies: [{ name: 'unique-ingress-host' }],
    });
    const direct = await pratique(['check', '--project', own, ...args], { cwd: scratch(files) });
    assert.deepEqual([direct.code, placesIn(direct.stdout)], [1, expected.slice(0, 1)]);
  });

  test('one that is newer, cut short or no pack is refused, and one that an editor saved again works', async () => {
    const text = readFileSync(pack, 'utf8');
    const outcome = async (content) => {
      const { code, stderr } = await check({ 'a.pack': content, 'a.yaml': podText({ owner: 'a' }) }, ['-f', 'a.yaml'], {
        file: 'a.pack',
      });
      return `${code} ${stderr}`;
    };
    assert.match(
      await outcome(`${text.replace(/pratique [\d.]+/, 'pratique 99.0.0')}\nprocess.exit(7)`),
      /^2 .*made by pratique 99.0.0, which is newer.*\n.*upgrade/,
    );
    assert.match(await outcome(text.slice(0, text.length / 2)), /^2 .*is damaged/);
    assert.match(await outcome('process.exit(7)'), /^2 a.pack: error: is not a pack/);
    assert.equal(await outcome(`\ufeff${text.replaceAll('\n', '\r\n')}`), '0 ');
    assert.equal(await outcome(Buffer.from(`\ufeff${text}`, 'utf16le').swap16()), '0 ');
  });

  test('the exception that it proposes, saved as a file of its own, lets in that workload and no other', async () => {
    const more = '      hostPID: true\n';
    const files = {
      'web.yaml': deployment('web', { more }).replaceAll('owner', 'app'),
      'other.yaml': deployment('other', { more }),
    };
    const { code, stdout } = await check(files, ['-f', 'web.yaml', '--propose-exceptions']);
    assert.equal(code, 1);
    // The second is for its Pods, which would be refused once the Deployment was let in.
    assert.deepEqual(
      parse(stdout)
        .exceptions.map(({ policy, clusters, namespaces, workloads, checks }) => [
          policy,
          clusters,
          namespaces,
          workloads,
          checks,
        ])
        .sort()
        .reverse(),
      [
        ['pod-security', ['hostNamespaces']],
        ['owned', undefined],
      ].map(([policy, checks]) => [policy, ['prod'], ['shop'], [{ kind: 'Deployment', name: 'web' }], checks]),
    );
    const [file] = await buildFrom(packProject({ 'exceptions/shop/web.yaml': stdout }));
    const after = await check(files, ['-f', 'web.yaml', 'other.yaml', '-o', 'lines'], { file });
    assert.match(after.stdout, /^other.yaml:16:16: error: deployment.apps\/other .*\n$/);
  });

  const repository = {
    'deploy/plain.yaml': deployment('plain', { image: 'web:latest' }),
    'deploy/values-prod.yaml': 'tag: latest\n',
    'deploy/chart/Chart.yaml': { apiVersion: 'v2', name: 'another-name', version: '1.0.0' },
    'deploy/chart/values.yaml': 'tag: "1"\nhost: true\n',
    'deploy/chart/templates/web.yaml': `{{- /* A comment\nof two lines */ -}}\n${deployment('{{ .Release.Name }}-web', {
      image: '"web:{{ .Values.tag }}"',
      more: '      {{- if .Values.host }}\n      hostPID: true\n      {{- end }}\n',
    })}`,
    // The base alone would be refused for its image.
    'deploy/base/kustomization.yaml': { resources: ['web.yaml'] },
    'deploy/base/web.yaml': deployment('web', { image: 'web:latest', more: '      hostIPC: true\n' }),
    'deploy/prod/kustomization.yaml': {
      resources: ['../base'],
      namePrefix: 'prod-',
      images: [{ name: 'web', newTag: '2' }],
      patches: [{ path: 'root.yaml' }],
    },
    'deploy/prod/root.yaml': `apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  template:
    spec:
      containers:
        - name: web
          securityContext:
            privileged: true
`,
  };

  test('findings are on the lines at fault, in plain files, templates, bases and patches', async () => {
    const args = ['-f', 'deploy', '--values', 'deploy/values-prod.yaml', '--release', 'shop', '-o', 'lines'];
    const { code, stdout, output } = await check(repository, args, { env: envWith('helm', 'kustomize') });
    assert.equal(code, 1, output);
    assert.deepEqual(placesIn(stdout).sort(), [
      'deploy/base/web.yaml:16 deployment.apps/prod-web pod-security',
      'deploy/chart/templates/web.yaml:17 deployment.apps/shop-web pinned',
      'deploy/chart/templates/web.yaml:19 deployment.apps/shop-web pod-security',
      'deploy/plain.yaml:15 deployment.apps/plain pinned',
      'deploy/prod/root.yaml:10 deployment.apps/prod-web pod-security',
    ]);
    const without = await check(repository, args);
    assert.equal(without.code, 2);
    assert.match(
      without.stderr,
      /Chart.yaml: error: rendering it needs helm.*kustomization.yaml: error: rendering it needs kustomize or kubectl/s,
    );
  });

  test("the workflow publishes it with the Action and the hook, and both judge a team's repository", async () => {
    const files = scaffold('none');
    const identity = {
      GIT_AUTHOR_NAME: 'Test',
      GIT_AUTHOR_EMAIL: 'test@example.com',
      GIT_COMMITTER_NAME: 'Test',
      GIT_COMMITTER_EMAIL: 'test@example.com',
    };
    const tools = envWith('helm', 'kustomize');
    const env = {
      ...tools,
      ...identity,
      PATH: `${dirname(process.execPath)}:${dirname(findTool('git'))}:${tools.PATH}`,
      GITHUB_SHA: 'abc',
    };
    const shell = (cwd, script, more = {}) =>
      run('bash', ['-eo', 'pipefail', '-c', script], { cwd, env: { ...env, ...more } });
    const ok = async (cwd, script) => {
      const { code, output } = await shell(cwd, script);
      assert.equal(code, 0, output);
    };
    const [origin, platform, published, team] = [scratch(), scratch(files), scratch(), scratch(repository)];
    const publish = parse(files['.github/workflows/pratique.yml']).jobs.pack.steps.at(-1).run;
    await ok(origin, 'git init -q --bare');
    await ok(platform, `git init -q && git add . && git commit -qm Start && git remote add origin ${origin}`);
    writeFiles(platform, { 'teams/pack.mjs': 'console.log("an older pack")' });
    await ok(platform, publish);
    await ok(published, `git clone -q --branch pack ${origin} .`);
    cpSync(pack, join(platform, 'teams/pack.mjs'));
    await ok(platform, publish);

    const [{ entry }] = parse(readFileSync(join(published, '.pre-commit-hooks.yaml'), 'utf8'));
    const hook = () => shell(team, `${join(published, entry)} --cluster prod -f deploy/plain.yaml`);
    const hooked = await hook();
    assert.deepEqual(
      [hooked.code, placesIn(hooked.stdout)],
      [1, ['deploy/plain.yaml:15 deployment.apps/plain pinned']],
    );
    for (const path of [origin, join(published, 'fetched')]) rmSync(path, { recursive: true });
    const offline = await hook();
    assert.deepEqual([offline.code, offline.stdout], [1, hooked.stdout]);
    assert.match(offline.stderr, /Cannot fetch the newest policies/);

    const step = parse(readFileSync(join(published, 'action.yml'), 'utf8')).runs.steps.at(-1);
    const summary = join(scratch(), 'summary');
    const inputs = {
      PATHS: 'deploy/chart\n deploy/prod\n',
      CLUSTER: 'prod',
      NAMESPACE: 'shop',
      VALUES: '',
      RELEASE: 'shop',
      STATE: '',
    };
    assert.deepEqual(Object.keys(step.env), Object.keys(inputs));
    const acted = await shell(team, step.run, {
      ...inputs,
      GITHUB_ACTION_PATH: published,
      GITHUB_STEP_SUMMARY: summary,
    });
    assert.equal(acted.code, 1, acted.output);
    assert.match(
      acted.stdout,
      /^::error file=deploy\/chart\/templates\/web.yaml,line=19,title=pod-security::deployment.apps\/shop-web /m,
    );
    assert.match(readFileSync(summary, 'utf8'), /^ {4}exceptions:\n.*name: shop-web/ms);
  });
});

test('exceptions in files of their own are part of the build, and a mistake is reported in its file', async () => {
  const exception = (name, more = {}) => ({
    name,
    policy: 'pod-security',
    namespaces: ['shop'],
    expires: '2999-01-01',
    ...more,
  });
  const load = (exceptions, files) =>
    loadProject(projectFolder({ policies: [{ name: 'pod-security' }], exceptions }, {}, files));
  const apart = await load([exception('a')], {
    'exceptions/b.yaml': { exceptions: [exception('b')] },
    'exceptions/none.yml': 'exceptions:\n',
    'exceptions/README.md': 'Ask here.',
  });
  assert.equal(buildIdOf(apart), buildIdOf(await load([exception('a'), exception('b')], {})));
  for (const [content, cause] of [
    [{ exceptions: [exception('a')] }, /b.yaml:2:11: error: two exceptions are named "a"/],
    [{ exceptions: [exception('b', { policy: 'pod-securty' })] }, /b.yaml:3:13: error: no policy named/],
    [{ exceptions: [exception('b', { namespaces: undefined })] }, /b.yaml:2:5: error: exception "b" has no scope/],
    [{ clusters: [] }, /b.yaml:1:1: error: unknown key "clusters"/],
  ]) {
    await assert.rejects(load([exception('a')], { 'exceptions/b.yaml': content }), cause);
  }
});
