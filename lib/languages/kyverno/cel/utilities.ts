// Kyverno's CEL libraries for times, hashes, JSON, random text, certificates and patterns.

import { isRecord, type Json, setOwn } from '../../../json/json.ts';
import { hash } from '../../../support/crypto.ts';
import { SummarizedError } from '../../../support/errors.ts';
import { select } from '../../cel/access.ts';
import { step } from '../../cel/meter.ts';
import { compilePattern } from '../../cel/regex.ts';
import {
  type Duration,
  doubleOf,
  Failure,
  type Int,
  type List,
  Optional,
  type Timestamp,
  timestampOf,
  type Value,
} from '../../cel/values.ts';
import { x509Decode } from '../../jmespath/certificates.ts';
import { startMeter } from '../../jmespath/meter.ts';
import { toJsonText } from '../../jmespath/operators.ts';
import { random as randomText } from '../../jmespath/random.ts';
import { replaceMatches } from '../../jmespath/regex.ts';
import { parseJson } from '../../jmespath/strings.ts';
import { cronOf, truncated } from '../../jmespath/time.ts';
import { Fault } from '../../native/faults.ts';
import { JsonWriter } from '../../native/to-json.ts';
import type { Handle } from './scope.ts';

/** Runs a function that JMESPath has too, on a text of this length. */
export function borrowed(length: number, run: () => unknown): Value {
  step(1000 + length * 20);
  startMeter();
  try {
    return run() as Value;
  } catch (thrown) {
    if (thrown instanceof SummarizedError || thrown instanceof Fault) return new Failure(thrown.summary);
    throw thrown;
  }
}

export const now = ({ value }: Handle): Value =>
  timestampOf(BigInt(value.review.context.now.getTime()) * 1_000_000n, 0);
export const toCron = ({ value: instant, offset }: Timestamp): string => cronOf({ instant, offset });
export const truncate = (time: Timestamp, unit: Duration): Value =>
  timestampOf(truncated(time.value, unit.value), time.offset);

export const sha256 = (text: string): Value => borrowed(text.length, () => hash('sha256', text));
export const sha1 = (text: string): Value => borrowed(text.length, () => hash('sha1', text));
export const md5 = (text: string): Value => borrowed(text.length, () => hash('md5', text));
export const random = (pattern = '[0-9a-z]{8}'): Value => borrowed(10_000, () => randomText(pattern));
export const decodeCertificate = (pem: string): Value => borrowed(10_000, () => x509Decode(pem));
export const unmarshal = (text: string): Value => borrowed(text.length, () => withDoubles(parseJson(text)));

export function marshal(value: Value): Value {
  const text = borrowed(0, () => toJsonText(new JsonWriter().write(value)));
  if (typeof text === 'string') step(text.length * 20);
  return text;
}

/** Go reads every number in JSON as a double. */
export function withDoubles(value: Json): Value {
  if (Array.isArray(value)) return value.map(withDoubles);
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withDoubles(member as Json)]));
  return typeof value === 'number' || typeof value === 'bigint' ? doubleOf(Number(value)) : (value as Value);
}

export function listObjToMap(keyed: List, valued: List, keyName: string, valueName: string): Value {
  if (keyed.length !== valued.length) return new Failure('listObjToMap must take lists of equal length');
  step(keyed.length * 10);
  const map: Record<string, Value> = {};
  for (const [i, item] of keyed.entries()) {
    const key = select(item, keyName);
    const value = select(valued[i] as Value, valueName);
    if (typeof key !== 'string') return new Failure('listObjToMap: a key is no string');
    setOwn(map, key, value instanceof Failure ? null : value);
  }
  return map;
}

/** In `by`, `\1` stands for a group. A negative `count` replaces all. */
export function replace(text: string, pattern: string, by: string, count: Int = -1): Value {
  const compiled = compilePattern(pattern);
  if (compiled instanceof Failure) return compiled;
  const isSound = (by.match(/\\.?/gs) ?? []).every(
    (mark) => mark === '\\\\' || Number.parseInt(mark.slice(1), 10) <= compiled.groupCount(),
  );
  if (!isSound) return new Failure('invalid replacement string');
  let done = 0;
  return borrowed(text.length, () =>
    replaceMatches(pattern, text, (group) =>
      count >= 0 && done++ >= count
        ? group('0')
        : by.replace(/\\(.)/g, (_, name) => (name === '\\' ? name : group(name))),
    ),
  );
}

/** What the pattern's one group takes in each match, or else each whole match. */
export function extractAll(text: string, pattern: string): Value {
  const compiled = compilePattern(pattern);
  if (compiled instanceof Failure) return compiled;
  const groups = compiled.groupCount();
  if (groups > 1) return new Failure('regular expression has more than one capturing group');
  const found: string[] = [];
  const outcome = borrowed(text.length, () =>
    replaceMatches(pattern, text, (group) => {
      found.push(group(String(groups)));
      return '';
    }),
  );
  return outcome instanceof Failure ? outcome : found.filter((each) => groups === 0 || each !== '');
}

export function extract(text: string, pattern: string): Value {
  const found = extractAll(text, pattern);
  return found instanceof Failure ? found : new Optional((found as List)[0]);
}
