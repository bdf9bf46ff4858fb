// The parts of a Pod that a rule is about. Each is undefined for a rule that may fail to evaluate, or be about others.

import { isRecord, type Json } from '../../../../lib/json/json.ts';
import { hasAnchor, readKey } from '../../../../lib/languages/kyverno/rules/anchors.ts';
import { field, itemOf, LIST, MAP, type Term, typeOfValue } from '../../../prefilter/terms.ts';
import type { RuleSpec } from '../rules/documents.ts';
import { isWritten } from './variables.ts';

const PARTS = ['spec', 'metadata.labels', 'metadata.annotations', 'metadata.name', 'metadata.namespace'];

function partsIn(pattern: unknown, prefix = ''): string[] {
  if (!isRecord(pattern)) return [prefix];
  return Object.entries(pattern).flatMap(([written, inner]) => {
    const part = prefix + readKey(written).key;
    return part === 'metadata' ? partsIn(inner, 'metadata.') : part;
  });
}

export function partsJudged(validate: RuleSpec['validate']): string[] | undefined {
  if (validate?.podSecurity) return ['spec', 'metadata.annotations'];
  const patterns = validate?.pattern === undefined ? validate?.anyPattern : [validate.pattern];
  if (!patterns || validate?.deny || validate?.cel || !isWritten(patterns)) return undefined;
  // Where the key of such an anchor is missing, a failure is an error.
  if (patterns.some((pattern) => hasAnchor(pattern as Json, ['', '^']))) return undefined;
  const parts = [...new Set(patterns.flatMap((pattern) => partsIn(pattern)))];
  return parts.length > 0 && parts.every((part) => PARTS.includes(part)) ? parts : undefined;
}

/** A mutation may change only those fields of a Pod's spec that the update itself does. */
export function partsMerged(mutate: RuleSpec['mutate'], pod: Term): string[] | undefined {
  const patch = mutate?.foreach?.length ? undefined : mutate?.patchStrategicMerge;
  const isSafe = isRecord(patch) && isWritten(patch) && hasTypesOf(patch, pod);
  return isSafe && partsIn(patch).every((part) => part === 'spec') ? ['spec'] : undefined;
}

/** A merge fails where one side has a list or a map, and the other has not. */
function hasTypesOf(patch: unknown, place: Term): boolean {
  if (!place.shape || (place.types & (LIST | MAP)) !== (typeOfValue(patch) & (LIST | MAP))) return false;
  if (Array.isArray(patch)) return patch.every((item) => hasTypesOf(item, itemOf(place, 'items', 0)));
  return Object.entries(isRecord(patch) ? patch : {}).every(([written, inner]) =>
    hasTypesOf(inner, field(place, readKey(written).key)),
  );
}
