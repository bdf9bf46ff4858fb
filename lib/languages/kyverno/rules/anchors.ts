import type { Json } from '../../../json/json.ts';

/** By the sign before the parenthesis: conditional, global, negation, add if absent, equality and existence. */
type AnchorSign = '' | '<' | 'X' | '+' | '=' | '^';

export interface PatternKey {
  /** Undefined for a plain key. */
  sign: AnchorSign | undefined;
  key: string;
}

export function readKey(written: string): PatternKey {
  const [, sign, key = written] = (written.includes(')') && /^([+<=X^]?)\((.+)\)$/.exec(written.trim())) || [];
  return { sign: sign as AnchorSign | undefined, key };
}

export const isCondition = (sign: AnchorSign | undefined): boolean => sign === '' || sign === '<';

/** At any depth. */
export function hasAnchor(pattern: Json, signs: readonly (AnchorSign | undefined)[]): boolean {
  if (typeof pattern !== 'object' || pattern === null) return false;
  return Object.entries(pattern).some(([key, member]) => signs.includes(readKey(key).sign) || hasAnchor(member, signs));
}
