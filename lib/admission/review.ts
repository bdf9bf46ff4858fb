import { isRecord, parseJson } from '../json/json.ts';
import { nestingViolation } from '../kubernetes/limits.ts';
import { cutManagedFields, deferManagedFields } from '../kubernetes/managed-fields.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { Refusal } from '../policy/policy.ts';
import { cutForDeletion } from './too-deep.ts';

const API_VERSIONS = ['admission.k8s.io/v1', 'admission.k8s.io/v1beta1'];
const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'];

export interface Review {
  apiVersion: string;
  request: AdmissionRequest;
  /** Set when the review is past a limit, and its objects have been dropped. */
  pastLimit?: string;
}

/** A body that no API server would send. The message never quotes it. */
export class MalformedReview extends Error {
  override readonly name = 'MalformedReview';
  readonly status = 400;
}

export function readReview(body: string): Review {
  return readLazily(body) ?? readWhole(body);
}

/** Undefined where the managed fields cannot be left for later. */
function readLazily(body: string): Review | undefined {
  const { text, lists } = cutManagedFields(body);
  if (lists.length === 0) return undefined;
  try {
    const review = readWhole(text);
    const { object, oldObject } = review.request;
    return deferManagedFields([object, oldObject], lists, refuseDeepList) ? review : undefined;
  } catch {
    return undefined;
  }
}

/** For the policy that reads them, as deep managed fields harm no other. */
function refuseDeepList(managedFields: object): void {
  const message = nestingViolation({ object: { metadata: { managedFields } } });
  if (message) throw new Refusal({ message });
}

function readWhole(body: string): Review {
  const review = toReview(parseBody(body));
  const pastLimit = nestingViolation(review.request);
  return pastLimit && !cutForDeletion(review.request) ? withoutObjects(review, pastLimit) : review;
}

function withoutObjects(review: Review, pastLimit: string): Review {
  return {
    ...review,
    pastLimit,
    request: { ...review.request, object: null as never, oldObject: null, options: null },
  };
}

export function parseBody(body: string): unknown {
  try {
    return parseJson(body);
  } catch {
    throw new MalformedReview(body.trim() === '' ? 'the body is empty' : 'the body is not JSON');
  }
}

function toReview(body: unknown): Review {
  demand(isRecord(body) && body.kind === 'AdmissionReview', 'kind must be AdmissionReview');
  const { apiVersion, request } = body;
  demand(
    typeof apiVersion === 'string' && API_VERSIONS.includes(apiVersion),
    `apiVersion must be ${API_VERSIONS.join(' or ')}`,
  );
  demand(isRecord(request), 'request is missing');
  demand(typeof request.uid === 'string' && request.uid !== '', 'request.uid is missing');
  demand(OPERATIONS.includes(request.operation as string), `request.operation must be one of ${OPERATIONS.join(', ')}`);
  checkGroupVersion(request, 'kind', 'kind');
  checkGroupVersion(request, 'resource', 'resource');
  if (request.requestResource) checkGroupVersion(request, 'requestResource', 'resource');
  for (const key of ['name', 'namespace', 'subResource'])
    demand(typeof (request[key] ?? '') === 'string', `request.${key} must be text`);
  for (const key of ['object', 'oldObject', 'userInfo'])
    demand(isRecord(request[key] ?? {}), `request.${key} must be an object`);
  request.object ??= null;
  request.userInfo ??= {};
  const user = request.userInfo as Record<string, unknown>;
  user.username ??= '';
  demand(typeof user.username === 'string', 'request.userInfo.username must be text');
  demand(Array.isArray(user.groups ?? []), 'request.userInfo.groups must be a list');
  return { apiVersion, request: request as unknown as AdmissionRequest };
}

function checkGroupVersion(request: Record<string, unknown>, key: string, name: string): void {
  const value = request[key];
  demand(isRecord(value), `request.${key} is missing`);
  value.group ??= '';
  for (const part of ['group', 'version', name])
    demand(typeof value[part] === 'string', `request.${key}.${part} must be text`);
}

function demand(condition: boolean, cause: string): asserts condition {
  if (!condition) throw new MalformedReview(`the body is no AdmissionReview: ${cause}`);
}
