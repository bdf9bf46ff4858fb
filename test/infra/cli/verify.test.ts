// Images away from the endpoint: the build, `verify`, `check`, `test`, and `context.images`.

import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, describe, test } from 'node:test';
import { openProject } from '../../../infra/offline/testing/index.ts';
import { loadProject } from '../../../infra/project/load.ts';
import { iamStatementsFor } from '../../../infra/project/needs.ts';
import { FUNCTIONS } from '../../../infra/project/project.ts';
import { loadVerifier } from '../../lib/images/harness.ts';
import { readableBundles } from '../../support/handlers.ts';
import {
  BY_KEY,
  fixture,
  IDENTITY,
  ISSUER,
  KEY_FILES,
  podWith,
  SLSA,
  startSignedRegistry,
  verifyingFleet,
} from '../../support/images.ts';
import { pratique, projectFolder } from '../../support/pratique.ts';
import { scratch, toYaml } from '../../support/scratch.ts';

const registry = await startSignedRegistry();
const { host, tagged, digest } = registry;
after(registry.stop);

const projectWith = (params: object = BY_KEY, files = {}) =>
  projectFolder(verifyingFleet(registry, params), {}, { ...KEY_FILES(), ...files });
const ECR = '111122223333.dkr.ecr.eu-west-1.amazonaws.com';

describe('the build', () => {
  test('names what is wrong with the params, and where', async () => {
    const root = JSON.parse(fixture('trusted-root.generated.json'));
    delete root.tlogs[0].publicKey.validFor;
    const files = {
      'private.key': '-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\nplanted\n',
      'cut.pub': fixture('good.pub').replace(/\n.{20}/, '\n'),
      'undated.json': JSON.stringify(root),
    };
    for (const [params, cause] of [
      [{ signers: [{ keyFile: 'none.pub' }] }, /fleet.yaml:\d+:\d+: error: cannot read none.pub: no such file/],
      [{ signers: [{ keyFile: 'private.key' }] }, /this is a private key/],
      [{ signers: [{ keyFile: 'cut.pub' }] }, /this public key is damaged/],
      [{ signers: [{ key: 'good.pub' }] }, /this is no public key in PEM form/],
      [{ signers: [{ kms: 'gcpkms://projects/a' }] }, /is no key in AWS KMS/],
      [{ threshold: 2 }, /no image can have 2 of 1 signers/],
      [{ images: ['ghcr.io/acme/app:*'] }, /a repository with no tag/],
      [{ images: ['*'] }, /a repository with no tag/],
      [{ images: ['acme/app'] }, /give a host/],
      [{ trustedRootFile: 'good.pub' }, /no usable trusted root: it is not JSON/],
      [{ trustedRootFile: 'undated.json' }, /a log in it has no validFor.start/],
      [{ attestations: [{ type: 'slsaprovenance1' }] }, /give the whole predicate type/],
      [{ attestations: [{ type: SLSA, expression: 'object.a == 1' }] }, /fleet.yaml:\d+:\d+: error: .*object/],
    ] as const) {
      await assert.rejects(loadProject(projectWith({ ...BY_KEY, ...params }, files)), cause);
    }
  });

  test('takes a key as Windows saves it', async () => {
    const files = { 'good.pub': `\ufeff${fixture('good.pub').replaceAll('\n', '\r\n')}` };
    assert.equal(
      await (await loadVerifier(verifyingFleet(registry), {}, files)).judge(registry.pinned('bundle-signed')),
      'allowed',
    );
  });

  test('wants the registries listed', async () => {
    const { policies } = verifyingFleet(registry);
    await assert.rejects(loadProject(projectFolder({ policies }, {}, KEY_FILES())), /fleet.yaml lists none/);
    const { warnings } = await loadProject(
      projectFolder({ policies, registries: [{ host: 'ghcr.io' }] }, {}, KEY_FILES()),
    );
    assert.match(warnings[0].message, /is not under "registries", so its images are all refused/);
    await assert.rejects(loadProject(projectFolder({ registries: [{ host: 'https://ghcr.io' }] })), /with no https/);
    await assert.rejects(
      loadProject(projectFolder({ registries: [{ host: 'docker.io' }, { host: 'index.docker.io' }] })),
      /listed twice/,
    );
  });

  test('gives each function the code and the rights that its policies call for, and no others', async () => {
    const registries = [{ host: ECR }, { host: 'ghcr.io', credentials: { ssm: '/ghcr' } }];
    const built = async (policies) => {
      const project = await loadProject(projectFolder({ registries, policies }));
      const rights = FUNCTIONS.map((name) => iamStatementsFor(project, name) as any[]);
      return {
        rights,
        actions: rights.map((all) => all.flatMap(({ Action }) => Action)),
        code: await readableBundles(project),
      };
    };
    const plain = await built([{ name: 'pinned-images' }]);
    assert.deepEqual(plain.actions, [[], [], []]);
    assert.doesNotMatch(Object.values(plain.code).join(), /lib\/images|sigstore|ghcr/);

    const signers = [{ kms: 'awskms:///alias/release' }];
    const { actions, rights, code } = await built([
      { name: 'verify-images', params: { images: [`${ECR}/**`], signers } },
    ]);
    const toPull = [
      'ecr:GetAuthorizationToken',
      'ecr:BatchGetImage',
      'ecr:GetDownloadUrlForLayer',
      'ecr:BatchImportUpstreamImage',
      'ecr:CreateRepository',
      'ssm:GetParameter',
    ];
    assert.deepEqual(actions, [toPull, [...toPull, 'kms:GetPublicKey'], []]);
    assert.match(JSON.stringify(rights[0][1].Resource), /:ecr:eu-west-1:111122223333:repository\/\*/);
    assert.deepEqual(
      FUNCTIONS.map((name) => code[name].includes('@sigstore/verify')),
      [false, true, false],
    );
  });
});

