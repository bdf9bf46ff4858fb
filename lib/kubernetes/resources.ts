export interface ResourceType {
  apiVersion: string;
  kind: string;
  /** The plural in URLs and roles, where it does not follow from the kind. */
  resource?: string;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version };
}

/** The plural in URLs and roles. The English rule holds for every built-in kind but Endpoints. */
export function pluralOf({ kind, resource }: Pick<ResourceType, 'kind' | 'resource'>): string {
  if (resource) return resource;
  const singular = kind.toLowerCase();
  if (singular === 'endpoints') return singular;
  if (/(s|x|z|ch|sh)$/.test(singular)) return `${singular}es`;
  return /[^aeiou]y$/.test(singular) ? `${singular.slice(0, -1)}ies` : `${singular}s`;
}

/** Whether objects of this kind are of the type. A type that is known only by its resource has that for its kind. */
export function isKindOf(kind: string, type: ResourceType): boolean {
  if (type.kind !== type.resource) return kind === type.kind;
  const singular = kind.toLowerCase();
  return [pluralOf({ kind }), `${singular}s`, singular].includes(type.resource);
}

export function apiPath(apiVersion: string): string {
  return `/${groupOf(apiVersion) ? 'apis' : 'api'}/${apiVersion}`;
}

export function collectionPath(type: ResourceType, namespace?: string): string {
  return `${apiPath(type.apiVersion)}${namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ''}/${pluralOf(type)}`;
}

/** No object has a name that would change the path which it stands in. */
export function isPossibleName(name: string): boolean {
  return name !== '' && name !== '.' && name !== '..' && name.length <= 4096 && !/[/%\p{Surrogate}]/u.test(name);
}
