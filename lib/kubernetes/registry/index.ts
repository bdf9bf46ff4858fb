// What kube-apiserver 1.34 does to a manifest before policies see it, so that an offline verdict is the cluster's.

import type { JsonObject } from '../../json/json.ts';
import type { KubernetesObject } from '../types.ts';
import { decodeBuiltIn, findBuiltInKind } from './built-in.ts';
import { completeForValidation } from './complete.ts';
import { conform } from './conform.ts';
import { findCustomKind, resourceSchema } from './crds.ts';
import { type FieldNote, FieldNotes } from './field-notes.ts';
import { PLUGINS } from './plugins.ts';

export { completeForValidation };

export interface PreparedObject {
  object: KubernetesObject;
  warnings: FieldNote[];
  /** With any, the API server would refuse the manifest, and `object` is not to be judged. */
  errors: FieldNote[];
}

/** The steps of admission that depend on which kinds there are. */
export interface Registry {
  prepare(manifest: KubernetesObject, stored?: KubernetesObject): PreparedObject;
  complete(object: KubernetesObject, oldObject: KubernetesObject | null | undefined, now: Date): KubernetesObject;
}

/** For the built-in kinds and those of `crds`. */
export function registryOf(crds: readonly unknown[]): Registry {
  return {
    prepare: (manifest, stored) => prepareObject(manifest, crds, stored),
    complete: (object, oldObject, now) => completeForValidation(object, oldObject, now, crds),
  };
}

/** Undefined for a kind that is neither built in nor defined by one of `crds`, which are manifests as written. */
export function servedAs(
  apiVersion: string,
  kind: string,
  crds: readonly unknown[] = [],
): { resource: string; namespaced: boolean } | undefined {
  const found = findBuiltInKind(apiVersion, kind) ?? findCustomKind(apiVersion, kind, crds);
  return found && { resource: found.resource, namespaced: found.namespaced };
}

/**
 * A new object, as a mutating webhook would get it. Preparing that again changes nothing. `stored` is what a cluster
 * holds of it: the cluster knows the fields there, so they stay even where our schemas lack them.
 */
export function prepareObject(
  manifest: Pick<KubernetesObject, 'apiVersion' | 'kind'>,
  crds: readonly unknown[] = [],
  stored?: KubernetesObject,
): PreparedObject {
  const { apiVersion, kind } = manifest;
  const findings = new FieldNotes(stored && prepareObject(stored, crds).warnings.map(({ path }) => path));
  const builtIn = findBuiltInKind(apiVersion, kind);
  const written = manifest as JsonObject;
  const decoded = builtIn
    ? decodeBuiltIn(written, builtIn.shape, findings)
    : conform(
        { ...written, metadata: written.metadata ?? {} },
        findCustomKind(apiVersion, kind, crds)?.schema ?? resourceSchema(),
        findings,
      );
  const object = decoded as unknown as KubernetesObject;
  object.metadata ??= {};
  if (servedAs(apiVersion, kind, crds)?.namespaced === false) delete object.metadata.namespace;
  PLUGINS[String(builtIn?.shape)]?.(object as never);
  return { object, warnings: findings.warnings, errors: findings.errors };
}
