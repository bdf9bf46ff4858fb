import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { Webhook } from '../../../lib/installation/applied.ts';
import { allWebhooks, appliedTarget, layoutsIn, readApplied } from '../../../lib/installation/applied.ts';
import { isConfiguration } from '../../../lib/installation/names.ts';
import { webhookAddress, webhookPath } from '../../../lib/installation/url.ts';
import { equalJson } from '../../../lib/json/json.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { manifestsOf } from '../../deploy/manifests/cluster-objects.ts';
import type { MatchCondition } from '../../deploy/manifests/exclusions.ts';
import { installingCondition } from '../../deploy/manifests/exclusions.ts';
import { RELAY_TARGET } from '../../deploy/relay/relay.ts';
import { UserError } from '../../input/diagnostics.ts';
import { findToken } from '../../project/tokens.ts';
import { failureOf } from '../../terminal/side-by-side.ts';
import type { Diagnosis } from '../installation/diagnosis.ts';
import { fail, isFailure, isHealthy } from '../installation/diagnosis.ts';
import { callEndpoint, checkCertificate, DEPLOY } from '../installation/endpoint.ts';
import type { Installation } from '../installation/installation.ts';
import type { Change } from '../installation/own-objects.ts';
import {
  isBlockedByOwnWebhook,
  portable,
  pruneObjects,
  putObjects,
  readOwnObjects,
  restoreConfigurations,
  restoreRights,
  withLastApplied,
} from '../installation/own-objects.ts';
import { probeCluster } from '../installation/probe.ts';
import { regionsWithoutBuild } from '../installation/regions.ts';
import { awaitRelay } from '../installation/relay.ts';
import { rightsOfBoth } from '../installation/rights.ts';

export interface Application {
  /** `restored`: the cluster has its earlier configuration back. `failed`: it kept that, and is not well. */
  result: 'applied' | 'unchanged' | 'restored' | 'failed';
  changes: Change[];
  checks: Diagnosis[];
}

/** An API server learns of a configuration through a watch. A probe before then would test the earlier one. */
const SETTLE_MS = 1000;
const PROBE_ATTEMPTS = 3;

/** What `manifests` would write for the cluster. */
export async function wantedObjects({
  project,
  fleet,
  cluster,
  target,
  applied,
}: Installation): Promise<KubernetesObject[]> {
  const [appliedToken] = allWebhooks(applied).map((webhook) => webhookAddress(webhook).token);
  return (await manifestsOf(project, fleet, cluster, target, { appliedToken })).map(withLastApplied);
}

/**
 * Brings a cluster's objects up to date and probes them. If anything fails, the cluster gets back what it had, and
 * keeps only the accounts that are new.
 */
export async function applyTo(
  installation: Installation,
  wanted: readonly KubernetesObject[],
  dryRun = false,
): Promise<Application> {
  const earlier = await readOwnObjects(installation);
  const refusal = (await tryToken(installation, wanted)) ?? (await tryRegions(installation, earlier, wanted));
  if (refusal) return { result: 'failed', changes: [], checks: [refusal] };

  const rights = wanted.filter((object) => !isConfiguration(object));
  const changes: Change[] = [];
  let checks: Diagnosis[];
  try {
    // Until the configurations have changed, the earlier plan goes on reading.
    const grant = async (): Promise<unknown> =>
      changes.push(...(await putObjects(installation, rightsOfBoth(earlier, wanted), dryRun)));
    await grant().catch(async (error) => {
      if (!isBlockedByOwnWebhook(error)) throw error;
      // The applied configurations are of an earlier release, or from before the cluster had a relay.
      await putObjects(installation, sparingOwnObjects(earlier, installation.cluster), dryRun);
      if (!dryRun) await sleep(SETTLE_MS).then(grant);
    });
    // A relay that is in use is replaced while the new configurations trust both its certificates.
    const isRelayNew =
      installation.cluster.relay && appliedTarget(installation.applied)?.baseUrl !== RELAY_TARGET.baseUrl;
    if (isRelayNew && !dryRun) await awaitRelay(installation.client);
    changes.push(...(await putObjects(installation, wanted.filter(isConfiguration), dryRun)));
    changes.push(...(await pruneObjects(installation, earlier.filter(isConfiguration), wanted, dryRun)));
    if (installation.cluster.relay && !dryRun) await awaitRelay(installation.client);
    checks = dryRun ? [] : await probe(installation, changes.length > 0);
    if (isHealthy(checks)) {
      // Only now, since a reader that is made again has lost its token.
      changes.push(...(await putObjects(installation, rights, dryRun)));
      changes.push(
        ...(await pruneObjects(
          installation,
          earlier.filter((object) => !isConfiguration(object)),
          wanted,
          dryRun,
        )),
      );
      const distinct = changes.filter(
        (change, index) => changes.findIndex(({ object }) => object === change.object) === index,
      );
      return { result: changes.length > 0 ? 'applied' : 'unchanged', changes: distinct, checks };
    }
  } catch (error) {
    const { message, help = 'run it again' } = failureOf(error);
    if (dryRun) throw new UserError(message);
    checks = [fail('configuration', message, help)];
  }
  const cannotUndo = (error: unknown): never => {
    const message = `${checks.find(isFailure)?.message}, and its earlier configuration could not be put back: ${failureOf(error).message}`;
    throw new UserError(
      message,
      `if writes are blocked, run "pratique apply --off --cluster ${installation.cluster.name}"`,
    );
  };
  const undone = await restoreConfigurations(installation, earlier).catch(cannotUndo);
  undone.push(...(await restoreRights(installation, earlier).catch(cannotUndo)));
  const made = changes.filter(
    ({ action, object }) => action === 'created' && !object.includes('webhookconfiguration/'),
  );
  return { result: undone.length > 0 ? 'restored' : 'failed', changes: made, checks };
}

