// What a change means for a cluster itself, whatever objects it holds.

import { inForceIn, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { equalJson } from '../../../lib/json/json.ts';
import { carry } from '../../deploy/builds/carry.ts';
import { clusterObjects } from '../../deploy/manifests/cluster-objects.ts';
import { demandsOf, layoutOf } from '../../deploy/manifests/layout.ts';
import { regionsOf } from '../../project/regions.ts';
import { endpointOf, lastStage, stageOf } from '../../project/stages.ts';
import type { Side } from './verdicts.ts';

export interface EndingException {
  name: string;
  policies: readonly string[];
  owner?: string;
  /** When it now ends, if it is only shortened. */
  expires?: string;
}

/** Whether `manifests` would write something else. It needs no token, and no address that only a deploy knows. */
export function isConfigurationChanged(before: Side, after: Side): boolean {
  const [old, now] = [before, after].map(({ project, fleet, cluster }) => {
    const stage = stageOf(project.fleet.value, cluster);
    const { url, domain, caFile, mutualTls } = endpointOf(project.fleet.value, stage);
    // The last stage keeps its stack, whatever it is called.
    const stack = [stage === lastStage(project.fleet.value) || stage.name, regionsOf(stage)[0]?.name ?? stage.region];
    const own = cluster.credentials?.at(-1)?.clientCertificate && mutualTls?.domain;
    const token = cluster.credentials?.findLast((credential) => credential.url)?.url?.toLowerCase();
    return [url ?? (own || domain) ?? stack, caFile, clusterObjects(project, fleet, cluster, { baseUrl: '' }, token)];
  });
  return !equalJson(old, now);
}

/** Those in force before that are removed, no longer name this cluster or a policy, or expire sooner. */
export function endingExceptions(before: Side, after: Side): EndingException[] {
  const [old = [], current = []] = [before, after].map(({ project, cluster, now }) =>
    inForceIn(project.fleet.value.exceptions, cluster, now),
  );
  return old.flatMap((exception): EndingException | [] => {
    const { name, owner } = exception;
    const kept = current.find((each) => each.name === name);
    const lost = policiesOf(exception).filter((policy) => !kept || !policiesOf(kept).includes(policy));
    if (!kept || lost.length > 0) return { name, policies: lost, owner };
    const isShortened = Date.parse(kept.expires) < Date.parse(exception.expires);
    return isShortened ? { name, policies: policiesOf(kept), owner, expires: kept.expires } : [];
  });
}

/** Why the earlier plan would go on judging the cluster until its apply, if it would. */
export function obstacleBetween(before: Side, after: Side): string | undefined {
  return carry(layoutOf(before.fleet, before.cluster).layout, demandsOf(after.fleet, after.cluster)).obstacle;
}
