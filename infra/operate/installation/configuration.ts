import type { Webhook } from '../../../lib/installation/applied.ts';
import { allWebhooks } from '../../../lib/installation/applied.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { equalJson } from '../../../lib/json/json.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { hintConfigurations } from '../../deploy/manifests/hints.ts';
import { readerObjectsFor } from '../../deploy/manifests/reader-role.ts';
import { webhookConfigurations } from '../../deploy/manifests/webhooks.ts';
import { RELAY_TARGET } from '../../deploy/relay/relay.ts';
import { findToken } from '../../project/tokens.ts';
import { type Diagnosis, fail, ok } from './diagnosis.ts';
import { differencesFrom } from './differences.ts';
import type { Installation } from './installation.ts';
import { readOwnObject } from './own-objects.ts';

/** Compares the applied configurations with what `manifests` would write now. No message holds a URL's path. */
export function checkConfiguration({ project, fleet, cluster, applied, target, reapply }: Installation): Diagnosis {
  const addresses = allWebhooks(applied).map(webhookAddress);
  const other = addresses.find((address) => address.cluster && address.cluster !== cluster.name)?.cluster;
  if (other) {
    const message = `the applied configurations are those of cluster "${other}"`;
    return fail('configuration', message, `choose this cluster's own --context or, if this is it, run: ${reapply}`);
  }
  // Without the token at hand, the credential check still judges the applied one by its hash.
  const token = (cluster.relay ? undefined : findToken(project.dir, cluster, 'url')) ?? addresses[0]?.token;
  const named = cluster.relay ? { ...RELAY_TARGET, ca: addresses[0]?.target.ca } : target;
  const differences = differencesFrom(webhookConfigurations(fleet, cluster, named, token), applied, cluster.platform);
  if (differences.length > 0) return fail('configuration', `stale: ${differences.join('; ')}`, reapply);
  return ok('configuration', 'the applied configurations are those of this project');
}

export async function checkReader({ project, cluster, client, target, reapply }: Installation): Promise<Diagnosis[]> {
  for (const hints of hintConfigurations(project, cluster, target, undefined)) {
    const rulesOf = (object: object | undefined): unknown =>
      (object as { webhooks?: Webhook[] })?.webhooks?.map(({ rules }) => rules) ?? [];
    if (!equalJson(rulesOf(await readOwnObject(client, hints)), rulesOf(hints)))
      return [fail('configuration', `the ${hints.kind} ${hints.metadata.name} is stale or not applied`, reapply)];
  }
  const wanted = readerObjectsFor(project, cluster);
  for (const object of wanted as (KubernetesObject & Record<string, unknown>)[]) {
    const found = (await readOwnObject(client, object)) as Record<string, unknown> | undefined;
    if (found && ['rules', 'roleRef', 'subjects'].every((key) => equalJson(found[key], object[key]))) continue;
    return [
      fail('reader', `the ${object.kind} ${object.metadata.name} is ${found ? 'stale' : 'not applied'}`, reapply),
    ];
  }
  return wanted.length > 0 ? [ok('reader', 'its role grants what the policies read')] : [];
}
