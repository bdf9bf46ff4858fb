// A Secret's value is planted where each language trips over it, and is looked for in all that every command puts out.

import assert from 'node:assert/strict';
import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { accessReview, question } from '../support/access.ts';
import { ruleFor } from '../support/gatekeeper.ts';
import { clusterPolicy, denyIf, resources } from '../support/kyverno.ts';
import { startLiveCluster } from '../support/live-cluster.ts';
import { applying, checks, kyvernoPolicy, nativePolicy, rule } from '../support/native.ts';
import { pratique, projectFolder } from '../support/pratique.ts';
import { useOpa } from '../support/rego.ts';
import { scratch } from '../support/scratch.ts';
import { needsCluster } from '../support/tools.ts';

const VALUE = 'planted-hunter2';
const ENCODED = btoa(VALUE);
const PLANTED = new RegExp(`hunter2|${ENCODED.slice(4)}`);

const labels = { planted: 'yes' };
const secret = (name) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: 'default', labels },
  data: { password: ENCODED },
});
const configMap = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'default', labels } });

const objectSelector = { matchLabels: labels };
const on = (resource) => ({
  matchConstraints: { resourceRules: [rule(resource, { apiGroups: [''], apiVersions: ['v1'] })], objectSelector },
});
const failing = (value) => ({ validations: checks(`{'a': true}[${value}]`) });
const quoting = (value) => ({ validations: [{ expression: 'false', messageExpression: `'it is ' + ${value}` }] });
const kinds = (kind) => ({ match: { kinds: [{ apiGroups: [''], kinds: [kind] }], labelSelector: objectSelector } });

const READS_SECRET = {
  match: resources({ kinds: ['ConfigMap'], selector: objectSelector }),
  context: [{ name: 'found', apiCall: { urlPath: '/api/v1/namespaces/default/secrets/stored' } }],
};
const JUDGES_SECRET = { match: resources({ kinds: ['Secret'], selector: objectSelector }) };

const inTypeScript = (name, resource, body, more = '') => `import { defineValidation } from 'pratique';
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
export default defineValidation({
  name: '${name}',
  match: { apiGroups: [''], resources: ['${resource}'], objectSelector: ${JSON.stringify(objectSelector)} },
  ${resource === 'secrets' ? '' : 'reads: [SECRET],'}
  ${more}
  async validate({ object }, { state }) {
    const secret = object.data ? object : await state.get({ ...SECRET, namespace: 'default', name: 'stored' });
    const value = atob(secret.data.password);
    ${body}
  },
});`;

const BESIDE_ADMISSION = `import { defineAuthorizer, defineGeneration } from 'pratique';
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const trip = async (state) => BigInt((await state.get({ ...SECRET, namespace: 'default', name: 'stored' })).data.password);
export const access = defineAuthorizer({ name: 'access', reads: [SECRET], authorize: (_, { state }) => trip(state) });
export const copies = defineGeneration({
  name: 'copies',
  match: { apiGroups: [''], resources: ['configmaps'], objectSelector: ${JSON.stringify(objectSelector)} },
  reads: [SECRET],
  writes: [{ apiVersion: 'v1', kind: 'ServiceAccount' }],
  generate: (_, { state }) => trip(state),
});`;

