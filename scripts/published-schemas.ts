import type { OpenApiSchema } from '../lib/kubernetes/registry/openapi-schema.ts';

export type Published = OpenApiSchema & { 'x-kubernetes-group-version-kind'?: Record<string, string>[] };

export interface GroupVersion {
  /** Such as `api/v1` or `apis/apps/v1`. */
  path: string;
  group: string;
  version: string;
}

interface Server {
  api(method: string, path: string): Promise<{ text: string }>;
}

/** The group versions that an API server serves, and all their OpenAPI schemas by name. */
export async function readPublished(
  server: Server,
): Promise<{ groupVersions: GroupVersion[]; schemas: Record<string, Published> }> {
  const read = async (path: string) => JSON.parse((await server.api('GET', path)).text);
  const groupVersions: GroupVersion[] = [];
  const schemas: Record<string, Published> = {};
  for (const path of Object.keys((await read('/openapi/v3')).paths).sort()) {
    const [, group = '', version] = /^(?:api|apis\/([^/]+))\/(v\w+)$/.exec(path) ?? [];
    if (!version) continue;
    groupVersions.push({ path, group, version });
    Object.assign(schemas, (await read(`/openapi/v3/${path}`)).components.schemas);
  }
  return { groupVersions, schemas };
}

export const apiVersionOf = (group: string, version: string): string => (group ? `${group}/${version}` : version);
