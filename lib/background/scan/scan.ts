import type { PolicyResult } from '../../admission/decision.ts';
import { withoutPasswords } from '../../admission/redact.ts';
import { ApiError, hasStatus, withoutManagedFields } from '../../cluster/answers.ts';
import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import { BOOTSTRAP_WRITES } from '../../fleet/bootstrap-writes.ts';
import type { Cluster } from '../../fleet/definition.ts';
import { exclusionOf, isExcludedResource } from '../../fleet/exclusions.ts';
import type { Fleet } from '../../fleet/fleet.ts';
import type { PlannedPolicy } from '../../fleet/plan.ts';
import { controllerUser } from '../../kubernetes/controllers.ts';
import { workloadCalled } from '../../kubernetes/pod-spec.ts';
import type { Registry } from '../../kubernetes/registry/index.ts';
import type { UserInfo } from '../../kubernetes/request.ts';
import { pluralOf } from '../../kubernetes/resources.ts';
import { listed } from '../../kubernetes/rule.ts';
import type { Labels } from '../../kubernetes/selector.ts';
import type { KubernetesObject, Namespace, ReplicaSet } from '../../kubernetes/types.ts';
import { matchesPodCreation, workloadRules } from '../../policy/workloads.ts';
import { messageOf } from '../../support/errors.ts';
import type { PhaseResults } from '../offline/phases.ts';
import { podRefusals, runPhases } from '../offline/phases.ts';
import { outagesIn, withoutOutages } from '../offline/registry-outages.ts';
import { groupsOf, type RequestParts, requestFor } from '../offline/request.ts';
import { type Finding, Findings, type SavedFindings } from './findings.ts';
import { typesJudgedBy } from './judged-types.ts';
import { listNamespaces } from './namespaces.ts';
import { controllerOf, Owners } from './owners.ts';
import { scanState } from './state.ts';

export interface ScanSettings {
  client: KubernetesClient;
  fleet: Fleet;
  cluster: Cluster;
  registry: Registry;
  now: Date;
  namespace?: string;
  onProgress(type: ServedType, read: number, remaining: number | undefined): void;
  /** Is told of each object that was judged. */
  onJudged?(
    object: KubernetesObject,
    requests: PhaseResults['requests'],
    namespaceLabels: Labels | undefined,
    results: readonly PolicyResult[],
  ): void;
  /** Is asked after each page, for a scan that has only so much time. */
  mustPause?(): boolean;
  resume?: PausedScan;
}

/** All that a later run needs to go on, as JSON. */
export interface PausedScan {
  /** The types that are not finished. `token` is a place in the list of the first. */
  types: ServedType[];
  token: string;
  judged: (string | undefined)[];
  findings: SavedFindings;
  gaps: string[];
}

export interface ScanReport {
  judged: number;
  findings: Finding[];
  /** What could not be read or evaluated. With any, the findings may be incomplete. */
  gaps: string[];
  /** In a scan of one namespace: the kinds and policies that the user's rights leave out. They are no gaps. */
  unread: string[];
  /** Policies that judge no CREATE, and so say nothing of a stored object. */
  unscanned: string[];
  policies: readonly PlannedPolicy[];
  /** The labels of each namespace, if they could be listed. */
  namespaces?: Record<string, Labels>;
  /** Set when it stopped for `mustPause`. The rest of the report is then only a part. */
  paused?: PausedScan;
}

