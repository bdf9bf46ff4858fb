import { hash } from '../support/crypto.ts';

export const LABEL_KEY_PATTERN = '^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?$';
export const LABEL_VALUE_PATTERN = '^([A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?)?$';

const MAX_VALUE_LENGTH = 63;
const HASH_LENGTH = 8;

/** Whether Kubernetes takes this key, with each of these values. */
export function isLabel(key: string, values: readonly string[] = []): boolean {
  return (
    new RegExp(LABEL_KEY_PATTERN).test(key) && values.every((value) => new RegExp(LABEL_VALUE_PATTERN).test(value))
  );
}

/**
 * Any text as a valid label value, where a valid one stays as it is: `a@b.com` gives `a_b.com`.
 * A text that loses letters, by its length or its alphabet, ends in a hash that keeps it apart from others.
 */
export function toLabelValue(text: string): string {
  const value = text.replace(/[^-\w.]+/g, '_').match(/[A-Za-z0-9](.*[A-Za-z0-9])?/)?.[0] ?? '';
  if (value !== '' && value.length <= MAX_VALUE_LENGTH && !/[^ -~]/.test(text)) return value;
  const digest = hash('sha256', text).slice(0, HASH_LENGTH);
  return value === '' ? digest : `${value.slice(0, MAX_VALUE_LENGTH - HASH_LENGTH - 1)}-${digest}`;
}
