// A dry run through the real API server: the only check of its own network, trust and credential.

import { PROBE_NAME, type ProbeReceipt, readReceipts } from '../../../lib/admission/probe.ts';
import { judgesCreation } from '../../../lib/background/scan/judged-types.ts';
import { listNamespaces } from '../../../lib/background/scan/namespaces.ts';
import { statusOf } from '../../../lib/cluster/answers.ts';
import { excludedNamespaces } from '../../../lib/fleet/exclusions.ts';
import type { Phase } from '../../../lib/fleet/plan.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import type { Webhook } from '../../../lib/installation/applied.ts';
import { allWebhooks } from '../../../lib/installation/applied.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { pluralOf, splitApiVersion } from '../../../lib/kubernetes/resources.ts';
import { matchesSelector, NAMESPACE_NAME_LABEL } from '../../../lib/kubernetes/selector.ts';
import type { Namespace, Unstructured } from '../../../lib/kubernetes/types.ts';
import { relayAdvice } from '../../deploy/manifests/target.ts';
import { type Diagnosis, fail, ok, skip, warn } from './diagnosis.ts';
import { DEPLOY, OTHER_CA } from './endpoint.ts';
import type { Installation } from './installation.ts';
import { PROBE_OBJECTS } from './probe-objects.ts';

const MAX_ATTEMPTS = 4;
const NOUNS: Record<Phase, string> = { mutate: 'mutating', validate: 'validating' };

/** `build` is the one that answered. */
export async function probeCluster(installation: Installation): Promise<{ diagnoses: Diagnosis[]; build?: string }> {
  const excluded = excludedNamespaces(installation.cluster);
  const namespaces = [...(await listNamespaces(installation.client)).values()]
    .filter(({ metadata }) => !metadata.deletionTimestamp && !excluded.includes(metadata.name ?? ''))
    .sort((a, b) => Number(b.metadata.name === 'default') - Number(a.metadata.name === 'default'));
  const receipts: ProbeReceipt[] = [];
  const diagnoses: Diagnosis[] = [];
  for (const phase of PHASES) {
    const webhooks = installation.applied[phase] ?? [];
    if (webhooks.length === 0) continue;
    const diagnosis = await probePhase(installation, phase, candidatesFor(webhooks, namespaces), receipts);
    if (diagnoses.every(({ message }) => message !== diagnosis.message)) diagnoses.push(diagnosis);
  }
  if (diagnoses.length === 0) diagnoses.push(skip('probe', 'no webhook is applied'));
  return { diagnoses, build: receipts[0]?.build };
}

/** Each object that some entry is sent, in a namespace that its selector takes. */
function candidatesFor(webhooks: readonly Webhook[], namespaces: readonly Namespace[]): Unstructured[] {
  return PROBE_OBJECTS.flatMap((object) => {
    const { apiVersion, kind, metadata } = object;
    const type = { ...splitApiVersion(apiVersion), resource: pluralOf({ kind }), namespaced: kind !== 'Namespace' };
    const selectors = webhooks
      .filter(({ rules }) => rules?.some((rule) => judgesCreation(rule, type)))
      .map((each) => each.namespaceSelector);
    const isSelected = (labels: Record<string, string> | undefined): boolean =>
      selectors.some((selector) => matchesSelector(selector, labels));
    if (!type.namespaced) return isSelected({ ...metadata.labels, [NAMESPACE_NAME_LABEL]: PROBE_NAME }) ? object : [];
    const home = namespaces.find((namespace) => isSelected(namespace.metadata.labels));
    return home ? { ...object, metadata: { ...metadata, namespace: home.metadata.name } } : [];
  });
}

async function probePhase(
  installation: Installation,
  phase: Phase,
  candidates: Unstructured[],
  receipts: ProbeReceipt[],
): Promise<Diagnosis> {
  const webhook = `the ${NOUNS[phase]} webhook`;
  let obstacle = 'no common kind, in any namespace, is sent to it';
  for (const object of candidates.slice(0, MAX_ATTEMPTS)) {
    const answer = await installation.client.tryToCreate(object, object, { dryRun: true });
    const message = withoutTokens(statusOf(answer).message ?? '', installation);
    const receipt = readReceipts(answer.warnings ?? '').find((each) => each.phase === phase);
    const stateFailure = /policy error: (cannot (?:get|list|create) .*?)(?: \(id: |$)/m.exec(message)?.[1];
    if (receipt) receipts.push(receipt);
    if (stateFailure)
      return fail(
        'probe',
        `the endpoint ${stateFailure}`,
        `check the cluster's "state": its server, CA and stored token. A reader that was made again needs a new token`,
      );
    if (receipt?.drift) {
      return fail(
        'probe',
        `${webhook} was generated for another build than the deployed one`,
        `${DEPLOY}, then run: ${installation.reapply}`,
      );
    }
    if (receipt) return ok('probe', `a dry run of a ${object.kind} went through ${webhook}`);
    if (/failed calling webhook "[^"]+\.pratique\.internal"/.test(message))
      return explainFailedCall(message, installation);
    if (answer.status < 300) {
      const hidden = `a dry run of a ${object.kind} was admitted without an answer from ${webhook}`;
      return fail(
        'probe',
        hidden,
        relayAdvice(installation.cluster, installation.target) ??
          `failurePolicy Ignore hides the cause: see the failures above, or "failed calling webhook" in the API server's log`,
      );
    }
    obstacle = message;
  }
  return warn(
    'probe',
    `${webhook} was not tried: ${obstacle}`,
    'write an object that a policy matches with --dry-run=server, and look for it in the decision log',
  );
}

function explainFailedCall(message: string, { cluster, target, reapply }: Installation): Diagnosis {
  const cause = message.replace(/^.*?failed to call webhook: /, '').replace(/^Post "[^"]*": /, '');
  const failure = `the API server cannot call the endpoint: ${cause}`;
  const advice = relayAdvice(cluster, target);
  if (advice) return fail('probe', failure, advice);
  if (cluster.relay)
    return fail('probe', failure, `check the relay's Pods, and that they can reach the endpoint; then run: ${reapply}`);
  if (/x509|tls: failed to verify/.test(cause)) {
    return fail('probe', failure, `${OTHER_CA}, run: ${reapply}`);
  }
  if (!/provide credentials|Unauthorized|wrong credential|tls: /.test(cause)) {
    return fail('probe', failure, 'check that the endpoint is up, and that the control plane has a route to it');
  }
  const fix = cluster.credentials?.at(-1)?.url
    ? `${DEPLOY}, then run: ${reapply}`
    : 'write its files again with "pratique manifests --api-server-dir DIR", and restart it';
  return fail('probe', `the endpoint refuses the API server's credential: ${cause}`, fix);
}

/** The API server quotes a webhook's whole URL. */
function withoutTokens(message: string, { applied }: Installation): string {
  const tokens = allWebhooks(applied).flatMap((webhook) => webhookAddress(webhook).token ?? []);
  return tokens.reduce((text, token) => text.replaceAll(token, '<token>'), message);
}
