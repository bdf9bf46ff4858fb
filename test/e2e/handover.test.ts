// From Kyverno and Gatekeeper in three real clusters to "safe". No controller of theirs runs: the tests write what
// those would, and the Kyverno CLI and OPA give the verdicts to compare with.

import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { parse } from 'yaml';
import { listFiles } from '../../infra/input/files.ts';
import { localTls } from '../../infra/operate/serve/local-tls.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { collectionPath } from '../../lib/kubernetes/resources.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { WIDGETS } from '../support/custom-resources.ts';
import { assign, constraint, PODS, template } from '../support/gatekeeper.ts';
import { using } from '../support/generation.ts';
import { clusterPolicy, denyIf, NEEDS_TEAM, resources, ruleException } from '../support/kyverno.ts';
import { fleetFile, pratique, projectFolder } from '../support/pratique.ts';
import { eventually, run } from '../support/processes.ts';
import { opaEval, useOpa } from '../support/rego.ts';
import { pod } from '../support/reviews.ts';
import { scratch, writeFiles } from '../support/scratch.ts';
import { startStages } from '../support/stages.ts';
import { findTool, needs } from '../support/tools.ts';

const NAMES = ['dev', 'staging', 'prod'];

const CRDS = [
  'kyverno.io v1 ClusterPolicy clusterpolicies',
  'kyverno.io v2 PolicyException policyexceptions Namespaced',
  'kyverno.io v2 ClusterCleanupPolicy clustercleanuppolicies',
  'templates.gatekeeper.sh v1 ConstraintTemplate constrainttemplates',
  'constraints.gatekeeper.sh v1beta1 Registry registries',
  'mutations.gatekeeper.sh v1 AssignMetadata assignmetadatas',
  'wgpolicyk8s.io v1alpha2 PolicyReport policyreports Namespaced',
].map((line) => {
  const [group, name, kind, plural, scope = 'Cluster'] = line.split(' ');
  const annotations = { 'api-approved.kubernetes.io': 'unapproved, for a test' };
  const spec = { group, scope, names: { kind, plural }, versions: [{ ...WIDGETS.spec.versions[0], name }] };
  return { ...WIDGETS, metadata: { name: `${plural}.${group}`, annotations }, spec };
});

const REGISTRY = template(
  'Registry',
  'violation[{"msg": "wrong registry"}] { not startswith(input.review.object.spec.containers[0].image, input.parameters.prefix) }',
  { schema: { prefix: { type: 'string' } } },
);

const DENY_ALL = { podSelector: {}, policyTypes: ['Ingress'] };
const GENERATING = clusterPolicy('isolate', {
  match: resources({ kinds: ['Namespace'] }),
  generate: {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    name: 'deny',
    namespace: '{{request.object.metadata.name}}',
    synchronize: true,
    data: { spec: DENY_ALL },
  },
});

/** The clusters differ in action, params, rules and filters. */
const OWN = {
  dev: { action: 'Audit', prefix: 'ghcr.io/', banned: '*:latest', filtered: 'lab' },
  staging: { action: 'Enforce', prefix: 'quay.io/', banned: '*:latest', filtered: 'none' },
  prod: { action: 'Enforce', prefix: 'quay.io/', banned: '*:beta', filtered: 'none', ignored: 'lab' },
};

const kyvernoPolicies = ({ action, banned }) => [
  clusterPolicy('team', NEEDS_TEAM, { validationFailureAction: action }),
  clusterPolicy('tags', { validate: denyIf('{{ request.object.spec.containers[0].image }}', 'Equals', banned) }),
];
const EXCEPTION = ruleException('shop', 'tags', ['*'], { match: resources({ namespaces: ['shop'] }) });
const registryOf = ({ prefix }) => constraint('Registry', 'registries', { match: PODS, parameters: { prefix } });
const podOf = (name, namespace, image, labels: object = { team: 'a' }) =>
  pod(name, { metadata: { namespace, labels }, spec: { containers: [{ name: 'a', image }] } });

function clusterOf(own) {
  const ignore = 'admission.gatekeeper.sh/ignore';
  const namespace = (name) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels: name === own.ignored ? { [ignore]: 'yes' } : {} },
  });
  // With no rules it is never called.
  const webhook = {
    name: 'validation.gatekeeper.sh',
    clientConfig: { service: { namespace: 'gatekeeper-system', name: 'gatekeeper' } },
    namespaceSelector: { matchExpressions: [{ key: ignore, operator: 'DoesNotExist' }] },
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  return [
    ...['kyverno', 'lab', 'shop'].map(namespace),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'kyverno', namespace: 'kyverno' },
      data: { resourceFilters: `[*/*,${own.filtered},*]` },
    },
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'gatekeeper' },
      webhooks: [webhook],
    },
    ...kyvernoPolicies(own),
    EXCEPTION,
    GENERATING,
    REGISTRY,
    registryOf(own),
    podOf('unowned', 'default', `${own.prefix}app:1`, {}),
    podOf('foreign', 'default', 'evil.example/app:1'),
    podOf('spared', 'lab', 'evil.example/app:1', {}),
  ];
}

