// The leaves of a pattern: values, wildcards, comparisons and ranges, joined by `|` and `&`.

import type { Json } from '../../../json/json.ts';
import { compareQuantities } from '../../../kubernetes/quantity.ts';
import { durationIn, quantityIn } from '../../jmespath/amounts.ts';
import { spendOnText } from '../../jmespath/meter.ts';
import { isNumber, parseNumber } from '../../jmespath/operators.ts';
import { matchesWildcard } from '../../jmespath/wildcard.ts';

type ScalarTest = (value: Json) => boolean;

const RANGE = /^([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)$/;

const ORDERS: Record<string, (order: number) => boolean> = {
  '': (order) => order === 0,
  '!': (order) => order !== 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
};

export function isRange(text: string): boolean {
  return RANGE.exec(text)?.[2] === '';
}

/** An absent value is null. A bigint is an integer to Kyverno, and does not match a text such as "3.0" as a float does. */
export function scalarTest(pattern: Json): ScalarTest {
  if (pattern === null) return (value) => !value;
  if (isNumber(pattern)) {
    const isWhole = typeof pattern === 'bigint';
    return (value) => {
      if (typeof value !== 'string') return isNumber(value) && Number(value) === Number(pattern);
      return (!isWhole || /^[+-]?\d+$/.test(value)) && parseNumber(value) === Number(pattern);
    };
  }
  if (typeof pattern !== 'string') return (value) => value === pattern;
  spendOnText(pattern.length * 8);
  const choices = pattern.split('|').map((choice) => choice.split('&').map((term) => termTest(term.trim())));
  return (value) => value === pattern || choices.some((terms) => terms.every((test) => test(value)));
}

function termTest(term: string): ScalarTest {
  const [, low, outside, high = ''] = RANGE.exec(term) ?? [];
  if (low) {
    const above = comparison('>=', low);
    const below = comparison('<=', high);
    const under = comparison('<', low);
    const over = comparison('>', high);
    return outside ? (value) => under(value) || over(value) : (value) => above(value) && below(value);
  }
  const sign = (term.length > 1 && /^(?:[<>]=?|!)/.exec(term)?.[0]) || '';
  return comparison(sign, term.slice(sign.length).trim());
}

/** As durations if both are, or else as quantities, or else as text, which has no order. */
function comparison(sign: string, operand: string): ScalarTest {
  const holds = ORDERS[sign] as (order: number) => boolean;
  const duration = durationIn(operand);
  const quantity = quantityIn(operand);
  return (value) => {
    if (typeof value === 'object' && value !== null) return false;
    const text = String(value ?? 0);
    const span = duration === undefined ? undefined : durationIn(text);
    if (span !== undefined) return holds(Number(span - (duration as bigint)));
    const amount = quantity && quantityIn(text);
    if (quantity && amount) return holds(compareQuantities(amount, quantity));
    return value !== null && (sign === '' || sign === '!') && matchesWildcard(operand, asText(value)) === (sign === '');
  };
}

/** Kyverno writes a fraction as `1.5E+00` before it tries a wildcard on it. */
function asText(value: Json): string {
  if (typeof value !== 'number' || Number.isInteger(value)) return String(value);
  return value.toExponential().replace(/e([+-])(\d+)/, (_, sign, digits) => `E${sign}${digits.padStart(2, '0')}`);
}
