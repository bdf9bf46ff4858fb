// Which requests an exception covers.

import { usersOf } from '../kubernetes/controllers.ts';
import { type Workload, workloadCalled } from '../kubernetes/pod-spec.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { groupOf } from '../kubernetes/resources.ts';
import { matchesSelector } from '../kubernetes/selector.ts';
import { matchesGlob } from '../support/glob.ts';
import type { Cluster, DeclaredException, Exception } from './definition.ts';

export function policiesOf({ policy, policies = [] }: DeclaredException): readonly string[] {
  return policy === undefined ? policies : [policy, ...policies];
}

/** For an exception, or for a policy's settings. */
export function holdsIn(
  { clusters, clusterSelector }: Pick<Exception, 'clusters' | 'clusterSelector'>,
  cluster: Pick<Cluster, 'name' | 'labels'>,
): boolean {
  return within(clusters, cluster.name) && matchesSelector(clusterSelector, cluster.labels);
}

export function isExpired({ expires }: DeclaredException, now: Date): boolean {
  return expires !== undefined && !(now.getTime() < Date.parse(expires));
}

export function inForceIn(exceptions: readonly Exception[] | undefined, cluster: Cluster, now: Date): Exception[] {
  return (exceptions ?? []).filter((exception) => holdsIn(exception, cluster) && !isExpired(exception, now));
}

/** With `checks` or `images`, it may still cover only some of what is found in that request. */
export function coversRequest(exception: Exception, request: AdmissionRequest, now: Date): boolean {
  const { namespaces, names, users, workloads } = exception;
  const { namespace } = request;
  return (
    (!namespaces || (Boolean(namespace) && namespaces.some((pattern) => matchesGlob(pattern, namespace as string)))) &&
    within(names, request.name) &&
    within(users, request.userInfo.username) &&
    (!workloads || workloads.some(({ kind, name }) => comesFrom(request, kind, name))) &&
    !isExpired(exception, now)
  );
}

function within(scope: readonly string[] | undefined, value: string | undefined): boolean {
  return scope === undefined || (value !== undefined && scope.includes(value));
}

/** The workload itself, or something that Kubernetes' own controller makes from it. */
function comesFrom(request: AdmissionRequest, kind: string, name: string): boolean {
  const workload = workloadCalled(kind);
  const isItself = workload
    ? request.resource.group === workload.group && request.resource.resource === workload.resource
    : request.kind.kind === kind;
  if (isItself) return request.name === name;
  if (!workload) return false;
  const between = workloadCalled(workload.through);
  if (!between || request.kind.kind !== 'Pod') return ownerName(request, workload) === name;
  // A review shows only the nearest owner. The controller names that after the workload, and one that a person has
  // named alike is judged when it is written: see forged-owners.ts.
  const owner = ownerName(request, between);
  return Boolean(owner?.startsWith(`${name}-`) && /^[a-z0-9]+$/.test(owner.slice(name.length + 1)));
}

/** Anyone can write an owner reference, so it counts only when the owner's own controller makes the request. */
function ownerName(
  { userInfo, object, oldObject }: AdmissionRequest,
  { controller, group, kind }: Workload,
): string | undefined {
  if (!usersOf(controller).includes(userInfo.username)) return undefined;
  // An object that the controller only adopts was made by someone else.
  const owner = (oldObject ?? object)?.metadata?.ownerReferences?.find((reference) => reference.controller);
  return owner?.kind === kind && groupOf(owner.apiVersion) === group ? owner.name : undefined;
}