const reportOn = (name, namespace, result) => ({
  apiVersion: 'wgpolicyk8s.io/v1alpha2',
  kind: 'PolicyReport',
  metadata: { name, namespace },
  scope: { apiVersion: 'v1', kind: 'Pod', namespace, name },
  results: [{ source: 'kyverno', policy: 'team', rule: 'rule', result }],
});

const audited = (own, ...pods) => ({
  ...registryOf(own),
  status: {
    totalViolations: pods.length,
    violations: pods.map(([namespace, name]) => ({ version: 'v1', kind: 'Pod', namespace, name })),
  },
});
const FOREIGN = [
  ['default', 'foreign'],
  ['lab', 'spared'],
];

describe(
  'the handover, on three real API servers',
  needs('kube-apiserver', 'etcd', 'kubectl', 'opa', 'kyverno'),
  () => {
    const planes: any = {};
    let harness, cwd, env;
    const json = async (...args) => {
      const { code, stdout, output } = await pratique([...args, '-o', 'json'], { cwd, env });
      return { code, output, ...JSON.parse(stdout || assert.fail(output)) };
    };
    const readFleet = () => parse(readFileSync(join(cwd, 'fleet.yaml'), 'utf8'));
    const blockersIn = ({ clusters }) =>
      Object.fromEntries(
        clusters.map(({ name, blockers }) => [
          name,
          blockers.map((each) => `${each.check} ${each.kind} ${each.name}`).sort(),
        ]),
      );
    const networkPolicy = (namespace) => `/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies/deny`;

    async function plantGenerated(name, namespace) {
      const cluster = using(planes[name]);
      const { uid } = (await cluster.get(`/api/v1/namespaces/${namespace}`)).metadata;
      const marks = { 'policy-name': 'isolate', 'rule-name': 'rule', 'trigger-uid': uid };
      const labels = Object.fromEntries(
        Object.entries(marks).map(([key, value]) => [`generate.kyverno.io/${key}`, value]),
      );
      await cluster.ok('POST', networkPolicy(namespace).slice(0, -5), {
        metadata: { name: 'deny', labels },
        spec: { ...DENY_ALL, ingress: [{}] },
      });
    }

    before(async () => {
      useOpa();
      for (const name of NAMES) {
        planes[name] = await startControlPlane();
        for (const crd of CRDS) await using(planes[name]).ok('POST', collectionPath(crd), crd);
      }
      for (const name of NAMES) {
        await eventually(() => planes[name].apply(clusterOf(OWN[name])));
        await plantGenerated(name, 'shop');
      }
      // An audit pays no heed to filters, and `staging` keeps none.
      for (const name of ['dev', 'prod']) {
        const reports = [
          reportOn('unowned', 'default', 'fail'),
          reportOn('foreign', 'default', 'pass'),
          reportOn('spared', 'lab', 'fail'),
        ];
        await planes[name].apply([...reports, audited(OWN[name], ...FOREIGN)]);
      }
      const kubeconfig = {
        clusters: NAMES.map((name) => ({
          name,
          cluster: { server: planes[name].url, 'certificate-authority': planes[name].caFile },
        })),
        contexts: NAMES.map((name) => ({ name, context: { cluster: name, user: 'admin' } })),
        users: [{ name: 'admin', user: { token: 'token-admin' } }],
      };
      env = { ...process.env, KUBECONFIG: join(scratch({ kubeconfig }), 'kubeconfig') };
      cwd = projectFolder(
        {},
        {},
        Object.fromEntries(NAMES.map((name) => [`.pratique/tokens/${name}`, `secret-${name}`])),
      );
      await localTls(cwd, ['127.0.0.1']);
      harness = await startStages(['all'], () => ({ folder: cwd, version: 1, clustersIn: () => NAMES }));
      const fleet = fleetFile({
        stages: [{ name: 'all', endpoint: { url: harness.stages.all.balancer.url } }],
        endpoint: { caFile: '.pratique/ca.pem' },
        background: { runElsewhere: NAMES },
        clusters: NAMES.map((name) => ({
          name,
          enforcement: 'deny',
          credentials: [{ url: hashCredential(`secret-${name}`) }],
        })),
      });
      writeFiles(cwd, { 'fleet.yaml': fleet });
    });
    after(() => Promise.all([harness?.stop(), ...Object.values<any>(planes).map((plane) => plane.stop())]));

    test('import, rollout, adoption and cutover end in "safe"', async () => {
      const imported = await json('import', '--all', '--exceptions-from', 'kyverno');
      assert.equal(imported.code, 0, imported.output);
      assert.deepEqual([listFiles(join(cwd, 'policies')).length, readFleet().policies.length], [10, 4]);
      const early = await json('cutover', '--cluster', 'prod');
      assert.deepEqual(
        [early.code, blockersIn(early)],
        [1, { prod: ['endpoint Endpoint pratique', 'not-adopted NetworkPolicy deny'] }],
        early.output,
      );

      const rollout = await json('rollout', '--driver', harness.driver, '--watch', '1s');
      assert.equal(rollout.code, 0, rollout.output);
      const adoption = await json('reconcile', '--all', '--adopt');
      assert.equal(adoption.code, 0, adoption.output);
      for (const name of NAMES) {
        assert.deepEqual((await using(planes[name]).get(networkPolicy('shop'))).spec, DENY_ALL);
        assert.equal(await using(planes[name]).get(networkPolicy('lab')), undefined);
      }

      const { code, clusters, output } = await json('cutover');
      assert.deepEqual([code, clusters.map(({ safe }) => safe)], [0, [true, true, true]], output);
      assert.deepEqual(
        clusters.map(({ notes }) => notes.filter((note) => /keeps no results/.test(note)).length),
        [0, 2, 0],
      );
      const commands = clusters[2].steps.flatMap((step) => step.commands).join('\n');
      assert.match(
        commands,
        /--context prod -n kyverno scale.*background-controller.*--adopt.*admission-controller.*delete.*uninstall kyverno/s,
      );
      assert.match(commands, /delete validatingwebhookconfiguration\/gatekeeper\n.*uninstall gatekeeper/);
    });

    test("each cluster's verdicts are those of the Kyverno CLI and OPA on its own policies", async () => {
      const images = ['ghcr.io/app:1', 'quay.io/app:1', 'quay.io/app:latest', 'ghcr.io/app:latest', 'quay.io/app:beta'];
      const pods = ['default', 'lab', 'shop'].flatMap((namespace) =>
        images.flatMap((image, i) => [
          podOf(`${namespace}-${i}`, namespace, image),
          podOf(`${namespace}-${i}-bare`, namespace, image, {}),
        ]),
      );
      const all = [];
      for (const name of NAMES) {
        const own = OWN[name];
        const policies = kyvernoPolicies(own).filter(({ spec }) => spec.validationFailureAction === 'Enforce');
        const home = scratch({ 'p.yaml': policies, 'r.yaml': pods, 'e.yaml': EXCEPTION });
        const args = 'apply p.yaml --resource r.yaml --exception e.yaml --policy-report --output-format json'.split(
          ' ',
        );
        const { stdout } = await run(findTool('kyverno'), args, { cwd: home, env: { HOME: home } });
        const { results } = JSON.parse(stdout.slice(stdout.indexOf('{"kind":"ClusterReport"')).split('\n')[0]);
        const byKyverno = results.filter(({ result }) => result === 'fail').map((each) => each.resources[0].name);
        const query =
          '[name | pod := input.pods[_]; name := pod.metadata.name; given := {"review": {"object": pod}, "parameters": input.parameters}; found := data.registry.violation with input as given; count(found) > 0]';
        const byOpa = opaEval([REGISTRY.spec.targets[0].rego], query, {
          input: { pods, parameters: { prefix: own.prefix } },
        }).value;
        const expected = pods
          .map(({ metadata }) => metadata)
          .filter(
            (each) =>
              (byKyverno.includes(each.name) && each.namespace !== own.filtered) ||
              (byOpa.includes(each.name) && each.namespace !== own.ignored),
          )
          .map((each) => each.name);
        const refused = [];
        for (const each of pods) {
          const { status, text } = await planes[name].api(
            'POST',
            `${collectionPath(each, each.metadata.namespace)}?dryRun=All`,
            each,
          );
          assert.ok(status === 201 || /denied the request/.test(text), text);
          if (status !== 201) refused.push(each.metadata.name);
        }
        assert.deepEqual(refused, expected, name);
        all.push(String(refused));
      }
      assert.equal(new Set(all).size, 3);
    });

    test('each blocker in the clusters is named, and only in its own', async () => {
      const cleanup = {
        apiVersion: 'kyverno.io/v2',
        kind: 'ClusterCleanupPolicy',
        metadata: { name: 'tidy' },
        spec: { schedule: '@daily', match: resources({ kinds: ['Job'] }) },
      };
      const ending = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'ending', namespace: 'shop', labels: { 'cleanup.kyverno.io/ttl': '1h' } },
      };
      const applying = (name, object) => () => planes[name].apply([object]);
      const withdraw = () =>
        using(planes.staging).ok('DELETE', '/apis/kyverno.io/v2/namespaces/kyverno/policyexceptions/shop');
      const turns = {
        dev: [
          [applying('dev', kyvernoPolicies(OWN.prod)[0]), 'weaker ClusterPolicy team'],
          [applying('dev', clusterPolicy('cost', NEEDS_TEAM)), 'missing ClusterPolicy cost'],
          [applying('dev', assign('marks', 'metadata.labels.a', 'b')), 'missing AssignMetadata marks'],
          [
            applying('dev', { ...EXCEPTION, metadata: { name: 'more', namespace: 'lab' } }),
            'missing PolicyException more',
          ],
          [applying('dev', cleanup), 'missing ClusterCleanupPolicy tidy'],
        ],
        staging: [
          [applying('staging', kyvernoPolicies(OWN.prod)[1]), 'differs ClusterPolicy tags'],
          [applying('staging', registryOf(OWN.dev)), 'differs Registry registries'],
          [applying('staging', clusterOf(OWN.dev)[3]), 'differs KyvernoSettings kyverno'],
          [applying('staging', ending), 'not-run ConfigMap ending'],
          [withdraw, 'weaker PolicyException shop'],
        ],
        prod: [
          [applying('prod', reportOn('unowned', 'default', 'pass')), 'verdict Pod unowned'],
          [
            applying('prod', audited(OWN.prod, ['default', 'unowned'], FOREIGN[1])),
            'verdict Pod foreign',
            'verdict Pod unowned',
          ],
          [() => plantGenerated('prod', 'lab'), 'not-adopted NetworkPolicy deny'],
        ],
      };
      const expected = { dev: [], staging: [], prod: [] };
      for (const turn of turns.dev.keys()) {
        for (const name of NAMES) {
          const [plant, ...blockers] = turns[name][turn] ?? [];
          await plant?.();
          expected[name] = [...expected[name], ...blockers].sort();
        }
        const outcome = await json('cutover');
        assert.deepEqual(blockersIn(outcome), expected, outcome.output);
        assert.deepEqual([outcome.code, outcome.clusters.flatMap(({ steps }) => steps)], [1, []]);
        assert.ok(
          outcome.clusters.every(({ safe, blockers }) => !safe && blockers.every(({ why, fix }) => why && fix)),
        );
      }
    });

    test('so is each in the project and at the endpoint', async () => {
      const fleet = readFleet();
      const clusters = fleet.clusters.map((each) => (each.name === 'dev' ? { ...each, enforcement: 'warn' } : each));
      const policies = [...fleet.policies, { name: 'tags', namespaceSelector: { matchLabels: { a: 'b' } } }];
      rmSync(join(cwd, 'imported.json'));
      const inProd = async () => (await pratique(['cutover', '--cluster', 'prod'], { cwd, env })).stdout;
      writeFiles(cwd, { 'fleet.yaml': { ...fleet, background: {} } });
      const idle = await inProd();
      assert.match(idle, /isolate: nothing runs the passes/);
      assert.doesNotMatch(idle, /configuration: stale|cannot call/);
      writeFiles(cwd, { 'fleet.yaml': { ...fleet, clusters, policies, background: {} } });
      const stale = await inProd();
      assert.match(stale, /configuration: stale/);
      assert.doesNotMatch(stale, /cannot call/);
      await harness.stages.all.servers.at(-1).stop();
      await planes.staging.stop();
      const { code, stdout } = await pratique(['cutover'], { cwd, env });
      const [dev, staging, prod] = stdout.split('\n\n');
      assert.equal(code, 2, stdout);
      assert.match(
        dev,
        /Registry registries: it needs deny to do what it does now, and has warn\n +fix: move the cluster to deny/,
      );
      assert.match(staging, /^staging: not safe.*\n +Cluster staging: /);
      for (const blocker of [
        /tags: its entry in fleet.yaml narrows it/,
        /configuration: stale/,
        /probe: the API server cannot call/,
        /isolate: nothing runs the passes/,
      ])
        assert.match(prod, blocker);
      const status = await json('status', '--cluster', 'prod');
      assert.equal(status.clusters[0].passes, 'not run');
      const { checks } = await json('doctor', '--cluster', 'prod');
      assert.match(
        checks.find(({ subject }) => subject === 'generation').message,
        /nothing is generated or cleaned up in "prod"/,
      );
    });
  },
);
