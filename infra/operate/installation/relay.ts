// A cluster's relay, as it is applied.

import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import { RELAY_NAMESPACE } from '../../../lib/fleet/exclusions.ts';
import { type Applied, appliedTarget } from '../../../lib/installation/applied.ts';
import { RELAY } from '../../../lib/installation/names.ts';
import type { Target } from '../../../lib/installation/url.ts';
import { equalJson } from '../../../lib/json/json.ts';
import type { ConfigMap, Deployment, Secret } from '../../../lib/kubernetes/types.ts';
import { RELAY_TARGET, relayConfigMap, relaySettingsOf } from '../../deploy/relay/relay.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { routeKeyOf } from '../../project/route-key.ts';
import { type Diagnosis, fail, ok, warn } from './diagnosis.ts';
import { asAdminError } from './own-objects.ts';

const READY_WAIT_MS = 180_000;
const WARN_MS = 90 * 86_400_000;

function read<T>(client: KubernetesClient, apiVersion: string, kind: string): Promise<T | undefined> {
  return client.get({ apiVersion, kind }, { name: RELAY, namespace: RELAY_NAMESPACE }) as Promise<T | undefined>;
}

/** The endpoint that the applied entries call, or that their relay does. */
export async function calledTarget(client: KubernetesClient, applied: Applied): Promise<Target | undefined> {
  const target = appliedTarget(applied);
  if (target?.baseUrl !== RELAY_TARGET.baseUrl) return target;
  const { data } = (await read<ConfigMap>(client, 'v1', 'ConfigMap').catch(asAdminError)) ?? {};
  return data?.endpoint ? { baseUrl: data.endpoint, ca: data['ca.pem'] } : undefined;
}

/** Ends once all its Pods are of the applied template, so that no webhook is pointed at one that does not know it. */
export async function awaitRelay(client: KubernetesClient): Promise<void> {
  for (const end = Date.now() + READY_WAIT_MS; Date.now() < end; await sleep(1000)) {
    const { metadata, status = {} } = (await read<Deployment>(client, 'apps/v1', 'Deployment')) ?? {};
    const isRolledOut =
      status.observedGeneration === metadata?.generation && status.updatedReplicas === status.replicas;
    if (isRolledOut && status.availableReplicas) return;
  }
  throw new UserError('the relay did not become ready', `look at "kubectl -n ${RELAY_NAMESPACE} describe pods"`);
}

interface Examined {
  project: Project;
  cluster: ClusterEntry;
  client: KubernetesClient;
  target: Target;
  reapply: string;
}

/** Whether its objects are what `manifests` writes now. It needs no token. */
export async function checkRelayObjects({ project, cluster, client, target, reapply }: Examined): Promise<Diagnosis[]> {
  if (!cluster.relay) return [];
  const configMap = await read<ConfigMap>(client, 'v1', 'ConfigMap').catch(asAdminError);
  const deployment = await read<Deployment>(client, 'apps/v1', 'Deployment').catch(asAdminError);
  if (!configMap || !deployment) return [fail('relay', 'the relay is not applied', reapply)];
  const isCurrent =
    equalJson(configMap.data, relayConfigMap(project, cluster, target).data) &&
    deployment.spec.template.spec?.containers[0]?.image === relaySettingsOf(cluster).image;
  return isCurrent ? [] : [fail('relay', 'the relay is stale', reapply)];
}

export async function checkRelay(examined: Examined): Promise<Diagnosis[]> {
  const { cluster, client } = examined;
  const stale = await checkRelayObjects(examined);
  if (!cluster.relay || stale.length > 0) return stale;
  const { data = {} } = (await read<Secret>(client, 'v1', 'Secret').catch(asAdminError)) ?? {};
  const textOf = (key: string): string => Buffer.from(data[key] ?? '', 'base64').toString();
  const newest = cluster.credentials?.findLast(({ bearer }) => bearer);
  const renew = `run "pratique apply --cluster ${cluster.name}", or apply what "pratique manifests --relay-secret" prints`;
  if (!newest || !textOf('secrets.conf').includes(routeKeyOf(newest)))
    return [fail('relay', 'its Secret does not hold the newest bearer token', renew)];
  const expires = new Date(new X509Certificate(textOf('tls.crt')).validTo);
  const until = `valid until ${expires.toISOString().slice(0, 10)}`;
  const leftMs = expires.getTime() - Date.now();
  if (leftMs < WARN_MS)
    return [
      (leftMs > 0 ? warn : fail)(
        'relay',
        `its certificate is only ${until}`,
        `raise relay.certificateExpires, and ${renew}`,
      ),
    ];
  const { status } = (await read<Deployment>(client, 'apps/v1', 'Deployment')) ?? {};
  const ready = status?.availableReplicas ?? 0;
  if (ready < 2)
    return [
      (ready > 0 ? warn : fail)(
        'relay',
        `${ready} of its 2 Pods are ready`,
        `look at "kubectl -n ${RELAY_NAMESPACE} describe pods"`,
      ),
    ];
  return [ok('relay', `both Pods are ready, and its certificate is ${until}`)];
}
