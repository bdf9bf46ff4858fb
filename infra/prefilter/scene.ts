// A request as a policy is shown it, with all that follows from its resource and operation already filled in.

import { WORKLOADS, type Workload } from '../../lib/kubernetes/pod-spec.ts';
import { builtInKinds, type KindInfo } from '../../lib/kubernetes/registry/kinds.ts';
import type { Operation } from '../../lib/kubernetes/request.ts';
import { type Rule, splitResource } from '../../lib/kubernetes/rule.ts';
import { allOfSelectors, type LabelSelector } from '../../lib/kubernetes/selector.ts';
import type { ShapeRef } from '../../lib/kubernetes/shape.ts';
import type { Match } from '../../lib/policy/match.ts';
import { and, FALSE, has, is, isTruthy, not, oneOf, or, type Predicate, same, TRUE, unknown } from './predicate.ts';
import {
  ABSENT,
  ANY,
  BOOL,
  constant,
  constantIn,
  field,
  MAP,
  NOTHING,
  NULL,
  opaque,
  path,
  root,
  STRING,
  type Term,
} from './terms.ts';

export interface Scene {
  /** It has `object` and `oldObject` too. */
  request: Term;
  object: Term;
  oldObject: Term;
  operation: Operation;
  workload?: Workload;
}

/** What a language says of one of its policies. */
export interface Prefilter {
  /** False only where the policy is certain to have nothing to say: no violation, change, annotation or error. */
  doubt(scene: Scene, params: unknown): Predicate;
  /** True only for an update that the policy is certain to pass over, whatever the object is like. */
  passesOver?(scene: Scene): Predicate;
  /** Like `doubt`, for the exceptions that its own engine applies. A layout need not send these. */
  excepted?(scene: Scene): Predicate;
  /** For a mutation: why a second run on its own result may change that further. */
  compounds?: string;
  /** The endpoint's meter is the API server's, which a long text can exhaust. */
  metersText?: boolean;
}

/** One operation on one resource. The group and each half of the resource may be `*`. */
export interface Cell {
  group: string;
  resource: string;
  operation: Operation;
}

const OPERATIONS: readonly Operation[] = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'];

/** Their kinds have one version, so their shapes hold whichever version a request has. */
const TYPED_GROUPS = ['', 'apps', 'batch', 'policy', 'rbac.authorization.k8s.io', 'networking.k8s.io'];
const WHOLE_OBJECT = ['', 'status', 'ephemeralcontainers', 'resize'];

function typedKinds(resource: string): KindInfo[] {
  const [name, sub] = splitResource(resource);
  const all = WHOLE_OBJECT.includes(sub) ? builtInKinds().kinds.filter((kind) => kind.resource === name) : [];
  return all.filter(
    ({ group }) => TYPED_GROUPS.includes(group) && all.filter((other) => other.group === group).length === 1,
  );
}

export const cellName = ({ operation, group, resource }: Cell): string => `${operation} ${group}/${resource}`;

/** The built-in groups that a wildcard cell leaves to cells of their own. */
export function groupsBeside({ group, resource }: Omit<Cell, 'operation'>): string[] {
  return group === '*' ? typedKinds(resource).map((kind) => kind.group) : [];
}

/** Together they hold at least the requests that the rules match. */
export function cellsOf(rules: readonly Rule[]): Cell[] {
  const cells = rules.flatMap(({ apiGroups, resources, operations }) =>
    resources.flatMap((resource) =>
      apiGroups
        .flatMap((group) => [...groupsBeside({ group, resource }), group])
        .flatMap((group) =>
          OPERATIONS.filter((operation) => operations.includes(operation) || operations.includes('*'))
            .filter((operation) => operation !== 'CONNECT' || resource.includes('/'))
            .map((operation) => ({ group, resource, operation })),
        ),
    ),
  );
  return [...new Map(cells.map((cell) => [cellName(cell), cell])).values()];
}

const TEXTS: ShapeRef = { list: 'string' };
const REQUEST = root('dyn(request)', MAP, {
  fields: {
    userInfo: { fields: { username: 'string', uid: 'string', groups: TEXTS, extra: { map: TEXTS } } },
    kind: { fields: { group: 'string', kind: 'string' } },
    resource: { fields: { group: 'string', resource: 'string' } },
  },
});

