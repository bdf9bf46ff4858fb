// When a rule of a ClusterPolicy may have something to say.

import type { Json } from '../../../../lib/json/json.ts';
import type { Labels } from '../../../../lib/kubernetes/selector.ts';
import { hasWildcard } from '../../../../lib/languages/jmespath/wildcard.ts';
import type { Filter, Filters, KindSelector, Selected } from '../../../../lib/languages/kyverno/rules/matching.ts';
import { CHECKS, LATEST_MINOR } from '../../../../lib/policies/pod-security/standard.ts';
import type { PolicySpec } from '../../../kubernetes/admission-policy.ts';
import { every, holds, itemsOf } from '../../../prefilter/cases.ts';
import { mayBreach } from '../../../prefilter/pod-security.ts';
import {
  and,
  equals,
  FALSE,
  given,
  is,
  isSet,
  isTruthy,
  join,
  not,
  or,
  type Predicate,
  some,
  someKey,
  TRUE,
  truth,
  unknown,
} from '../../../prefilter/predicate.ts';
import { keepsOfPod, type Prefilter, type Scene, selectsLabels, withRequest } from '../../../prefilter/scene.ts';
import {
  constant,
  constantIn,
  field,
  LIST,
  MAP,
  NULL,
  opaque,
  PRESENT,
  path,
  type Term,
} from '../../../prefilter/terms.ts';
import { isPlainTerm, type JmesResult, type JmesValue } from '../../jmespath/prefilter.ts';
import { doubtOfLogic, forEachParams, meetsConditions } from '../../native/prefilter.ts';
import { fateOnDelete, isForDeletions } from '../common/deletion.ts';
import type { CompiledRule } from '../rules/compiler.ts';
import type { Changes, Checks, Loop, RuleSpec } from '../rules/documents.ts';
import { mayCompound } from './compounding.ts';
import { judgeConditions, type Safe } from './conditions.ts';
import { leavesAlone } from './merges.ts';
import { fitOf } from './patterns.ts';
import { partsJudged, partsMerged } from './pod-parts.ts';
import { fits, fitsAny } from './scalars.ts';
import { canFill, found, query, type Variables, withElement, withEntries } from './variables.ts';

interface Surroundings {
  phase: string;
  /** What the API server has found out about the namespace. */
  selected: Selected;
  /** The policy's own. */
  matchConditions: PolicySpec['matchConditions'];
}

export function rulesPrefilter(
  rules: readonly CompiledRule[],
  { phase, selected, matchConditions }: Surroundings,
): Prefilter {
  const readsCluster = ({ usesRoles, selectors }: CompiledRule): boolean =>
    usesRoles || selectors.some((selector) => selected[JSON.stringify(selector)] === undefined);
  const doubtOf = (rule: CompiledRule, scene: Scene, params: unknown): Predicate => {
    if (readsCluster(rule)) return unknown('its match reads the cluster');
    return given(isMatched(rule, scene), () => {
      const variables = withEntries({ scene, names: new Map() }, rule.spec.context);
      const { no, isSafe } = judgeConditions(rule.spec.preconditions, variables);
      return not(
        or(
          no,
          given(isSafe, () =>
            phase === 'mutate'
              ? mutationIsQuiet(rule.spec, variables)
              : validationIsQuiet(rule.spec, variables, params),
          ),
        ),
      );
    });
  };
  return {
    metersText: Boolean(matchConditions?.length) || rules.some(({ spec }) => spec.validate?.cel),
    compounds: rules.some(({ spec }) => mayCompound(spec.mutate)) ? 'its patch may read what it writes' : undefined,
    doubt(scene, params) {
      const { yes, no } = meetsConditions({ matchConditions }, scene);
      return and(not(no), or(not(yes), ...rules.map((rule) => doubtOf(rule, scene, params))));
    },
    passesOver: (scene) =>
      given(truth(!matchConditions?.length && !rules.some(readsCluster)), () =>
        and(...rules.map((rule) => passesOver(rule, scene))),
      ),
    // An exception that covers a request says so in an annotation.
    excepted: (scene) =>
      or(
        ...rules.map((rule) =>
          and(isMatched(rule, scene), or(...rule.exceptions.map((match) => matchesFilters(match, scene)))),
        ),
      ),
  };
}

