import { truncate } from '../admission/messages.ts';
import { MalformedReview, parseBody } from '../admission/review.ts';
import { isRecord } from '../json/json.ts';
import type { AccessRequest, ResourceAttributes, SelectorAttributes } from '../kubernetes/access-request.ts';
import type { AccessDecision } from './chain.ts';
import { parseFieldSelector } from './field-selector.ts';

/** The longest that a cluster is told to wait, and so the most that the chain may take. */
export const ACCESS_TIMEOUT_SECONDS = 10;

const API_VERSIONS = ['authorization.k8s.io/v1', 'authorization.k8s.io/v1beta1'];
const MAX_REASON_LENGTH = 2048;

type Fields = Record<string, unknown>;

export interface AccessReview {
  apiVersion: string;
  request: AccessRequest;
}

export function readAccessReview(body: string): AccessReview {
  const review = parseBody(body);
  if (!isRecord(review) || review.kind !== 'SubjectAccessReview') refuse('kind must be SubjectAccessReview');
  const { apiVersion, spec } = review;
  if (typeof apiVersion !== 'string' || !API_VERSIONS.includes(apiVersion))
    refuse(`apiVersion must be ${API_VERSIONS.join(' or ')}`);
  if (!isRecord(spec)) refuse('spec is missing');
  // v1beta1 calls the list `group`.
  return {
    apiVersion,
    request: toAccessRequest(apiVersion.endsWith('beta1') ? { ...spec, groups: spec.group } : spec),
  };
}

/** Copies the known fields of a v1 spec, so that no authorizer meets a wrong type. */
export function toAccessRequest(spec: Fields): AccessRequest {
  const extra = Object.entries(fieldsOf(spec.extra, 'extra')).map(([key, values]) => [key, textsOf(values, 'extra')]);
  const requester = {
    user: textOf(spec, 'user'),
    uid: textOf(spec, 'uid'),
    groups: textsOf(spec.groups, 'groups'),
    extra: Object.fromEntries(extra),
  };
  if (!spec.resourceAttributes === !spec.nonResourceAttributes)
    refuse('give one of resourceAttributes and nonResourceAttributes');
  if (spec.resourceAttributes) {
    return {
      ...requester,
      resourceAttributes: toResourceAttributes(fieldsOf(spec.resourceAttributes, 'resourceAttributes')),
    };
  }
  const attributes = fieldsOf(spec.nonResourceAttributes, 'nonResourceAttributes');
  return {
    ...requester,
    nonResourceAttributes: { verb: textOf(attributes, 'verb'), path: textOf(attributes, 'path') },
  };
}

function toResourceAttributes(sent: Fields): ResourceAttributes {
  const attributes: ResourceAttributes = {
    verb: textOf(sent, 'verb'),
    group: textOf(sent, 'group'),
    version: textOf(sent, 'version'),
    resource: textOf(sent, 'resource'),
    subresource: textOf(sent, 'subresource'),
    namespace: textOf(sent, 'namespace'),
    name: textOf(sent, 'name'),
  };
  if (sent.labelSelector) attributes.labelSelector = toSelector(fieldsOf(sent.labelSelector, 'labelSelector'));
  if (sent.fieldSelector) {
    const selector = toSelector(fieldsOf(sent.fieldSelector, 'fieldSelector'));
    const requirements = selector.rawSelector && parseFieldSelector(selector.rawSelector);
    attributes.fieldSelector = requirements ? { requirements } : selector;
  }
  return attributes;
}

function toSelector(sent: Fields): SelectorAttributes {
  const listed = sent.requirements ?? [];
  if (!Array.isArray(listed)) refuse('requirements must be a list');
  const requirements = listed.map((item) => {
    const requirement = fieldsOf(item, 'a requirement');
    const values = textsOf(requirement.values, 'values');
    return { key: textOf(requirement, 'key'), operator: textOf(requirement, 'operator'), values };
  });
  const rawSelector = textOf(sent, 'rawSelector');
  return requirements.length === 0 && rawSelector ? { rawSelector } : { requirements };
}

function fieldsOf(value: unknown, name: string): Fields {
  const fields = value ?? {};
  return isRecord(fields) ? fields : refuse(`${name} must be an object`);
}

function textOf(fields: Fields, key: string): string {
  const text = fields[key] ?? '';
  return typeof text === 'string' ? text : refuse(`${key} must be text`);
}

function textsOf(value: unknown, name: string): string[] {
  const list = value ?? [];
  return Array.isArray(list) && list.every((item) => typeof item === 'string')
    ? list
    : refuse(`${name} must be a list of text`);
}

function refuse(cause: string): never {
  throw new MalformedReview(`the body is no SubjectAccessReview: ${cause}`);
}

/** What the requester is told. With no decision, that is each authorizer's reason for having none. */
export function reasonOf({ verdict, steps }: AccessDecision): string {
  const speakers = verdict === 'no-opinion' ? steps.filter(({ waived }) => !waived) : steps.slice(-1);
  return truncate(speakers.flatMap(({ reason }) => reason || []).join('; '), MAX_REASON_LENGTH);
}

/** `uid` is the decision's name in the log. The API server shows `reason` to the requester, but not `evaluationError`. */
export function writeAccessResponse({ apiVersion }: AccessReview, decision: AccessDecision, uid: string): string {
  const denied = decision.verdict === 'deny';
  const errors = decision.steps.flatMap(({ authorizer, failure }) =>
    failure ? `${authorizer}: ${failure.message}` : [],
  );
  const status = {
    allowed: decision.verdict === 'allow',
    denied: denied || undefined,
    reason: denied ? `${reasonOf(decision) || 'denied by fleet policy'} (id: ${uid})` : reasonOf(decision) || undefined,
    evaluationError: truncate(errors.join('; '), MAX_REASON_LENGTH) || undefined,
  };
  return JSON.stringify({ apiVersion, kind: 'SubjectAccessReview', status });
}
