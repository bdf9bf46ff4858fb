// The parts of a condition that come from no policy: which request it is, where its Pod is, and whether it is too large.

import { MAX_NESTING } from '../../lib/kubernetes/limits.ts';
import { WORKLOADS } from '../../lib/kubernetes/pod-spec.ts';
import { splitResource } from '../../lib/kubernetes/rule.ts';
import { remembered } from '../../lib/support/remembered.ts';
import { joined, literal, type Printed, piece } from './print.ts';
import { type Cell, cellName, groupsBeside, sceneOf } from './scene.ts';

/** The requests that an entry is sent. */
export interface Audience {
  cells: readonly Cell[];
  /** The cluster is at `failurePolicy: Ignore`. */
  ignoresFailures: boolean;
}

/** A larger object is judged by the endpoint, which has limits of its own on size and work. */
const MAX_OBJECT_LENGTH = 65_536;

export const isWild = ({ group, resource }: Cell): boolean => `${group}${resource}`.includes('*');
const among = (name: string, values: readonly string[]): Printed =>
  piece(
    values.length === 1
      ? `${name} == ${literal(values[0] as string)}`
      : `${name} in [${values.map(literal).join(', ')}]`,
    2 * values.length + 10,
    '==',
  );

export function cellTest(cells: readonly Cell[]): Printed {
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
export const RESOURCE = `request.resource.group + '/' + request.resource.resource + (${SUBRESOURCE} == '' ? '' : '/' + request.subResource)`;

export const NEW_POD: Cell = { operation: 'CREATE', group: '', resource: 'pods' };
export const IS_NEW_POD = `request.resource.resource == 'pods' && request.operation == 'CREATE' && request.resource.group == '' && ${SUBRESOURCE} == ''`;

/** A Pod, or the template of a workload. A ReplicationController may lack one, and then always calls. */
export function podIn(object: string): string {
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
export function sizeTests({ cells, ignoresFailures }: Audience, readsOld: boolean): Printed[] {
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
