// A manifest's whole way through the API server, for check and test, with what might make a cluster decide otherwise.

import { isAllowed, type PolicyResult } from '../../lib/admission/decision.ts';
import { describeViolation } from '../../lib/admission/messages.ts';
import type { PhaseResults } from '../../lib/background/offline/phases.ts';
import { podRefusals, runPhases } from '../../lib/background/offline/phases.ts';
import { outagesIn, withoutOutages } from '../../lib/background/offline/registry-outages.ts';
import { requestFor } from '../../lib/background/offline/request.ts';
import { exclusionOf } from '../../lib/fleet/exclusions.ts';
import type { FieldNote } from '../../lib/kubernetes/registry/field-notes.ts';
import { registryOf } from '../../lib/kubernetes/registry/index.ts';
import type { AdmissionRequest, Operation, UserInfo } from '../../lib/kubernetes/request.ts';
import type { KubernetesObject } from '../../lib/kubernetes/types.ts';
import { type Destination, destinationOf } from './destination.ts';
import type { OfflineCluster } from './offline-cluster.ts';
import { unconvertedPolicies } from './versions.ts';

export interface Submission {
  manifest: KubernetesObject;
  oldManifest?: KubernetesObject;
  /** UPDATE with an old manifest, and otherwise CREATE, unless given. */
  operation?: Operation;
  /** As in `deployments.apps/scale`, where the kind does not tell. */
  resource?: string;
  userInfo: UserInfo;
  /** For a manifest that names none. */
  namespace: string;
  /** Goes on after a refusal, to find all that is in the way. */
  isThorough?: boolean;
  /** A policy that lacks the namespace's labels is no gap, since the caller names it. */
  maySkip?: boolean;
}

export interface Admission {
  verdict: 'allowed' | 'denied' | 'unevaluated';
  /** Of both phases. */
  results: PolicyResult[];
  /** The object as the first mutator got it, and as the last one left it. */
  before: KubernetesObject;
  after: KubernetesObject;
  /** Why the verdict may not be the cluster's. */
  gaps: FieldNote[];
  notes: FieldNote[];
  /** With the object as the last mutator left it. Absent where there was none to make. */
  request?: AdmissionRequest;
  /** The cluster would not send it to the endpoint. */
  isExcluded?: boolean;
  /** What would refuse the Pods of a workload that is allowed. */
  podRefusals?: PolicyResult[];
  requests?: PhaseResults['requests'];
  /** In a test: the policies that had something to say, although their `skipWhen` held. */
  wronglySkipped?: string[];
}

const about = (message: string): FieldNote => ({ path: [], message });

export async function admit(submission: Submission, offline: OfflineCluster): Promise<Admission> {
  const {
    manifest,
    oldManifest,
    userInfo,
    isThorough,
    maySkip,
    operation = oldManifest ? 'UPDATE' : 'CREATE',
  } = submission;
  const { cluster, crds, now } = offline;
  const registry = registryOf(crds);
  const destination = destinationOf(manifest, submission.resource, crds);
  const { object: before, warnings, errors } = registry.prepare(placed(manifest, destination, submission.namespace));
  const admission: Admission = {
    verdict: 'unevaluated',
    results: [],
    before,
    after: before,
    gaps: [...errors],
    notes: [...warnings],
  };
  if (destination.problem) admission.gaps.push({ path: ['kind'], message: destination.problem });
  if (destination.guess) admission.notes.push({ path: ['kind'], message: destination.guess });
  if (admission.gaps.length > 0) return admission;

  const stored = (object: KubernetesObject): KubernetesObject =>
    object.metadata.uid || destination.subResource ? object : registry.complete(object, null, now);
  const previous = oldManifest
    ? stored(registry.prepare(placed(oldManifest, destination, submission.namespace)).object)
    : null;
  const oldObject = operation === 'DELETE' ? stored(before) : previous;
  const parts = { ...destination, operation, object: operation === 'DELETE' ? null : before, oldObject, userInfo };

  const first = requestFor(parts);
  const exclusion = exclusionOf(cluster, first);
  admission.isExcluded = Boolean(exclusion);
  if (exclusion) admission.notes.push(about(`${cluster.name} would not send this: ${exclusion}`));
  admission.gaps.push(...unconvertedPolicies(first, offline).map(about));
  const { inputs, failedReads } = await offline.inputsFor(first.namespace);

  const { results, mutated, requests } = await runPhases(parts, {
    ...inputs,
    registry,
    validateAfterRefusal: isThorough,
  });
  admission.requests = requests;
  admission.results = withoutOutages(results);
  admission.gaps.push(...outagesIn(results).map(about));
  if (mutated) {
    admission.after = mutated.object;
    admission.notes.push(...mutated.warnings.map(({ message }) => about(`after mutation, ${message}`)));
    admission.gaps.push(...mutated.errors.map(({ message }) => about(`after mutation, ${message}`)));
  }

  admission.request = { ...first, object: first.object && admission.after };

  if ((isAllowed(results) || isThorough) && !exclusion && parts.object) {
    // A read that fails here leaves the verdict on the workload itself as sure as it was.
    const forPods = { ...(await offline.inputsFor(first.namespace)).inputs, registry };
    admission.podRefusals = await podRefusals({ ...parts, object: admission.after }, forPods);
    for (const { policy, violations } of admission.podRefusals) {
      admission.notes.push(
        ...violations.map((violation) => about(`its Pods would be refused: ${describeViolation(policy, violation)}`)),
      );
    }
  }

  for (const { policy } of admission.results.filter(({ outcome }) => outcome === 'skipped' && !maySkip)) {
    admission.gaps.push(
      about(
        `[${policy}] needs the labels of namespace ${first.namespace}: add its Namespace to the input or to the cluster's state`,
      ),
    );
  }
  admission.gaps.push(...[...failedReads].map((cause) => about(`cannot read the cluster's state: ${cause}`)));
  // A policy that could not read its state denies too, but the cluster might not.
  if (!isAllowed(admission.results) && failedReads.size === 0) admission.verdict = 'denied';
  else if (admission.gaps.length === 0) admission.verdict = 'allowed';
  return admission;
}

function placed(manifest: KubernetesObject, { namespaced }: Destination, namespace: string): KubernetesObject {
  if (!namespaced || manifest.metadata?.namespace) return manifest;
  return { ...manifest, metadata: { ...manifest.metadata, namespace } };
}
