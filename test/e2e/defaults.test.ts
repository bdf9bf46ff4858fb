// Our defaulted objects against what a real API server sends to its webhooks.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { after, before, describe, test } from 'node:test';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { Diagnostics } from '../../infra/input/diagnostics.ts';
import { parseObjects } from '../../infra/input/yaml.ts';
import { cloneJson, parseJson, stringifyJson } from '../../lib/json/json.ts';
import { builtInShape } from '../../lib/kubernetes/registry/built-in.ts';
import { completeForValidation, prepareObject, servedAs } from '../../lib/kubernetes/registry/index.ts';
import { builtInKinds } from '../../lib/kubernetes/registry/kinds.ts';
import { collectionPath } from '../../lib/kubernetes/resources.ts';
import { fuzzSettings } from '../fuzz/settings.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/processes.ts';
import { startStandIn } from '../support/stand-in.ts';
import { needsCluster } from '../support/tools.ts';

const written = readFileSync(new URL('default-manifests.yaml', import.meta.url), 'utf8');
const MANIFESTS: any[] = parseObjects(written, 'manifests', new Diagnostics()).map(({ value }) => value);
const CRDS = MANIFESTS.filter(({ kind }) => kind === 'CustomResourceDefinition');

const SCALARS = {
  string: ['', 'a', 'Container', 'RollingUpdate', 'LoadBalancer', 'ClientIP', 'User'],
  integer: [0, 2],
  number: [0, 1.5],
  boolean: [false, true],
  bytes: ['', 'YQ=='],
  quantity: [0, 0.25, '1.5Gi', '1000m', '1e3'],
  'int-or-string': [0, 80, 'http'],
};
// Status is not written in manifests. Admission does not see the other two until the cluster has been consulted.
const NOT_GENERATED = [
  'status',
  'managedFields',
  'priorityClassName',
  'runtimeClassName',
  'priority',
  'preemptionPolicy',
  'overhead',
];
// Differences that cannot reach a verdict.
const TOLERATED = [
  // Validation refuses these objects.
  /^(Deployment|DaemonSet) .*rollingUpdate.*"value":0/,
  /^IPAddress .*remove.*parentRef/,
  /^HorizontalPodAutoscaler .*remove.*policies/,
  /^Ingress .*pathType","value":null/,
  // Only controllers write these fields.
  /deletionGracePeriodSeconds|inlineVolumeSpec|^ResourceSlice .*(ounters|timeAdded|requestPolicy)/,
];

/** Any value of a shape that the server can decode, valid or not: it validates only after mutating admission. */
function valuesOf(ref) {
  const shape: any = builtInShape(ref);
  if (typeof shape === 'string') return fc.constantFrom(...(SCALARS[shape] ?? [undefined]));
  if (shape.list) return fc.array(valuesOf(shape.list), { maxLength: 2 });
  if (shape.map) return fc.dictionary(fc.constantFrom('cpu', 'memory'), valuesOf(shape.map), { noNullPrototype: true });
  const fields = Object.entries(shape.fields).filter(([name]) => !NOT_GENERATED.includes(name));
  const often = (field) =>
    fc.oneof({ arbitrary: valuesOf(field), weight: 6 }, fc.constant(null), {
      arbitrary: fc.constant(undefined),
      weight: 2,
    });
  return fc.record(Object.fromEntries(fields.map(([name, field]) => [name, often(field)])));
}

/** With what differs from one request to the next replaced by its name. */
function comparable(object) {
  const { managedFields, resourceVersion, ...metadata } = object.metadata;
  const steady = stringifyJson({ ...object, metadata })
    .replaceAll(metadata.uid || '\0', 'UID')
    .replaceAll(
      metadata.generateName && metadata.name?.startsWith(metadata.generateName) ? `"${metadata.name}"` : '\0',
      '"NAME"',
    )
    .replace(/"(creationTimestamp|last\w*TransitionTime)":"[^"]+"/g, '"$1":"TIME"')
    .replace(/"(nodePort|healthCheckNodePort)":3\d{4}/g, '"$1":"PORT"')
    .replace(/"10\.96\.\d+\.\d+"/g, '"ADDRESS"');
  return parseJson(steady) as object;
}

function differences(ours, theirs) {
  return jsonPatch
    .compare(comparable(ours), comparable(theirs))
    .map((change) => `${ours.kind} ${stringifyJson(change)}`);
}

