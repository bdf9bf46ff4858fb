// All that one cluster must hold, and the address that it must call.

import { resolve } from 'node:path';
import { hashCredential } from '../../../lib/fleet/credentials.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { Target } from '../../../lib/installation/url.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { addressesOf, findRegion, ownAddressOf } from '../../project/regions.ts';
import { endpointOf, stageOf } from '../../project/stages.ts';
import { newToken, pullTokens, urlTokenFor } from '../../project/tokens.ts';
import { relayFor } from '../relay/relay.ts';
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

export interface ManifestOptions {
  /** In place of the token in the URLs. `{cluster}` in it stands for the cluster's name. */
  placeholder?: string;
  /** Leaves out the relay's Secret. */
  withoutSecrets?: boolean;
  /** It will do if it is the newest, so that an apply need not reach the shared store. */
  appliedToken?: string;
}

/** With the cluster's tokens, and through its relay if it has one. */
export async function manifestsOf(
  project: Project,
  fleet: Fleet,
  cluster: ClusterEntry,
  target: Target,
  { placeholder, withoutSecrets, appliedToken }: ManifestOptions = {},
): Promise<KubernetesObject[]> {
  demandCredential(cluster, target);
  if (placeholder === '') throw new UserError('--token-placeholder is empty', 'put it in single quotes');
  const newest = cluster.credentials?.findLast(({ url }) => url)?.url?.toLowerCase();
  const known = appliedToken && hashCredential(appliedToken) === newest ? appliedToken : undefined;
  if (cluster.relay || (placeholder === undefined && !known))
    await pullTokens(project.dir, project.fleet.value.tokens, cluster);
  const relay = cluster.relay ? await relayFor(project, cluster, target) : undefined;
  // A token that is then replaced, since a placeholder need not be fit for a URL.
  const standIn = newToken();
  const hasToken = relay || newest;
  const token = placeholder ? hasToken && standIn : (relay?.pathSecret ?? known ?? urlTokenFor(project.dir, cluster));
  const objects = [
    ...(relay?.objects.filter(({ kind }) => kind !== 'Secret' || !(withoutSecrets || placeholder)) ?? []),
    ...clusterObjects(project, fleet, cluster, relay?.target ?? target, token),
  ];
  if (!placeholder) return objects;
  const text = placeholder.replaceAll('{cluster}', cluster.name);
  return JSON.parse(JSON.stringify(objects), (_, value) =>
    typeof value === 'string' ? value.split(standIn).join(text) : value,
  );
}

/** The options come first, then the cluster's stage in the fleet file, and last the address that it has `applied`. */
export function targetFor(project: Project, cluster: ClusterEntry, options: TargetOptions, applied?: Target): Target {
  const stage = stageOf(project.fleet.value, cluster);
  const shared = endpointOf(project.fleet.value, stage);
  const addresses = addressesOf(project.fleet.value, stage);
  if (options.region) {
    const url = ownAddressOf(findRegion(stage, options.region), shared);
    if (!url) throw new UserError(`${options.region} has no address of its own`, 'give it a url in fleet.yaml');
    if (cluster.credentials?.at(-1)?.clientCertificate)
      throw new UserError("a region's own address takes no client certificate", 'give the cluster a bearer token');
    return targetFor(project, cluster, { url, caFile: options.caFile }, applied);
  }
  // Regions that share no name are called at home.
  const endpoint = { ...shared, url: shared.url ?? (shared.domain ? undefined : addresses[0]?.url) };
  const caFile = options.caFile ?? (endpoint.caFile && resolve(project.dir, endpoint.caFile));
  const isNamed = options.url || options.service || ((endpoint.url || endpoint.domain) && !applied?.service);
  const { url, service } = applied && !isNamed ? addressOf(applied) : options;
  const target = resolveTarget(cluster, endpoint, {
    url: url ?? (service ? undefined : endpoint.url),
    service,
    caFile,
  });
  const hosts = [target.baseUrl, ...addresses.map(({ url }) => url)].map((url) => new URL(url).hostname);
  const isSameHost = applied && hosts.includes(new URL(applied.baseUrl).hostname);
  return { ...target, ca: target.ca ?? (isSameHost ? applied.ca : undefined) };
}

/** The option that names this target. */
export function addressOf({ baseUrl, service }: Target): TargetOptions {
  return service ? { service: `${service.namespace}/${service.name}:${service.port}` } : { url: baseUrl };
}
