// A cluster's layout is what it holds, as far as that decides which requests come and what a policy may read. It names no
// policy, so many plans have the same one. Deployments store layouts and demands, so these formats can only grow.

import { createHash } from 'node:crypto';
import { BOOTSTRAP_WRITES, namesResource } from '../../../lib/fleet/bootstrap-writes.ts';
import { type Cluster, failurePolicyOf, timeoutSecondsOf } from '../../../lib/fleet/definition.ts';
import { excludedCoreResources, excludedNamespaces, excludedUsers } from '../../../lib/fleet/exclusions.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { PHASES, type Phase, type PlannedPolicy, type Spans } from '../../../lib/fleet/plan.ts';
import { writeScope } from '../../../lib/installation/scope.ts';
import type { Rule } from '../../../lib/kubernetes/rule.ts';
import { allOfSelectors, type LabelSelector } from '../../../lib/kubernetes/selector.ts';
import { selectorDigest } from '../../../lib/policy/match.ts';
import { changesCluster, rightsFor } from '../../../lib/policy/needs.ts';
import { isReinvoked, type Policy } from '../../../lib/policy/policy.ts';
import type { Condition } from '../../prefilter/condition.ts';
import type { Reasons } from '../../prefilter/reasons.ts';
import { cutEntries, failsOpen } from './entries.ts';
import { needsEveryStatusWrite } from './exclusions.ts';
import { acceptedRules } from './platforms.ts';
import { prefiltersOf, reasonsFor } from './prefilters.ts';
import { webhookRules } from './rules.ts';

/** The requests that a webhook entry sends, or that one policy must see. */
export interface Traffic {
  namespaceSelector?: LabelSelector;
  missingNamespaces?: boolean;
  excludedNamespaceDeletes?: boolean;
  rules: Rule[];
  matchPolicy: 'Exact' | 'Equivalent';
  /** What conditions keep back unless a policy asks: `status` for all writes to one, or a bootstrap write's resource. */
  extras: string[];
  /** It may be called twice for one request. */
  reinvoked: boolean;
}

export interface LayoutEntry extends Traffic {
  sideEffects: boolean;
  failurePolicy: string;
  /** It fails open in a cluster that fails closed, and so is only for policies that cannot refuse. */
  failsOpen?: true;
  /** Without one, each request that its rules match calls. */
  prefilter?: Condition;
  /**
   * The API server calls an entry again only if it called it the first time. So a mutating entry is written once more,
   * after every other webhook, with this condition.
   */
  latePrefilter?: Condition;
}

interface Surroundings {
  /** What is never sent, such as `namespace kube-system`. */
  exclusions: string[];
  /** Of the reader, such as `list configmaps`. */
  rights: string[];
}

export interface Layout extends Surroundings, Record<Phase, LayoutEntry[]> {
  timeoutSeconds: number;
  platform?: string;
}

export interface Demand extends Traffic {
  policy: string;
  /** Rules for further requests, which it judges if they come. */
  optionalRules?: Rule[];
  /** In an outage, its requests must be refused. */
  failsClosed?: true;
  /** When it must be called. Without these, always. */
  reasons?: Reasons;
  /** When it must be called after the other webhooks. */
  lateReasons?: Reasons;
  /** It must not be called a second time unless another webhook has changed the object. */
  compounds?: true;
}

/** What a plan asks of a layout: one demand for each policy, in order. */
export interface Demands extends Surroundings, Record<Phase, Demand[]> {}

/** For each entry of a layout, its policies. */
export type Assignment = Record<Phase, Spans[]>;

export interface OwnLayout {
  digest: string;
  layout: Layout;
  assignment: Assignment;
  /** The mutating entries as releases cut them that had none that fail open, where that differs. */
  earlierCut?: Spans[];
}

export function byPhase<T>(make: (phase: Phase) => T): Record<Phase, T> {
  return { mutate: make('mutate'), validate: make('validate') };
}

