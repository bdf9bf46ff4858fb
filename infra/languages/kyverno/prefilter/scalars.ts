// Wildcards, and the leaves of a pattern.

import type { Json } from '../../../../lib/json/json.ts';
import { durationIn, quantityIn } from '../../../../lib/languages/jmespath/amounts.ts';
import { startMeter } from '../../../../lib/languages/jmespath/meter.ts';
import { hasWildcard } from '../../../../lib/languages/jmespath/wildcard.ts';
import { scalarTest } from '../../../../lib/languages/kyverno/rules/scalar-patterns.ts';
import {
  and,
  compare,
  equals,
  escapePattern,
  FALSE,
  is,
  isPlainQuantity,
  isSet,
  matches,
  not,
  oneOf,
  or,
  type Predicate,
  TRUE,
  truth,
  unknown,
} from '../../../prefilter/predicate.ts';
import { constant, NUMBER, STRING, type Term } from '../../../prefilter/terms.ts';

/** It is a text that fits. `*` stands for any text and `?` for one character. */
export function fits(term: Term, pattern: string): Predicate {
  if (!hasWildcard(pattern)) return equals(term, pattern);
  if (pattern === '?*' || pattern === '*?') return and(is(term, STRING), not(equals(term, '')));
  const [, opens, fixed = '', closes] = /^(\*?)([^*?]*)(\*?)$/.exec(pattern) ?? [];
  if (opens || closes)
    return compare(opens && closes ? 'contains' : opens ? 'endsWith' : 'startsWith', term, constant(fixed));
  const parts = [...pattern].map((each) => (each === '*' ? '.*' : each === '?' ? '.' : escapePattern(each)));
  return matches(term, `(?s)^${parts.join('')}$`);
}

export const fitsAny = (term: Term, patterns: readonly string[]): Predicate =>
  or(...patterns.map((each) => fits(term, each)));

/** At least the texts that Kyverno takes for a number, a quantity or a duration. */
export const mayBeAmount = (term: Term): Predicate => matches(term, '^([-+.0-9]|([numkMGTPE]i?|Ki|[eE][-+]?[0-9]+)$)');

export const isAmount = (text: string): boolean => quantityIn(text) !== undefined || durationIn(text) !== undefined;

/** What a real test says of the values that can be listed: null, which stands for an absent one too, and the bools. */
export function ofListed(term: Term, test: (value: null | boolean) => boolean): Predicate {
  return or(and(not(isSet(term)), truth(test(null))), oneOf(term, [true, false].filter(test)));
}

/** As `scalarTest` of the run time. */
export function matchesScalar(term: Term, pattern: Json): Predicate {
  startMeter();
  const test = scalarTest(pattern);
  if (term.kind === 'constant' && typeof pattern !== 'number') return truth(test((term.value ?? null) as Json));
  const listed = ofListed(term, test);
  if (pattern === null) return or(listed, oneOf(term, ['', 0]));
  if (typeof pattern === 'number')
    return or(equals(term, pattern), and(mayBeAmount(term), unknown('a number as text')));
  if (typeof pattern !== 'string') return typeof pattern === 'boolean' ? listed : unknown('a number above 2^53');
  const choices = pattern
    .split('|')
    .map((choice) => and(...choice.split('&').map((each) => matchesTerm(term, each.trim()))));
  return or(
    listed,
    ...choices,
    /[|&<>!]|^\s|\s$|\d-/.test(pattern) || isAmount(pattern) ? equals(term, pattern) : FALSE,
  );
}

const RANGE = /^([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)$/;

/** For a text or a number. */
function matchesTerm(term: Term, written: string): Predicate {
  const [, low, outside, high = ''] = RANGE.exec(written) ?? [];
  if (low)
    return outside
      ? or(compared(term, '<', low), compared(term, '>', high))
      : and(compared(term, '>=', low), compared(term, '<=', high));
  const sign = (written.length > 1 && /^(?:[<>]=?|!)/.exec(written)?.[0]) || '';
  return compared(term, sign, written.slice(sign.length).trim());
}

function compared(term: Term, sign: string, operand: string): Predicate {
  const unsure = unknown(`a comparison with ${operand}`);
  const asText =
    sign === '' ? fits(term, operand) : and(truth(sign === '!'), is(term, STRING), not(fits(term, operand)));
  if (!isAmount(operand)) {
    if (sign !== '' && sign !== '!') return FALSE;
    const numberFits = /^(\*|\?\*|\*\?)$/.test(operand)
      ? TRUE
      : hasWildcard(operand) && !/[^-+.\dEe*?]/.test(operand)
        ? unsure
        : FALSE;
    return or(asText, and(is(term, NUMBER), sign === '' ? numberFits : not(numberFits)));
  }
  const byOrder = (less: Predicate, more: Predicate): Predicate =>
    ({ '': and(not(less), not(more)), '!': or(less, more), '<': less, '<=': not(more), '>': more, '>=': not(less) })[
      sign
    ] as Predicate;
  const number = constant(Number(operand));
  const asNumber = /^-?\d{1,15}$/.test(operand)
    ? byOrder(compare('less', term, number), compare('less', number, term))
    : unsure;
  const text = constant(operand);
  const arePlain = and(isPlainQuantity(text), isPlainQuantity(term));
  return or(
    and(is(term, NUMBER), asNumber),
    and(arePlain, byOrder(compare('smaller', term, text), compare('smaller', text, term))),
    and(not(mayBeAmount(term)), asText),
    and(mayBeAmount(term), not(arePlain), unsure),
  );
}
