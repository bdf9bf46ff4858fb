import { resolve } from 'node:path';
import { RBAC_KINDS, RBAC_VERSION, type RbacObjects, rbacFromState } from '../../../lib/authorization/rbac.ts';
import type { RbacBinding } from '../../../lib/authorization/rbac-index.ts';
import { effectiveRules, type RbacRole } from '../../../lib/authorization/rbac-rules.ts';
import { equalJson, isRecord } from '../../../lib/json/json.ts';
import { type Diagnostics, didYouMean, formatPosition } from '../../input/diagnostics.ts';
import { isManifestFile, listFiles } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import { text } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { readObjects } from '../../input/yaml.ts';
import { callOf, clustersWithoutState, type Mode } from './mode.ts';
import { RBAC_SCHEMAS } from './rbac-schema.ts';
import { adviseOnResource } from './resource-names.ts';

type Kind = keyof RbacObjects;
type Written = RbacRole & Partial<RbacBinding> & { kind: Kind };

export const rbacMode: Mode<{ file?: string }> = {
  keys: {
    file: { ...text, description: 'a file or folder; without it, the roles and bindings come from cluster state' },
  },
  load(entry, context) {
    const { projectDir, diagnostics } = context;
    if (entry.value.file === undefined) {
      const stateless = clustersWithoutState(context);
      if (stateless) diagnostics.error(entry.at(), `RBAC has no "file", and there is no "state" for ${stateless}`);
      return { emit: callOf('rbac', 'rbacFromState'), reads: rbacFromState().reads };
    }
    const root = resolve(projectDir, entry.value.file);
    const paths = listFiles(root).filter((path) => path === root || isManifestFile(path));
    const sources = paths.flatMap((path) => readObjects(path, projectDir, diagnostics));
    const objects = readRbac(sources, diagnostics);
    if (objects.ClusterRoleBinding.length + objects.RoleBinding.length === 0) {
      diagnostics.warn(entry.at('file'), `${entry.value.file} holds no bindings, so it grants nothing`);
    }
    return { emit: callOf('rbac', 'rbacAuthorizer', objects) };
  },
};

/** Checks the roles and bindings, and keeps only what an answer needs. */
export function readRbac(sources: readonly Source[], diagnostics: Diagnostics): RbacObjects {
  const found = new Map<string, Source<Written>>();
  for (const source of sources) {
    if (!isRbac(source, diagnostics)) continue;
    const { kind, metadata } = source.value;
    const key = keyOf(kind, metadata.namespace, metadata.name);
    const earlier = found.get(key);
    if (earlier && !equalJson(essentials(earlier.value), essentials(source.value))) {
      diagnostics.error(
        source.at('metadata', 'name'),
        `${kind} "${metadata.name}" differs from the one at ${formatPosition(earlier.at())}`,
      );
    }
    found.set(key, source);
  }
  const written = [...found.values()].map(({ value }) => value);
  const lists = RBAC_KINDS.map((kind) => [kind, written.filter((object) => object.kind === kind).map(essentials)]);
  const objects: RbacObjects = Object.fromEntries(lists);
  for (const source of found.values()) {
    const { roleRef, metadata } = source.value;
    if (!roleRef) warnOfDeadRules(source, objects.ClusterRole, diagnostics);
    else if (!found.has(keyOf(roleRef.kind, metadata.namespace, roleRef.name))) {
      const help = "a cluster's own roles are not seen here: add the role to these files";
      diagnostics.warn(
        source.at('roleRef', 'name'),
        `no ${roleRef.kind} named "${roleRef.name}", so this binding grants nothing`,
        help,
      );
    }
  }
  return objects;
}

function isRbac(source: Source, diagnostics: Diagnostics): source is Source<Written> {
  const { apiVersion, kind } = isRecord(source.value) ? source.value : ({} as Record<string, unknown>);
  if (RBAC_KINDS.includes(kind as Kind)) return checkSchema(source, RBAC_SCHEMAS[kind as Kind], diagnostics);
  // Other kinds, such as the ServiceAccount that a binding names, often share the file.
  if (typeof kind !== 'string') diagnostics.error(source.at(), 'this is not a Kubernetes object: it has no kind');
  else if (apiVersion === RBAC_VERSION)
    diagnostics.error(source.at('kind'), `unknown kind "${kind}"`, didYouMean(kind, RBAC_KINDS));
  return false;
}

function keyOf(kind: string, namespace: string | undefined, name: string): string {
  return `${kind}/${kind.startsWith('Cluster') ? '' : namespace}/${name}`;
}

function essentials({ kind, metadata, rules, aggregationRule, roleRef, subjects }: Written): object {
  const { name, namespace, labels } = metadata;
  return {
    // The API server drops the namespace of a cluster-scoped object.
    metadata: kind.startsWith('Cluster') ? { name, labels: roleRef ? undefined : labels } : { name, namespace },
    rules,
    aggregationRule,
    roleRef: roleRef && { kind: roleRef.kind, name: roleRef.name },
    subjects: subjects?.map(({ kind, name, namespace }) => ({ kind, name, namespace })),
  };
}

function warnOfDeadRules(source: Source<Written>, clusterRoles: readonly RbacRole[], diagnostics: Diagnostics): void {
  const role = source.value;
  const effective = effectiveRules(role, clusterRoles);
  for (const [index, rule] of (role.rules ?? []).entries()) {
    if (role.aggregationRule && !effective.some((other) => equalJson(other, rule))) {
      diagnostics.warn(
        source.at('rules', index),
        'aggregation replaces this rule',
        'move it to a ClusterRole that the aggregationRule selects',
      );
    }
    for (const resource of rule.resources ?? []) {
      const help = resource.endsWith('/*')
        ? 'list each subresource: only "*" and "*/name" are wildcards'
        : adviseOnResource(resource);
      if (help)
        diagnostics.warn(source.at('rules', index, 'resources'), `the resource "${resource}" matches nothing`, help);
    }
  }
}
