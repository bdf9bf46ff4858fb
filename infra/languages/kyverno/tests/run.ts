// Takes one object through the policies of a `kyverno-test.yaml`, as Kyverno's CLI does: with no API server defaults,
// through each mutation in turn, and then through every validation.

import { cloneJson, getOwn, isRecord, type Json, type JsonObject, setOwn } from '../../../../lib/json/json.ts';
import { builtInKinds } from '../../../../lib/kubernetes/registry/kinds.ts';
import type { AdmissionRequest, Operation } from '../../../../lib/kubernetes/request.ts';
import { pluralOf, splitApiVersion } from '../../../../lib/kubernetes/resources.ts';
import type { KubernetesObject } from '../../../../lib/kubernetes/types.ts';
import type { Judging, Roles, RuleContext, TestOverrides } from '../../../../lib/languages/kyverno/review.ts';
import type { Generation } from '../../../../lib/policy/generation.ts';
import { matchesObjectSelectors, matchesRules } from '../../../../lib/policy/match.ts';
import { selectsNamespace } from '../../../../lib/policy/namespace-selection.ts';
import type { Policy } from '../../../../lib/policy/policy.ts';
import { messageOf } from '../../../../lib/support/errors.ts';
import type { TestBench } from '../../migration.ts';
import { findKind } from '../../native/schemas.ts';
import type { User, Values } from './file.ts';

export interface Setting {
  bench: TestBench;
  policies: readonly Policy[];
  values: Values;
  user: User;
  state: readonly KubernetesObject[];
  /** Those of the state that a result may name, as the targets of a mutation. */
  targets: readonly KubernetesObject[];
}

/** What one rule made of the object. A rule that does not match has none. */
export interface RuleOutcome {
  policy: Policy;
  status: 'pass' | 'fail' | 'skip' | 'error';
  message?: string;
  /** After a mutation: the object as its whole policy left it. */
  object?: KubernetesObject;
  /** What it would generate, and the existing objects as it would patch them. */
  made?: KubernetesObject[];
}

export function withNamespace(object: KubernetesObject): KubernetesObject {
  const { group } = splitApiVersion(object.apiVersion);
  const isClusterScoped = builtInKinds().kinds.some(
    (known) => known.kind === object.kind && known.group === group && !known.namespaced,
  );
  return isClusterScoped || object.metadata?.namespace
    ? object
    : { ...object, metadata: { ...object.metadata, namespace: 'default' } };
}

export async function outcomesFor(
  resource: KubernetesObject,
  operation: Operation | undefined,
  setting: Setting,
): Promise<RuleOutcome[]> {
  const { bench, policies, state } = setting;
  const outcomes: RuleOutcome[] = [];
  let object = resource;
  for (const policy of ['mutate', 'validate', 'generate'].flatMap((phase) =>
    policies.filter((each) => each.phase === phase),
  )) {
    // What a MutatingPolicy does to the object at admission is what its test is about.
    if (
      (policy.phase as string) === 'generate' &&
      outcomes.some((each) => each.policy.name === policy.name && !each.policy.binding)
    )
      continue;
    const { request, ...given } = inputsFor(policy, object, operation, setting);
    const namespace = state.find(({ kind, metadata }) => kind === 'Namespace' && metadata.name === request.namespace);
    const { match } = policy;
    if (!matchesRules(match, request) || !matchesObjectSelectors(match, request)) continue;
    if (!selectsNamespace(match.namespaceSelector, request, namespace?.metadata.labels ?? {})) continue;
    const blank = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: request.namespace } };
    const context = Object.assign(bench.contextFor(policy, request, [blank, ...state]), given);
    const outcome = await outcomeOf(policy, request, context).catch((error: unknown) => ({
      status: 'error' as const,
      message: messageOf(error),
    }));
    if (!outcome) continue;
    object = ('object' in outcome && outcome.object) || object;
    outcomes.push({ policy, ...outcome });
    for (const earlier of outcomes)
      if (policy.phase === 'mutate' && earlier.policy.name === policy.name) earlier.object = object;
  }
  return outcomes;
}

async function outcomeOf(
  policy: Policy | Generation,
  request: AdmissionRequest,
  context: RuleContext,
): Promise<Omit<RuleOutcome, 'policy'> | undefined> {
  if (policy.phase === 'generate') return generated(policy, request, context);
  const object = policy.phase === 'mutate' ? await policy.mutate(request, context) : request.object;
  if (object !== request.object) return { status: 'pass', object };
  const { verdictOn } = policy as Partial<Judging>;
  const verdict = await (verdictOn
    ? verdictOn(request, context)
    : policy.phase === 'validate'
      ? policy.validate(request, context)
      : 'skip');
  if (typeof verdict === 'string') return verdict === 'none' ? undefined : { status: verdict };
  const [first] = verdict;
  // In a rule of a ClusterPolicy, which has a name, a CEL error is a failure.
  return first
    ? { status: first.error && !policy.binding ? 'error' : 'fail', message: first.message }
    : { status: 'pass' };
}

