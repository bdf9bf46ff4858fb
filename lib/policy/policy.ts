import type { ClusterState } from '../cluster/state.ts';
import type { Images } from '../images/images.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { Rule } from '../kubernetes/rule.ts';
import type { Labels } from '../kubernetes/selector.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import { SummarizedError } from '../support/errors.ts';
import type { Match } from './match.ts';
import type { Needs } from './needs.ts';

export type FailurePolicy = 'Fail' | 'Ignore';
export type JsonSchema = Record<string, unknown>;

/** What a policy found. What happens next is the cluster's enforcement, which the policy never sees. */
export interface Violation {
  message: string;
  field?: string;
  /** The part of the policy that found it, such as a Pod Security check. An exception's `checks` can name it. */
  check?: string;
  /** The image of the container that it is about, for an exception's `images`. Without it, `field` tells. */
  image?: string;
  /** The status of a denial. 403 and Forbidden unless given. */
  code?: number;
  reason?: string;
  /** A cause that clients act on, such as `NamespaceTerminating`. */
  cause?: { reason: string; message: string; field?: string };
  /**
   * Marks a failure to evaluate, and is what the log says of it.
   * Such a `message` may quote the object, so it goes to the requester alone.
   */
  error?: string;
  /** What the policy threw, in which the CLI finds the file and line. */
  thrown?: unknown;
}

export interface Context<Params = unknown> {
  readonly cluster: { readonly name: string; readonly labels: Labels };
  /** From the `policies:` entry, checked by the build, with defaults filled in. Frozen. */
  readonly params: Params;
  /** The requests that the policy is sent, after its entry has narrowed or replaced its `match`. */
  readonly rules: readonly Rule[];
  /** Answers for the kinds in the policy's `reads`. What it returns is frozen. */
  readonly state: ClusterState;
  /** Asks the fleet's `registries`. Only a policy that has `calls` gets it. */
  readonly images: Images;
  /** How long the policy has until it is cut off. */
  readonly timeLeftMs: number;
  /** The time of the request. Use it for `new Date()`, so that tests can set it. */
  readonly now: Date;
  /**
   * For a validation that has a mutation of the same name: that mutation could not have been applied to this object,
   * because it is only audited, the object is a workload, or the cluster's layout is not known.
   */
  readonly mutationMissed: boolean;
  /** Aborted when the policy is cut off. */
  readonly signal: AbortSignal;
  /** Adds an annotation to the cluster's audit event for this request. */
  annotate(key: string, value: string): void;
  /**
   * Creates an object in the cluster, unless it exists. Needs the verb `create` in `reads`.
   * Does nothing on a dry run, under audit or an exception, offline, or for a caller with a URL token.
   */
  create(object: KubernetesObject): Promise<void>;
}

interface PolicyTraits extends Needs {
  name: string;
  /** Tells apart the bindings or rules of one policy. An exception's `checks` can name it. */
  binding?: string;
  match: Match;
  /** What a thrown error or a missed deadline means. */
  failurePolicy: FailurePolicy;
  paramsSchema?: JsonSchema;
  /** Works on any kind, so an entry's `match` replaces its rules. Otherwise an entry only narrows them. */
  anyKind?: boolean;
  /** Further requests that it must see, given the rules that it has under an entry. */
  relatedRules?(rules: readonly Rule[]): Rule[];
  /** The values of `check` that its violations can have. The build warns of an exception that names another. */
  checks?: readonly string[];
}

export interface ValidatingPolicy extends PolicyTraits {
  phase: 'validate';
  /** Known never to edit the request, which is then shared. Other policies get a copy. */
  pure?: boolean;
  /** Also judges the Pod templates of workloads, as `workloads: true` on an entry does. */
  workloads?: boolean;
  /** Its own rules name workloads for the sake of their Pods, so it is shown their templates as Pod mutations leave them. */
  judgesTemplates?: boolean;
  validate(request: AdmissionRequest, context: Context): Violation[] | Promise<Violation[]>;
}

/**
 * When a mutation that has run runs again for the same request.
 * - `IfNeeded`: once more, if a later mutation changed the object.
 * - `IfApplied`: once more, if its conditions were met. It must be pure, which is how that shows.
 * - `UntilStable`: for as long as the object changes, up to once for each mutation.
 * - `NextCall`: only when the API server calls again, and not for a later mutation of the same call.
 */
export type Reinvocation = 'Never' | 'IfNeeded' | 'IfApplied' | 'UntilStable' | 'NextCall';

export interface MutatingPolicy extends PolicyTraits {
  phase: 'mutate';
  reinvocation: Reinvocation;
  /** `request.object` is the policy's own copy. Returns the object to carry on with. */
  mutate(request: AdmissionRequest, context: Context): KubernetesObject | Promise<KubernetesObject>;
}

/** Leaves its input as it is, and so needs no copy. It returns that same input only when its conditions were not met. */
export interface PureMutator extends MutatingPolicy {
  pure: true;
}

/** What a policy in any language becomes. */
export type Policy = ValidatingPolicy | MutatingPolicy;

/** Whether the API server may call it again after another webhook's change. */
export function isReinvoked(policy: Policy): boolean {
  return policy.phase === 'mutate' && (policy.reinvocation ?? 'Never') !== 'Never';
}

/** Thrown by a policy to end with this violation, whatever its `failurePolicy`. It is how a mutator refuses. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly violation: Violation;

  constructor(violation: Violation) {
    super(violation.message);
    this.violation = violation;
  }
}

/** Thrown by a policy to end with a failure that is logged and let pass, whatever its `failurePolicy`. */
export class IgnoredError extends SummarizedError {
  override readonly name = 'IgnoredError';
}
