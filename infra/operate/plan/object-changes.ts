import { storable } from '../../../lib/admission/confidential.ts';
import { acts, type PolicyResult } from '../../../lib/admission/decision.ts';
import type { ObjectName } from '../../../lib/background/offline/object-name.ts';
import { diffJson, type PatchOperation } from '../../../lib/json/patch.ts';
import { type Remark, remarksOf } from '../../offline/lines.ts';
import type { Verdict } from './verdicts.ts';

export interface ObjectChange extends ObjectName {
  /** What a person would edit to change it, which may be the object itself. */
  workload: ObjectName;
  /** For a manifest. */
  file?: string;
  line?: number;
  /** The denials that begin, or those that end. */
  findings?: Remark[];
  /** From the object as it was mutated before to the object as it will be. */
  patch?: PatchOperation[];
  errors?: string[];
}

export const CHANGE_KINDS = [
  'newlyDenied',
  'podsNewlyDenied',
  'newlyAllowed',
  'mutatedDifferently',
  'unevaluated',
] as const;
export type ChangeKind = (typeof CHANGE_KINDS)[number];

type Difference = [ChangeKind, Pick<ObjectChange, 'findings' | 'patch' | 'errors'>];

/** Nothing for an object that fares the same. */
export function differencesBetween(before: Verdict, after: Verdict): Difference[] {
  if (before.allowed === undefined || after.allowed === undefined) {
    return [['unevaluated', { errors: [...new Set([...before.gaps, ...after.gaps])] }]];
  }
  if (!after.allowed) return before.allowed ? [['newlyDenied', { findings: denials(after.results) }]] : [];
  if (!before.allowed) return [['newlyAllowed', { findings: denials(before.results) }]];
  const differences: Difference[] = [];
  if (after.podRefusals.length > 0 && before.podRefusals.length === 0) {
    differences.push(['podsNewlyDenied', { findings: denials(after.podRefusals) }]);
  }
  const isConfidential = [before, after].some(({ results }) => results.some((each) => each.sawSecret && each.changes));
  const patch = diffJson(before.object, after.object).map((change) =>
    isConfidential && 'value' in change ? { ...change, value: '(not shown)' } : change,
  );
  return patch.length > 0 ? [...differences, ['mutatedDifferently', { patch }]] : differences;
}

function denials(results: readonly PolicyResult[]): Remark[] {
  return remarksOf(results.filter((result) => acts(result, 'deny')).map(storable));
}
