// A project as the build hands it to the run time: the checked fleet file, with policies and state attached.

import type { StateSource } from '../cluster/state.ts';
import type { LabelSelector, Labels } from '../kubernetes/selector.ts';
import type { MatchInput } from '../policy/define.ts';
import type { FailurePolicy, Policy } from '../policy/policy.ts';

/** Weakest first. */
export const ENFORCEMENTS = ['audit', 'warn', 'deny'] as const;
export type Enforcement = (typeof ENFORCEMENTS)[number];

export type CredentialKind = 'bearer' | 'url' | 'clientCertificate';

/** Has one key, whose value is `sha256:<hex>`. */
export type Credential = Partial<Record<CredentialKind, string>>;

export type Platform = 'eks' | 'gke' | 'gke-autopilot' | 'aks';

export interface Cluster {
  name: string;
  enforcement: Enforcement;
  labels?: Labels;
  failurePolicy?: FailurePolicy;
  authorizationFailurePolicy?: 'NoOpinion' | 'Deny';
  platform?: Platform;
  /** Set by the build: its `state` is its API server, which can tell a namespace's labels. */
  hasLiveState?: boolean;
  /** It calls through a proxy of its own. Only the manifests read the settings. */
  relay?: boolean | object;
  excludeNamespaces?: readonly string[];
  sendSecrets?: boolean;
  /** Its API server makes no call where the answer is certain to be empty. */
  prefilter?: boolean;
  timeoutSeconds?: number;
  credentials?: readonly Credential[];
}

/** How a `policies:` entry, or a binding, applies a policy. */
export interface PolicySettings {
  params?: unknown;
  clusters?: readonly string[];
  clusterSelector?: LabelSelector;
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  match?: MatchInput;
  enforcement?: Enforcement;
  workloads?: boolean;
  /** Set by the build: the owner and link of the entry or the policy, as a denial shows them. */
  contact?: string;
}

/** What the run time gets of a configured policy. */
export interface PolicyWithSettings {
  policy: Policy;
  settings: PolicySettings;
}

export interface Exception {
  name: string;
  policy?: string;
  policies?: readonly string[];
  clusters?: readonly string[];
  clusterSelector?: LabelSelector;
  /** Each may hold `*`. */
  namespaces?: readonly string[];
  /** Each stands for itself, and for what Kubernetes' controllers make from it. */
  workloads?: readonly { kind: string; name: string }[];
  checks?: readonly string[];
  images?: readonly string[];
  names?: readonly string[];
  users?: readonly string[];
  owner?: string;
  reason?: string;
  /** An RFC 3339 time, or a date, which stands for its first moment in UTC. */
  expires: string;
}

/** As a report lists it. One in a policy's own language may have no end, and a scope that these keys do not tell. */
export type DeclaredException = Omit<Exception, 'expires'> & Partial<Pick<Exception, 'expires'>>;

export interface FleetDefinition {
  buildId: string;
  clusters: readonly Cluster[];
  /** In the order that mutators run. */
  policies: readonly PolicyWithSettings[];
  exceptions: readonly Exception[];
  /** The API groups of the project's CRDs, for a platform that takes no wildcard in their place. */
  customGroups?: readonly string[];
  /** By cluster name. Each is called at most once, on first use. */
  states: ReadonlyMap<string, () => StateSource>;
}

/** What the API server does when the endpoint does not answer. */
export function failurePolicyOf(cluster: Cluster): FailurePolicy {
  return cluster.failurePolicy ?? (cluster.enforcement === 'deny' ? 'Fail' : 'Ignore');
}

export function timeoutSecondsOf(cluster: Cluster): number {
  return cluster.timeoutSeconds ?? 10;
}

/** The entry's own, capped by the cluster's. */
export function cappedEnforcement(
  { enforcement = 'deny' }: { enforcement?: Enforcement },
  cluster: Cluster,
): Enforcement {
  return ENFORCEMENTS.indexOf(enforcement) < ENFORCEMENTS.indexOf(cluster.enforcement)
    ? enforcement
    : cluster.enforcement;
}
