// base64, hexadecimal and URL queries.

import { remembered } from '../../../support/remembered.ts';
import { step, stepText } from '../meter.ts';
import { isObject, membersOf, objectOf, type Result, type Value } from '../values.ts';
import { jsonEntries, jsonUnmarshal } from './json.ts';
import { isText } from './strings.ts';

function recoded(text: Value, from: BufferEncoding, to: BufferEncoding): string | undefined {
  return isText(text) ? stepText(Buffer.from(stepText(text), from).toString(to)) : undefined;
}

/** Node passes over what Go refuses. */
function isPadded(text: string, alphabet: RegExp): boolean {
  const bare = stepText(text).replace(/[\r\n]/g, '');
  return bare.length % 4 === 0 && alphabet.test(bare);
}

export const base64IsValid = (text: Value): boolean => isText(text) && isPadded(text, /^[A-Za-z\d+/]*={0,2}$/);
export const base64Encode = (text: Value): Result => recoded(text, 'utf8', 'base64');
export const base64Decode = (text: Value): Result =>
  base64IsValid(text) ? recoded(text, 'base64', 'utf8') : undefined;
export const base64urlEncodeNoPad = (text: Value): Result => recoded(text, 'utf8', 'base64url');
export const hexEncode = (text: Value): Result => recoded(text, 'utf8', 'hex');

const padded = (text: string): string => text.padEnd(Math.ceil(text.length / 4) * 4, '=');

export function base64urlEncode(text: Value): Result {
  const bare = recoded(text, 'utf8', 'base64url');
  return bare && padded(bare);
}

function fromBase64url(text: Value, to: BufferEncoding): string | undefined {
  const isValid = isText(text) && isPadded(text.endsWith('=') ? text : padded(text), /^[-\w]*={0,2}$/);
  return isValid ? recoded(text, 'base64url', to) : undefined;
}

export const base64urlDecode = (text: Value): Result => fromBase64url(text, 'utf8');

export function hexDecode(text: Value): Result {
  return isText(text) && text.length % 2 === 0 && /^[\da-f]*$/i.test(text) ? recoded(text, 'hex', 'utf8') : undefined;
}

export function urlqueryEncode(text: Value): string | undefined {
  return recoded(text, 'utf8', 'latin1')?.replace(/[^-\w.~]/g, (byte) => {
    step(8);
    return byte === ' ' ? '+' : `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  });
}

export function percentDecoded(text: string): string | undefined {
  step(2 * text.length);
  if (/%(?![\da-f]{2})/i.test(text)) return undefined;
  return text.replace(/(?:%..)+/g, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

export function urlqueryDecode(text: Value): string | undefined {
  return isText(text) ? percentDecoded(text.replaceAll('+', ' ')) : undefined;
}

export function urlqueryEncodeObject(object: Value): Result {
  if (!isObject(object)) return undefined;
  const pairs = jsonEntries(object).flatMap(([key, value]) => (membersOf(value) ?? [value]).map((each) => [key, each]));
  return pairs.every(([, value]) => isText(value))
    ? pairs.map((pair) => pair.map(urlqueryEncode).join('=')).join('&')
    : undefined;
}

export function urlqueryDecodeObject(text: Value): Result {
  if (!isText(text) || stepText(text).includes(';')) return undefined;
  const values = new Map<string, string[]>();
  for (const pair of text.split('&').filter(Boolean)) {
    step(32);
    const [name, ...rest] = pair.split('=');
    const key = urlqueryDecode(name as string);
    const value = urlqueryDecode(rest.join('='));
    if (key === undefined || value === undefined) return undefined;
    remembered(values, key, (): string[] => []).push(value);
  }
  return objectOf(values);
}

/** It checks no signature. */
export function ioJwtDecode(token: Value): Result {
  const parts = isText(token) ? stepText(token).split('.', 4) : [];
  if (parts.length !== 3) return undefined;
  const [headerText = null, payloadText = null] = parts.map((part) => fromBase64url(part, 'utf8'));
  const header = jsonUnmarshal(headerText);
  const signature = fromBase64url(parts[2] as string, 'hex');
  if (!isObject(header) || 'enc' in header || signature === undefined) return undefined;
  if ('cty' in header && header.cty === 'JWT') return ioJwtDecode(payloadText?.replace(/^"+|"+$/g, '') ?? null);
  const payload = jsonUnmarshal(payloadText);
  return isObject(payload) ? [header, payload, signature] : undefined;
}
