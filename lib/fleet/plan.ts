import type { AdmissionRequest } from '../kubernetes/request.ts';
import { isNamespaceRequest } from '../kubernetes/rule.ts';
import { selectorDigest } from '../policy/match.ts';
import type { Policy } from '../policy/policy.ts';
import { isBootstrapWrite, namesResource } from './bootstrap-writes.ts';
import type { Cluster, Enforcement, Exception, PolicyWithSettings } from './definition.ts';
import { exclusionOf } from './exclusions.ts';
import { PolicyIndex } from './policy-index.ts';

export const PHASES = ['mutate', 'validate'] as const;
export type Phase = Policy['phase'];

/** A configured policy as it is in force in one cluster's plan. */
export interface PlannedPolicy extends PolicyWithSettings {
  params: unknown;
  /** The entry's or binding's enforcement, capped by the cluster's. */
  action: Enforcement;
  exceptions: readonly Exception[];
}

/** Positions in a plan, each from its first number up to, and not with, its second. */
export type Spans = readonly (readonly [number, number])[];

/** What a call's webhook entry stands for. Kept builds are handed this, so the format can only grow. */
export interface CallingEntry {
  /** The policies that it carries. With neither this nor `selector`, nothing is known of it. */
  spans?: Spans;
  /** For a layout that is not known: the policies with this selector, and of those the ones in `spans` if any is. */
  selector?: string;
  /** The cluster does not hold the layout that the newest build would give it. */
  drift: boolean;
}

/** The policies that one call stands for. */
export interface Selection {
  /** Those whose rules match the request, in order. */
  policies: readonly PlannedPolicy[];
  /** The API server has already applied their namespace selectors. */
  namespaceSelected: boolean;
  /** The cluster's layout is not known, so it may not call every policy of the plan. */
  mayBePartial?: boolean;
}

/** The fleet file resolved for one cluster and phase. */
export class Plan {
  readonly cluster: Cluster;
  readonly phase: Phase;
  readonly policies: readonly PlannedPolicy[];
  readonly #indexes = new WeakMap<object, PolicyIndex<PlannedPolicy>>();

  constructor(cluster: Cluster, phase: Phase, policies: readonly PlannedPolicy[]) {
    this.cluster = cluster;
    this.phase = phase;
    this.policies = policies;
  }

  /** With no `entry`, the whole plan. */
  select(request: AdmissionRequest, entry?: CallingEntry): Selection {
    let index = this.#indexes.get(entry ?? this);
    if (!index) {
      index = new PolicyIndex(entry ? this.#policiesOf(entry) : this.policies);
      this.#indexes.set(entry ?? this, index);
    }
    let policies = index.matching(request);
    if (isBootstrapWrite(request)) {
      policies = policies.filter(
        ({ policy }) => this.phase === 'mutate' && namesResource(policy.match.rules, request.resource.resource),
      );
    } else if (entry?.drift && exclusionOf(this.cluster, request)) {
      // An earlier layout may send what this plan leaves alone.
      const isDeletion = request.operation === 'DELETE' && isNamespaceRequest(request);
      policies = policies.filter(({ policy }) => isDeletion && policy.match.excludedNamespaceDeletes);
    }
    const { spans, selector } = entry ?? {};
    const mayBePartial = entry !== undefined && (!spans || selector !== undefined);
    return { policies, namespaceSelected: spans !== undefined || selector !== undefined, mayBePartial };
  }

  #policiesOf({ spans, selector }: CallingEntry): readonly PlannedPolicy[] {
    const inSpans = spans?.flatMap(([from, to]) => this.policies.slice(from, to)) ?? this.policies;
    if (selector === undefined) return inSpans;
    const hasSelector = ({ policy }: PlannedPolicy): boolean => selectorDigest(policy.match) === selector;
    return (inSpans.some(hasSelector) ? inSpans : this.policies).filter(hasSelector);
  }
}
