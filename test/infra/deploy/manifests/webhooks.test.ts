import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse, parseAllDocuments } from 'yaml';
import { createAuthority } from '../../../../infra/operate/serve/certificates.ts';
import { WIDGETS } from '../../../support/custom-resources.ts';
import { pratique, pratiqueOk, projectFolder } from '../../../support/pratique.ts';
import { refuser, stamper } from '../../../support/sample-policies.ts';

const LOCAL = ['--url', 'https://127.0.0.1:8443/'];

async function configurations(folder, args = LOCAL) {
  const documents = parseAllDocuments(await pratiqueOk(['manifests', '--project', folder, ...args]), {
    version: '1.1',
  });
  const [mutating, validating] = documents.map((document) => document.toJS().webhooks);
  return { mutating, validating };
}

test('rules are as narrow as the policies, and leave out what is excluded', async () => {
  const policies = {
    'a.ts': refuser('a', {
      match: "{ apiGroups: [''], resources: ['pods', 'secrets', 'events'], operations: ['CREATE'] }",
    }),
    'b.ts': refuser('b', {
      match: "{ apiGroups: [''], resources: ['services', 'configmaps'], operations: ['CREATE'] }",
    }),
  };
  const fleet = {
    clusters: [{ name: 'test', enforcement: 'warn', excludeNamespaces: ['no'] }],
    policies: [{ name: 'b', match: { resources: ['services'] } }],
  };
  const { mutating, validating } = await configurations(projectFolder(fleet, policies));
  assert.deepEqual(mutating, []);
  assert.equal(validating.length, 1);
  const [{ rules, failurePolicy, namespaceSelector, clientConfig }] = validating;
  assert.deepEqual(rules, [
    { apiGroups: [''], apiVersions: ['*'], operations: ['CREATE'], resources: ['pods', 'services'], scope: '*' },
  ]);
  assert.equal(failurePolicy, 'Ignore');
  assert.deepEqual(namespaceSelector.matchExpressions[0].values, ['kube-node-lease', 'kube-system', 'no']);
  assert.match(clientConfig.url, /^https:\/\/127\.0\.0\.1:8443\/validate\/test\/s3\.[^/]+$/);
});

test('equal selectors share a validating entry, and only neighbours share a mutating one', async () => {
  const spellings = [
    { matchLabels: { a: 'b' } },
    undefined,
    { matchExpressions: [{ key: 'a', operator: 'In', values: ['b'] }] },
  ];
  const entries = ['v', 'm'].flatMap((prefix) =>
    spellings.map((namespaceSelector, index) => ({ name: prefix + index, namespaceSelector })),
  );
  const files = Object.fromEntries(
    entries.map(({ name }) => [`${name}.ts`, (name.startsWith('v') ? refuser : stamper)(name)]),
  );
  const { mutating, validating } = await configurations(projectFolder({ policies: entries }, files));
  assert.deepEqual([validating.length, mutating.length], [2, 3]);
});

test('a cluster with no credential gets configurations for loopback alone', async () => {
  const folder = projectFolder({ endpoint: { domain: 'a.example.com', hostedZoneId: 'Z1' } }, { 'a.ts': refuser('a') });
  for (const args of [[], ['--url', 'https://127.0.0.1.example.com'], ['--service', 'a/b']]) {
    const { code, stdout, stderr } = await pratique(['manifests', '--project', folder, ...args]);
    assert.deepEqual([code, stdout], [2, '']);
    assert.match(stderr, /has no credential/);
  }
  assert.match(
    (await pratique(['manifests', '--project', folder, '--url', 'http://localhost'])).stderr,
    /must start with https/,
  );
});

