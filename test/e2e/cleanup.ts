// Kyverno's ways to delete. They share the control plane of reconcile.test.ts.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { importCode } from '../../infra/codegen/import-code.ts';
import { writerRights } from '../../infra/deploy/manifests/background-roles.ts';
import { buildReconciler } from '../../infra/project/handlers.ts';
import { instantiateCleanups } from '../../infra/project/instantiate.ts';
import { loadProject } from '../../infra/project/load.ts';
import { runCleanups } from '../../lib/background/cleanup/pass.ts';
import { passOf, UNAVAILABLE } from '../support/generation.ts';
import { resources } from '../support/kyverno.ts';
import { projectFolder } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';

const mapIn = (namespace, name = '') => `/api/v1/namespaces/${namespace}/configmaps/${name}`;
const NAMESPACES = ['tidy-a', 'tidy-b', 'tidy-excluded', 'tidy-excepted'];

const cleanupPolicy = (name, spec, metadata = {}) => ({
  apiVersion: 'kyverno.io/v2',
  kind: 'namespace' in metadata ? 'CleanupPolicy' : 'ClusterCleanupPolicy',
  metadata: { name, ...metadata },
  spec: {
    schedule: '* * * * *',
    match: resources({ kinds: ['ConfigMap'], selector: { matchLabels: { for: name } } }),
    ...spec,
  },
});

const deletingPolicy = (name, expression) => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'DeletingPolicy',
  metadata: { name },
  spec: {
    schedule: '* * * * *',
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] }],
      objectSelector: { matchLabels: { for: name } },
    },
    variables: [{ name: 'wanted', expression: 'resource.Get("v1", "configmaps", "default", "tidy-rule").data.state' }],
    conditions: [{ name: 'a', expression }],
  },
});

const TTL = {
  apiVersion: 'settings.pratique/v1',
  kind: 'TtlPolicy',
  metadata: { name: 'ttl' },
  spec: { kinds: ['ConfigMap'] },
};

/** Each selects what has the state that a ConfigMap in the cluster names, and fails on what has none. */
const STALE = [
  cleanupPolicy('rules', {
    context: [{ name: 'rule', configMap: { name: 'tidy-rule', namespace: 'default' } }],
    exclude: resources({ names: ['*-kept'] }),
    conditions: { all: [{ key: '{{ target.data.state }}', operator: 'Equals', value: '{{ rule.data.state }}' }] },
  }),
  deletingPolicy('cel', "object.data.state == variables.wanted && !object.metadata.name.endsWith('-kept')"),
];

