// YAML as kubectl reads it, which OPA shares. Only the first document counts.

import type { Alias, Node } from 'yaml';
import loadLibrary from '../../../kubernetes/yaml-library.cts';
import { resolvePlain } from '../../../kubernetes/yaml-scalars.ts';
import { parseLeniently } from '../../../kubernetes/yaml-syntax.ts';
import { Decimal, numberText } from '../decimal.ts';
import { MEMBER_STEPS, step } from '../meter.ts';
import { entriesOf, isObject, membersOf, objectOf, type Result, type Value } from '../values.ts';
import { jsonEntries } from './json.ts';
import { isText } from './strings.ts';

class NotYaml extends Error {}

export function yamlUnmarshal(text: Value): Result {
  if (!isText(text)) return undefined;
  step(2000 + 100 * text.length);
  const { isAlias, isMap, isScalar, isSeq } = loadLibrary();
  const [document] = parseLeniently(text);
  const anchors = new Map<string, Value>();

  function read(node: Node | null | undefined): Value {
    step(MEMBER_STEPS);
    const value = isAlias(node) ? aliased(node) : contentOf(node);
    if (node && !isAlias(node) && node.anchor) anchors.set(node.anchor, value);
    return value;
  }
  function aliased({ source }: Alias): Value {
    if (!anchors.has(source)) throw new NotYaml();
    return anchors.get(source) as Value;
  }
  function contentOf(node: Node | null | undefined): Value {
    if (isSeq<Node>(node)) return node.items.map(read);
    if (isMap<Node, Node>(node))
      return objectOf(node.items.flatMap(({ key, value }) => pairsOf(read(key), read(value))));
    if (!isScalar(node)) return null;
    const isResolved = node.tag ? /:(int|float|bool|null)$/.test(node.tag) : node.type === 'PLAIN';
    const { value } = isResolved ? resolvePlain(node.source ?? '') : { value: node.source ?? '' };
    if (Number.isNaN(value)) throw new NotYaml();
    return value;
  }
  try {
    return document?.errors.length ? undefined : read(document?.contents);
  } catch (error) {
    if (error instanceof NotYaml) return undefined;
    throw error;
  }
}

function pairsOf(key: Value, value: Value): [Value, Value][] {
  if (typeof key === 'object') throw new NotYaml();
  if (key !== '<<') return [[String(key), value]];
  const merged = Array.isArray(value) ? value.toReversed() : [value];
  if (!merged.every(isObject)) throw new NotYaml();
  return merged.flatMap(entriesOf);
}

export const yamlIsValid = (text: Value): boolean => yamlUnmarshal(text) !== undefined;

function plain(value: Value): unknown {
  step(500 + (isText(value) ? 10 * value.length : 0));
  if (value instanceof Decimal) return Number(numberText(value));
  if (isObject(value)) return new Map(jsonEntries(value).map(([key, member]) => [plain(key), plain(member)]));
  return membersOf(value)?.map(plain) ?? value;
}

export function yamlMarshal(value: Value): Result {
  return loadLibrary().stringify(plain(value), { compat: 'yaml-1.1', indentSeq: false, lineWidth: 0 });
}