/** Judges each stored object as if it were created again, with the cluster at deny. */
export async function scanPart({
  client,
  fleet,
  registry,
  now,
  namespace,
  onProgress,
  onJudged,
  mustPause,
  resume,
  ...settings
}: ScanSettings): Promise<ScanReport> {
  const cluster: Cluster = { ...settings.cluster, enforcement: 'deny' };
  const policies = [...fleet.plan(cluster, 'mutate').policies, ...fleet.plan(cluster, 'validate').policies];
  const gaps = new Set(resume?.gaps);
  const findings = new Findings(resume?.findings);
  const owners = new Owners(client, namespace);
  // Whoever scans one namespace may well have rights only there, and only for some kinds.
  const unread = new Set<string>();
  const forbidden: string[] = [];
  const readers = new Set(
    policies.filter(({ policy }) => policy.reads.length > 0).map(({ policy }) => ruleOf(policy.name, policy.binding)),
  );
  const state = scanState(client, gaps, namespace ? forbidden : undefined);
  const asFarAsAllowed = (results: readonly PolicyResult[]): PolicyResult[] => {
    const [refusal] = forbidden.splice(0);
    const isLost = ({ policy, binding }: PolicyResult): boolean =>
      refusal !== undefined && readers.has(ruleOf(policy, binding));
    for (const { policy } of results.filter(isLost)) unread.add(`${policy}, since it ${refusal}`);
    return results.filter((result) => !isLost(result));
  };
  const namespaces = await listNamespaces(client, namespace);
  const rules = policies.flatMap(({ policy }) => policy.match.rules);
  // A workload may have no Pod just now, and its next ones would be refused all the same.
  const forPods = matchesPodCreation({ rules }) ? workloadRules(['CREATE']) : [];
  const types = resume?.types ?? (await typesJudgedBy(client, [...rules, ...forPods], gaps));
  const judged = new Set(resume?.judged);
  const common = { fleet, cluster, registry, now, state, isStored: true, validateAfterRefusal: true };

  const visit = async (object: KubernetesObject, type: ServedType): Promise<void> => {
    const { group, version, resource } = type;
    const parts: RequestParts = {
      operation: 'CREATE',
      resource: { group, version, resource },
      object,
      userInfo: makerOf(object),
    };
    const request = requestFor(parts);
    const home = namespaces.get(request.namespace ?? '');
    if (exclusionOf(cluster, request) || neverComesBack(object, home)) return;
    judged.add(object.metadata.uid);
    const inputs = { ...common, namespaceLabels: home?.metadata.labels };
    const { allowed, results, mutated, requests } = await runPhases(parts, inputs);
    onJudged?.(object, requests, inputs.namespaceLabels, results);
    for (const { message } of mutated?.errors ?? []) gaps.add(`in ${resource}, after mutation, ${message}`);
    for (const outage of outagesIn(results)) gaps.add(outage);
    for (const result of asFarAsAllowed(withoutOutages(results))) {
      if (result.outcome === 'skipped')
        (namespace ? unread : gaps).add(`${result.policy} needs the labels of namespace ${request.namespace}`);
      if (result.violations.length > 0) findings.add(request, await owners.workloadOf(object), result);
    }
    const foreseen = allowed ? await podRefusals({ ...parts, object: mutated?.object ?? object }, inputs) : [];
    for (const result of asFarAsAllowed(foreseen)) {
      findings.foresee(request, await owners.workloadOf(object), result);
    }
  };

  let paused: PausedScan | undefined;
  let hasListed = false;
  const unlisted: string[] = [];
  for (const [index, type] of types.entries()) {
    if (paused) break;
    if (isExcludedResource(type.group, type.resource, cluster.sendSecrets) || (namespace && !type.namespaced)) continue;
    const from = index ? '' : resume?.token;
    let read = 0;
    try {
      for await (const { objects, remaining, next } of client.pages({ ...type, namespace }, { from })) {
        for (const object of objects) await visit(withoutManagedFields(object), type);
        read += objects.length;
        hasListed = true;
        onProgress(type, read, remaining);
        const left = types.slice(next ? index : index + 1);
        if (left.length === 0 || !mustPause?.()) continue;
        paused = { types: left, token: next, judged: [...judged], findings: findings.save(), gaps: [...gaps] };
        break;
      }
    } catch (error) {
      if (namespace && hasStatus(error, 403)) unlisted.push([type.resource, type.group].filter(Boolean).join('.'));
      else gaps.add(error instanceof ApiError ? error.message : `cannot list ${type.resource}: ${messageOf(error)}`);
    }
  }
  // With no right at all, the namespace or the context is probably the wrong one, and that must not pass.
  if (unlisted.length > 0) (hasListed ? unread : gaps).add(`you may not list ${unlisted.join(', ')} in ${namespace}`);
  const unscanned = policies
    .filter(({ policy }) => !policy.match.rules.some((rule) => listed(rule.operations, 'CREATE')))
    .map(({ policy }) => policy.name);
  const labels = [...namespaces].map(([name, { metadata }]) => [name, metadata.labels ?? {}]);
  return {
    judged: judged.size,
    findings: findings.sorted(),
    gaps: [...gaps].map(withoutPasswords),
    unread: [...unread],
    unscanned: [...new Set(unscanned)],
    policies,
    namespaces: namespaces.size > 0 ? Object.fromEntries(labels) : undefined,
    paused,
  };
}

function ruleOf(policy: string, binding: string | undefined): string {
  return `${policy} ${binding}`;
}

/**
 * An exception for a workload covers what it owns only when Kubernetes' own controller makes that. And what a controller
 * puts in every namespace is never sent when it comes from that controller.
 */
export function makerOf(object: KubernetesObject): UserInfo | undefined {
  const { apiVersion, metadata } = object;
  const [username] =
    BOOTSTRAP_WRITES.find(
      ({ name, resource }) =>
        name && name === metadata.name && apiVersion === 'v1' && resource === pluralOf({ kind: object.kind }),
    )?.users ?? [];
  if (username) return { username, groups: groupsOf(username, undefined) };
  const owner = workloadCalled(controllerOf(object)?.kind);
  return owner && controllerUser(owner.controller);
}

/** What is being deleted, an old revision of a Deployment, or a node's own record of a static Pod. */
export function neverComesBack(object: KubernetesObject, home: Namespace | undefined): boolean {
  if (object.metadata.deletionTimestamp || home?.metadata.deletionTimestamp) return true;
  const owner = controllerOf(object)?.kind;
  if (object.kind === 'ReplicaSet') return owner === 'Deployment' && (object as ReplicaSet).spec?.replicas === 0;
  return (
    object.kind === 'Pod' && owner === 'Node' && 'kubernetes.io/config.mirror' in (object.metadata.annotations ?? {})
  );
}
