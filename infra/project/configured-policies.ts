import type { Cluster, PolicySettings } from '../../lib/fleet/definition.ts';
import { holdsIn } from '../../lib/fleet/exceptions.ts';
import { matchUnder } from '../../lib/fleet/settings.ts';
import type { Match } from '../../lib/policy/match.ts';
import { matchesPodCreation } from '../../lib/policy/workloads.ts';
import { didYouMean, type Position } from '../input/diagnostics.ts';
import { checkSchema } from '../input/schema.ts';
import { type Source, sourceOf } from '../input/source.ts';
import type { CatalogPolicy, EntryContext, PolicyInstance } from '../languages/language.ts';
import { CLUSTERS_ANNOTATION } from '../languages/migration.ts';
import { describeContact } from './catalog/contacts.ts';
import type { FleetFile, PolicyEntry } from './fleet-schema.ts';

/** One instance of a policy with the settings of one `policies:` entry, or with the defaults if it has no entry. */
export interface ConfiguredPolicy {
  policy: CatalogPolicy;
  instance: PolicyInstance;
  settings: PolicySettings;
  match: Match;
  /** The entry, or else the policy. */
  at: Position | undefined;
}

export function appliesTo({ settings }: ConfiguredPolicy, cluster: Cluster): boolean {
  return holdsIn(settings, cluster);
}

/** What is in force, in the order that mutators run: the entries as listed, then the rest by name. */
export function configurePolicies(
  fleet: Source<FleetFile>,
  catalog: ReadonlyMap<string, CatalogPolicy>,
  context: EntryContext,
): ConfiguredPolicy[] {
  const { diagnostics } = context;
  const entries = fleet.value.policies ?? [];
  const listed = entries.flatMap(({ name }, index) => {
    const entry = fleet.child<PolicyEntry>('policies', index);
    const policy = catalog.get(name);
    if (!policy) diagnostics.error(entry.at('name'), `no policy named "${name}"`, didYouMean(name, catalog.keys()));
    const names = context.clusters.map((cluster) => cluster.name);
    for (const [i, cluster] of entry.value.clusters?.entries() ?? []) {
      if (names.includes(cluster)) continue;
      diagnostics.error(entry.at('clusters', i), `no cluster named "${cluster}"`, didYouMean(cluster, names));
    }
    return policy ? underEntry(policy, entry, context) : [];
  });
  const unlisted = [...catalog.values()]
    .filter(({ name, inForceUnlisted }) => inForceUnlisted && !entries.some((entry) => entry.name === name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((policy) =>
      underEntry(
        { ...policy, instances: policy.instances.filter(({ listedOnly }) => !listedOnly) },
        sourceOf({ name: policy.name }, () => policy.at ?? fleet.at()),
        context,
      ),
    );
  return inOrder([...listed, ...unlisted]);
}

function inOrder(policies: readonly ConfiguredPolicy[]): ConfiguredPolicy[] {
  const rank = ({ instance: { order } }: ConfiguredPolicy): number =>
    order === 'first' ? -1 : order === 'last' ? 1 : 0;
  const keyOf = ({ instance: { order } }: ConfiguredPolicy): string => (typeof order === 'object' ? order.sortKey : '');
  const keyed = policies.filter(keyOf).sort((a, b) => Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b)));
  return policies
    .toSorted((a, b) => rank(a) - rank(b))
    .map((each) => (keyOf(each) ? (keyed.shift() as ConfiguredPolicy) : each));
}

function underEntry(policy: CatalogPolicy, entry: Source<PolicyEntry>, context: EntryContext): ConfiguredPolicy[] {
  const { diagnostics } = context;
  const { name, owner = policy.owner, link = policy.link, ...given } = entry.value;
  // An entry that picks Pods by their labels or rules goes on doing so in templates, which autogen cannot.
  const workloads =
    given.workloads ??
    ((given.match || given.objectSelector) && policy.instances.some(isTemplateCheck) ? true : undefined);
  const selected = context.clusters.filter((cluster) => holdsIn(given, cluster)).map((cluster) => cluster.name);
  const present = policy.instances.filter(({ clusters }) => clusters?.some((each) => selected.includes(each)) ?? true);
  if (present.length === 0 && policy.instances.length > 0) {
    const help = `see the annotation ${CLUSTERS_ANNOTATION} of the policy`;
    diagnostics.warn(entry.at('name'), `"${name}" is for none of the clusters that this entry selects`, help);
    return [];
  }
  const instances = present.filter((each) =>
    isTemplateCheck(each) ? workloads === undefined : !each.autogen || workloads !== false,
  );
  const policies = instances.map((listed) => {
    const instance = withParams(listed, entry, context);
    const { traits } = instance;
    const settings = {
      ...given,
      clusters: instance.clusters?.filter((each) => selected.includes(each)) ?? given.clusters,
      workloads,
      params: entry.value.params,
      contact: describeContact({ owner, link }),
      enforcement: given.enforcement ?? instance.enforcement,
    };
    const match = matchUnder(traits, settings);
    if (match.namespaceSelector && (match.missingNamespaces || match.excludedNamespaceDeletes)) {
      diagnostics.error(
        entry.atKey('namespaceSelector'),
        `"${name}" judges namespaces that do not exist, so it can have no namespaceSelector`,
        "use an exception or the cluster's excludeNamespaces",
      );
    }
    return { policy, instance, settings, match, at: entry.at('name') };
  });
  const matching = policies.filter(({ match }) => !given.match || match.rules.length > 0);
  if (given.match && matching.length === 0) {
    diagnostics.error(
      entry.atKey('match'),
      `this match leaves nothing of what "${name}" judges`,
      'an entry can only narrow this policy',
    );
  } else if (
    given.workloads &&
    !policies.some(({ instance, match }) => instance.traits.phase === 'validate' && matchesPodCreation(match))
  ) {
    diagnostics.error(
      entry.atKey('workloads'),
      `workloads is for validations of Pod creation, which "${name}" is not`,
      'remove it',
    );
  }
  return matching;
}

function isTemplateCheck({ autogen, traits }: PolicyInstance): boolean {
  return autogen === true && traits.phase === 'validate';
}

/** Checks the entry's params and fills in their defaults. */
function withParams(instance: PolicyInstance, entry: Source<PolicyEntry>, context: EntryContext): PolicyInstance {
  const { traits, configure } = instance;
  if (!traits.paramsSchema) return instance;
  entry.value.params ??= {};
  const params = entry.child('params');
  if (!checkSchema(params, traits.paramsSchema, context.diagnostics, 'params') || !configure) return instance;
  const { emit, calls, prefilter = instance.prefilter } = configure(params, context);
  return { ...instance, emit, prefilter, traits: { ...traits, calls } };
}