describe('defaulting agrees with kube-apiserver', needsCluster(), () => {
  let plane, webhook;
  let seen: any = {};

  before(async () => {
    plane = await startControlPlane();
    webhook = await startStandIn(async (incoming) => {
      const { request, ...review }: any = parseJson(await text(incoming));
      if (request.dryRun) seen[incoming.url.split(/[/?]/)[1]] = request;
      return [
        200,
        { ...review, response: { uid: request.uid, allowed: true } },
        { 'content-type': 'application/json' },
      ];
    });
    const configuration = (phase) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: `${phase}WebhookConfiguration`,
      metadata: { name: 'watch' },
      webhooks: [
        {
          name: 'watch.example.com',
          clientConfig: { url: `${webhook.url}/${phase.toLowerCase()}`, caBundle: btoa(webhook.ca) },
          rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE', 'UPDATE'] }],
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
        },
      ],
    });
    await plane.apply([{ ...CRDS[0], metadata: { name: 'widgets.example.com' } }]);
    await plane.apply([configuration('Mutating'), configuration('Validating')]);
    await eventually(async () => {
      const { mutating, validating, text } = await dryRun(MANIFESTS.at(-1));
      assert.ok(mutating && validating, text);
    });
  });
  after(() => Promise.all([plane?.stop(), webhook?.stop()]));

  /** Also gives a namespaced manifest its namespace, as kubectl would. */
  function pathOf(manifest) {
    const { resource, namespaced } = servedAs(manifest.apiVersion, manifest.kind, CRDS);
    if (namespaced) manifest.metadata.namespace = 'default';
    return collectionPath({ ...manifest, resource }, namespaced ? 'default' : undefined);
  }

  async function dryRun(manifest, method = 'POST') {
    seen = {};
    const path = pathOf(manifest) + (method === 'POST' ? '' : `/${manifest.metadata.name}`);
    const { text } = await plane.api(method, `${path}?dryRun=All&fieldValidation=Ignore`, manifest);
    return { ...seen, text };
  }

  test('on a create of each common kind, at both webhooks', async () => {
    const found = [];
    for (const original of MANIFESTS) {
      const manifest = cloneJson(original);
      // The CRD itself exists by now.
      if (original === CRDS[0]) [manifest.metadata.name, manifest.spec.group] = ['widgets.example.org', 'example.org'];
      const { mutating, validating, text } = await dryRun(manifest);
      assert.ok(validating, text);
      const { object, errors } = prepareObject(manifest, CRDS);
      assert.deepEqual(errors, []);
      assert.deepEqual(prepareObject(object, CRDS), { object, errors, warnings: [] });
      found.push(...differences(object, mutating.object).map((line) => `mutating ${line}`));
      found.push(...differences(completeForValidation(object, null, new Date(), CRDS), validating.object));
    }
    assert.deepEqual(found, []);
  });

  test('on an update', async () => {
    const edits = {
      'Deployment web': ({ spec }) => Object.assign(spec, { replicas: 2 }),
      'DaemonSet web': ({ metadata }) => Object.assign(metadata, { labels: { a: 'b' } }),
      'Service public': ({ spec }) => Object.assign(spec, { selector: { a: 'b' } }),
      'Namespace shop': ({ metadata }) => Object.assign(metadata, { labels: { a: 'b' } }),
      'ConfigMap a': (object) => Object.assign(object, { data: {} }),
    };
    for (const [title, edit] of Object.entries<any>(edits)) {
      const manifest = cloneJson(MANIFESTS.find(({ kind, metadata }) => `${kind} ${metadata.name}` === title));
      await plane.api('POST', `${pathOf(manifest)}?fieldValidation=Ignore`, manifest);
      edit(manifest);
      const { validating, text } = await dryRun(manifest, 'PUT');
      assert.ok(validating, text);
      const completed = completeForValidation(prepareObject(manifest).object, validating.oldObject, new Date());
      assert.deepEqual(differences(completed, validating.object), []);
    }
  });

  test('on seeded objects of every kind that a webhook is sent, with zeros, nulls and gaps', async (context) => {
    const notSent = /^(admissionregistration|apiextensions|authentication|authorization)\.k8s/;
    const kinds = builtInKinds().kinds.filter(
      ({ resource, group, kind }) =>
        !resource.includes('/') && !notSent.test(group) && !['Binding', 'ComponentStatus'].includes(kind),
    );
    const found = new Set<string>();
    let compared = 0;
    for (const { apiVersion, kind, shape } of kinds) {
      for (const drawn of fc.sample<any>(valuesOf(shape), { ...fuzzSettings(12), unbiased: true })) {
        const manifest = JSON.parse(JSON.stringify({ ...drawn, apiVersion, kind, metadata: { name: 'a' } }));
        const { mutating, text } = await dryRun(manifest);
        if (!mutating) found.add(`${kind} was not sent: ${text.slice(0, 300)}`);
        else
          for (const line of differences(prepareObject(manifest).object, mutating.object))
            found.add(line.replace(/\/\d/g, '/n'));
        compared++;
      }
    }
    assert.deepEqual(
      [...found].filter((line) => !TOLERATED.some((pattern) => pattern.test(line))),
      [],
    );
    context.diagnostic(`${compared} objects of ${kinds.length} kinds`);
  });
});