export function cleanup(started) {
  const projectOf = (documents, sections = {}, cluster = {}) =>
    projectFolder(
      {
        clusters: [{ name: 'test', enforcement: 'deny', excludeNamespaces: ['tidy-excluded'], ...cluster }],
        ...sections,
      },
      { 'all.yaml': documents },
    );
  const make = (namespace, name, labels, data = undefined) =>
    started().cluster.ok('POST', mapIn(namespace), { metadata: { name, labels }, data });
  const passes = async (folder) => {
    const project = await loadProject(folder);
    const own = await instantiateCleanups(project);
    const [cluster] = project.fleet.value.clusters;
    return ({ maxDeletions = own.maxDeletions, ...more } = {}) =>
      passOf(started().plane, [], { work: runCleanups, cleanups: { ...own, maxDeletions }, cluster, ...more });
  };

  test('each kind deletes what it selects, only at deny, and asks before it goes past the limit', async () => {
    const { cluster } = started();
    for (const name of NAMESPACES) await cluster.namespace(name);
    await make('default', 'tidy-rule', {}, { state: 'stale' });
    const ended = { 'cleanup.kyverno.io/ttl': '2001-01-01' };
    for (const namespace of ['tidy-a', 'tidy-excluded', 'kube-system']) {
      for (const name of ['rules', 'cel']) await make(namespace, name, { for: name }, { state: 'stale' });
      await make(namespace, 'ended', ended);
    }
    for (const namespace of ['tidy-a', 'tidy-b']) await make(namespace, 'tenant', { for: 'tenant' });
    await make('tidy-a', 'young', { 'cleanup.kyverno.io/ttl': '2d' });
    await cluster.ok('POST', '/api/v1/namespaces/tidy-a/serviceaccounts', {
      metadata: { name: 'unlisted', labels: ended },
    });
    const documents = [...STALE, TTL, cleanupPolicy('tenant', {}, { namespace: 'tidy-a' })];
    const all = ['cel', 'ended', 'rules', 'tenant'].map((name) => `delete ConfigMap tidy-a/${name}`);
    const withheld = all.map((line) => `would ${line}`);
    assert.deepEqual((await (await passes(projectOf(documents, {}, { enforcement: 'warn' })))()).done, withheld);
    const project = projectOf(documents);
    assert.deepEqual((await (await passes(project))({ dryRun: true })).done, withheld);
    const stopped = await cluster.reconcile(project, '--max-deletions', '0');
    assert.deepEqual([stopped.code, stopped.done], [1, Array(4).fill('halted  /')]);
    const { code, done } = await cluster.reconcile(project);
    assert.deepEqual([code, done], [0, all]);
    assert.equal(await cluster.get(mapIn('tidy-a', 'rules')), undefined);
  });

  test('a cleanup waits for its schedule, makes up for a missed run, and stays due while it is halted', async () => {
    const pass = await passes(projectOf([cleanupPolicy('nightly', { schedule: '0 3 * * *' })]));
    const at = async (time, more = {}) => (await pass({ now: new Date(`2030-01-${time}Z`), ...more })).done;
    await make('tidy-a', 'nightly', { for: 'nightly' });
    assert.deepEqual([await at('01T12:00'), await at('02T02:59')], [[], []]);
    assert.deepEqual(await at('02T05:00', { maxDeletions: 0 }), ['halted  /']);
    assert.deepEqual(await at('02T06:00'), ['delete ConfigMap tidy-a/nightly']);
    await make('tidy-a', 'nightly', { for: 'nightly' });
    assert.deepEqual(await at('02T07:00'), []);
  });

  test("the function cleans up with the writer's role, which may delete only at deny", async () => {
    const { plane, cluster } = started();
    const state = {
      server: plane.url,
      caFile: plane.caFile,
      token: { env: 'TIDY_READER' },
      writer: { token: { env: 'TIDY_WRITER' } },
    };
    process.env.TIDY_WRITER = 'token-limited';
    const project = await loadProject(projectOf(STALE, {}, { state }));
    const [entry] = project.fleet.value.clusters;
    assert.doesNotMatch(JSON.stringify(writerRights(project, { ...entry, enforcement: 'warn' })), /delete/);
    const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'tidy' }];
    const subjects = [{ kind: 'User', name: 'limited', apiGroup: 'rbac.authorization.k8s.io' }];
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'tidy' };
    await plane.apply([
      { apiVersion, kind: 'ClusterRole', metadata, rules: writerRights(project, entry) },
      { apiVersion, kind: 'ClusterRoleBinding', metadata, subjects, roleRef },
    ]);
    for (const name of ['rules', 'cel']) await make('tidy-b', name, { for: name }, { state: 'stale' });
    const { handler } = await importCode<any>('reconcile', await buildReconciler(project, 'build', {}));
    await eventually(async () => {
      await handler({ Records: [{ messageId: 'a', body: JSON.stringify({ cluster: 'test', task: 'generate' }) }] });
      for (const name of ['rules', 'cel']) assert.equal(await cluster.get(mapIn('tidy-b', name)), undefined);
    });
    await cluster.ok('DELETE', `/apis/${apiVersion}/clusterrolebindings/tidy`);
  });

  test('nothing that was not selected is ever deleted, whatever fails or changes meanwhile', async () => {
    const { cluster } = started();
    const exceptions = [
      { name: 'a', policies: ['rules', 'cel'], namespaces: ['tidy-excepted'], expires: '2999-01-01' },
    ];
    const pass = await passes(projectOf(STALE, { exceptions }));
    const anObject = fc.record({
      namespace: fc.constantFrom(...NAMESPACES, 'tidy-a', 'tidy-b'),
      policy: fc.constantFrom('rules', 'cel', 'rules', 'cel', 'none'),
      state: fc.constantFrom('stale', 'stale', 'stale', 'fresh', undefined),
      suffix: fc.constantFrom('', '', '', '-kept'),
      // What someone else does between the judging and the deletion.
      race: fc.constantFrom(undefined, undefined, 'edit', 'replace'),
    });
    const faults = fc.array(fc.tuple(fc.nat(14), fc.constantFrom('refuse', 'drop', 'lose', 'garble')), {
      maxLength: 2,
    });
    const totals = { deleted: 0, raced: 0, failedReads: 0, halted: 0 };
    const property = fc.asyncProperty(
      fc.array(anObject, { minLength: 4, maxLength: 9 }),
      faults,
      fc.constantFrom(1, 100, 100),
      async (drawn, planned, maxDeletions) => {
        const objects = drawn.map((each, i) => ({ ...each, name: `drawn-${i}${each.suffix}`, isRaced: false }));
        for (const { namespace, name, policy, state } of objects)
          await make(namespace, name, { for: policy }, state && { state });
        const wrong = [];
        let calls = 0;
        let hasFailedRead = false;
        const intercept = async ({ method, path }, send) => {
          // Each policy starts by reading its record, and so has a reading of its own.
          if (method === 'GET' && path.endsWith('-cleanup')) hasFailedRead = false;
          const target = method === 'DELETE' && objects.find(({ namespace, name }) => path === mapIn(namespace, name));
          if (method === 'DELETE' && (!target || hasFailedRead)) wrong.push(path);
          if (target?.race === 'edit') await cluster.patch(path, { data: { state: 'fresh' } });
          if (target?.race === 'replace') {
            await cluster.ok('DELETE', path);
            await make(target.namespace, target.name, {});
          }
          if (target?.race) target.isRaced = true;
          const turn = calls++;
          const fault = planned.find(([at]) => at === turn)?.[1];
          if (!fault) return send();
          if (method === 'GET') hasFailedRead = true;
          totals.failedReads += Number(method === 'GET');
          if (fault === 'refuse') return UNAVAILABLE;
          if (fault === 'garble' && path.includes('?limit')) return { status: 200, body: {}, bytes: 0 };
          if (fault === 'lose') await send();
          throw new Error('injected');
        };
        const { outcomes } = await pass({ intercept, maxDeletions });
        assert.deepEqual(wrong, []);
        totals.halted += outcomes.filter(({ action }) => action === 'halted').length;
        let deleted = 0;
        for (const { namespace, name, policy, state, suffix, isRaced } of objects) {
          const isSelected = /-[ab]$/.test(namespace) && policy !== 'none' && state === 'stale' && !suffix && !isRaced;
          const isThere = Boolean(await cluster.get(mapIn(namespace, name)));
          assert.ok(isThere || isSelected, `${namespace}/${name} was deleted`);
          if (planned.length === 0 && maxDeletions === 100) assert.equal(isThere, !isSelected, name);
          if (isThere) await cluster.ok('DELETE', mapIn(namespace, name));
          deleted += Number(!isThere);
          totals.raced += Number(isRaced);
        }
        assert.ok(deleted <= maxDeletions);
        totals.deleted += deleted;
      },
    );
    await fc.assert(property, { seed: 25, numRuns: 40, endOnFailure: true });
    assert.ok(
      Object.values(totals).every((count) => count > 0),
      JSON.stringify(totals),
    );
  });
}
