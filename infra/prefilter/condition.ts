import { PROBE_NAME } from '../../lib/admission/probe.ts';
import { MAX_NESTING } from '../../lib/kubernetes/limits.ts';
import { WORKLOADS } from '../../lib/kubernetes/pod-spec.ts';
import { splitResource } from '../../lib/kubernetes/rule.ts';
import { remembered } from '../../lib/support/remembered.ts';
import type { Disjunct } from './doubts.ts';
import { join, type Predicate, TRUE, Untranslatable } from './predicate.ts';
import { type Bounds, joined, literal, looped, type Printed, piece, print } from './print.ts';
import { type Cell, cellName, groupsBeside, sceneOf } from './scene.ts';
import { partsOf, simplify } from './simplify.ts';

/** By cell, the digests of the reasons to call. `*` stands for every request of the cell. */
export type Reasons = Record<string, string[]>;

export interface Condition {
  expression: string;
  reasons: Reasons;
  /** The cells that always call only because their tests were past a limit. */
  gaveWay?: string[];
}

/** The requests that an entry is sent. */
export interface Audience {
  cells: readonly Cell[];
  /** The cluster is at `failurePolicy: Ignore`. */
  ignoresFailures: boolean;
}

/** The API server's limits are 100,000 characters and a cost of 1,000,000, of which measuring the objects takes some. */
const MAX_LENGTH = 90_000;
const MAX_COST = 900_000;
/** `kubectl apply` keeps a copy of at most 262,144 bytes, in which `&`, `<` and `>` take six each. */
const MAX_STORED_LENGTH = 170_000;
/** A larger object is judged by the endpoint, which has limits of its own on size and work. */
const MAX_OBJECT_LENGTH = 65_536;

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

export function reasonsOf(disjuncts: readonly Disjunct[]): Reasons {
  const byCell = new Map<string, Set<string>>();
  for (const { cell, test, digest } of disjuncts)
    remembered(byCell, cellName(cell), () => new Set()).add(test === TRUE ? '*' : digest);
  return Object.fromEntries(
    [...byCell].map(([name, digests]) => [name, digests.has('*') ? ['*'] : [...digests].sort()]),
  );
}

export const isAlways = (digests: readonly string[] | undefined): boolean => digests?.[0] === '*';

/** Whether a condition that was made from the first is true whenever one that is made from the second would be. */
export function coversReasons(held: Reasons, needed: Reasons): boolean {
  return Object.entries(needed).every(([cell, digests]) => {
    const own = new Set(held[cell]);
    return own.has('*') || digests.every((digest) => own.has(digest));
  });
}

/** The requests of a cell for which `when` holds. */
interface Gate {
  cell: Cell;
  when: Predicate;
}

/** The tests that stand behind the same gates. */
interface Group {
  gates: Gate[];
  test: Predicate;
}

const gateName = ({ cell, when }: Gate): string => `${cellName(cell)} ${when.key}`;