/** An update of a Pod that leaves alone all that the rule would judge or change. */
function passesOver(rule: CompiledRule, scene: Scene): Predicate {
  const { validate, mutate, verifyImages, context, preconditions } = rule.spec;
  const parts =
    rule.phase === 'mutate' ? partsMerged(mutate, scene.object) : rule.allowsExisting && partsJudged(validate);
  const conditionsIn = (each: Scene): Safe =>
    judgeConditions(preconditions, withEntries({ scene: each, names: new Map() }, context));
  return given(parts && !verifyImages ? keepsOfPod(scene, ...parts) : FALSE, () => {
    if (rule.phase === 'mutate') return conditionsIn(scene).isSafe;
    // The old Pod is judged as if nobody in particular were creating it.
    const objects = { object: scene.oldObject, oldObject: constant(null) };
    const userInfo = opaque({ what: 'a rule that depends on the user' }, MAP);
    const request = { ...objects, userInfo, operation: constant('CREATE') };
    const before = withRequest({ ...scene, ...objects, operation: 'CREATE' }, request);
    return and(conditionsIn(scene).isSafe, isMatched(rule, before), conditionsIn(before).yes);
  });
}

function isMatched({ match, exclude }: CompiledRule, scene: Scene): Predicate {
  return and(matchesFilters(match, scene), exclude ? not(matchesFilters(exclude, scene)) : TRUE);
}

function matchesFilters({ any, all }: Filters, scene: Scene): Predicate {
  const tests = (any ?? all)?.map((filter) => matchesFilter(filter, scene));
  return tests ? join(any ? 'or' : 'and', tests) : FALSE;
}

function matchesFilter(filter: Filter, { request, object, oldObject, operation }: Scene): Predicate {
  const { kinds, operations, names = [], namespaces, annotations, selector, subjects } = filter;
  const metadata = field(operation === 'DELETE' ? oldObject : object, 'metadata');
  /** The first of these that is not empty, or else the empty text. */
  const textFits = ([term, ...rest]: Term[], patterns: readonly string[]): Predicate =>
    term
      ? or(and(isTruthy(term), fitsAny(term, patterns)), and(not(isTruthy(term)), textFits(rest, patterns)))
      : fitsAny(constant(''), patterns);
  const isNamespace = and(
    equals(path(request, 'resource.group'), ''),
    equals(path(request, 'resource.resource'), 'namespaces'),
  );
  const hasAll = (wanted: Labels | undefined, map: Term): Predicate =>
    and(
      ...Object.entries(wanted ?? {}).map(([key, value]) =>
        hasWildcard(key)
          ? someKey(map, (name) => and(fits(name, key), fits(field(map, name), value)))
          : fits(field(map, key), value),
      ),
    );
  const isUser = ({ kind, name, namespace = '' }: NonNullable<Filter['subjects']>[number]): Predicate =>
    kind === 'Group'
      ? some(path(request, 'userInfo.groups'), (group) => fits(group, name))
      : fits(path(request, 'userInfo.username'), kind === 'User' ? name : `system:serviceaccount:${namespace}:${name}`);
  const labels = field(metadata, 'labels');
  return and(
    truth(!operations || operations.includes(operation)),
    kinds ? or(...kinds.map((kind) => matchesKind(kind, request))) : TRUE,
    ...names.map((patterns) => textFits([field(metadata, 'name'), field(metadata, 'generateName')], patterns)),
    namespaces
      ? or(
          given(isNamespace, () => textFits([field(metadata, 'name')], namespaces)),
          and(not(isNamespace), textFits([field(request, 'namespace')], namespaces)),
        )
      : TRUE,
    hasAll(annotations, field(metadata, 'annotations')),
    hasAll(selector?.matchLabels, labels),
    selectsLabels({ matchExpressions: selector?.matchExpressions }, labels),
    subjects ? or(...subjects.map(isUser)) : TRUE,
    filter.namespaceSelector || filter.roles || filter.clusterRoles
      ? unknown("a namespace's labels or a user's roles")
      : TRUE,
  );
}

function matchesKind({ group, version, kind, subresource, resources }: KindSelector, request: Term): Predicate {
  const sub = field(request, 'subResource');
  const isDebugging = and(equals(sub, 'ephemeralcontainers'), truth(subresource === ''));
  return and(
    fits(path(request, 'resource.group'), group),
    fits(path(request, 'resource.version'), version),
    or(
      and(not(isTruthy(sub)), fits(path(request, 'kind.kind'), kind), fits(constant(''), subresource)),
      and(
        isTruthy(sub),
        fitsAny(path(request, 'resource.resource'), resources),
        or(isDebugging, fits(sub, subresource)),
      ),
    ),
  );
}

