// When a policy in the native form may have something to say, whichever engine it was written for.

import type { ParamSource } from '../../../lib/languages/native/params.ts';
import { once } from '../../../lib/support/remembered.ts';
import type { PolicySpec } from '../../kubernetes/admission-policy.ts';
import { every, holds, type Verdict } from '../../prefilter/cases.ts';
import {
  and,
  equals,
  FALSE,
  given,
  is,
  not,
  oneOf,
  or,
  type Predicate,
  TRUE,
  truth,
  unknown,
} from '../../prefilter/predicate.ts';
import { keepsOfPod, type Prefilter, type Scene } from '../../prefilter/scene.ts';
import { constantIn, field, NULL, type Term } from '../../prefilter/terms.ts';
import { type CelValue, evaluateText, isTerm, judgeText, listIn, type Names, namesOf } from '../cel/prefilter.ts';
import { canApply, isApplied, isScalarAt, mayHaveDuplicates } from './prefilter-merges.ts';

type Logic = Partial<
  Pick<PolicySpec, 'variables' | 'matchConditions' | 'validations' | 'auditAnnotations' | 'mutations'>
>;

function namesFor({ variables = [] }: Logic, scene: Scene, params: unknown): Names {
  const names = namesOf(scene, params);
  for (const { name, expression } of variables) {
    const before = new Map(names);
    names.set(
      `variables.${name}`,
      once(() => evaluateText(expression, before)),
    );
  }
  return names;
}

/** One false condition outweighs any error in the others. */
export function meetsConditions(
  logic: Logic,
  scene: Scene,
  params: unknown = null,
  names: Names = namesFor(logic, scene, params),
): Verdict {
  const verdicts = (logic.matchConditions ?? []).map(({ expression }) => judgeText(expression, names));
  return { yes: and(...verdicts.map(({ yes }) => yes)), no: or(...verdicts.map(({ no }) => no)) };
}

/** With `refusesDuplicates`, merging fails for an object that has two items with one key. */
export function doubtOfLogic(logic: Logic, scene: Scene, params: unknown, refusesDuplicates = true): Predicate {
  const { validations = [], auditAnnotations = [], mutations } = logic;
  if (mutations && scene.operation === 'DELETE') return FALSE;
  const names = namesFor(logic, scene, params);
  const { yes, no } = meetsConditions(logic, scene, params, names);
  const isBlank = (value: CelValue): Predicate => (isTerm(value) ? or(is(value, NULL), equals(value, '')) : FALSE);
  const changesNothing = ({
    jsonPatch,
    applyConfiguration,
    patchType,
  }: NonNullable<Logic['mutations']>[number]): Predicate => {
    if (patchType === 'JSONPatch')
      return holds(listIn(evaluateText(jsonPatch?.expression as string, names)), (steps) =>
        every(steps, (step) => isIdle(step, scene.object)),
      );
    const canMerge = refusesDuplicates ? not(mayHaveDuplicates(scene.object)) : TRUE;
    return holds(evaluateText(applyConfiguration?.expression as string, names), (patch) =>
      and(truth(patch.kind === 'made'), canMerge, isApplied(patch, scene.object)),
    );
  };
  const passes = (): Predicate =>
    and(
      ...validations.map(({ expression }) => judgeText(expression, names).yes),
      ...auditAnnotations.map(({ valueExpression }) => holds(evaluateText(valueExpression, names), isBlank)),
      ...(mutations ?? []).map(changesNothing),
    );
  return not(or(no, given(yes, passes)));
}

/** A step of a JSON patch that sets a key to what it is. */
function isIdle(step: CelValue, object: Term): Predicate {
  const [op, pointer] = ['op', 'path'].map((key) => {
    const value = step.kind === 'made' ? step.fields.get(key) : undefined;
    return value && isTerm(value) ? constantIn(value) : undefined;
  });
  if (
    step.kind !== 'made' ||
    (op !== 'add' && op !== 'replace') ||
    typeof pointer !== 'string' ||
    !pointer.startsWith('/')
  )
    return unknown('this JSON patch');
  const keys = pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  return isScalarAt(
    keys.reduce<Term>((term, key) => field(term, key), object),
    step.fields.get('value'),
  );
}

/** The policy runs once for each params object. An entry's `params` come before the binding's. */
export function forEachParams(
  source: ParamSource | undefined,
  { request }: Scene,
  own: unknown,
  doubt: (params: unknown) => Predicate,
): Predicate {
  if (Object.keys(own as object).length > 0) return doubt(own);
  if (!source) return doubt(null);
  if (!source.objects) return unknown('its params are read from the cluster');
  const homes = source.objects.flatMap(({ metadata }) => metadata.namespace || []);
  const isFound =
    source.namespace || (homes.length === 0 && !source.namespaced) ? TRUE : oneOf(field(request, 'namespace'), homes);
  return or(not(isFound), ...source.objects.map(doubt));
}

/** Kyverno changes only those fields of a Pod's spec that an update itself does. */
export function mergesIntoKeptSpec(logic: Logic, scene: Scene): Predicate {
  const [mutation, ...others] = logic.mutations ?? [];
  const expression = mutation?.applyConfiguration?.expression;
  if (!expression || others.length > 0 || logic.auditAnnotations?.length) return FALSE;
  return given(keepsOfPod(scene, 'spec'), () => {
    const names = namesFor(logic, scene, null);
    const { yes, no } = meetsConditions(logic, scene, null, names);
    const merges = holds(evaluateText(expression, names), (patch) =>
      patch.kind === 'made' && String([...patch.fields.keys()]) === 'spec' ? canApply(patch, scene.object) : FALSE,
    );
    return or(no, and(yes, merges));
  });
}

export function nativePrefilter(
  logic: Logic & Pick<PolicySpec, 'reinvocationPolicy'>,
  source?: ParamSource,
): Prefilter {
  // Once its conditions hold it runs again, on what the webhooks have added, even if it changed nothing at first.
  const runsAgain = (scene: Scene, params: unknown): Predicate =>
    logic.reinvocationPolicy === 'IfNeeded' && scene.operation !== 'DELETE'
      ? and(not(meetsConditions(logic, scene, params).no), unknown('reinvocationPolicy: IfNeeded'))
      : FALSE;
  return {
    metersText: true,
    compounds: logic.reinvocationPolicy === 'IfNeeded' ? 'each call runs it twice' : undefined,
    doubt: (scene, own) =>
      forEachParams(source, scene, own, (params) => or(runsAgain(scene, params), doubtOfLogic(logic, scene, params))),
  };
}
