// Writes an entry's reasons to call as one CEL expression, within the API server's limits.

import { PROBE_NAME } from '../../lib/admission/probe.ts';
import { remembered } from '../../lib/support/remembered.ts';
import type { Disjunct } from './doubts.ts';
import type { Gate, Group } from './groups.ts';
import { groupsOf } from './groups.ts';
import { join, MAX_KEY_LENGTH, type Predicate, TRUE } from './predicate.ts';
import { type Bounds, joined, looped, type Printed, piece, print } from './print.ts';
import type { Reasons } from './reasons.ts';
import { isAlways, reasonsOf } from './reasons.ts';
import type { Audience } from './requests.ts';
import { cellTest, IS_NEW_POD, isWild, NEW_POD, podIn, RESOURCE, sizeTests } from './requests.ts';
import { type Cell, cellName } from './scene.ts';
import { simplify } from './simplify.ts';

export interface Condition {
  expression: string;
  reasons: Reasons;
  /** The cells that always call only because their tests were past a limit. */
  gaveWay?: string[];
}

/** The API server's limits are 100,000 characters and a cost of 1,000,000, of which measuring the objects takes some. */
const MAX_LENGTH = 90_000;
const MAX_COST = 900_000;
/** `kubectl apply` keeps a copy of at most 262,144 bytes, in which `&`, `<` and `>` take six each. */
const MAX_STORED_LENGTH = 170_000;
/** From the widest. A condition takes the first under which it cannot cost too much. */
const BOUNDS: readonly Bounds[] = [
  { containers: 16, items: 128 },
  { containers: 16, items: 64 },
  { containers: 8, items: 64 },
  { containers: 8, items: 32 },
  { containers: 4, items: 32 },
  { containers: 4, items: 16 },
];

export const storedLength = (text: string): number => text.length + 5 * (text.match(/[&<>]/g)?.length ?? 0);

const unique = (cells: readonly Cell[]): Cell[] => [...new Map(cells.map((cell) => [cellName(cell), cell])).values()];

function gateTest(gates: readonly Gate[], bounds: Bounds): Printed {
  const byWhen = new Map<string, [Predicate, Cell[]]>();
  for (const { cell, when } of gates) remembered(byWhen, when.key, (): [Predicate, Cell[]] => [when, []])[1].push(cell);
  const tests = [...byWhen.values()].map(([when, cells]) =>
    joined('&&', [cellTest(unique(cells)), ...(when === TRUE ? [] : [print(when, bounds)])]),
  );
  return joined('||', tests);
}