/** `steps` lead to a value of these types. */
function requestField(steps: string, types: number): Term {
  const term = path(REQUEST, steps);
  return { ...term, types };
}

/** A map of which only these fields can be read. */
function record(what: string, known: Record<string, Term>): Term {
  return opaque({ what }, MAP, known);
}

// A match condition is shown the version that was asked for, and a review the one that it was converted to.
const VERSION = opaque({ what: "the request's version" }, STRING);

function requestOf(cell: Cell, kind: KindInfo | undefined, objects: Pick<Scene, 'object' | 'oldObject'>): Term {
  const [name, sub] = splitResource(cell.resource);
  const unless = (value: string, otherwise: Term): Term => (value === '*' ? otherwise : constant(value));
  const version = kind ? constant('v1') : VERSION;
  return record('a field of the request that a match condition lacks', {
    ...objects,
    operation: constant(cell.operation),
    name: requestField('name', STRING | ABSENT),
    namespace: requestField('namespace', STRING | ABSENT),
    dryRun: requestField('dryRun', BOOL | ABSENT),
    subResource: sub === '' ? NOTHING : unless(sub, requestField('subResource', STRING | ABSENT)),
    userInfo: record("the request's user", {
      username: requestField('userInfo.username', STRING | ABSENT),
      uid: requestField('userInfo.uid', STRING | ABSENT),
      groups: {
        ...path(REQUEST, 'userInfo.groups'),
        dense: true,
        types: path(REQUEST, 'userInfo.groups').types & ~NULL,
      },
      extra: path(REQUEST, 'userInfo.extra'),
    }),
    kind: record("the request's kind", {
      group: kind ? constant(kind.group) : requestField('kind.group', STRING),
      kind: kind ? constant(kind.kind) : requestField('kind.kind', STRING),
      version,
    }),
    resource: record("the request's resource", {
      group: unless(cell.group, requestField('resource.group', STRING)),
      resource: unless(name, requestField('resource.resource', STRING)),
      version,
    }),
  });
}

/** The condition binds `pod` and `oldPod` to a Pod, or to a workload's template, so that both share their tests. */
const podRoot = (name: string): Term => root(name === 'object' ? 'pod' : 'oldPod', MAP, 'core.v1.PodTemplateSpec');

function podFields(name: string): Record<string, Term> {
  const part = (key: string): Term => ({ ...field(podRoot(name), key), types: MAP });
  return { metadata: part('metadata'), spec: part('spec') };
}

function objectOf(name: string, kind: KindInfo | undefined, workload: Workload | undefined): Term {
  if (!kind) return root(name, MAP | NULL);
  const known = { apiVersion: constant(kind.apiVersion), kind: constant(kind.kind) };
  const object = root(name, MAP, kind.shape, kind.kind === 'Pod' ? { ...known, ...podFields(name) } : known);
  if (!workload) return object;
  const withTemplate = (term: Term, [step, ...rest]: string[]): Term => {
    if (step === undefined) return { ...podRoot(name), known: podFields(name) };
    return { ...term, types: MAP, known: { ...term.known, [step]: withTemplate(field(term, step), rest) } };
  };
  return withTemplate(object, workload.templatePath.split('.'));
}

export function sceneOf(cell: Cell): Scene {
  const { group, resource, operation } = cell;
  const kind = operation === 'CONNECT' ? undefined : typedKinds(resource).find((each) => each.group === group);
  const workload = WORKLOADS.find((each) => each.group === group && each.resource === resource);
  const hasOld = operation === 'UPDATE' || operation === 'DELETE';
  const objects = {
    object: operation === 'DELETE' ? constant(null) : objectOf('object', kind, workload),
    oldObject: hasOld ? objectOf('oldObject', kind, workload) : constant(null),
  };
  return { ...objects, request: requestOf(cell, kind, objects), operation, workload };
}

export function withRequest(scene: Scene, known: Record<string, Term>): Scene {
  return { ...scene, request: { ...scene.request, known: { ...scene.request.known, ...known } } };
}

/**
 * The request for the Pod that a workload's template describes. With `byController` it is the one that Kubernetes will
 * make, of which less is known.
 */
