// What a CustomResourceDefinition says about its kind.

import type { KindInfo } from './kinds.ts';
import { ANYTHING, type OpenApiSchema } from './openapi-schema.ts';

/** One version of a CRD. */
export interface CustomKind extends Omit<KindInfo, 'shape'> {
  /** Of the whole object. */
  schema: OpenApiSchema;
  /** Whether its status is a subresource, which a write to the object cannot change. */
  hasStatus: boolean;
}

interface Spec {
  group: string;
  scope: string;
  names: { kind: string; plural: string };
  versions: ({
    name: string;
    schema?: { openAPIV3Schema?: OpenApiSchema };
    subresources?: { status?: object };
  } | null)[];
}

/** `crd` is a manifest as written. One without its names or versions defines nothing. */
export function kindsDefinedBy(crd: unknown): CustomKind[] {
  const { group = '', scope, names, versions } = (crd as { spec?: Partial<Spec> } | null)?.spec ?? {};
  if (typeof names?.plural !== 'string' || !Array.isArray(versions)) return [];
  return versions.flatMap((version) =>
    version
      ? {
          apiVersion: `${group}/${version.name}`,
          kind: names.kind,
          resource: names.plural,
          group,
          namespaced: scope !== 'Cluster',
          schema: resourceSchema(version.schema?.openAPIV3Schema),
          hasStatus: Boolean(version.subresources?.status),
        }
      : [],
  );
}

/** The first of `crds` to define it wins. */
export function findCustomKind(apiVersion: string, kind: string, crds: readonly unknown[]): CustomKind | undefined {
  return crds.flatMap(kindsDefinedBy).find((custom) => custom.kind === kind && custom.apiVersion === apiVersion);
}

/** Every resource has an apiVersion, a kind and metadata. With no schema, nothing else is known of it. */
export function resourceSchema(written?: OpenApiSchema): OpenApiSchema {
  return { ...(written ?? ANYTHING), type: 'object', 'x-kubernetes-embedded-resource': true };
}
