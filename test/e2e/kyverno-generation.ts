// Kyverno's ways to generate and to mutate existing objects. They share the control plane of reconcile.test.ts.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importCode } from '../../infra/codegen/import-code.ts';
import { buildReconciler } from '../../infra/project/handlers.ts';
import { loadProject } from '../../infra/project/load.ts';
import { prune } from '../../lib/background/generation/prune.ts';
import { hintJob } from '../../lib/background/jobs.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { projectFolder } from '../support/pratique.ts';
import { reviewOf } from '../support/reviews.ts';

const labelled = (label) => ({
  any: [{ resources: { kinds: ['Namespace'], selector: { matchLabels: { [label]: 'yes' } } } }],
});
const clusterPolicy = (name, rules) => ({
  apiVersion: 'kyverno.io/v1',
  kind: 'ClusterPolicy',
  metadata: { name },
  spec: { rules },
});
const celPolicy = (kind, name, spec) => ({ apiVersion: 'policies.kyverno.io/v1', kind, metadata: { name }, spec });
const on = (resource, operations) => ({ apiGroups: [''], apiVersions: ['v1'], resources: [resource], operations });
const HERE = '{{request.object.metadata.name}}';
const mapIn = (namespace, name = '') => `/api/v1/namespaces/${namespace}/configmaps/${name}`;