/** For each language, a policy on ConfigMaps that reads the Secret, and one that judges Secrets. */
function policiesThat(how: 'fail' | 'quote') {
  const inCel = how === 'fail' ? failing : quoting;
  const inKyverno = (value) =>
    how === 'fail'
      ? denyIf(`{{ parse_json(base64_decode(${value})) }} {{ add(${value}, \`1\`) }}`, 'Equals', 'a')
      : { message: `it is {{ ${value} }}`, deny: {} };
  const inRego = (value) =>
    how === 'fail'
      ? `secret := ${value}; count({k: v | k := secret; v := [secret, 1][_]}) > 0; msg := "never"`
      : `msg := sprintf("it is %v", [${value}])`;
  const inCode = how === 'fail' ? 'BigInt(value);' : "return [{ message: 'it is ' + value }];";
  const paramRef = { name: 'stored', namespace: 'default', parameterNotFoundAction: 'Deny' };
  const paramKind = { apiVersion: 'v1', kind: 'Secret' };
  const inResource = "string(resource.Get('v1', 'secrets', 'default', 'stored').data.password)";
  const deny = { validationActions: ['Deny'] };
  return {
    'all.yaml': [
      ...nativePolicy('cel-reads', { ...on('configmaps'), paramKind, ...inCel('params.data.password') }, { paramRef }),
      ...nativePolicy('cel-judges', { ...on('secrets'), ...inCel('object.data.password') }),
      kyvernoPolicy('kyverno-cel-reads', { ...on('configmaps'), ...deny, ...inCel(inResource) }),
      kyvernoPolicy('kyverno-cel-judges', { ...on('secrets'), ...deny, ...inCel('object.data.password') }),
      clusterPolicy('kyverno-reads', { ...READS_SECRET, validate: inKyverno('found.data.password') }),
      clusterPolicy('kyverno-judges', { ...JUDGES_SECRET, validate: inKyverno('request.object.data.password') }),
      ...ruleFor(
        'rego-reads',
        inRego('data.inventory.namespace.default.v1.Secret.stored.data.password'),
        kinds('ConfigMap'),
      ),
      ...ruleFor('rego-judges', inRego('input.review.object.data.password'), kinds('Secret')),
      {
        apiVersion: 'syncset.gatekeeper.sh/v1alpha1',
        kind: 'SyncSet',
        metadata: { name: 'secrets' },
        spec: { gvks: [{ group: '', version: 'v1', kind: 'Secret' }] },
      },
      ...nativePolicy('marks', {
        ...on('secrets'),
        mutations: [applying("Object{metadata: Object.metadata{annotations: {'a': 'b'}}}")],
      }),
    ],
    'reads.ts': inTypeScript('typescript-reads', 'configmaps', inCode),
    'judges.ts': inTypeScript('typescript-judges', 'secrets', inCode),
    'ignored.ts': inTypeScript('typescript-ignored', 'configmaps', 'BigInt(value);', "failurePolicy: 'Ignore',"),
    'beside.ts': BESIDE_ADMISSION,
    'cases.test.yaml': {
      cases: [
        { object: configMap('a'), expect: { allowed: true } },
        { object: secret('a'), expect: { allowed: true } },
      ],
    },
  };
}

const NAMES = ['cel', 'kyverno-cel', 'kyverno', 'rego', 'typescript'].flatMap((each) => [
  `${each}-reads`,
  `${each}-judges`,
]);

const textUnder = (folder) =>
  (readdirSync(folder, { recursive: true }) as string[])
    .map((name) => join(folder, name))
    .flatMap((path) => (statSync(path).isFile() ? readFileSync(path, 'utf8') : []))
    .join('\n');

