import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { Policy } from '../policy/policy.ts';
import { isBootstrapWrite, namesResource } from './bootstrap-writes.ts';
import type { Cluster, Enforcement, Exception, PolicyWithSettings } from './definition.ts';
import { PolicyIndex } from './policy-index.ts';
import { type AppliedEntry, selectorDigest } from './scope.ts';
import { readS1 } from './scope-s1.ts';
import { readS2, S2_PREFIX } from './scope-s2.ts';
import { StaleEntry } from './stale-entry.ts';

export const PHASES = ['mutate', 'validate'] as const;
export type Phase = Policy['phase'];

/** A configured policy as it is in force in one cluster's plan. */
export interface PlannedPolicy extends PolicyWithSettings {
  params: unknown;
  /** The entry's or binding's enforcement, capped by the cluster's. */
  action: Enforcement;
  exceptions: readonly Exception[];
}

/** The policies that one call stands for. */
export interface Selection {
  /** Those whose rules match the request, in order. */
  policies: readonly PlannedPolicy[];
  /** The API server has already applied their namespace selectors. */
  namespaceSelected: boolean;
  /** The calling webhook entry was generated for another plan. */
  drift: boolean;
  /** What is known of that other plan. */
  stale?: StaleEntry;
}

type Selector = (request: AdmissionRequest) => Selection;

/** A cluster has one segment for each webhook entry, and twice that around a deploy. Callers can invent more. */
const MAX_REMEMBERED_SCOPES = 1024;

/** The fleet file resolved for one cluster and phase. */
export class Plan {
  readonly cluster: Cluster;
  readonly phase: Phase;
  readonly policies: readonly PlannedPolicy[];
  readonly #selectors = new Map<string | undefined, Selector>();
  readonly #mutations: () => Plan;

  /** `mutations` gives the same cluster's plan for that phase. */
  constructor(cluster: Cluster, phase: Phase, policies: readonly PlannedPolicy[], mutations: () => Plan) {
    this.#mutations = mutations;
    this.cluster = cluster;
    this.phase = phase;
    this.policies = policies;
  }

  /** With no `scope`, the whole plan. */
  select(request: AdmissionRequest, scope?: string): Selection {
    let selector = this.#selectors.get(scope);
    if (!selector) {
      if (this.#selectors.size >= MAX_REMEMBERED_SCOPES) this.#selectors.clear();
      selector = this.#selectorFor(scope);
      this.#selectors.set(scope, selector);
    }
    return selector(request);
  }

  #selectorFor(segment: string | undefined): Selector {
    const applied = segment === undefined ? undefined : this.#read(segment);
    const stale = applied && !applied.isCurrent ? new StaleEntry(applied, this.policies) : undefined;
    const index = new PolicyIndex(applied ? this.#policiesFor(applied, stale) : this.policies);
    const drift = segment !== undefined && !applied?.isCurrent;
    return (request) => {
      let policies = index.matching(request);
      if (isBootstrapWrite(request)) {
        policies = policies.filter(
          ({ policy }) => this.phase === 'mutate' && namesResource(policy.match.rules, request.resource.resource),
        );
      }
      return { policies, namespaceSelected: applied !== undefined, drift, stale };
    };
  }

  /** Undefined for a scope that this release cannot read. */
  #read(segment: string): AppliedEntry | undefined {
    if (segment.startsWith(S2_PREFIX)) return readS2(segment, this, this.#mutations());
    return segment.startsWith('s1.') ? readS1(segment, this) : undefined;
  }

  #policiesFor(
    { slots, offset, selector, nameOf }: AppliedEntry,
    stale: StaleEntry | undefined,
  ): readonly PlannedPolicy[] {
    if (this.phase === 'mutate') return stale?.mutations() ?? this.policies.slice(offset, offset + slots.length);
    // Any validation may have a say in a stale entry: see lib/admission/stale.ts.
    if (stale) return this.policies;
    const names = new Set(slots.map(({ name }) => name));
    return this.policies.filter((planned) => names.has(nameOf(planned)) && selectorDigest(planned) === selector);
  }
}
