// A label selector as kubectl's `-l` and the API's `labelSelector` spell it.

import type { LabelRequirement } from '../../lib/kubernetes/selector.ts';

/** A term of no known form is taken for a key, so the caller must check the keys and values. */
export function parseSelectorText(text: string): LabelRequirement[] {
  return text.split(/,(?![^()]*\))/).map((term) => parseRequirement(term.trim()));
}

function parseRequirement(term: string): LabelRequirement {
  const [, key, operator, value = ''] = /^([^\s!=]+)\s*(!=|==?)\s*(.*)$/.exec(term) ?? [];
  if (key) return { key, operator: operator === '!=' ? 'NotIn' : 'In', values: [value] };
  const [, setKey, word, list = ''] = /^(\S+)\s+(in|notin)\s*\((.*)\)$/.exec(term) ?? [];
  const values = list.split(',').map((each) => each.trim());
  if (setKey) return { key: setKey, operator: word === 'in' ? 'In' : 'NotIn', values };
  return term.startsWith('!')
    ? { key: term.slice(1).trim(), operator: 'DoesNotExist' }
    : { key: term, operator: 'Exists' };
}
