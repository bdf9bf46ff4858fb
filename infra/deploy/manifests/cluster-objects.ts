// All that one cluster must hold, and the address that it must call.

import { resolve } from 'node:path';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { Target } from '../../../lib/installation/url.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { endpointOf, stageOf } from '../../project/stages.ts';
import { newToken, pullTokens, urlTokenFor } from '../../project/tokens.ts';
import { ledgersFor } from './background-roles.ts';
import { hintConfigurations } from './hints.ts';
import { readerObjectsFor } from './reader-role.ts';
import { demandCredential, resolveTarget, type TargetOptions } from './target.ts';
import { webhookConfigurations } from './webhooks.ts';

/** In the order to apply them: the reader comes first, so that it exists by the time of the first review. */
export function clusterObjects(
  project: Project,
  fleet: Fleet,
  cluster: ClusterEntry,
  target: Target,
  urlToken: string | undefined,
): KubernetesObject[] {
  return [
    ...readerObjectsFor(project, cluster),
    ...ledgersFor(project, cluster),
    ...webhookConfigurations(fleet, cluster, target, urlToken),
    ...hintConfigurations(project, cluster, target, urlToken),
  ];
}

/** With the cluster's URL token, or else with `placeholder`, in which `{cluster}` stands for its name. */
export async function manifestsOf(
  project: Project,
  fleet: Fleet,
  cluster: ClusterEntry,
  target: Target,
  placeholder?: string,
): Promise<KubernetesObject[]> {
  demandCredential(cluster, target);
  if (placeholder === '') throw new UserError('--token-placeholder is empty', 'put it in single quotes');
  if (placeholder === undefined) {
    await pullTokens(project.dir, project.fleet.value.tokens, cluster);
    return clusterObjects(project, fleet, cluster, target, urlTokenFor(project.dir, cluster));
  }
  // A token that is then replaced, since a placeholder need not be fit for a URL.
  const standIn = newToken();
  const objects = clusterObjects(
    project,
    fleet,
    cluster,
    target,
    cluster.credentials?.some(({ url }) => url) ? standIn : undefined,
  );
  const text = placeholder.replaceAll('{cluster}', cluster.name);
  return JSON.parse(JSON.stringify(objects), (_, value) =>
    typeof value === 'string' ? value.split(standIn).join(text) : value,
  );
}

/** The options come first, then the cluster's stage in the fleet file, and last the address that it has `applied`. */
export function targetFor(project: Project, cluster: ClusterEntry, options: TargetOptions, applied?: Target): Target {
  const endpoint = endpointOf(project.fleet.value, stageOf(project.fleet.value, cluster));
  const caFile = options.caFile ?? (endpoint.caFile && resolve(project.dir, endpoint.caFile));
  const isNamed = options.url || options.service || ((endpoint.url || endpoint.domain) && !applied?.service);
  const { url, service } = applied && !isNamed ? addressOf(applied) : options;
  const target = resolveTarget(cluster, endpoint, {
    url: url ?? (service ? undefined : endpoint.url),
    service,
    caFile,
  });
  const isSameHost = applied && new URL(applied.baseUrl).hostname === new URL(target.baseUrl).hostname;
  return { ...target, ca: target.ca ?? (isSameHost ? applied.ca : undefined) };
}

/** The option that names this target. */
export function addressOf({ baseUrl, service }: Target): TargetOptions {
  return service ? { service: `${service.namespace}/${service.name}:${service.port}` } : { url: baseUrl };
}
