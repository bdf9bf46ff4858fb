export interface SelectorRequirement {
  key: string;
  operator: string;
  values: string[];
}

/** What a list, watch or deletecollection is limited to. */
export interface SelectorAttributes {
  requirements?: SelectorRequirement[];
  /** The API server sends `requirements` instead. */
  rawSelector?: string;
}

export interface ResourceAttributes {
  verb: string;
  group: string;
  version: string;
  resource: string;
  subresource: string;
  namespace: string;
  name: string;
  fieldSelector?: SelectorAttributes;
  labelSelector?: SelectorAttributes;
}

export interface NonResourceAttributes {
  verb: string;
  path: string;
}

interface Requester {
  user: string;
  uid: string;
  groups: string[];
  extra: Record<string, string[]>;
}

/**
 * The `spec` of a v1 SubjectAccessReview, whatever version arrived. As in the API server's own match conditions,
 * text and lists that were left out are empty, and exactly one kind of attributes is present.
 */
export type AccessRequest = Requester &
  (
    | { resourceAttributes: ResourceAttributes; nonResourceAttributes?: undefined }
    | { resourceAttributes?: undefined; nonResourceAttributes: NonResourceAttributes }
  );

export function verbOf(request: AccessRequest): string {
  return request.resourceAttributes ? request.resourceAttributes.verb : request.nonResourceAttributes.verb;
}

/** RBAC and ABAC both read trailing stars as "any path that starts so". */
export function coversPath(pattern: string, path: string): boolean {
  let end = pattern.length;
  while (pattern[end - 1] === '*') end--;
  return end === pattern.length ? pattern === path : path.startsWith(pattern.slice(0, end));
}

const STREAMS = ['exec', 'attach', 'portforward'];

/** The `create` that a stream opened over a websocket amounts to, although its verb is `get`. */
export function asStreamCreation(request: AccessRequest): AccessRequest | undefined {
  if (!request.resourceAttributes) return undefined;
  const { verb, group, resource, subresource } = request.resourceAttributes;
  if (verb !== 'get' || group !== '' || resource !== 'pods' || !STREAMS.includes(subresource)) return undefined;
  return { ...request, resourceAttributes: { ...request.resourceAttributes, verb: 'create' } };
}
