// Counts the work of a search in a long text. Its time would do, but then a busy machine would change a verdict.

import { remembered } from '../../support/remembered.ts';
import type loadEngine from './re2.cts';

export type RE2JS = ReturnType<ReturnType<typeof loadEngine>['RE2JS']['compile']>;

/** A shorter text cannot take long, and costs what its language charges for the call. */
export const LONG_TEXT = 1000;

/** The parts of re2js that its types leave out. Its version is pinned, and a test covers each count. */
interface Engine {
  prog: { inst: { op: number }[] };
  prefilter: unknown;
  executeEngine(input: Input, from: number, ...rest: unknown[]): unknown;
}

interface Input {
  step(at: number): number;
  endPos(): number;
}

const SEARCH_UNITS = 100;
const BATCH_UNITS = 1024;

let copies: WeakMap<RE2JS, RE2JS> | undefined;
// Evaluation is synchronous, so one account serves every search.
let payer: (units: number) => void;
let owed = 0;

/**
 * The pattern to search this text with, until the next call. A unit is one character read or one instruction looked
 * at, which takes some tens of nanoseconds. `pay` may throw, and so end a search.
 */
export function metered(compiled: RE2JS, text: string, pay: (units: number) => void): RE2JS {
  if (text.length < LONG_TEXT) return compiled;
  payer = pay;
  owed = 0;
  copies ??= new WeakMap();
  return remembered(copies, compiled, () => countingCopy(compiled));
}

function count(units: number): void {
  owed += units;
  if (owed < BATCH_UNITS) return;
  payer(owed);
  owed = 0;
}

function countingCopy(compiled: RE2JS): RE2JS {
  const copy = (compiled.constructor as unknown as { compile(pattern: string): RE2JS }).compile(compiled.pattern());
  const engine = copy.re2() as unknown as Engine;
  const { prog, prefilter, executeEngine } = engine;
  const [first] = prog.inst;
  const counting = Object.create(Object.getPrototypeOf(first), { op: { get: countedOp } });
  prog.inst = prog.inst.map(({ op, ...fields }) => Object.assign(Object.create(counting), fields, { ownOp: op }));
  engine.executeEngine = (input, from, ...rest) => {
    // It scans the whole text, unseen, so only the first search of a text may use it.
    engine.prefilter = from === 0 ? prefilter : null;
    count(SEARCH_UNITS + (from === 0 ? input.endPos() >> 3 : 0));
    const step = input.step.bind(input);
    input.step = (at) => {
      count(1);
      return step(at);
    };
    return executeEngine.call(engine, input, from, ...rest);
  };
  return copy;
}

function countedOp(this: { ownOp: number }): number {
  count(1);
  return this.ownOp;
}