async function generated(
  generation: Generation,
  request: AdmissionRequest,
  context: RuleContext,
): Promise<Omit<RuleOutcome, 'policy'>> {
  const { objects, patches = [], missing = [] } = await generation.generate(request, context);
  if (missing[0]) return { status: 'error', message: `there is no ${missing[0].kind} "${missing[0].name}" to copy` };
  const made = [...(objects ?? []), ...patches.map(({ after }) => after)].map(withNamespace);
  return { status: objects || made.length > 0 ? 'pass' : 'skip', made };
}

type Inputs = { request: AdmissionRequest } & TestOverrides;

function inputsFor(
  policy: Policy,
  resource: KubernetesObject,
  operation: Operation | undefined,
  { values, user, bench }: Setting,
): Inputs {
  const own = (values.policies ?? []).filter(({ name }) => name.split('/').at(-1) === policy.name);
  const forRule = own.flatMap(({ rules = [] }) =>
    rules.filter(({ name }) => name.replace(/^autogen-(cronjob-)?/, '') === policy.binding),
  );
  const forResource = own.flatMap(({ resources = [] }) =>
    resources.filter(({ name }) => name === resource.metadata?.name),
  );
  const flat: JsonObject = Object.assign(
    {},
    values.globalValues,
    ...[...forResource, ...forRule].map((each) => each.values),
  );
  const stated = operation ?? flat['request.operation'];
  // Only a subresource is connected to. Any other value stands for a CREATE, which variables then see under that name.
  const isSubresource = values.subresources?.some(({ subresource }) => subresource.kind === resource.kind);
  const known: Operation[] = ['UPDATE', 'DELETE', ...(isSubresource ? (['CONNECT'] as const) : [])];
  const chosen = known.find((each) => each === stated) ?? 'CREATE';
  const { userInfo = { username: '' }, roles, clusterRoles } = user;
  const request = {
    ...requestOf(resource, chosen, values, bench),
    userInfo: { ...userInfo, username: userInfo.username ?? '' },
    roles,
    clusterRoles,
  };
  const given = withValues(cloneJson({ request }) as unknown as JsonObject, { ...flat, 'request.operation': chosen });
  const lists = forRule.flatMap(({ foreachValues = {} }) => Object.entries(foreachValues));
  const givenByElement = Array.from({ length: Math.max(0, ...lists.map(([, list]) => list.length)) }, (_, index) =>
    withValues({}, Object.fromEntries(lists.map(([key, list]) => [key, list[index] ?? null]))),
  );
  const edited = given.request as unknown as AdmissionRequest & Partial<Roles>;
  return {
    request: edited,
    givenValues: given,
    givenOperation: stated === chosen ? undefined : stated,
    givenByElement,
    givenRoles: { roles: edited.roles ?? [], clusterRoles: edited.clusterRoles ?? [] },
    matchesAnyUser: !edited.userInfo?.username,
    treatsUpdateAsEdit: true,
    auditsExistingViolations: true,
  };
}

/** A key such as `request.object.metadata.labels."a.b"` is a path, and a map is merged into the one that is there. */
function withValues(target: JsonObject, values: JsonObject): JsonObject {
  const put = (holder: JsonObject, key: string, value: Json): void => {
    const existing = getOwn(holder, key);
    if (isRecord(existing) && isRecord(value))
      for (const [name, member] of Object.entries(value)) put(existing as JsonObject, name, member as Json);
    else setOwn(holder, key, cloneJson(value));
  };
  for (const [path, value] of Object.entries(values)) {
    const [first = '', ...rest] = (path.match(/"[^"]*"|[^.]+/g) ?? []).map((step) => step.replaceAll('"', ''));
    put(
      target,
      first,
      rest.reduceRight<Json>((inner, step) => ({ [step]: inner }), value),
    );
  }
  return target;
}

function requestOf(
  object: KubernetesObject,
  operation: Operation,
  { subresources = [] }: Values,
  bench: TestBench,
): Omit<AdmissionRequest, 'userInfo'> {
  const kind = { ...splitApiVersion(object.apiVersion), kind: object.kind };
  const { subresource, parentResource } =
    subresources.find(
      (each) => each.subresource.kind === object.kind && (each.subresource.group ?? '') === kind.group,
    ) ?? {};
  const { group = '', version = 'v1' } = parentResource ?? kind;
  const resource = {
    group,
    version,
    resource: parentResource?.name ?? pluralOf(findKind(bench.kinds(), object.apiVersion, object.kind) ?? object),
  };
  const { name, namespace = '' } = object.metadata ?? {};
  return {
    uid: '',
    kind,
    requestKind: kind,
    resource,
    requestResource: resource,
    name,
    namespace,
    operation,
    dryRun: false,
    ...(subresource && { subResource: subresource.name.split('/')[1] }),
    object: (operation === 'DELETE' ? null : object) as KubernetesObject,
    oldObject: operation === 'UPDATE' || operation === 'DELETE' ? cloneJson(object) : null,
  };
}
