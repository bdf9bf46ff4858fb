// Resolves the anchors of a `patchStrategicMerge` against an object, which leaves a plain patch.

import { cloneJson, getOwn, isRecord, type Json, type JsonObject, setOwn } from '../../../json/json.ts';
import { spend } from '../../jmespath/meter.ts';
import { hasAnchor, isCondition, readKey } from './anchors.ts';
import { compilePattern, Walk } from './patterns.ts';

/** The sign of the condition that did not hold. */
type Unmet = '' | '<';

/** The anchors that a patch can have. */
const SIGNS = ['', '<', '+'] as const;

/** Undefined when a condition does not hold, or nothing is left to patch. */
export function resolveAnchors(overlay: JsonObject, object: JsonObject): JsonObject | undefined {
  const patch = cloneJson(overlay);
  return resolve(patch, object) === undefined ? (withoutConditions(patch) as JsonObject | undefined) : undefined;
}

const memberOf = (value: Json | undefined, key: string): Json | undefined =>
  isRecord(value) ? getOwn(value as JsonObject, key) : undefined;
/** Edits the patch. */
function resolve(patch: Json, value: Json | undefined): Unmet | undefined {
  spend(4);
  if (Array.isArray(patch)) return isRecord(patch[0]) ? resolveList(patch, value) : undefined;
  if (!isRecord(patch)) return undefined;
  const map = patch as JsonObject;
  resolveAdditions(map, value);
  const members = Object.keys(map).map((written) => ({ ...readKey(written), inner: map[written] as Json }));
  for (const wanted of ['<', ''] as const) {
    if (members.some(({ sign, key, inner }) => sign === wanted && !holds(inner, memberOf(value, key)))) return wanted;
  }
  for (const { sign, key, inner } of members) {
    const unmet = isCondition(sign) ? undefined : resolve(inner, memberOf(value, key));
    if (unmet !== undefined) return unmet;
  }
  return undefined;
}

/** Drops each `+(key)` that the value has, and makes the others plain. False when there is none. */
function resolveAdditions(map: JsonObject, value: Json | undefined): boolean {
  const additions = Object.keys(map).filter((written) => readKey(written).sign === '+');
  for (const written of additions) {
    const { key } = readKey(written);
    if (memberOf(value, key) === undefined) setOwn(map, key, map[written] as Json);
    delete map[written];
  }
  return additions.length > 0;
}

function holds(pattern: Json, value: Json | undefined): boolean {
  if (value === undefined) return false;
  if (isRecord(pattern) && resolveAdditions(pattern as JsonObject, value)) return true;
  // Kyverno compares a lone scalar by its text.
  const asText = (node: Json): Json => (typeof node === 'object' && node !== null ? node : String(node));
  return !compilePattern(asText(pattern))(asText(value), new Walk());
}

/** An item with anchors adds one patch, by name, for each of the object's items that meets its conditions. */
function resolveList(patch: Json[], value: Json | undefined): Unmet | undefined {
  for (const item of patch.filter((each) => hasAnchor(each, SIGNS))) {
    const isGlobal = hasAnchor(item, ['<']);
    // As in Kyverno, one copy serves all items, so the first one to reach a `+()` settles it for the rest.
    const copy = cloneJson(item);
    const unmet = (Array.isArray(value) ? value : value === undefined ? [value] : []).map((existing) => {
      const result = resolve(copy, existing);
      const name = memberOf(existing, 'name');
      const rest = result === undefined && !isGlobal && name ? withoutConditions(copy) : undefined;
      if (isRecord(rest)) patch.push({ ...(rest as JsonObject), name: name as Json });
      return result;
    });
    if (unmet.includes('<') && !unmet.includes(undefined)) return '<';
  }
  return undefined;
}

/** Undefined for a patch of which nothing is left. That goes for an empty map too, but not for an empty list. */
function withoutConditions(patch: Json): Json | undefined {
  spend(4);
  if (typeof patch !== 'object' || patch === null) return patch;
  if (Array.isArray(patch)) {
    const items = patch
      .map((item) => (hasAnchor(item, SIGNS) ? undefined : withoutConditions(item)))
      .filter((item) => item !== undefined);
    return items.length > 0 || patch.length === 0 ? items : undefined;
  }
  const entries = Object.entries(patch).flatMap(([written, member]): [string, Json][] => {
    const { sign, key } = readKey(written);
    const rest =
      isCondition(sign) && (typeof member !== 'object' || member === null) ? undefined : withoutConditions(member);
    return rest === undefined ? [] : [[isCondition(sign) ? key : written, rest]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