/** An update has the tests of a creation, behind a test of what it changes. Apart from that one, they are written once. */
function splitOffChange(test: Predicate): [when: Predicate, rest: Predicate] {
  const isChange = ({ key }: Predicate): boolean => /same\(pod<[^(]*,oldPod</.test(key) && !key.includes('exists(');
  const parts = partsOf(test, 'and');
  const rest = parts.filter((part) => !isChange(part));
  return rest.length > 0 ? [join('and', parts.filter(isChange)), join('and', rest)] : [TRUE, test];
}

function groupsOf(disjuncts: readonly Disjunct[]): Group[] {
  const always = new Set(disjuncts.flatMap(({ cell, test }) => (test === TRUE ? cellName(cell) : [])));
  const byTest = new Map<string, [Predicate, Map<string, Gate>]>();
  for (const { cell, test: whole } of disjuncts) {
    if (whole !== TRUE && always.has(cellName(cell))) continue;
    const [when, test] = splitOffChange(whole);
    const [, gates] = remembered(byTest, test.key, (): [Predicate, Map<string, Gate>] => [test, new Map()]);
    gates.set(gateName({ cell, when }), { cell, when });
  }
  const byGates = new Map<string, [Gate[], Predicate[]]>();
  for (const [test, gates] of byTest.values()) {
    const key = String([...gates.keys()].sort());
    remembered(byGates, key, (): [Gate[], Predicate[]] => [[...gates.values()], []])[1].push(test);
  }
  return [...byGates.values()].flatMap(([gates, tests]) => {
    try {
      return { gates, test: simplify(join('or', tests)) };
    } catch (error) {
      if (error instanceof Untranslatable) return tests.map((test) => ({ gates, test }));
      throw error;
    }
  });
}

const unique = (cells: readonly Cell[]): Cell[] => [...new Map(cells.map((cell) => [cellName(cell), cell])).values()];

function gateTest(gates: readonly Gate[], bounds: Bounds): Printed {
  const byWhen = new Map<string, [Predicate, Cell[]]>();
  for (const { cell, when } of gates) remembered(byWhen, when.key, (): [Predicate, Cell[]] => [when, []])[1].push(cell);
  const tests = [...byWhen.values()].map(([when, cells]) =>
    joined('&&', [cellTest(unique(cells)), ...(when === TRUE ? [] : [print(when, bounds)])]),
  );
  return joined('||', tests);
}

const isWild = ({ group, resource }: Cell): boolean => `${group}${resource}`.includes('*');
const among = (name: string, values: readonly string[]): Printed =>
  piece(
    values.length === 1
      ? `${name} == ${literal(values[0] as string)}`
      : `${name} in [${values.map(literal).join(', ')}]`,
    2 * values.length + 10,
    '==',
  );

function cellTest(cells: readonly Cell[]): Printed {
  const byResource = new Map<string, Cell[]>();
  for (const cell of cells) remembered(byResource, `${cell.group}/${cell.resource}`, () => []).push(cell);
  const byOperations = new Map<string, Cell[]>();
  for (const same of byResource.values())
    remembered(byOperations, String(same.map(({ operation }) => operation).sort()), () => []).push(same[0] as Cell);
  const tests = [...byOperations].map(([operations, list]) => {
    const names = list.flatMap((cell) => (isWild(cell) ? [] : `${cell.group}/${cell.resource}`));
    const resources = [...(names.length > 0 ? [among('r', names)] : []), ...list.filter(isWild).map(wildcardTest)];
    return joined('&&', [among('request.operation', operations.split(',')), joined('||', resources)]);
  });
  return joined('||', tests);
}

function wildcardTest(cell: Cell): Printed {
  const [name, sub] = splitResource(cell.resource);
  const parts = { 'request.resource.group': cell.group, 'request.resource.resource': name, [SUBRESOURCE]: sub };
  return joined('&&', [
    ...Object.entries(parts).flatMap(([part, value]) => (value === '*' ? [] : among(part, [value]))),
    ...groupsBeside(cell).map((group) => piece(`request.resource.group != ${literal(group)}`, 10, '==')),
  ]);
}

const SUBRESOURCE = "request.?subResource.orValue('')";
const RESOURCE = `request.resource.group + '/' + request.resource.resource + (${SUBRESOURCE} == '' ? '' : '/' + request.subResource)`;

/** A Pod, or the template of a workload. A ReplicationController may lack one, and then always calls. */
function podIn(object: string): string {
  const choices = [...new Set(WORKLOADS.map(({ templatePath }) => templatePath))].map((steps) => {
    const names = WORKLOADS.flatMap(({ group, resource, templatePath }) =>
      templatePath === steps ? `${group}/${resource}` : [],
    );
    return `${among('r', names).text} ? ${object}.?${steps}.orValue(dyn(null)) : `;
  });
  return choices.join('') + object;
}

/** CEL can measure an object only by writing it out. Each level of nesting opens a bracket. */
function isOversized(object: string, mayBeDeep: boolean): Printed {
  const length = `size(s) > ${MAX_OBJECT_LENGTH}`;
  const brackets = ` || size(s.split('{')) + size(s.split('[')) > ${MAX_NESTING - 12}`;
  return piece(`['%s'.format([${object}])].exists(s, ${length}${mayBeDeep ? brackets : ''})`);
}

/** Of the kinds whose shape we know, only this holds JSON of any form. */
const mayBeDeep = (cell: Cell): boolean => {
  const { object, oldObject } = sceneOf(cell);
  return !(object.shape ?? oldObject.shape) || cell.resource.startsWith('controllerrevisions');
};

/**
 * Writing a Pod out costs more than the call that it would spare. The endpoint refuses a large one only if it has a
 * finalizer, or where a failed call is ignored.
 */
function sizeTests({ cells, ignoresFailures }: Audience, readsOld: boolean): Printed[] {
  const isPod = (cell: Cell): boolean =>
    !ignoresFailures && (Boolean(sceneOf(cell).workload) || /^\w+ \/pods(\/|$)/.test(cellName(cell)));
  const measures = (isDeep: boolean): Printed =>
    joined(
      '||',
      ['object', ...(readsOld ? ['oldObject'] : [])].map((object) => isOversized(object, isDeep)),
    );
  const withFinalizer = joined('&&', [piece('object.?metadata.finalizers.hasValue()'), isOversized('object', false)]);
  const classes: [Cell[], Printed][] = [
    [cells.filter(mayBeDeep), measures(true)],
    [cells.filter((cell) => !mayBeDeep(cell) && !isPod(cell)), measures(false)],
    [cells.filter((cell) => !mayBeDeep(cell) && isPod(cell)), withFinalizer],
  ];
  return classes.flatMap(([own, test]) =>
    own.length === 0 ? [] : own.length === cells.length ? test : joined('&&', [cellTest(own), test]),
  );
}

function write(
  groups: readonly Group[],
  audience: Audience,
  bounds: Bounds,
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
  const whole = joined('||', [
    piece(`request.?name.orValue('') == '${PROBE_NAME}'`),
    piece('!has(request.userInfo.username)'),
    looped(
      `[${RESOURCE}]`,
      'r',
      joined('||', [...(always.length > 0 ? [cellTest(unique(always))] : []), ...sizes, tests]),
      1,
    ),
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
  return { text: whole.text, loads: new Map(loads) };
}

/** Undefined where each cell would always call. */
export function conditionOf(given: readonly Disjunct[], audience: Audience): Condition | undefined {
  const { cells } = audience;
  const gaveWay: string[] = [];
  let disjuncts = given;
  for (;;) {
    const reasons = reasonsOf(disjuncts);
    if (cells.every((cell) => isAlways(reasons[cellName(cell)])) && gaveWay.length === 0) return undefined;
    const groups = groupsOf(disjuncts);
    let over: string[] = [];
    for (const bounds of BOUNDS) {
      const { text, loads } = write(groups, audience, bounds);
      if (text.length > MAX_LENGTH || storedLength(text) > MAX_STORED_LENGTH) {
        over = longest(loads, text.length);
        break;
      }
      over = [...loads].flatMap(([name, [cost]]) => (cost > MAX_COST ? name : []));
      if (over.length === 0) return { expression: text, reasons, ...(gaveWay.length > 0 && { gaveWay }) };
    }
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