function validationIsQuiet(spec: RuleSpec, variables: Variables, params: unknown): Predicate {
  const { validate, celPreconditions, verifyImages } = spec;
  const { scene } = variables;
  if (!validate || verifyImages) return unknown('it verifies images');
  const { podSecurity, cel } = validate;
  if (podSecurity) {
    const { level, version } = podSecurity;
    const pod = scene.workload ? path(scene.object, scene.workload.templatePath) : scene.object;
    const checks = CHECKS.filter((check) => level !== 'baseline' || check.level === level);
    if (scene.operation === 'DELETE') return TRUE;
    if (!scene.workload && constantIn(field(pod, 'kind')) !== 'Pod')
      return unknown('Pod Security of another kind than a Pod or a workload');
    return not(mayBreach(pod, checks, version?.startsWith('v') ? Number(version.slice('v1.'.length)) : LATEST_MINOR));
  }
  if (!cel) return checksAreQuiet(validate, scene.object, variables, 0);
  if (cel.paramKind && cel.paramRef && Object.keys(params as object).length === 0) return unknown('its params');
  const logic = { validations: cel.expressions, variables: cel.variables, matchConditions: celPreconditions };
  // A rule that is not written for deletions passes over what would read the missing object.
  const isSkipped = ({ expression }: { expression: string }): boolean =>
    fateOnDelete(expression, cel.variables ?? []) === 'skipped';
  if (scene.operation === 'DELETE' && !isForDeletions(spec) && cel.expressions?.every(isSkipped)) return TRUE;
  return not(forEachParams(undefined, scene, params, (each) => doubtOfLogic(logic, scene, each)));
}

function checksAreQuiet(
  { deny, pattern, anyPattern, foreach = [] }: Checks,
  subject: Term,
  variables: Variables,
  depth: number,
): Predicate {
  if (deny) return judgeConditions(deny.conditions, variables).no;
  if (pattern !== undefined || anyPattern) {
    if (subject.types === NULL) return TRUE;
    const all = (pattern === undefined ? (anyPattern ?? []) : [pattern]) as Json[];
    const results = all.map((each) => fitOf(each, subject, variables));
    const isQuiet =
      results.length === 1
        ? results[0]?.isQuiet
        : or(...results.map(({ passes }) => passes), and(...results.map(({ skips }) => skips)));
    return and(canFill(all, variables), isQuiet as Predicate);
  }
  const loops = (foreach as (Loop & Checks & { elementScope?: boolean })[]).map((loop) =>
    forEachElement(query(loop.list, variables, false), loop, variables, depth, (element, inner) => {
      const isMap = isPlainTerm(element) ? is(element, MAP) : FALSE;
      const on = (value: Term): Predicate => checksAreQuiet(loop, value, inner, depth + 1);
      const checks = (): Predicate => {
        if (loop.deny || loop.elementScope === false) return on(subject);
        return or(
          given(isMap, () => on(element as Term)),
          given(not(isMap), () => on(subject)),
        );
      };
      // An element whose preconditions fail is passed over.
      return and(loop.elementScope ? isMap : TRUE, or(judgeConditions(loop.preconditions, inner).no, checks()));
    }),
  );
  return and(...loops);
}

/** A value that is no list is a list of one, and null is passed over. */
function forEachElement(
  list: JmesResult,
  { context }: Loop,
  variables: Variables,
  depth: number,
  test: (element: JmesValue, inner: Variables) => Predicate,
): Predicate {
  const one = (element: JmesValue): Predicate => {
    const isNull = isPlainTerm(element) ? not(isSet(element)) : FALSE;
    return isNull === TRUE
      ? TRUE
      : or(isNull, test(element, withEntries(withElement(variables, element, depth), context)));
  };
  return holds(list, (value) => {
    if (!isPlainTerm(value)) return value.kind === 'sequence' ? every(value, one) : FALSE;
    const isOther = is(value, PRESENT & ~(LIST | NULL));
    return and(
      every(itemsOf(value), one),
      or(
        not(isOther),
        given(truth(!(value.types & LIST)), () => one(value)),
      ),
    );
  });
}

function mutationIsQuiet({ mutate, verifyImages }: RuleSpec, variables: Variables): Predicate {
  return mutate && !verifyImages ? changesNothing(mutate, variables, 0) : unknown('it verifies images');
}

function changesNothing({ foreach, patchStrategicMerge }: Changes, variables: Variables, depth: number): Predicate {
  if (!foreach?.length)
    return patchStrategicMerge === undefined
      ? unknown('a JSON patch')
      : leavesAlone(patchStrategicMerge, variables.scene.object, variables);
  const loops = foreach.map((loop) =>
    forEachElement(found(query(loop.list, variables, false)), loop, variables, depth, (_, inner) => {
      const { no, isSafe } = judgeConditions(loop.preconditions, inner);
      return or(no, and(isSafe, changesNothing(loop, inner, depth + 1)));
    }),
  );
  return and(...loops);
}
