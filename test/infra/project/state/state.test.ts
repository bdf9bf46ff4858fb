import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createAuthority } from '../../../../infra/operate/serve/certificates.ts';
import { loadProject } from '../../../../infra/project/load.ts';
import { hashCredential } from '../../../../lib/fleet/credentials.ts';
import { builtInKinds } from '../../../../lib/kubernetes/registry/kinds.ts';
import { pluralOf } from '../../../../lib/kubernetes/resources.ts';
import { loadHandlers, readableBundles } from '../../../support/handlers.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { freePort } from '../../../support/processes.ts';
import { readerObjects } from '../../../support/reader.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';
import { startStandIn } from '../../../support/stand-in.ts';

const policies = [{ name: 'namespace-exists' }, { name: 'not-own-name' }];
const projectWith = (state, files = {}, cluster = {}) =>
  projectFolder({ clusters: [{ name: 'test', enforcement: 'deny', state, ...cluster }], policies }, {}, files);
const inNamespace = (namespace, name = 'web') => reviewOf(pod(name, { metadata: { namespace } }));
const live = (server) => ({ server, caFile: 'ca.pem', token: { file: 'token' } });

const SNAPSHOT = `apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Namespace, metadata: { name: shop, creationTimestamp: 2026-01-01T00:00:00Z } }
  - { apiVersion: v1, kind: Secret, metadata: { name: planted-secret, namespace: shop } }
`;

test('a snapshot answers, and its bundles hold neither undeclared kinds nor an HTTP client', async () => {
  const { validate, project } = await loadHandlers(
    projectWith({ file: 's.yaml' }, { 's.yaml': `\ufeff${SNAPSHOT.replaceAll('\n', '\r\n')}` }),
  );
  assert.equal((await validate(inNamespace('shop'))).response.allowed, true);
  assert.equal((await validate(inNamespace('other'))).response.status.code, 404);
  for (const text of Object.values<string>(await readableBundles(project)))
    assert.doesNotMatch(text, /planted-secret|node:https?|aws4|@aws-sdk|amazonaws|undici|fetch\(/);
});

test("the manual's example policy works on a snapshot, and fails on a read that it did not declare", async () => {
  const [, source] = /```ts\n(.*?)```/s.exec(
    readFileSync(new URL('../../../../docs/reference/state.md', import.meta.url), 'utf8'),
  );
  const snapshot = {
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: 'top', labels: { reserved: 'yes' } },
  };
  const messageOf = async (text, priorityClassName) => {
    const clusters = [{ name: 'test', enforcement: 'deny', state: { file: 's.yaml' } }];
    const { validate } = await loadHandlers(projectFolder({ clusters }, { 'p.ts': text }, { 's.yaml': snapshot }));
    return (await validate(reviewOf(pod('web', { spec: { priorityClassName } })))).response.status?.message;
  };
  assert.match(await messageOf(source, 'top'), /is reserved/);
  assert.equal(await messageOf(source, 'other'), undefined);
  assert.match(await messageOf(source.replace("['get']", "['list']"), 'top'), /declare it in "reads"/);
});

test('with the API server slow or down, the other policies still answer, and no bundle holds a secret', async (t) => {
  const slow = await startStandIn(() => undefined);
  t.after(slow.stop);
  const { key } = await createAuthority();
  for (const [server, cause] of [
    [slow.url, 'timed out'],
    [`https://127.0.0.1:${await freePort()}`, 'ECONNREFUSED'],
  ]) {
    const { validate, code } = await loadHandlers(
      projectWith(live(server), { 'ca.pem': slow.ca + key, token: 'planted-token' }),
    );
    const { response, logText } = await validate(inNamespace('shop', 'dev'), {
      queryStringParameters: { timeout: '1s' },
    });
    assert.match(response.status.message, new RegExp(`policy error: .*${cause}.*your own name`, 's'));
    assert.match(logText, new RegExp(cause));
    assert.match(code.validate, /node:https/);
    assert.doesNotMatch(code.validate, /planted-token|PRIVATE KEY/);
    assert.doesNotMatch(code.mutate, /node:https/);
  }
});

