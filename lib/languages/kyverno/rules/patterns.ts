// Matches an object against a pattern with anchors.

import { getOwn, isRecord, type Json, type JsonObject } from '../../../json/json.ts';
import { spend } from '../../jmespath/meter.ts';
import { hasWildcard, matchesWildcard } from '../../jmespath/wildcard.ts';
import { hasAnchor, isCondition, type PatternKey, readKey } from './anchors.ts';
import { scalarTest } from './scalar-patterns.ts';

export interface Mismatch {
  /** `skip`: a condition did not hold, so the pattern says nothing. `unmet` is a skip that its own map's anchor caused. */
  kind: 'fail' | 'forbidden' | 'unmet' | 'skip';
  /** Such as `/spec/containers/0/image/`. It is built on the way out, so that a match costs no text. */
  path: string;
  container?: JsonObject;
}

/** One run of a pattern. */
export class Walk {
  /** Containers that count as matching, since their own violations are already known. */
  readonly spared: ReadonlySet<Json> | undefined;
  /** For each conditional and existence anchor that was reached, whether its key was ever there. */
  anchors: Map<string, boolean> | undefined;

  constructor(spared?: ReadonlySet<Json>) {
    this.spared = spared;
  }

  /** Kyverno takes a failure for an error then. */
  get missedAnchor(): boolean {
    return [...(this.anchors?.values() ?? [])].includes(false);
  }
}

export type Matcher = (value: Json, walk: Walk) => Mismatch | undefined;

interface Member extends PatternKey {
  written: string;
  pattern: Json;
  match: Matcher;
}

export function isSkip({ kind }: Mismatch): boolean {
  return kind === 'skip' || kind === 'unmet';
}

export function asContainer(value: Json): JsonObject | undefined {
  return isRecord(value) && typeof value.image === 'string' ? (value as JsonObject) : undefined;
}

const here = (kind: Mismatch['kind'] = 'fail'): Mismatch => ({ kind, path: '/' });

function under(step: string | number, mismatch: Mismatch): Mismatch {
  mismatch.path = `/${step}${mismatch.path}`;
  return mismatch;
}

export function compilePattern(pattern: Json): Matcher {
  return matcherOf(pattern, []);
}

/** `keys` lead to the pattern from the nearest list. */
function matcherOf(pattern: Json, keys: readonly string[]): Matcher {
  spend(20);
  if (Array.isArray(pattern)) return listMatcher(pattern);
  if (isRecord(pattern)) return mapMatcher(pattern as JsonObject, keys);
  const test = scalarTest(pattern);
  return (value) => {
    if (!Array.isArray(value)) return test(value) ? undefined : here();
    spend(value.length);
    return value.every(test) ? undefined : here();
  };
}

/** The pattern's first item stands for every item, unless it is a list itself. */
function listMatcher(pattern: Json[]): Matcher {
  const [first] = pattern;
  if (first === undefined) return () => here();
  const isPositional = Array.isArray(first);
  const matchers = (isPositional ? pattern : [first]).map(compilePattern);
  return (list, walk) => {
    if (!Array.isArray(list) || (isPositional && list.length < pattern.length)) return here();
    if (typeof first !== 'object' || first === null) return matchers[0]?.(list, walk);
    const count = isPositional ? pattern.length : list.length;
    let skipped = 0;
    for (let i = 0; i < count; i++) {
      const item = list[i] as Json;
      const mismatch = walk.spared?.has(item) ? undefined : matchers[isPositional ? i : 0]?.(item, walk);
      if (!mismatch) continue;
      if (!isSkip(mismatch)) return under(i, { ...mismatch, container: mismatch.container ?? asContainer(item) });
      skipped++;
    }
    return skipped > 0 && skipped === count ? here('skip') : undefined;
  };
}

function mapMatcher(pattern: JsonObject, keys: readonly string[]): Matcher {
  const isMetadata = keys.at(-2) === 'metadata' && ['labels', 'annotations'].includes(keys.at(-1) as string);
  const members = Object.keys(pattern)
    .sort()
    .map((written): Member => {
      const anchor = readKey(written);
      const { sign, key } = anchor.sign === '+' ? { sign: undefined, key: written } : anchor;
      const inner = pattern[written] as Json;
      // Made on first use, since most objects lack most of the keys that a pattern guards.
      let made: Matcher | undefined;
      const match: Matcher = (value, walk) => {
        made ??= sign === '^' ? existenceMatcher(inner) : matcherOf(inner, [...keys, key]);
        return made(value, walk);
      };
      return { sign, key, written, pattern: inner, match };
    });
  const anchors = members.filter(({ sign }) => sign !== undefined && sign !== '<');
  const tracked = anchors.filter(({ sign }) => sign === '' || sign === '^');
  // What may lead to a skip comes first, and in reverse order.
  const others = members.filter((member) => !anchors.includes(member));
  const early = others.filter(({ sign, pattern: inner }) => sign === '<' || hasAnchor(inner, ['', '<', 'X', '=', '^']));
  const rest = [...early.toReversed(), ...others.filter((member) => !early.includes(member))];

  return (value, walk) => {
    if (!isRecord(value)) return here();
    const map = value as JsonObject;
    spend(members.length + 1);
    for (const member of tracked) {
      walk.anchors ??= new Map();
      if (!walk.anchors.get(member.written))
        walk.anchors.set(member.written, Object.hasOwn(map, keyIn(map, member, isMetadata)));
    }
    let unmet = false;
    let skipped = 0;
    for (const member of anchors) {
      const mismatch = matchMember(member, map, keyIn(map, member, isMetadata), walk);
      if (mismatch?.kind === 'unmet') unmet = true;
      else if (mismatch?.kind === 'skip') skipped++;
      else if (mismatch && !unmet) return mismatch;
    }
    if (unmet || (skipped > 0 && skipped === anchors.length)) return here('skip');
    for (const member of rest) {
      const mismatch = matchMember(member, map, keyIn(map, member, isMetadata), walk);
      if (mismatch) return mismatch;
    }
    return undefined;
  };
}

/** Among labels and annotations, a key with a wildcard stands for one that it matches. */
function keyIn(map: JsonObject, member: Member, isMetadata: boolean): string {
  if (!isMetadata || !hasWildcard(member.key)) return member.key;
  // Kyverno takes any of them by chance. One that fails lets nothing through that Kyverno might refuse.
  const keys = Object.keys(map).filter((key) => matchesWildcard(member.key, key));
  const fits = (key: string): boolean => !member.match(map[key] as Json, new Walk());

  return keys.find((key) => fits(key) === isCondition(member.sign)) ?? keys[0] ?? member.key;
}

function matchMember({ sign, pattern, match }: Member, map: JsonObject, key: string, walk: Walk): Mismatch | undefined {
  const value = getOwn(map, key);
  if (sign === undefined && pattern === '*') return (value ?? null) === null ? here() : undefined;
  if (sign !== undefined && value === undefined) return sign === '' ? here('unmet') : undefined;
  const mismatch = sign === 'X' ? here('forbidden') : match(value ?? null, walk);
  return mismatch && (isCondition(sign) ? here('unmet') : under(key, mismatch));
}

/** Each item of the pattern must match some item of the list. */
function existenceMatcher(pattern: Json): Matcher {
  const matchers = Array.isArray(pattern) && pattern.every(isRecord) ? pattern.map(compilePattern) : undefined;
  return (list, walk) =>
    Array.isArray(list) && matchers?.every((match) => list.some((item) => !match(item, walk))) ? undefined : here();
}