function write(
  groups: readonly Group[],
  audience: Audience,
  bounds: Bounds,
  newPod: Predicate | undefined,
): { text: string; loads: Map<string, [cost: number, length: number]> } {
  const always: Cell[] = [];
  const byText = new Map<string, [Printed, Gate[]]>();
  for (const { gates, test } of groups) {
    const body = print(test, bounds);
    for (const gate of gates) {
      if (body.text === 'true' && gate.when === TRUE) always.push(gate.cell);
      else remembered(byText, body.text, (): [Printed, Gate[]] => [body, []])[1].push(gate);
    }
  }
  const branches = [...byText.values()].map(([body, gates]) => ({
    body,
    cells: unique(gates.map(({ cell }) => cell)),
    gate: gateTest(gates, bounds),
  }));
  const keys = groups.flatMap(({ gates, test }) => [test.key, ...gates.map(({ when }) => when.key)]);

  let tests = joined(
    '||',
    branches.map(({ gate, body }) => joined('&&', [gate, body])),
  );
  for (const [name, object] of [
    ['oldPod', 'oldObject'],
    ['pod', 'object'],
  ] as const) {
    if (!keys.some((key) => key.includes(`${name}<`))) continue;
    const isMissing = piece(`r == '/replicationcontrollers' && ${object} != null && ${name} == null`, 0, '&&');
    tests = looped(`[${podIn(object)}]`, name, joined('||', [isMissing, tests]), 1);
  }
  const readsOld =
    audience.cells.some(({ operation }) => operation === 'DELETE') ||
    /old(Pod|Object)(\.|\[)/.test(branches.map(({ body }) => body.text).join());
  const sizes = sizeTests(audience, readsOld);
  const byCell = joined('||', [...(always.length > 0 ? [cellTest(unique(always))] : []), ...sizes, tests]);
  const general = looped(`[${RESOURCE}]`, 'r', byCell, 1);
  const podTests =
    newPod &&
    joined('||', [
      ...sizeTests({ ...audience, cells: [NEW_POD] }, false),
      print(newPod, bounds, new Map([['pod', 'object']])),
    ]);
  const whole = joined('||', [
    piece(`request.?name.orValue('') == '${PROBE_NAME}'`),
    piece('!has(request.userInfo.username)'),
    podTests ? piece(`(${IS_NEW_POD} ? ${podTests.text} : ${general.text})`) : general,
  ]);

  const gates = branches.reduce((sum, { gate }) => sum + gate.cost, 0);
  const loads = unique(branches.flatMap(({ cells }) => cells)).map((cell): [string, [number, number]] => {
    const reached = branches.filter(({ cells }) =>
      cells.some(
        (other) => other.operation === cell.operation && (isWild(other) || cellName(other) === cellName(cell)),
      ),
    );
    const own = reached.filter(({ cells }) => cells.some((other) => cellName(other) === cellName(cell)));
    const length = own.reduce((sum, { body, cells }) => sum + body.text.length / cells.length, 0);
    return [cellName(cell), [reached.reduce((sum, { body }) => sum + body.cost, gates), length]];
  });
  if (podTests) loads.push([cellName(NEW_POD), [podTests.cost, podTests.text.length]]);
  return { text: whole.text, loads: new Map(loads) };
}

/** The first bounds under which it fits, or else the cells that are too much. */
function fit(groups: readonly Group[], audience: Audience, newPod?: Predicate): { text?: string; over: string[] } {
  let over: string[] = [];
  for (const bounds of BOUNDS) {
    const { text, loads } = write(groups, audience, bounds, newPod);
    if (text.length > MAX_LENGTH || storedLength(text) > MAX_STORED_LENGTH)
      return { over: longest(loads, text.length) };
    over = [...loads].flatMap(([name, [cost]]) => (cost > MAX_COST ? name : []));
    if (over.length === 0) return { text, over };
  }
  return { over };
}

/** Pods are made most often. Their tests, as one and ahead of the rest, take more text, and a quarter less time. */
function withPodsApart(disjuncts: readonly Disjunct[], audience: Audience): string | undefined {
  const isOwn = ({ cell }: { cell: Cell }): boolean => cellName(cell) === cellName(NEW_POD);
  const tests = disjuncts.filter(isOwn).map(({ test }) => test);
  const isShared = audience.cells.some(
    ({ operation, group, resource }) =>
      operation === 'CREATE' && ['', '*'].includes(group) && /^\*(\/\*)?$|^pods\/\*$/.test(resource),
  );
  const length = tests.reduce((sum, { key }) => sum + key.length, 0);
  if (tests.length === 0 || isShared || length > MAX_KEY_LENGTH / 2) return undefined;
  const others = disjuncts.filter((each) => !isOwn(each));
  const cells = audience.cells.filter((cell) => !isOwn({ cell }));
  return fit(groupsOf(others), { ...audience, cells }, simplify(join('or', tests))).text;
}

/** Undefined where each cell would always call. */
export function conditionOf(given: readonly Disjunct[], audience: Audience): Condition | undefined {
  const gaveWay: string[] = [];
  let disjuncts = given;
  for (;;) {
    const reasons = reasonsOf(disjuncts);
    if (audience.cells.every((cell) => isAlways(reasons[cellName(cell)])) && gaveWay.length === 0) return undefined;
    const apart = gaveWay.length === 0 ? withPodsApart(disjuncts, audience) : undefined;
    const { text, over } = apart ? { text: apart, over: [] } : fit(groupsOf(disjuncts), audience);
    if (text) return { expression: text, reasons, ...(gaveWay.length > 0 && { gaveWay }) };
    if (over.length === 0) return undefined;
    gaveWay.push(...over);
    disjuncts = disjuncts.map((each) => (over.includes(cellName(each.cell)) ? { ...each, test: TRUE } : each));
  }
}

/** Enough of the cells with the most text to make room. Pods come last, since they are written most. */
function longest(loads: ReadonlyMap<string, [cost: number, length: number]>, length: number): string[] {
  const weight = ([name, [, own]]: [string, [number, number]]): number => (name.endsWith(' /pods') ? own / 1000 : own);
  const names: string[] = [];
  let left = length;
  for (const load of [...loads].sort((a, b) => weight(b) - weight(a))) {
    names.push(load[0]);
    left -= load[1][1];
    if (left < MAX_LENGTH * 0.8) break;
  }
  return names;
}