test("a service's own namespace is excluded, and a key beside the CA is not published", async () => {
  const { cert, key } = await createAuthority();
  const folder = projectFolder({}, { 'a.ts': refuser('a') }, { 'both.pem': (key + cert).replaceAll('\n', '\r\n') });
  await pratiqueOk(['cluster', 'add', 'test', '--project', folder]);
  const { validating } = await configurations(folder, [
    '--service',
    'policy/pratique:8443',
    '--ca-file',
    join(folder, 'both.pem'),
  ]);
  const [{ clientConfig, namespaceSelector }] = validating;
  assert.deepEqual(
    { ...clientConfig.service, path: undefined },
    { namespace: 'policy', name: 'pratique', port: 8443, path: undefined },
  );
  assert.equal(atob(clientConfig.caBundle), cert);
  assert.ok(namespaceSelector.matchExpressions[0].values.includes('policy'));
});

test('fault: credential never sent: the kubeconfig user is named host:443, and is the only one', async () => {
  const folder = projectFolder({ endpoint: { domain: 'a.example.com', hostedZoneId: 'Z1' } }, { 'a.ts': refuser('a') });
  await pratiqueOk(['cluster', 'add', 'test', '--credential', 'bearer', '--project', folder]);
  const token = readFileSync(join(folder, '.pratique/tokens/test'), 'utf8').trim();
  const output = await pratiqueOk(['manifests', '--project', folder, '--api-server-dir', join(folder, 'out')]);
  const file = join(folder, 'out/admission-kubeconfig.yaml');
  assert.deepEqual(parse(readFileSync(file, 'utf8')), {
    apiVersion: 'v1',
    kind: 'Config',
    users: [{ name: 'a.example.com:443', user: { token } }],
  });
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.ok(!output.includes(token));
});

test('on AKS, the configurations are marked so that it adds no selector', async () => {
  const folder = projectFolder(
    { clusters: [{ name: 'test', enforcement: 'deny', platform: 'aks' }] },
    { 'a.ts': refuser('a') },
  );
  const objects = parseAllDocuments(await pratiqueOk(['manifests', '--project', folder, ...LOCAL])).map((document) =>
    document.toJS(),
  );
  assert.deepEqual(
    objects.map(({ metadata }) => metadata.annotations['admissions.enforcer/disabled']),
    ['true', 'true'],
  );
  assert.ok(objects[1].webhooks[0].namespaceSelector.matchExpressions[0].values.includes('aks-command'));
});

test("on GKE Autopilot, a wildcard is written out, with the project's own groups and without what is reserved", async () => {
  const clusters = [{ name: 'test', enforcement: 'deny', platform: 'gke-autopilot' }];
  const files = { 'a.ts': refuser('a', { match: "{ resources: ['*'] }" }), 'crd.yaml': WIDGETS };
  const [{ rules }] = (await configurations(projectFolder({ clusters }, files))).validating;
  const pairs = rules.flatMap(({ apiGroups, resources }) => resources.map((resource) => `${apiGroups}/${resource}`));
  for (const pair of ['/pods', 'apps/*', 'example.com/*']) assert.ok(pairs.includes(pair), pair);
  assert.deepEqual(
    pairs.filter((pair) => /^(\*\/|\/\*|\/nodes|\/persistentvolumes$|certificates)/.test(pair)),
    [],
  );
});

test('on GKE Autopilot, the reader is kept out of kube-system', async () => {
  const state = { server: 'https://127.0.0.1:6443', token: { env: 'READER_TOKEN' } };
  const clusters = [{ name: 'test', enforcement: 'deny', platform: 'gke-autopilot', state }];
  const match = "{ resources: ['pods'], namespaceSelector: { matchLabels: { tier: 'apps' } } }";
  const folder = projectFolder({ clusters }, { 'a.ts': refuser('a', { match }) });
  const objects = parseAllDocuments(await pratiqueOk(['manifests', '--project', folder, ...LOCAL])).map((each) =>
    each.toJS(),
  );
  assert.equal(objects.find(({ kind }) => kind === 'ServiceAccount').metadata.namespace, 'kube-public');
  assert.equal(objects.find(({ kind }) => kind === 'ClusterRoleBinding').subjects[0].namespace, 'kube-public');
});
