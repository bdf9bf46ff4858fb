// Kyverno's `resource` library, which reads cluster state.

import { ACCESS_REVIEWS } from '../../../cluster/scoped.ts';
import { isRecord, type JsonObject } from '../../../json/json.ts';
import { pluralOf, type ResourceType } from '../../../kubernetes/resources.ts';
import { step } from '../../cel/meter.ts';
import { Boxed, Failure, isFields, type Value } from '../../cel/values.ts';
import { Fault } from '../../native/faults.ts';
import { JsonWriter } from '../../native/to-json.ts';
import { readState, reviewAccess } from '../state.ts';
import type { Handle } from './scope.ts';

class Gvr extends Boxed<ResourceType> {
  readonly type = 'kyverno.gvr';
}

export function toGvr(_: Handle, apiVersion: string, kind: string): Value {
  return new Gvr({ apiVersion, kind });
}

/** The arguments name a type, by one or two of them, then a namespace unless the policy has its own, and then the rest. */
function readArguments(
  { value: { logic } }: Handle,
  args: Value[],
): [ResourceType, string | undefined, Value | undefined] {
  const [first] = args;
  const isMeant = (type: ResourceType): boolean =>
    first instanceof Gvr
      ? type.apiVersion === first.value.apiVersion && type.kind === first.value.kind
      : type.apiVersion === first && pluralOf(type) === args[1];
  const rest = args.slice(first instanceof Gvr ? 1 : 2);
  return [logic.types.find(isMeant) as ResourceType, logic.home ?? ((rest.shift() as string) || undefined), rest[0]];
}

export function get(handle: Handle, ...args: Value[]): Value {
  const [type, namespace, name] = readArguments(handle, args);
  step(10_000);
  const found = readState(handle.value.review, { ...type, namespace, name: name as string });
  return (found as Value | undefined) ?? new Failure('failed to get resource', `${pluralOf(type)} "${name}" not found`);
}

export function list(handle: Handle, ...args: Value[]): Value {
  const [type, namespace, labels = {}] = readArguments(handle, args);
  step(10_000);
  if (!isFields(labels) || Object.values(labels).some((value) => typeof value !== 'string'))
    return new Failure('labels must be a map of strings');
  const labelSelector = Object.keys(labels).length > 0 ? { matchLabels: labels as Record<string, string> } : undefined;
  return (readState(handle.value.review, { ...type, namespace, labelSelector }) as Value | undefined) ?? { items: [] };
}

/** The build lets through nothing but a SubjectAccessReview. */
export function post(handle: Handle, ...args: Value[]): Value {
  try {
    const body = new JsonWriter().write(args.at(-1) as Value);
    return isRecord(body)
      ? (reviewAccess(handle.value.review, body as JsonObject) as Value)
      : new Failure(`the body is no ${ACCESS_REVIEWS.kind}`);
  } catch (thrown) {
    if (thrown instanceof Fault) return new Failure(thrown.summary);
    throw thrown;
  }
}