/** The commonest mistake is to apply before the deploy. Finding it from here spares the cluster seconds of refused writes. */
async function tryToken(
  installation: Installation,
  wanted: readonly KubernetesObject[],
): Promise<Diagnosis | undefined> {
  const [webhook] = wanted.flatMap((object) => (object as { webhooks?: Webhook[] }).webhooks ?? []);
  const { project, cluster } = installation;
  const token = webhook && webhookAddress(webhook).token;
  if (!token) return undefined;
  const answer = await (cluster.relay
    ? callEndpoint(installation, webhookPath('validate', cluster.name), findToken(project.dir, cluster, 'bearer'))
    : callEndpoint(installation, webhookPath('validate', cluster.name, token)));
  return answer?.status === 401
    ? fail('credential', "the endpoint does not know this cluster's token", DEPLOY)
    : undefined;
}

/** Any region may get a call to the shared name, so each must know a layout before a cluster gets it. */
async function tryRegions(
  installation: Installation,
  earlier: readonly KubernetesObject[],
  wanted: readonly KubernetesObject[],
): Promise<Diagnosis | undefined> {
  const { region, called, target } = installation;
  if (region || (called?.baseUrl === target.baseUrl && equalJson(layoutsIn(earlier), layoutsIn(wanted))))
    return undefined;
  const lacking = await regionsWithoutBuild(installation);
  const fix = 'deploy to every region first, or give --region with one that has this build';
  return lacking ? fail('region', `not every region knows the new layout: ${lacking}`, fix) : undefined;
}

/** The earlier configurations, which spare our own objects as the new ones do. */
function sparingOwnObjects(earlier: readonly KubernetesObject[], cluster: Cluster): KubernetesObject[] {
  const condition = installingCondition(cluster);
  return earlier.filter(isConfiguration).map((configuration) => {
    const { webhooks = [] } = configuration as { webhooks?: { matchConditions?: MatchCondition[] }[] };
    const spared = webhooks.map((webhook) => {
      const others = (webhook.matchConditions ?? []).filter(({ name }) => name !== condition.name);
      return { ...webhook, matchConditions: [condition, ...others] };
    });
    return { ...portable(configuration), webhooks: spared };
  });
}

export async function probe(installation: Installation, isNew: boolean): Promise<Diagnosis[]> {
  const now = { ...installation, applied: await readApplied(installation.client) };
  for (let attempt = 1; ; attempt++) {
    if (isNew || attempt > 1) await sleep(SETTLE_MS);
    const { diagnoses } = await probeCluster(now);
    // Where no probe reaches a webhook, a call from this machine is the best evidence left.
    if (diagnoses.some(({ status }) => status === 'warn')) diagnoses.push(await checkCertificate(now));
    if (isHealthy(diagnoses) || attempt === PROBE_ATTEMPTS) return diagnoses;
  }
}
