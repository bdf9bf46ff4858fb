/** By the sign before the parenthesis: conditional, global, negation, add if absent, equality and existence. */
export type AnchorSign = '' | '<' | 'X' | '+' | '=' | '^';

export interface PatternKey {
  /** Undefined for a plain key. */
  sign: AnchorSign | undefined;
  key: string;
}

export function readKey(written: string): PatternKey {
  const [, sign, key = written] = (written.includes(')') && /^([+<=X^]?)\((.+)\)$/.exec(written.trim())) || [];
  return { sign: sign as AnchorSign | undefined, key };
}
