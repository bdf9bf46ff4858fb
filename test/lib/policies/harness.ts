import assert from 'node:assert/strict';
import { Diagnostics } from '../../../infra/input/diagnostics.ts';
import { checkSchema } from '../../../infra/input/schema.ts';
import { sourceOf } from '../../../infra/input/source.ts';
import { describeViolation } from '../../../lib/admission/messages.ts';
import { mutate } from '../../../lib/admission/mutate.ts';
import { validate } from '../../../lib/admission/validate.ts';
import { SnapshotState } from '../../../lib/cluster/snapshot.ts';
import { Fleet } from '../../../lib/fleet/fleet.ts';
import { cloneJson, freezeJson } from '../../../lib/json/json.ts';
import { groupOf, pluralOf } from '../../../lib/kubernetes/resources.ts';
import { BUILT_INS } from '../../../lib/policies/index.ts';
import { Deadline } from '../../../lib/support/deadline.ts';
import { capturedReview } from '../../support/reviews.ts';

export function checkedParams(name, params = {}) {
  const diagnostics = new Diagnostics();
  const source = sourceOf(cloneJson(params), () => ({ file: 'fleet.yaml' }));
  checkSchema(source, BUILT_INS.find((policy) => policy.name === name).paramsSchema, diagnostics);
  diagnostics.throwIfErrors();
  return source.value;
}

/** Puts a request to one built-in through the engine. The request is frozen, so a validation that edits it fails. */
export async function admit(
  entry,
  request,
  { objects = [], enforcement = 'deny', caller = 'strong', exceptions = [] }: any = {},
) {
  const { name, params, ...settings } = typeof entry === 'string' ? { name: entry, params: {} } : entry;
  const builtIn = BUILT_INS.find((policy) => policy.name === name);
  const cluster = { name: 'test', enforcement };
  const configured = [
    {
      policy: { ...builtIn, pure: builtIn.phase === 'validate' },
      settings: { ...settings, params: checkedParams(name, params) },
    },
  ];
  const fleet = new Fleet({
    buildId: 'test',
    clusters: [cluster],
    policies: configured,
    exceptions,
    states: new Map(),
  } as any);
  const created = [];
  const state = Object.assign(new SnapshotState(objects), {
    create: async (_, object) => void created.push(object),
  });
  const decision = await (builtIn.phase === 'mutate' ? mutate : validate)(freezeJson(request), {
    cluster,
    selection: fleet.plan(cluster, builtIn.phase).select(request),
    now: new Date(),
    deadline: new Deadline(30_000),
    state: () => state,
    caller,
  });
  const violations = decision.results.flatMap((result) => result.violations);
  assert.deepEqual(
    violations.filter(({ error }) => error),
    [],
  );
  const lines = violations.map((violation) => describeViolation(name, violation));
  return {
    ...decision,
    object: decision.object as any,
    violations,
    lines,
    fields: violations.map(({ field }) => field),
    created,
  };
}

/** A CREATE or, given `oldObject`, an UPDATE. `resource` may name a subresource, as in `pods/exec`. */
export function requestFor(object, { resource: path = undefined, user = 'alice', groups = [], ...rest }: any = {}) {
  const { apiVersion, kind, metadata = {} } = object;
  const type = { group: groupOf(apiVersion), version: apiVersion.split('/').pop() };
  const [resource, subResource] = (path ?? pluralOf({ kind })).split('/');
  return {
    uid: 'test',
    kind: { ...type, kind },
    resource: { ...type, resource },
    subResource,
    name: metadata.name,
    namespace: kind === 'Namespace' ? metadata.name : metadata.namespace,
    operation: rest.oldObject ? 'UPDATE' : 'CREATE',
    userInfo: { username: user, groups },
    object,
    oldObject: null,
    ...(rest.operation === 'DELETE' && { object: null, oldObject: object }),
    ...rest,
  };
}

/** A request that a real API server sent. */
export function captured(name) {
  return JSON.parse(capturedReview(name)).request;
}

export function objectOf(apiVersion, kind, rest = {}, metadata = {}): any {
  return { apiVersion, kind, metadata: { name: 'web', namespace: 'shop', ...metadata }, ...rest };
}

export function pod(container = {}, spec = {}, metadata = {}) {
  return objectOf(
    'v1',
    'Pod',
    { spec: { containers: [{ name: 'web', image: 'nginx', ...container }], ...spec } },
    metadata,
  );
}

export function deployment({ spec, metadata }, rest = {}) {
  return objectOf('apps/v1', 'Deployment', {
    spec: { template: { metadata: { labels: metadata.labels }, spec }, ...rest },
  });
}

/** What `kubectl debug` sends. */
export function debugRequest(oldObject, container) {
  const ephemeralContainers = [
    ...(oldObject.spec.ephemeralContainers ?? []),
    { name: 'debug', image: 'busybox', ...container },
  ];
  return requestFor(
    { ...oldObject, spec: { ...oldObject.spec, ephemeralContainers } },
    { oldObject, resource: 'pods/ephemeralcontainers' },
  );
}