/** The layout that is made for a cluster's plan. An entry with no rules is not written, but keeps its place. */
export function layoutOf(fleet: Fleet, cluster: Cluster): OwnLayout {
  const isOpen = (planned: PlannedPolicy): boolean => failsOpen(planned, cluster);
  const cuts = byPhase((phase) => cutEntries(fleet.plan(cluster, phase), isOpen));
  const entryOf = (entry: readonly PlannedPolicy[]): LayoutEntry => {
    const policies = entry.map(({ policy }) => policy);
    return {
      ...trafficOf(
        policies,
        policies.flatMap(({ match }) => match.rules),
        fleet,
        cluster,
      ),
      sideEffects: policies.some(({ reads }) => reads.some(changesCluster)),
      ...(entry.some(isOpen)
        ? { failurePolicy: 'Ignore', failsOpen: true }
        : { failurePolicy: failurePolicyOf(cluster) }),
      ...(cluster.prefilter && prefiltersOf(entry, fleet, cluster)),
    };
  };
  const layout: Layout = {
    ...surroundingsOf(fleet, cluster),
    ...byPhase((phase) => cuts[phase].map(entryOf)),
    timeoutSeconds: timeoutSecondsOf(cluster),
    platform: cluster.platform,
  };
  const spansIn = (phase: Phase, cut: readonly PlannedPolicy[][]): Spans[] => {
    const positions = new Map(fleet.plan(cluster, phase).policies.map((planned, position) => [planned, position]));
    return cut.map((entry) => spansOf(entry.map((planned) => positions.get(planned) as number)));
  };
  const earlier = cutEntries(fleet.plan(cluster, 'mutate'), () => false);
  return {
    digest: createHash('sha256').update(JSON.stringify(layout)).digest('hex').slice(0, 12),
    layout,
    assignment: byPhase((phase) => spansIn(phase, cuts[phase])),
    ...(earlier.length !== cuts.mutate.length && { earlierCut: spansIn('mutate', earlier) }),
  };
}

export function demandsOf(fleet: Fleet, cluster: Cluster): Demands {
  const demandOf = (planned: PlannedPolicy): Demand => {
    const { policy } = planned;
    const { rules } = policy.match;
    const optional = rules.filter((rule) => rule.optional);
    const required = rules.filter((rule) => !rule.optional);
    return {
      policy: policy.name,
      ...trafficOf([policy], required, fleet, cluster),
      ...(optional.length > 0 && { optionalRules: optional }),
      ...(failurePolicyOf(cluster) === 'Fail' && !failsOpen(planned, cluster) && { failsClosed: true }),
      ...(cluster.prefilter && reasonsFor(planned, fleet, cluster)),
    };
  };
  return {
    ...surroundingsOf(fleet, cluster),
    ...byPhase((phase) => fleet.plan(cluster, phase).policies.map(demandOf)),
  };
}

export interface WrittenEntry {
  entry: LayoutEntry;
  index: number;
  scope: string;
  /** It repeats an earlier entry, after the other webhooks. */
  isLate: boolean;
}

/** In the order in which the API server calls them. */
export function writtenEntries({ digest, layout }: Omit<OwnLayout, 'assignment'>, phase: Phase): WrittenEntry[] {
  const first = layout[phase].flatMap((entry, index) =>
    entry.rules.length > 0
      ? { entry, index, scope: writeScope(digest, index, selectorDigest(entry)), isLate: false }
      : [],
  );
  const late = first.flatMap(({ entry, ...place }) =>
    entry.latePrefilter ? { ...place, entry: { ...entry, prefilter: entry.latePrefilter }, isLate: true } : [],
  );
  return [...first, ...late];
}

/** From rising positions. */
export function spansOf(positions: readonly number[]): Spans {
  const spans: [number, number][] = [];
  for (const position of positions) {
    const last = spans.at(-1);
    if (last?.[1] === position) last[1]++;
    else spans.push([position, position + 1]);
  }
  return spans;
}

/** All of `policies` have the same selector. */
function trafficOf(policies: readonly Policy[], rules: readonly Rule[], fleet: Fleet, cluster: Cluster): Traffic {
  const { phase, match } = policies[0] as Policy;
  const bootstrap = BOOTSTRAP_WRITES.map(({ resource }) => resource).filter(
    (resource) => phase === 'mutate' && namesResource(rules, resource),
  );
  return {
    namespaceSelector: allOfSelectors(match.namespaceSelector),
    missingNamespaces: match.missingNamespaces || undefined,
    excludedNamespaceDeletes: match.excludedNamespaceDeletes || undefined,
    rules: webhookRules(acceptedRules(rules, cluster.platform, fleet.definition.customGroups), cluster.sendSecrets),
    matchPolicy: policies.every((policy) => policy.match.matchPolicy === 'Exact') ? 'Exact' : 'Equivalent',
    extras: [...new Set(bootstrap), ...(needsEveryStatusWrite(rules) ? ['status'] : [])],
    // A handler cannot tell a second call from a first, so one policy that must not run twice decides for its entry.
    reinvoked: policies.every(isReinvoked),
  };
}

function surroundingsOf(fleet: Fleet, cluster: Cluster): Surroundings {
  const reads = PHASES.flatMap((phase) => fleet.plan(cluster, phase).policies).flatMap(({ policy }) => policy.reads);
  const rights = fleet.cluster(cluster.name)?.hasLiveState ? rightsFor(reads) : [];
  return {
    exclusions: [
      ...excludedNamespaces(cluster).map((name) => `namespace ${name}`),
      ...excludedUsers(cluster).map((name) => `user ${name}`),
      ...excludedCoreResources(cluster.sendSecrets),
    ],
    rights: rights.flatMap(({ apiGroups: [group], resources, verbs }) =>
      verbs.map((verb) => `${verb} ${resources}${group ? `.${group}` : ''}`),
    ),
  };
}
