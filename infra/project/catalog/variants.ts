// A document may hold in only some clusters. Each set of clusters that has the same documents is loaded apart, so that
// nothing of one cluster's reaches another, and what comes out the same is then kept once.

import { stringifyJson } from '../../../lib/json/json.ts';
import type { KubernetesObject, Unstructured } from '../../../lib/kubernetes/types.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { ModuleWriter } from '../../codegen/module-writer.ts';
import { type Diagnostic, Diagnostics, didYouMean, formatDiagnostic, formatPosition } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import type {
  CatalogPolicy,
  DocumentContext,
  DocumentLanguage,
  Loaded,
  PolicyDocument,
} from '../../languages/language.ts';
import { CLUSTERS_ANNOTATION, clustersOf, identityOf, loosens } from '../../languages/migration.ts';
import { addContacts } from './contacts.ts';

interface View {
  clusters: string[];
  sources: Source<PolicyDocument>[];
  diagnostics: Diagnostics;
}

/** Those that hold in a cluster. One that names it takes the place of one of its kind and name that names none. */
export function documentsIn<T extends Source<PolicyDocument>>(sources: readonly T[], cluster: string): T[] {
  const named = new Set(sources.filter(({ value }) => clustersOf(value)?.includes(cluster)));
  const replaced = new Set([...named].map(({ value }) => identityOf(value)));
  return sources.filter((source) =>
    clustersOf(source.value) ? named.has(source) : !replaced.has(identityOf(source.value)),
  );
}

export async function loadVariants(
  language: DocumentLanguage,
  documents: readonly Source<PolicyDocument>[],
  context: DocumentContext,
  clusters: readonly string[] | undefined,
): Promise<Loaded> {
  const all = [...documents, ...context.objects];
  const load = async (sources: readonly Source[], diagnostics: Diagnostics): Promise<Loaded> => {
    const own = documents.filter((source) => sources.includes(source));
    const objects = context.objects.filter((source) => sources.includes(source));
    const loaded = own.length > 0 && (await language.loadDocuments(own, { ...context, objects, diagnostics }));
    if (loaded) addContacts(loaded.policies, own, diagnostics);
    return loaded || { policies: [] };
  };
  if (!clusters || !all.some(({ value }) => clustersOf(value))) return load(all, context.diagnostics);
  for (const source of documents) checkClusters(source, language, clusters, context.diagnostics);

  const views = viewsOf(all, clusters);
  const loaded: Loaded[] = [];
  for (const { sources, diagnostics } of views) {
    const each = await load(sources, diagnostics);
    checkNames(each.policies, diagnostics);
    loaded.push(each);
  }
  for (const diagnostic of views.flatMap(({ diagnostics }) => diagnostics.all)) {
    if (diagnostic.severity === 'error' || isEverywhere(diagnostic, views, all)) context.diagnostics.add(diagnostic);
  }
  const isSound = views.every(({ diagnostics }) => diagnostics.all.every(({ severity }) => severity !== 'error'));
  return {
    policies: isSound ? sharePolicies(views, loaded, clusters) : [],
    exceptions: loaded.flatMap(({ exceptions = [] }, i) =>
      exceptions.map((each) => ({ ...each, clusters: views[i]?.clusters })),
    ),
    uses: (object: KubernetesObject) => loaded.some(({ uses }) => uses?.(object)),
    embeds: (path) => loaded.some(({ embeds }) => embeds?.(path)),
  };
}

/** A renamed cluster must not lose its policies in silence. */
function checkClusters(
  source: Source<PolicyDocument>,
  { importer }: DocumentLanguage,
  clusters: readonly string[],
  diagnostics: Diagnostics,
): void {
  for (const name of clustersOf(source.value)?.filter((each) => !clusters.includes(each)) ?? []) {
    diagnostics.add({
      severity: loosens(importer?.roleOf(source.value as Unstructured)) ? 'warning' : 'error',
      at: source.at('metadata', 'annotations', CLUSTERS_ANNOTATION),
      message: `no cluster named "${name}"`,
      help: didYouMean(name, clusters) ?? 'take the name out, or delete this document if it names no other',
    });
  }
}

function viewsOf(all: readonly Source<PolicyDocument>[], clusters: readonly string[]): View[] {
  const views = new Map<string, View>();
  for (const cluster of clusters) {
    const sources = documentsIn(all, cluster);
    const key = String(sources.map((source) => all.indexOf(source)));
    remembered(views, key, (): View => ({ clusters: [], sources, diagnostics: new Diagnostics() })).clusters.push(
      cluster,
    );
  }
  return [...views.values()];
}

/** An exception for every cluster is no mistake just because one of them lacks its policy. */
function isEverywhere(warning: Diagnostic, views: readonly View[], all: readonly Source<PolicyDocument>[]): boolean {
  const { file, line = 0 } = warning.at ?? {};
  const subject = all.findLast((source) => source.at().file === file && (source.at().line ?? 0) <= line);
  const text = formatDiagnostic(warning);
  return views
    .filter(({ sources }) => subject && sources.includes(subject))
    .every(({ diagnostics }) => diagnostics.all.some((other) => formatDiagnostic(other) === text));
}

/** Policies that compile to the same code are one. */
function sharePolicies(views: readonly View[], loaded: readonly Loaded[], all: readonly string[]): CatalogPolicy[] {
  const module = new ModuleWriter();
  const variants = new Map<string, { policy: CatalogPolicy; clusters: string[] }>();
  for (const [index, view] of views.entries()) {
    for (const policy of loaded[index]?.policies ?? []) {
      const code = policy.instances.map(({ emit, enforcement, at }) => [emit(module), enforcement, at]);
      const key = views.length > 1 ? stringifyJson([policy.name, policy.inForceUnlisted, code]) : policy.name;
      remembered(variants, key, () => ({ policy, clusters: [] as string[] })).clusters.push(...view.clusters);
    }
  }
  return joinByName(
    [...variants.values()].map(({ policy, clusters }) =>
      clusters.length < all.length ? confinedTo(policy, clusters) : policy,
    ),
  );
}

export function confinedTo(policy: CatalogPolicy, clusters: readonly string[]): CatalogPolicy {
  return { ...policy, instances: policy.instances.map((instance) => ({ ...instance, clusters })) };
}

/** To the fleet file, all that have one name are one policy. */
export function joinByName(policies: readonly CatalogPolicy[]): CatalogPolicy[] {
  const groups = new Map<string, CatalogPolicy[]>();
  for (const policy of policies) remembered(groups, policy.name, (): CatalogPolicy[] => []).push(policy);
  return [...groups.values()].map((group) => {
    const inForceUnlisted = group.some((each) => each.inForceUnlisted);
    const instances = group.flatMap((each) =>
      each.inForceUnlisted === inForceUnlisted
        ? each.instances
        : each.instances.map((instance) => ({ ...instance, listedOnly: true })),
    );
    return { ...(group[0] as CatalogPolicy), inForceUnlisted, instances };
  });
}

export function checkNames(policies: readonly CatalogPolicy[], diagnostics: Diagnostics): void {
  const byName = new Map<string, CatalogPolicy>();
  for (const policy of policies) {
    const other = byName.get(policy.name);
    const help = other && `rename this one, or the one at ${other.at ? formatPosition(other.at) : other.name}`;
    if (other) diagnostics.error(policy.at, `another policy is named "${policy.name}"`, help);
    byName.set(policy.name, policy);
  }
}
