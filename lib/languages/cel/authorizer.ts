// `authorizer.group('apps').resource('deployments').check('create').allowed()`: builds a SubjectAccessReview.

import type { AccessAnswer, AccessQuestion } from '../../cluster/state.ts';
import type { AdmissionRequest, UserInfo } from '../../kubernetes/request.ts';
import { dns1123Label, dns1123Subdomain } from './formats.ts';
import { chargeCall } from './meter.ts';
import { trimSpace } from './strings.ts';
import { Boxed, Failure, type Value } from './values.ts';

/** What the library needs of an expression's scope. */
interface AccessScope {
  readonly request: AdmissionRequest;
  checkAccess(question: AccessQuestion): AccessAnswer;
}

interface Draft {
  scope: AccessScope;
  user: UserInfo;
  attributes: Record<string, unknown>;
}

class Check extends Boxed<Draft> {
  readonly type: string;

  constructor(stage: string, draft: Draft) {
    super(draft);
    this.type = `kubernetes.authorization.${stage}`;
  }
}

class Decision extends Boxed<AccessAnswer> {
  readonly type = 'kubernetes.authorization.Decision';
}

export function authorizerOf(scope: AccessScope): Check {
  return new Check('Authorizer', { scope, user: scope.request.userInfo, attributes: {} });
}

export function requestResourceOf(scope: AccessScope): Check {
  const { resource, subResource: subresource, namespace, name } = scope.request;
  return refine(authorizerOf(scope), {
    group: resource.group,
    resource: resource.resource,
    subresource,
    namespace,
    name,
  });
}

function refine({ value }: Check, attributes: Draft['attributes'], stage = 'ResourceCheck'): Check {
  return new Check(stage, { ...value, attributes: { ...value.attributes, ...attributes } });
}

export function serviceAccount({ value }: Check, namespace: string, name: string): Value {
  if (dns1123Subdomain(name).some(Boolean)) return new Failure('Invalid service account name');
  if (dns1123Label(namespace).some(Boolean)) return new Failure('Invalid service account namespace');
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  return new Check('Authorizer', {
    ...value,
    user: { username: `system:serviceaccount:${namespace}:${name}`, groups },
  });
}

export function path(from: Check, path: string): Value {
  return trimSpace(path) ? refine(from, { path }, 'PathCheck') : new Failure('path must not be empty');
}

export function resource(from: Check, resource: string): Value {
  return trimSpace(resource) ? refine(from, { resource }) : new Failure('resource must not be empty');
}

type Refinement = (from: Check, text: string) => Check;
export const group: Refinement = (from, group) => refine(from, { group }, 'GroupCheck');
export const subresource: Refinement = (from, subresource) => refine(from, { subresource });
export const namespace: Refinement = (from, namespace) => refine(from, { namespace });
export const name: Refinement = (from, name) => refine(from, { name });

const selectorOf = (rawSelector: string): object | undefined => (rawSelector ? { rawSelector } : undefined);
export const fieldSelector: Refinement = (from, text) => refine(from, { fieldSelector: selectorOf(text) });
export const labelSelector: Refinement = (from, text) => refine(from, { labelSelector: selectorOf(text) });

export function check({ value: { scope, user, attributes } }: Check, verb: string): Decision {
  // So an expression can afford two checks.
  chargeCall(350_000);
  const asked =
    'path' in attributes
      ? { nonResourceAttributes: { ...attributes, verb } }
      : { resourceAttributes: { ...attributes, version: '*', verb } };
  const { username, uid, groups, extra } = user;
  return new Decision(scope.checkAccess({ user: username, uid, groups, extra, ...asked }));
}

export const allowed = ({ value }: Decision): boolean => value.allowed;
export const reason = ({ value }: Decision): string => value.reason ?? '';
export const errored = ({ value }: Decision): boolean => Boolean(value.evaluationError);
export const error = ({ value }: Decision): string => value.evaluationError ?? '';