describe("with the user's Docker credentials", () => {
  const folder = projectWith({ ...BY_KEY, attestations: [{ type: SLSA }] });
  const home = scratch({
    'stored/config.json': JSON.stringify({ auths: { [host]: { auth: btoa('dev:secret') } } }),
    'helped/config.json': JSON.stringify({ auths: { [host]: {} }, credHelpers: { [host]: 'test' } }),
    'docker-credential-test': `#!/bin/sh\n[ "$1 $(cat)" = "get ${host}" ] && echo '{"Username":"dev","Secret":"secret"}'\n`,
  });
  chmodSync(join(home, 'docker-credential-test'), 0o755);
  const cli = (config, args, input = '') => {
    registry.intercept = ({ headers }, response) =>
      headers.authorization !== `Basic ${btoa('dev:secret')}` &&
      Boolean(response.writeHead(401, { 'www-authenticate': 'Basic' }).end());
    const env = { DOCKER_CONFIG: join(home, config), PATH: home + delimiter + process.env.PATH };
    return pratique([...args, '--project', folder], { env, input }).finally(() => {
      registry.intercept = undefined;
    });
  };

  test('verify shows what it found, and why the image passes or not', async () => {
    const passing = await cli('helped', ['verify', tagged('bundle-attested')]);
    assert.equal(passing.code, 0, passing.output);
    assert.match(passing.stdout, /\+ signature \(bundle\) by good.pub\n.*slsa.*\n.*cyclonedx.*by good.pub\n {2}PASSES/);
    const refused = await cli('stored', ['verify', tagged('legacy-sbom-only'), '-o', 'json']);
    const {
      entries: [{ problems, found }],
      ...about
    } = JSON.parse(refused.stdout);
    assert.deepEqual([refused.code, about.verified, about.digest], [1, false, digest('legacy-sbom-only')]);
    assert.match(problems[0], /^is not signed/);
    assert.deepEqual(
      found.map(({ kind, counts }) => [kind, counts]),
      [
        ['attestation', true],
        ['attestation', false],
      ],
    );
    const locked = await cli('none', ['verify', tagged('bundle-attested')]);
    assert.equal(locked.code, 2);
    assert.match(locked.stderr, /could not ask the registry: it answered HTTP 401/);
  });

  test('check denies an unsigned image, and gives no verdict on one that it could not ask about', async () => {
    const input = toYaml([podWith(tagged('legacy-attested')), podWith(tagged('legacy-unsigned'))]);
    const asked = await cli('stored', ['check', '-f', '-'], input);
    assert.equal(asked.code, 1, asked.output);
    assert.deepEqual(asked.stdout.match(/legacy-\w+(?=.*which is not signed)/g), ['legacy-unsigned']);
    const locked = await cli('none', ['check', '-f', '-'], input);
    assert.equal(locked.code, 2);
    assert.match(locked.output, /could not ask the registry/);
  });
});

