// Whether a merge may change its own result, as one does that puts a prefix before an image.

import { isRecord, stringifyJson } from '../../../../lib/json/json.ts';
import { readKey } from '../../../../lib/languages/kyverno/rules/anchors.ts';
import type { Changes } from '../rules/documents.ts';
import { cutHoles } from '../rules/templates.ts';
import { isWritten } from './variables.ts';

/** Variables that no merge changes. */
const STEADY =
  /^(element\.name|request\.(namespace|name|userInfo\.\w+|object\.metadata\.(name|namespace))|serviceAccountName(space)?)$/;
const METADATA = /^request\.object\.(spec\.(jobTemplate\.spec\.)?template\.)?metadata\.[\w."/-]+$/;

export function mayCompound(changes: Changes | undefined): boolean {
  if (changes?.foreach?.length) return changes.foreach.some(mayCompound);
  const patch = changes?.patchStrategicMerge ?? null;
  const writesMetadata = stringifyJson(patch).includes('metadata":');
  const isSteady = (hole: string): boolean =>
    STEADY.test(hole.trim()) || (!writesMetadata && METADATA.test(hole.trim()));
  const mayGrow = (value: unknown): boolean => {
    if (isWritten(value)) return false;
    if (typeof value === 'string') return value.includes('$(') || !cutHoles(value).holes.every(isSteady);
    if (!isRecord(value)) return (value as unknown[]).some(mayGrow);
    // What is added only where it is absent is added once.
    return Object.entries(value).some(([key, inner]) => mayGrow(key) || (readKey(key).sign !== '+' && mayGrow(inner)));
  };
  return mayGrow(patch);
}
