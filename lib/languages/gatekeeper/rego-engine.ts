import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { Violation } from '../../policy/policy.ts';
import { Reads, settle } from '../../policy/reads.ts';
import { remembered } from '../../support/remembered.ts';
import { RegoError, startMeter } from '../rego/meter.ts';
import type { Program } from '../rego/statements.ts';
import { dot, type Fields, isObject, keysOf, RegoSet, type Result, type Value } from '../rego/values.ts';
import type { Engine } from './constraint.ts';
import type { Inventory } from './inventory.ts';

export interface Surroundings {
  inventory?: Inventory;
  /** The Rego names `namespaceObject`. */
  readsNamespace?: boolean;
}

/** Far more than a response can show. */
const MAX_VIOLATIONS = 10_000;

const NOTHING: Fields = {};
const reviews = new WeakMap<AdmissionRequest, Fields>();

/** `input.review`, but for its `namespaceObject`. */
function reviewOf(request: AdmissionRequest): Fields {
  const review: Record<string, unknown> = { ...request };
  review.object = (request.operation === 'DELETE' ? request.oldObject : request.object) ?? null;
  review.oldObject ??= null;
  review.options ??= null;
  if (request.kind?.kind === 'Namespace' && request.kind.group === '') delete review.namespace;
  for (const key in review) if (review[key] === undefined) delete review[key];
  return review as Fields;
}

export function regoEngine(program: Program, { inventory, readsNamespace }: Surroundings = {}): Engine {
  return (request, { spec }, context) => {
    const review = remembered(reviews, request, () => reviewOf(request));
    const run = (review: Fields, data: Value): Violation[] => {
      startMeter(context, request);
      return violationsIn(program({ review, parameters: (spec.parameters ?? NOTHING) as Value }, data));
    };
    if (!inventory && !readsNamespace) return run(review, NOTHING);
    const reads = new Reads(context);
    // The cluster is asked only when the Rego gets that far.
    const lazily = (object: Fields, key: string, get: () => unknown): Fields =>
      Object.defineProperty({ ...object }, key, { get, enumerable: true });
    const data = inventory
      ? lazily(NOTHING, 'inventory', () => reads.demand('inventory', () => inventory(context)))
      : NOTHING;
    const namespaceObject = (): unknown => (review.namespace && reads.namespace(review.namespace as string)) || NOTHING;
    return settle(() => run(readsNamespace ? lazily(review, 'namespaceObject', namespaceObject) : review, data));
  };
}

/**
 * A member without a `msg` is no violation, and neither is a key whose value is false. Those that differ only beyond
 * `msg` and `details` are one.
 */
function violationsIn(found: Result): Violation[] {
  const members = keysOf(found);
  if (members.length === 0) return [];
  const seen = new RegoSet();
  const violations: Violation[] = [];
  for (const member of members) {
    const message = isObject(member) ? dot(member, 'msg') : undefined;
    if (message === undefined || dot(found, member) === false) continue;
    if (typeof message !== 'string') throw new RegoError('the msg of a violation is not a string');
    seen.add([message, dot(member, 'details') ?? NOTHING]);
    if (seen.size > violations.length && violations.push({ message }) === MAX_VIOLATIONS) break;
  }
  return violations;
}