export function kyvernoGeneration(started) {
  const projectOf = (...documents) =>
    projectFolder({}, Object.fromEntries(documents.map((each, i) => [`${i}.yaml`, each])));
  const passes = (project) => () => started().cluster.pass(project);

  test('data, clone, cloneList and foreach, for new triggers only, kept in step or made once', async () => {
    const { cluster } = started();
    const generating = (name, generate) => ({ name, match: labelled('rules'), generate });
    const made = (kind, name) => ({ apiVersion: 'v1', kind, name, namespace: HERE });
    const cloneList = { namespace: 'default', kinds: ['v1/ConfigMap'], selector: { matchLabels: { share: 'yes' } } };
    const pass = passes(
      projectOf(
        clusterPolicy('rules', [
          generating('quota', {
            ...made('ResourceQuota', 'quota'),
            synchronize: true,
            data: { spec: { hard: { cpu: '1000m' } } },
          }),
          generating('pull', {
            ...made('Secret', 'pull'),
            synchronize: true,
            clone: { namespace: 'default', name: 'pull' },
          }),
          generating('shared', { namespace: HERE, synchronize: true, cloneList }),
          generating('once', {
            foreach: [{ list: "['a']", ...made('ConfigMap', 'once-{{element}}'), data: { data: { for: HERE } } }],
          }),
        ]),
      ),
    );
    await cluster.ok('POST', mapIn('default'), { metadata: { name: 'shared', labels: { share: 'yes' } } });
    await cluster.namespace('older', { rules: 'yes' });
    assert.deepEqual(await pass(), []);
    await cluster.namespace('newer', { rules: 'yes' });
    assert.deepEqual(await pass(), [
      'create ConfigMap newer/once-a',
      'create ConfigMap newer/shared',
      'create ResourceQuota newer/quota',
      'create Secret newer/pull',
    ]);
    assert.deepEqual((await cluster.get(mapIn('newer', 'once-a'))).data, { for: 'newer' });
    for (const path of [mapIn('newer', 'once-a'), mapIn('default', 'shared')]) await cluster.ok('DELETE', path);
    // The quota is stored as "1", and that is no edit.
    assert.deepEqual(await pass(), ['delete ConfigMap newer/shared']);
  });

  test('a GeneratingPolicy, by expression and by template', async () => {
    const { cluster } = started();
    const template =
      'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: of-(( variables.name ))\ndata:\n  name: (( variables.name ))';
    const pass = passes(
      projectOf(
        celPolicy('GeneratingPolicy', 'cel', {
          evaluation: { synchronize: { enabled: true }, generateExisting: { enabled: true } },
          matchConstraints: { resourceRules: [on('namespaces', ['CREATE'])] },
          matchConditions: [{ name: 'one', expression: "object.metadata.name == 'older'" }],
          variables: [
            { name: 'name', expression: 'object.metadata.name' },
            { name: 'source', expression: 'resource.Get("v1", "secrets", "default", "pull")' },
            {
              name: 'made',
              expression: '[{"kind": dyn("ServiceAccount"), "apiVersion": dyn("v1"), "metadata": dyn({"name": "ci"})}]',
            },
          ],
          generate: [
            {
              expression:
                'generator.Apply(variables.name, [variables.source]) && generator.Apply(variables.name, variables.made)',
            },
            { template: { interpolate: 'cel', value: template } },
          ],
        }),
      ),
    );
    assert.deepEqual(await pass(), [
      'create ConfigMap older/of-older',
      'create Secret older/pull',
      'create ServiceAccount older/ci',
    ]);
    assert.deepEqual((await cluster.get(mapIn('older', 'of-older'))).data, { name: 'older' });
  });

  test('existing objects are patched once for each change of the trigger, and never owned', async () => {
    const { cluster } = started();
    for (const name of ['trigger', 'target', 'cel-target', 'self'])
      await cluster.ok('POST', mapIn('older'), { metadata: { name }, data: { log: 'a' } });
    const named = (name, operations) => ({
      resourceRules: [{ ...on('configmaps', operations), resourceNames: [name] }],
    });
    const mutations = [
      {
        patchType: 'ApplyConfiguration',
        applyConfiguration: { expression: 'Object{data: {"log": object.data.log + "!"}}' },
      },
    ];
    const evaluation = { mutateExisting: { enabled: true } };
    const pass = passes(
      projectOf(
        clusterPolicy('existing', [
          {
            name: 'append',
            match: { any: [{ resources: { kinds: ['ConfigMap'], names: ['trigger'] } }] },
            mutate: {
              mutateExistingOnPolicyUpdate: true,
              targets: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'tar*', namespace: '{{request.namespace}}' }],
              patchStrategicMerge: { data: { log: '{{@}}-{{request.object.data.log}}' } },
            },
          },
        ]),
        celPolicy('MutatingPolicy', 'targets', {
          evaluation,
          mutations,
          matchConstraints: named('trigger', ['CREATE']),
          targetMatchConstraints: named('cel-target', ['UPDATE']),
        }),
        celPolicy('MutatingPolicy', 'self', {
          evaluation,
          mutations,
          matchConstraints: named('self', ['CREATE', 'UPDATE']),
        }),
      ),
    );
    assert.deepEqual(
      await pass(),
      ['cel-target', 'self', 'target'].map((name) => `patch ConfigMap older/${name}`),
    );
    await cluster.patch(mapIn('older', 'trigger'), { data: { log: 'b' } });
    assert.deepEqual(await pass(), ['patch ConfigMap older/target']);
    const pruned = await cluster.pass(projectFolder(), { work: prune });
    assert.ok(pruned.includes('delete Secret older/pull'));
    const targets = await Promise.all(
      ['target', 'cel-target', 'self'].map((name) => cluster.get(mapIn('older', name))),
    );
    assert.deepEqual(
      targets.map(({ data, metadata }) => [data.log, metadata.labels]),
      ['a-a-b', 'a!', 'a!'].map((log) => [log, undefined]),
    );
  });

  const marking = (name, resources, more = {}) => ({
    name,
    match: { any: [{ resources: { kinds: ['ConfigMap'], namespaces: ['default'], ...resources } }] },
    mutate: {
      targets: [{ apiVersion: 'v1', kind: 'ConfigMap', name: `${name}-target`, namespace: 'default' }],
      patchStrategicMerge: { data: { log: '{{@}} {{request.operation}} {{request.object.data.edition}}' } },
    },
    ...more,
  });
  const only = (value) => ({ preconditions: { all: [{ key: '{{request.operation}}', operator: 'Equals', value }] } });
  const create = (name, data) => started().cluster.ok('POST', mapIn('default'), { metadata: { name }, data });
  const logOf = async (name) => (await started().cluster.get(mapIn('default', `${name}-target`))).data.log;

  test('a rule for UPDATE does not act on a creation, nor one for CREATE on an edit', async () => {
    const { cluster } = started();
    const rules = [
      marking('edit', { names: ['routes'] }, only('UPDATE')),
      marking('listed', { names: ['routes'], operations: ['UPDATE'] }),
      marking('birth', { names: ['routes'] }, only('CREATE')),
    ];
    const pass = passes(projectOf(clusterPolicy('operations', rules)));
    const logs = () => Promise.all(rules.map(({ name }) => logOf(name)));
    for (const { name } of rules) await create(`${name}-target`, { log: 'saw' });
    await pass();
    await create('routes', { edition: 'first', spare: 'a' });
    await pass();
    assert.deepEqual(await logs(), ['saw', 'saw', 'saw CREATE first']);
    // An edit that only removes a field leaves no trace in the object.
    await cluster.patch(mapIn('default', 'routes'), { data: { spare: null } });
    await pass();
    assert.deepEqual(await pass(), []);
    assert.deepEqual(await logs(), ['saw UPDATE first', 'saw UPDATE first', 'saw CREATE first']);
  });

  test('a deletion triggers once, when a pass finds the trigger gone, and never on the word of a hint', async () => {
    const { cluster } = started();
    const gone = { names: ['lease-*'], operations: ['DELETE'] };
    const generate = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: `was-${HERE}`,
      namespace: 'default',
      synchronize: true,
    };
    const tombstone =
      '{"apiVersion": dyn("v1"), "kind": dyn("ServiceAccount"), "metadata": dyn({"name": oldObject.metadata.name})}';
    const project = projectOf(
      clusterPolicy('deletions', [marking('gone', gone), { name: 'note', match: marking('', gone).match, generate }]),
      celPolicy('GeneratingPolicy', 'tombstone', {
        matchConstraints: { resourceRules: [{ ...on('configmaps', ['DELETE']), resourceNames: ['lease-a'] }] },
        generate: [{ expression: `generator.Apply("default", [${tombstone}])` }],
      }),
    );
    const hint = (name) =>
      cluster.pass(project, { only: { group: '', resource: 'configmaps', namespace: 'default', name } });
    await create('gone-target', { log: 'saw' });
    for (const name of ['lease-a', 'lease-b']) await create(name, { edition: name, unread: 'private' });
    assert.deepEqual(await cluster.pass(project), []);
    assert.deepEqual([await hint('lease-a'), await hint('lease-never')], [[], []]);
    assert.doesNotMatch(JSON.stringify(await cluster.get(mapIn('kube-system'))), /private/);

    await cluster.ok('DELETE', mapIn('default', 'lease-a'));
    const patched = 'patch ConfigMap default/gone-target';
    assert.deepEqual(await hint('lease-a'), [
      'create ConfigMap default/was-lease-a',
      'create ServiceAccount default/lease-a',
      patched,
    ]);
    // Another object under the same name does not hide the deletion.
    await cluster.ok('DELETE', mapIn('default', 'lease-b'));
    await create('lease-b', { edition: 'again' });
    assert.deepEqual(await cluster.pass(project), ['create ConfigMap default/was-lease-b', patched]);
    assert.deepEqual(await cluster.pass(project), []);
    assert.equal(await logOf('gone'), 'saw DELETE lease-a DELETE lease-b');

    await create('lease-c', {});
    await cluster.pass(project);
    await cluster.ok('DELETE', mapIn('default', 'lease-c'));
    assert.match(String(await cluster.pass(project)), /error ConfigMap default\/lease-c: Unknown key "data"/);
    assert.deepEqual(await cluster.pass(project), []);
  });

  test("adoption takes Kyverno's objects in place, and only those that the policy would make", async () => {
    const { cluster } = started();
    const rule = (name, synchronize) => ({
      name,
      match: labelled('adopted'),
      generate: { apiVersion: 'v1', kind: 'ConfigMap', name, namespace: HERE, synchronize, data: { data: { a: 'b' } } },
    });
    const project = projectOf(clusterPolicy('former', [rule('kept', true), rule('once', false)]));
    const plant = async (namespace, name, trigger, rule = name) => {
      const marks = {
        'policy-name': 'former',
        'policy-namespace': '',
        'rule-name': rule,
        'trigger-uid': trigger.metadata.uid,
      };
      const own = Object.entries(marks).map(([key, value]) => [`generate.kyverno.io/${key}`, value]);
      const labels = { ...Object.fromEntries(own), 'app.kubernetes.io/managed-by': 'kyverno', team: 'x' };
      return cluster.ok('POST', mapIn(namespace), { metadata: { name, labels }, data: { a: 'edited', more: 'x' } });
    };
    const served = await cluster.namespace('served', { adopted: 'yes' });
    await cluster.namespace('unserved', { adopted: 'yes' });
    const forging = await cluster.namespace('forging', { adopted: 'yes' });
    const unmatched = await cluster.namespace('unmatched');
    const [kept] = [await plant('served', 'kept', served), await plant('served', 'once', served)];
    const strays = [
      await plant('served', 'other', served, 'kept'),
      await plant('forging', 'kept', served),
      await plant('forging', 'once', forging, 'kept'),
      await plant('unmatched', 'kept', unmatched),
    ];
    assert.deepEqual(await cluster.pass(project), []);
    assert.match(
      String(await cluster.pass(project, { adopts: true, dryRun: true })),
      /^would adopt.*kept,would adopt.*once/,
    );
    assert.deepEqual(await cluster.get(mapIn('served', 'kept')), kept);

    const { code, done } = await cluster.reconcile(project, '--adopt');
    assert.deepEqual(
      [code, done],
      [0, ['adopt ConfigMap served/kept', 'adopt ConfigMap served/once', 'update ConfigMap served/kept']],
    );
    const now = await cluster.get(mapIn('served', 'kept'));
    assert.deepEqual([now.metadata.uid, now.data, now.metadata.labels.team], [kept.metadata.uid, { a: 'b' }, 'x']);
    const once = await cluster.get(mapIn('served', 'once'));
    assert.deepEqual([once.data.a, once.metadata.labels], ['edited', { team: 'x' }]);
    assert.doesNotMatch(JSON.stringify(now.metadata.labels), /kyverno/);

    for (const name of ['kept', 'once']) await cluster.ok('DELETE', mapIn('served', name));
    assert.deepEqual(await cluster.pass(project), ['create ConfigMap served/kept']);
    assert.deepEqual(await cluster.pass(project, { adopts: true }), []);
    for (const stray of strays)
      assert.deepEqual(await cluster.get(mapIn(stray.metadata.namespace, stray.metadata.name)), stray);
  });

  const ownership = (generate = {}) =>
    clusterPolicy('owner', [
      {
        name: 'owner',
        match: labelled('owned'),
        generate: {
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'RoleBinding',
          name: 'owner',
          namespace: HERE,
          synchronize: true,
          data: {
            roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'admin' },
            subjects: [{ kind: 'User', name: '{{request.userInfo.username}}' }],
          },
          ...generate,
        },
      },
    ]);
  const ownedBy = (credential, policy = ownership()) => {
    const { url: server, caFile } = started().plane;
    const state = { server, caFile, token: { env: 'OWNER_READER' }, writer: { token: { env: 'OWNER_WRITER' } } };
    const credentials = [{ [credential]: hashCredential('secret') }];
    return projectFolder(
      { clusters: [{ name: 'test', enforcement: 'deny', state, credentials }] },
      { 'a.yaml': policy },
    );
  };

  test("a namespace's creator gets its RoleBinding on the API server's word, and on nobody else's", async () => {
    const { cluster } = started();
    const folder = ownedBy('bearer');
    process.env.OWNER_WRITER = 'token-admin';
    const { handler } = await importCode<any>(
      'reconcile',
      await buildReconciler(await loadProject(folder), 'build', {}),
    );
    const hint = (object, username, strength, operation = 'CREATE') => {
      const request = { ...reviewOf(object).request, operation, userInfo: { username } };
      return handler({
        Records: [{ messageId: 'a', body: JSON.stringify(hintJob('test', request, false, strength)) }],
      });
    };
    const binding = '/apis/rbac.authorization.k8s.io/v1/namespaces/owned/rolebindings/owner';
    const owners = async () => (await cluster.get(binding))?.subjects.map(({ name }) => name);
    assert.deepEqual(await cluster.pass(folder), []);
    const owned = await cluster.namespace('owned', { owned: 'yes' });
    await cluster.namespace('unhinted', { owned: 'yes' });

    await hint(owned, 'thief', 'weak');
    await hint(owned, 'editor', 'strong', 'UPDATE');
    await hint({ ...owned, metadata: { ...owned.metadata, uid: 'of-a-refused-write' } }, 'latecomer', 'strong');
    assert.deepEqual([await cluster.pass(folder), await owners()], [[], undefined]);
    await hint(owned, 'ana', 'strong');
    await hint(owned, 'second', 'strong');
    assert.deepEqual(await owners(), ['ana']);
    await cluster.ok('DELETE', binding);
    assert.deepEqual([await cluster.pass(folder), await owners()], [['create RoleBinding owned/owner'], ['ana']]);

    const now = new Date(Date.now() + 3_600_000);
    assert.deepEqual(await cluster.pass(folder, { now }), [
      'error Namespace /unhinted: it gets nothing, since no hint has told who created it',
    ]);
    assert.deepEqual(await cluster.pass(folder, { now }), []);
  });

  test('what a pass cannot know fails the build', async () => {
    await assert.rejects(loadProject(projectOf(ownership())), /cannot know who made the request in "test"/);
    await assert.rejects(loadProject(ownedBy('url')), /cannot know who made the request.*in place of any URL token/s);
    const onEdits = ownership();
    onEdits.spec.rules[0].match.any[0].resources.operations = ['UPDATE'];
    await assert.rejects(loadProject(ownedBy('bearer', onEdits)), /only the user who creates a trigger can be known/);
    await assert.rejects(
      loadProject(projectOf(ownership({ kind: '{{request.name}}' }))),
      /the kind that this writes must be known at build time/,
    );
  });
}
