// `patchesJson6902`. Beyond RFC 6902, `add` makes the parents that it lacks, `remove` passes over what is not there,
// and an index may count from the end.

import { equalJson, getOwn, isRecord, type Json, type JsonObject } from '../../../json/json.ts';
import { MAX_NESTING } from '../../../kubernetes/limits.ts';
import { resolvePlain } from '../../../kubernetes/yaml-scalars.ts';
import { attempt, EvaluationError, spend } from '../../jmespath/meter.ts';
import { parseJson } from '../../jmespath/strings.ts';
import type { Template } from '../variables.ts';
import type { Change } from './mutating.ts';

type Operation = { op: string; path: string; from?: string; value?: Json };
export const OPS = ['add', 'remove', 'replace', 'move', 'copy', 'test'];

type Edit = 'add' | 'replace' | 'remove';

export function jsonPatch(operations: Template<Operation[]>): Change {
  return (variables, object) => operations(variables).reduce(apply, object);
}

function apply(object: JsonObject, operation: Operation): JsonObject {
  if (!isRecord(operation) || !OPS.includes(operation.op)) throw new EvaluationError('a JSON patch has an unknown op');
  const { op, path, from = '', value = null } = operation;
  const fail = (): never => {
    throw new EvaluationError(
      `the ${op} of a JSON patch does not apply`,
      `the ${op} of a JSON patch does not apply at ${path}`,
    );
  };
  const stepsOf = (pointer: string): string[] => {
    const [root, ...steps] = String(pointer).split('/');
    return root || steps.length > MAX_NESTING
      ? fail()
      : steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  };
  const read = (pointer: string): Json | undefined => stepsOf(pointer).reduce<Json | undefined>(childOf, object);
  const write = (root: JsonObject, pointer: string, edit: Edit, content: Json): JsonObject => {
    const edited = editAt(root, stepsOf(pointer), edit, content);
    return isRecord(edited) ? (edited as JsonObject) : fail();
  };
  if (op === 'test') return equalJson(read(path) ?? null, value) ? object : fail();
  const parentIn = (root: JsonObject): Json | undefined =>
    stepsOf(path).slice(0, -1).reduce<Json | undefined>(childOf, root);
  if (op === 'remove' && Array.isArray(parentIn(object)) && Number.isNaN(indexOf(stepsOf(path).at(-1) ?? '', 0)))
    fail();
  if (op === 'remove') return read(path) === undefined ? object : write(object, path, op, null);
  if (op === 'add' || op === 'replace') return write(object, path, op, value);
  const source = read(from);
  if (source === undefined) return fail();
  const rest = op === 'move' ? write(object, from, 'remove', null) : object;
  return parentIn(rest) === undefined ? fail() : write(rest, path, 'add', source);
}

/** NaN for a step that is no index. */
function indexOf(step: string, length: number): number {
  const index = /^[+-]?\d+$/.test(step) ? Number(step) : Number.NaN;
  return index < 0 ? index + length : index;
}

function childOf(node: Json | undefined, step: string): Json | undefined {
  if (Array.isArray(node)) return node[indexOf(step, node.length)];
  return isRecord(node) ? getOwn(node as JsonObject, step) : undefined;
}

function nulls(count: number): null[] {
  spend(count * 100);
  return Array<null>(count).fill(null);
}

/** A list that is made for an index is filled up to it. */
function parentFor(step: string): Json {
  return /^(-|[+-]?\d+)$/.test(step) ? nulls(Math.max(0, Number(step) || 0)) : {};
}

/** Copies what is on the way. Undefined where the edit does not apply. */
function editAt(node: Json, [step, ...rest]: string[], edit: Edit, content: Json): Json | undefined {
  if (step === undefined) return content;
  if (typeof node !== 'object' || node === null) return undefined;
  spend(Array.isArray(node) ? node.length + 4 : 20);
  const child = childOf(node, step);
  if (child === undefined && edit !== 'add') return undefined;
  const edited = editAt(child ?? parentFor(rest[0] ?? ''), rest, edit, content);
  if (edited === undefined) return undefined;
  const isLast = rest.length === 0;
  if (!Array.isArray(node)) {
    const copy = { ...node, [step]: edited };
    if (isLast && edit === 'remove') delete copy[step];
    return copy;
  }
  const inserts = edit === 'add' && (isLast || child === undefined);
  const index = inserts && step === '-' ? node.length : indexOf(step, node.length + Number(inserts));
  if (inserts && !isLast && index > node.length) return [...node, ...nulls(index - node.length), edited];
  if (!(index >= 0 && index <= node.length)) return undefined;
  return node.toSpliced(index, Number(!inserts), ...(isLast && edit === 'remove' ? [] : [edited]));
}

/** Kyverno pastes a variable into the patch's YAML, so a text that stands there without quotes may change its type. */
export function asPlainScalar(text: string): Json {
  const value = /^[[{"]/.test(text) ? attempt(() => parseJson(text)) : resolvePlain(text).value;
  return value instanceof EvaluationError || Number.isNaN(value) ? text : value;
}