test('a test states its images, and asks no registry', async () => {
  const signers = [...BY_KEY.signers, { identity: IDENTITY, issuer: ISSUER }];
  const project = await openProject(
    projectWith({ signers, attestations: [{ type: SLSA, expression: 'predicate.ok' }] }),
  );
  const image = tagged('app');
  const verify = (stated, expect) => project.verify({ object: podWith(image), images: { [image]: stated }, expect });
  const attestations = [{ type: SLSA, predicate: { ok: true } }];
  const before = registry.requests.length;

  const pinned = { spec: { containers: [{ image: `${image}@${digest('bundle-signed')}` }] } };
  await verify(
    { digest: digest('bundle-signed'), signedBy: [{ key: fixture('good.pub') }], attestations },
    { allowed: true, mutated: pinned },
  );
  await verify({ signedBy: [signers[1]], attestations }, { allowed: true });
  await verify({}, { message: 'is not signed' });
  await verify({ signedBy: [{ keyFile: 'other.pub' }], attestations }, { message: 'someone else' });
  await verify({ signedBy: [{ identity: 'stranger', issuer: ISSUER }], attestations }, { message: 'someone else' });
  await verify(
    { signedBy: [signers[0]], attestations: [{ type: SLSA, predicate: { ok: false } }] },
    { message: 'for which predicate.ok' },
  );
  await verify({ unreachable: true }, { allowed: false, message: 'could not ask the registry' });
  await assert.rejects(
    project.verify({ object: podWith(image), expect: { allowed: false } }),
    /state it under "images"/,
  );
  assert.equal(registry.requests.length, before);
});

describe('context.images', () => {
  const policy = (calls, body) => `import { defineValidation } from 'pratique';
    export default defineValidation({ name: 'asks', match: { resources: ['pods'] }, ${calls}
      async validate({ object }, { images }) {
        const { image } = object.spec.containers[0];
        const trust = { signers: [{ key: ${JSON.stringify(fixture('good.pub'))} }], transparencyLog: false };
        return [{ message: JSON.stringify(${body}) }];
      } });`;
  const load = (calls, body) =>
    loadVerifier({ registries: [{ host, insecure: true }] }, { 'asks.ts': policy(calls, body) });

  test('resolves, verifies, and gives attestations and the config, and reads no layer', async () => {
    const { judge } = await load(
      "calls: ['signatures'],",
      `[await images.resolve(image), (await images.verify(image, trust)).verified, (await images.config(image)).architecture,
        (await images.attestations(image, trust, '${SLSA}')).map(({ predicate }) => predicate.runDetails.builder.id)]`,
    );
    const ask = async (name) => JSON.parse(/\] (.*) \(id/.exec(await judge(tagged(name)))[1]);
    assert.deepEqual(await ask('bundle-attested'), [
      digest('bundle-attested'),
      true,
      'amd64',
      ['https://ci.test/builder'],
    ]);
    assert.deepEqual(await ask('legacy-sbom-only'), [digest('legacy-sbom-only'), false, 'amd64', []]);
    assert.deepEqual(await ask('legacy-index'), [digest('legacy-index'), true, 'amd64', []]);
    const layer = registry.store.manifest('bundle-attested', 'v1').layers[0].digest;
    assert.ok(!registry.requests.some(({ url }) => url.includes(layer)));
  });

  test('must be declared, and takes no signer without an issuer', async () => {
    await assert.rejects(load('', 'await images.resolve(image)'), /add "calls: \['registries'\]"/);
    await assert.rejects(
      load("calls: ['registries'],", 'await images.verify(image, trust)'),
      /add "calls: \['signatures'\]"/,
    );
    const { judge } = await load(
      "calls: ['signatures'],",
      "await images.verify(image, { signers: [{ identity: 'a' }] })",
    );
    assert.match(
      await judge(tagged('bundle-keyless')),
      /policy error: a signer needs a key, or both an identity and an issuer/,
    );
  });
});
