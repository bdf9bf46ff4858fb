import type { SelectorRequirement } from '../kubernetes/access-request.ts';

/**
 * Reads `a=b,c!=d`. Undefined for anything else, escapes included: a selector that is not understood
 * limits nothing, which can only take a permission away.
 */
export function parseFieldSelector(text: string): SelectorRequirement[] | undefined {
  const requirements: SelectorRequirement[] = [];
  for (const term of text.split(',').filter(Boolean)) {
    const [, key, sign, value = ''] = /^([^!=\\]+)(==?|!=)([^=\\]*)$/.exec(term) ?? [];
    if (key === undefined) return undefined;
    requirements.push({ key, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] });
  }
  return requirements;
}