describe("a Secret's value", needsCluster('opa'), () => {
  let live;
  const outputs = new Map<string, string>();
  const note = (name, text) => outputs.set(name, text);

  async function run(...args) {
    const { code, output } = await pratique([...args, '--project', live.folder]);
    assert.doesNotMatch(output, /unknown (option|command)|^\s+at /m);
    note(args.join(' '), output);
    return { code, output };
  }

  /** Serves the policies, and sends a write of each kind. Gives what the requester was told. */
  async function serve(how) {
    outputs.clear();
    const cluster = { name: 'test', enforcement: 'deny', sendSecrets: true, state: { file: 'state.yaml' } };
    await live.use({ clusters: [cluster], authorizers: [{ type: 'TypeScript', name: 'access' }] }, policiesThat(how), {
      'state.yaml': secret('stored'),
    });
    const answers = [await live.create(configMap('new')), await live.create(secret('new'))];
    const told = answers.map(({ text }) => text).join();
    for (const name of NAMES) assert.ok(told.includes(`[${name}]`), `${name} in ${told}`);
    return told;
  }

  /** The commands whose output is kept, or is shown to others than the requester. */
  async function runStoring() {
    const cluster = ['--cluster', 'test', '--kubeconfig', live.plane.kubeconfig];
    const records = scratch();
    const log = join(scratch({ log: live.served.process.stdout }), 'log');
    note('serve', live.served.process.stdout + live.served.process.stderr);
    const { output } = await run('scan', ...cluster, '--write-records', records);
    for (const name of NAMES) assert.match(output, new RegExp(`(?<!-)${name}`));
    note('records', textUnder(records));
    await run('scan', ...cluster, '-o', 'policyreport');
    await run('report', '-f', log, '--scans', records, '-o', 'html');
    const { uid } = live.served.log().find(({ verdict }) => verdict === 'denied');
    assert.match((await run('explain', uid, '-f', log)).output, /typescript-reads/);
    const plan = ['plan', '--against', projectFolder(), '--live', ...cluster];
    assert.match((await run(...plan, '-o', 'json')).output, /typescript-reads/);
    return { cluster, log, plan };
  }

  const assertUnseen = () =>
    assert.deepEqual(
      [...outputs].filter(([, text]) => PLANTED.test(text)).map(([name]) => name),
      [],
    );

  before(async () => {
    useOpa();
    live = await startLiveCluster();
    await live.make(secret('stored'));
    await live.make(configMap('stored'));
  });
  after(() => live?.stop());

  test('is in no output when a policy fails on it', async () => {
    note('the refusals', await serve('fail'));
    const { cluster, log, plan } = await runStoring();
    const manifests = join(scratch({ 'in.yaml': [configMap('a'), secret('a')] }), 'in.yaml');
    const endpoint = ['--url', live.served.url, '--ca-file', live.served.caFile];
    for (const format of ['json', 'sarif']) await run('scan', ...cluster, '-o', format);
    await run('scan', ...cluster, '--propose-exceptions');
    await run('report', '-f', log);
    for (const format of ['text', 'markdown']) await run(...plan, '-o', format);
    for (const format of ['text', 'sarif', 'junit']) await run('check', '-f', manifests, '-o', format);
    // This format gives back the objects that it was given.
    const { stdout } = await pratique(['check', '--project', live.folder, '-f', manifests, '-o', 'json']);
    note('check -o json', JSON.stringify(JSON.parse(stdout).objects.map(({ object: _, ...rest }) => rest)));
    for (const command of ['status', 'doctor', 'apply']) await run(command, ...cluster, ...endpoint);
    await run('manifests', '--cluster', 'test', ...endpoint);
    await run('export', '--cluster', 'test');
    assert.match((await run('reconcile', ...cluster)).output, /\[copies\].*threw/);
    assert.match((await run('can-i', 'get', 'pods', '--as', 'dev', '--cluster', 'test')).output, /access.*threw/);
    note(
      'an access review',
      (await live.served.post('/authorize/test', accessReview(question('dev', 'get', 'pods')))).text,
    );
    assert.match(outputs.get('an access review'), /access: threw/);
    await run('import', ...cluster, '--dry-run');
    await run('cutover', ...cluster, ...endpoint);
    await run('verify', `127.0.0.1:${live.served.port}/app:1`);
    const answer = JSON.stringify({ release: '1', url: live.served.url });
    const driver = join(scratch({ driver: `#!/bin/sh\necho '${answer}'` }), 'driver');
    chmodSync(driver, 0o755);
    const rollout = ['rollout', '--driver', driver, '--watch', '0s', '--ca-file', live.served.caFile];
    assert.match((await run(...rollout, '--kubeconfig', live.plane.kubeconfig)).output, /deploying build/);
    await run('test');
    await run('build');
    // A snapshot has to hold it, so only its owner may read that, whatever the file's mode was before.
    const snapshot = join(scratch({ 'state.yaml': '' }), 'state.yaml');
    await run('scan', ...cluster, '--write-state', snapshot);
    assert.equal(statSync(snapshot).mode & 0o777, 0o600);
    await run('cluster', 'add', 'other');
    await run('init', scratch());
    assertUnseen();
  });

  test('is shown only to the requester when a policy quotes it', async () => {
    assert.match(await serve('quote'), PLANTED);
    await runStoring();
    assertUnseen();
  });
});
