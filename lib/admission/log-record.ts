import type { Cluster, Enforcement } from '../fleet/definition.ts';
import type { AdmissionRequest, Operation } from '../kubernetes/request.ts';
import { storable } from './confidential.ts';
import type { Decision, Outcome, PolicyResult } from './decision.ts';
import { truncate } from './messages.ts';

// These keep a line well under CloudWatch's limit for one event.
const MAX_LISTED = 10;
const MAX_TEXT_LENGTH = 512;

/** What the edge adds to every decision's log line. */
export interface LogEnvelope {
  time: string;
  event: 'decision';
  phase: 'mutate' | 'validate' | 'authorize';
  cluster: string;
  build: string;
  durationMs: number;
  /** While a rollout watches: what the build before it makes of a request that was refused, failed on or changed. */
  baseline?: BaselineRecord;
}

export interface BaselineRecord {
  build: string;
  verdict: 'allowed' | 'denied';
  /** The policies or authorizers that failed. */
  failed: string[];
  /** It allows the request as it came, and refuses it as this call has changed it. */
  refusesResult?: boolean;
}

/** An admission decision as it is logged: no object, no patch value, and no text of a thrown error. */
export interface AdmissionRecord {
  uid: string;
  operation: Operation;
  group: string;
  resource: string;
  subResource?: string;
  kind: string;
  namespace?: string;
  name?: string;
  user: string;
  dryRun: boolean;
  enforcement: Enforcement;
  verdict: 'allowed' | 'denied';
  /** Present when the cluster does not hold the layout of the newest build. */
  drift?: true;
  policies: PolicyRecord[];
}

export interface PolicyRecord {
  name: string;
  outcome: Outcome;
  /** Left out, like all below, when the policy passed and no exception covers the request. */
  action?: Enforcement;
  binding?: string;
  exception?: string;
  violations?: { field?: string; message: string }[];
  /** How many there were, when not all are listed. */
  violationCount?: number;
  /** An error that `failurePolicy: Ignore` let pass. */
  ignoredError?: string;
  /** JSON Pointers to what a mutator changed or would have changed. */
  paths?: string[];
}

export function admissionRecord(
  request: AdmissionRequest,
  cluster: Cluster,
  decision: Decision,
  drift: boolean,
): AdmissionRecord {
  const name = request.name || displayName(request);
  return {
    uid: short(request.uid),
    operation: request.operation,
    group: short(request.resource.group),
    resource: short(request.resource.resource),
    subResource: request.subResource ? short(request.subResource) : undefined,
    kind: short(request.kind.kind),
    namespace: request.namespace ? short(request.namespace) : undefined,
    name: name && short(name),
    user: short(request.userInfo.username),
    dryRun: request.dryRun === true,
    enforcement: cluster.enforcement,
    verdict: decision.allowed ? 'allowed' : 'denied',
    drift: drift || undefined,
    policies: decision.results.map(policyRecord),
  };
}

/** A deletecollection names its object only there, and a generated name is still a prefix while mutating. */
function displayName({ object, oldObject }: AdmissionRequest): string | undefined {
  const metadata = (object ?? oldObject)?.metadata;
  const name: unknown = metadata?.name || metadata?.generateName;
  return typeof name === 'string' ? name : undefined;
}

function policyRecord(result: PolicyResult): PolicyRecord {
  const { policy: name, outcome, action, binding, exception, violations, ignoredError, changes } = result;
  if (outcome === 'pass' && !exception) return { name, outcome };
  const listed = storable({ ...result, violations: violations.slice(0, MAX_LISTED) }).violations.map(
    ({ field, message }) => ({ field: field && short(field), message: short(message) }),
  );
  return {
    name,
    outcome,
    action,
    binding,
    exception,
    violations: listed.length > 0 ? listed : undefined,
    violationCount: violations.length > MAX_LISTED ? violations.length : undefined,
    ignoredError: ignoredError?.error,
    paths: changes?.slice(0, MAX_LISTED).map(({ path }) => short(path)),
  };
}

function short(text: string): string {
  return truncate(text, MAX_TEXT_LENGTH);
}
