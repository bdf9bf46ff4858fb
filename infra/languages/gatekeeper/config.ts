// Config and SyncSet: the namespaces that are left alone, and the kinds in `data.inventory`.

import type { GroupVersionKind } from '../../../lib/kubernetes/request.ts';
import { groupOf, type ResourceType } from '../../../lib/kubernetes/resources.ts';
import { listed } from '../../../lib/kubernetes/rule.ts';
import type { Criteria } from '../../../lib/languages/gatekeeper/match.ts';
import { checkSchema } from '../../input/schema.ts';
import { exactly, listOf, texts } from '../../input/schema-parts.ts';
import { sourceOf } from '../../input/source.ts';
import type { DocumentContext } from '../language.ts';
import { findKind } from '../native/schemas.ts';
import type { ConfigSpec, TemplateSpec, Written } from './documents.ts';
import { isBuiltInGroup } from './rules.ts';

export interface Settings {
  synced: ResourceType[];
  excluded(process: 'webhook' | 'mutation-webhook' | 'sync'): string[];
}

export const SYNC_ANNOTATION = 'metadata.gatekeeper.sh/requires-sync-data';

/** On a Config or SyncSet: its kinds are there to be listed, even those that Kubernetes 1.34 does not serve. */
export const SERVED_ANNOTATION = 'pratique/served';

/** Undefined for a version that Kubernetes no longer serves, since a list of it would fail. */
function servedType(
  { group, version, kind = '' }: Partial<GroupVersionKind>,
  { kinds }: DocumentContext,
  isVouchedFor = false,
): ResourceType | undefined {
  const apiVersion = group ? `${group}/${version}` : String(version);
  const known = findKind(kinds, apiVersion, kind);
  if (known) return { apiVersion, kind, resource: known.resource };
  return isBuiltInGroup(groupOf(apiVersion)) && !isVouchedFor ? undefined : { apiVersion, kind };
}

export function readSettings(sources: readonly Written<ConfigSpec>[], context: DocumentContext): Settings {
  const synced = sources.flatMap((source) => {
    const { gvks, sync } = source.value.spec;
    return (gvks ?? sync?.syncOnly ?? []).flatMap((gvk, i) => {
      const type = servedType(gvk, context, source.value.metadata.annotations?.[SERVED_ANNOTATION] === 'true');
      const at = source.at('spec', ...(gvks ? ['gvks'] : ['sync', 'syncOnly']), i);
      if (!type)
        context.diagnostics.warn(
          at,
          `Kubernetes serves no ${gvk.kind} in this group and version, so none is in the inventory`,
          `remove it, or if your clusters do serve it, annotate this with ${SERVED_ANNOTATION}: "true"`,
        );
      return type ?? [];
    });
  });
  const excluded = (process: string): string[] =>
    sources
      .flatMap(({ value }) => value.spec.match ?? [])
      .flatMap(({ processes = [], excludedNamespaces = [] }) => (listed(processes, process) ? excludedNamespaces : []));
  return { synced, excluded };
}

export function excluding(criteria: Criteria | undefined, exclusions: string[]): Criteria {
  return { ...criteria, ...(exclusions.length > 0 && { exclusions }) };
}

const REQUIREMENTS = listOf(listOf(exactly({ groups: texts, versions: texts, kinds: texts })));

/** The annotation lists requirements, each of which any one of its kinds meets. This gives one for each that is unmet. */
export function requiredTypes(
  template: Written<TemplateSpec>,
  { synced }: Settings,
  context: DocumentContext,
): ResourceType[] {
  const annotation = template.child<string | undefined>('metadata', 'annotations', SYNC_ANNOTATION);
  if (annotation.value === undefined) return [];
  let parsed: unknown;
  try {
    parsed = JSON.parse(annotation.value.replace(/^[\s"]+|[\s"]+$/g, ''));
  } catch {
    context.diagnostics.error(annotation.at(), `${SYNC_ANNOTATION} is not JSON`);
    return [];
  }
  const requirements = sourceOf(parsed, () => annotation.at());
  if (
    !checkSchema<Record<'groups' | 'versions' | 'kinds', string[]>[][]>(
      requirements,
      REQUIREMENTS,
      context.diagnostics,
      SYNC_ANNOTATION,
    )
  )
    return [];
  return requirements.value.flatMap((clauses) => {
    const choices = clauses.flatMap(({ groups, versions, kinds }) =>
      groups.flatMap((group) =>
        versions.flatMap((version) => kinds.flatMap((kind) => servedType({ group, version, kind }, context) ?? [])),
      ),
    );
    const isMet = choices.some(({ apiVersion, kind }) =>
      synced.some((type) => type.apiVersion === apiVersion && type.kind === kind),
    );
    return isMet ? [] : (choices.find(({ resource }) => resource) ?? choices[0] ?? []);
  });
}