export function podScene(scene: Scene, operation: Operation, byController = false, from: Term = scene.object): Scene {
  const podOf = (object: Term): Term => {
    const template = path(object, (scene.workload as Workload).templatePath);
    const metadata = record("the metadata of a workload's Pods", {
      labels: path(template, 'metadata.labels'),
      annotations: path(template, 'metadata.annotations'),
    });
    const known = { apiVersion: constant('v1'), kind: constant('Pod'), metadata, spec: field(template, 'spec') };
    return record("the whole of a workload's Pod", { ...known, status: NOTHING });
  };
  const objects = { object: podOf(from), oldObject: operation === 'UPDATE' ? podOf(scene.oldObject) : constant(null) };
  const request = requestOf({ group: '', resource: 'pods', operation }, typedKinds('pods')[0], objects);
  const pod = { ...objects, request, operation };
  const hidden = { what: "the request that makes a workload's Pods" };
  return byController ? withRequest(pod, { name: NOTHING, userInfo: opaque(hidden, MAP) }) : pod;
}

export function changesTemplate({ object, oldObject, operation, workload }: Scene): Predicate {
  if (!workload || operation !== 'UPDATE') return operation === 'CREATE' && workload ? TRUE : FALSE;
  return not(same(path(object, workload.templatePath), path(oldObject, workload.templatePath)));
}

/** It updates a Pod, and leaves each of these parts of it as it was. */
export function keepsOfPod({ operation, object, oldObject }: Scene, ...parts: string[]): Predicate {
  if (operation !== 'UPDATE' || object.kind !== 'root' || constantIn(field(object, 'kind')) !== 'Pod') return FALSE;
  const keeps = (part: string): Predicate => {
    const now = path(object, part);
    const before = path(oldObject, part);
    return or(same(now, before), and(not(has(now)), not(has(before))));
  };
  return and(...parts.toSorted().map(keeps));
}

export function selectsLabels(selector: LabelSelector | undefined, labels: Term): Predicate {
  const tests = (allOfSelectors(selector)?.matchExpressions ?? []).map(({ key, operator, values = [] }) => {
    const label = field(labels, key);
    const test = operator === 'In' || operator === 'NotIn' ? oneOf(label, values) : has(label);
    return operator === 'In' || operator === 'Exists' ? test : not(test);
  });
  // Labels of another type are for the endpoint to make sense of.
  const isOdd = is(labels, ANY & ~(MAP | NULL | ABSENT));
  return tests.length === 0 ? TRUE : or(and(isOdd, unknown('labels that are no map')), and(not(isOdd), ...tests));
}

/** At least where the endpoint runs a policy that has this match. The API server has applied its namespace selector. */
export function mayMatch(
  { rules, excludeRules = [], objectSelectors = [], matchPolicy }: Match,
  scene: Scene,
): Predicate {
  const { request, operation, object, oldObject } = scene;
  const among = (term: Term, values: readonly string[]): Predicate =>
    values.includes('*') ? TRUE : oneOf(term, values);
  const subResource = field(request, 'subResource');
  const covers = ({ operations, apiGroups, resources, resourceNames = [] }: Rule): Predicate =>
    and(
      among(constant(operation), operations),
      among(path(request, 'resource.group'), apiGroups),
      or(
        ...resources
          .map(splitResource)
          .map(([name, sub]) =>
            and(
              among(path(request, 'resource.resource'), [name]),
              sub ? among(subResource, [sub]) : not(isTruthy(subResource)),
            ),
          ),
      ),
      resourceNames.length > 0 && !resourceNames.includes('') ? oneOf(field(request, 'name'), resourceNames) : TRUE,
    );
  const certain = excludeRules.filter(
    ({ scope = '*', apiVersions, resourceNames }) =>
      scope === '*' && (matchPolicy !== 'Exact' || apiVersions.includes('*')) && !resourceNames?.includes(''),
  );
  const selects = (selector: LabelSelector): Predicate =>
    or(
      ...[object, oldObject].map((each) => and(is(each, MAP), selectsLabels(selector, path(each, 'metadata.labels')))),
    );
  return and(or(...rules.map(covers)), not(or(...certain.map(covers))), ...objectSelectors.map(selects));
}