test('what the API server said reaches neither a caller with a URL token nor the log', async (t) => {
  const server = await startStandIn(() => [403, { kind: 'Status', message: 'planted' }]);
  t.after(server.stop);
  const credentials = [{ url: hashCredential('weak') }, { bearer: hashCredential('strong') }];
  const { post } = await loadHandlers(
    projectWith(live(server.url), { 'ca.pem': server.ca, token: 't' }, { credentials }),
  );
  const weak = await post('/validate/test/weak', inNamespace('shop'));
  const strong = await post('/validate/test', inNamespace('shop'), { headers: { authorization: 'Bearer strong' } });
  assert.match(weak.response.status.message, /policy error: cannot get namespaces: HTTP 403/);
  assert.match(strong.response.status.message, /planted/);
  assert.doesNotMatch(JSON.stringify(weak) + strong.logText, /planted/);
});

test('wrong state settings fail the build with their place and cause', async () => {
  const server = 'https://127.0.0.1:1';
  for (const [state, files, cause] of [
    [{ file: 'nowhere.yaml' }, {}, /fleet.yaml:\d+:\d+: error: cannot read nowhere.yaml: no such file/],
    [{ fiel: 's.yaml' }, {}, /did you mean "file"/],
    [
      { file: 's.yaml' },
      { 's.yaml': '# saved\nkind: Namespace\nmetadata: { name: a }' },
      /s.yaml:2:1: .*lacks the key "apiVersion"/,
    ],
    [{ server: 'http://127.0.0.1', token: { env: 'T' } }, {}, /give the https URL/],
    [{ server }, {}, /lacks the key "token"/],
    [{ server, token: { ssm: 'a', secretsManager: 'b' } }, {}, /not both/],
    [{ server, token: { secretsManager: '*' } }, {}, /give the name or ARN/],
    [live(server), { 'ca.pem': 'LS0tLS1CRUdJTg==' }, /ca.pem.*PEM/],
  ] as const) {
    await assert.rejects(loadProject(projectWith(state, files)), cause);
  }
});

test('a snapshot in another version than a policy reads is refused, not taken for empty', async () => {
  const namespace = { apiVersion: 'v2', kind: 'Namespace', metadata: { name: 'shop' } };
  await assert.rejects(
    loadHandlers(projectWith({ file: 's.yaml' }, { 's.yaml': namespace })),
    /reads Namespace as v1, not v2/,
  );
});

test("the functions' role may read only the named secret", async () => {
  const grantOf = async (token) => {
    const statements: any[] = (await loadProject(projectWith({ server: 'https://127.0.0.1:1', token }))).states.get(
      'test',
    ).iamStatements;
    return statements.map(({ Action, Resource: [arn] }) => `${Action} ${arn['Fn::Sub']?.split('}:').pop() ?? arn}`);
  };
  const arn = 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:a-AbCdEf';
  assert.deepEqual(await grantOf({ secretsManager: 'a/b' }), ['secretsmanager:GetSecretValue secret:a/b-??????']);
  assert.deepEqual(await grantOf({ secretsManager: arn }), [`secretsmanager:GetSecretValue ${arn}`]);
  assert.deepEqual(await grantOf({ ssm: '/a/b', env: 'T' }), ['ssm:GetParameter parameter/a/b']);
  assert.deepEqual(await grantOf({ env: 'T' }), []);
});

test("the reader's role merges what is declared, with the right plural for every built-in kind", () => {
  const namespaces = { apiVersion: 'v1', kind: 'Namespace' };
  const [, role]: any = readerObjects({
    reads: [
      { ...namespaces, verbs: ['get'] },
      { apiVersion: 'a.example/v1', kind: 'Mouse', resource: 'mice' },
      { ...namespaces, verbs: ['get', 'create'] },
    ],
  });
  assert.deepEqual(role.rules, [
    { apiGroups: [''], resources: ['namespaces'], verbs: ['create', 'get'] },
    { apiGroups: ['a.example'], resources: ['mice'], verbs: ['get', 'list'] },
  ]);
  for (const { kind, resource } of builtInKinds().kinds)
    if (!resource.includes('/')) assert.equal(pluralOf({ kind }), resource);
});

test('an empty snapshot, as a failed kubectl leaves, is a warning', async () => {
  const { warnings } = await loadProject(projectWith({ file: 's.yaml' }, { 's.yaml': '' }));
  assert.match(warnings[0].message, /s.yaml is empty/);
});
