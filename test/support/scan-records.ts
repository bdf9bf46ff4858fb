// A made-up fleet and its scan records, the same on every run.

import { latestRecordKey, nextScanRecord } from '../../lib/background/scan-record.ts';
import { scratch } from './scratch.ts';

const DAY_MS = 86_400_000;
const NAMESPACES = 'shop payments search monitoring ingress data identity mail ledger media'.split(' ');
const APPS = 'web api worker cache gateway indexer exporter scheduler'.split(' ');
const REGIONS = 'eu-west us-east ap-south eu-north us-west'.split(' ');
const POLICIES = `pod-security allowed-registries required-resources pinned-images require-owner verify-images
  required-probes read-only-root max-replicas unique-ingress-host ingress-tls no-node-ports no-host-paths drop-capabilities
  non-root-user seccomp-profile cost-center-label disruption-budget priority-class storage-class no-wildcard-roles
  no-cluster-admin token-automount no-external-ips topology-spread job-deadline no-default-namespace pull-policy
  volume-size internal-balancers`.split(/\s+/);
const VIOLATIONS = [
  { field: 'spec.template.spec.hostPID', message: 'the Pod must not set it to true (baseline: host namespaces)' },
  { field: 'spec.template.spec.containers[0].image', message: 'must come from registry.example.com' },
  { field: 'spec.template.spec.containers[0].resources.limits.memory', message: 'must be set' },
];

export function finding(policy, name, more: any = {}) {
  const { namespace = 'shop', ...rest } = more;
  const workload = { apiVersion: 'apps/v1', kind: 'Deployment', namespace, name };
  return {
    policy,
    action: 'deny',
    workload,
    objects: [name],
    violations: [VIOLATIONS[0]],
    generatedNames: false,
    ...rest,
  };
}

export function recordOf(
  name,
  result,
  { previous, daysAgo = 0, labels = {}, webhooks = { state: 'current' }, enforcement }: any = {},
) {
  const scan =
    'failure' in result ? result : { judged: 1200, gaps: [], policies: ['pod-security'], findings: [], ...result };
  const time = new Date(Date.now() - daysAgo * DAY_MS);
  const cluster = { name, labels, enforcement: enforcement ?? (labels.env === 'prod' ? 'deny' : 'audit') };
  return nextScanRecord({ cluster, time, build: 'ef39288fee07', webhooks, result: scan }, previous);
}

export function recordFolder(records) {
  return scratch(
    Object.fromEntries(records.map((record) => [latestRecordKey(record.cluster), JSON.stringify(record)])),
  );
}

/** The last cluster cannot be reached, the one before it is scanned in part, and every fourth is clean. */
export function madeUpFleet({ clusters, policies, findings }) {
  let seed = 1;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const skewed = (length, power) => Math.floor(random() ** power * length);
  const names = Array.from({ length: policies }, (_, index) => POLICIES[index % 30] + (index < 30 ? '' : '-v2'));
  const found = Array.from({ length: clusters }, () => []);
  const faulty = found.filter((_, index) => index % 4 !== 3 && index < clusters - 1);
  for (let index = 0; index < findings; index++) {
    const policy = Math.floor(skewed(policies * 0.8, 2) * random() ** 0.7);
    const namespace = NAMESPACES[skewed(NAMESPACES.length, 1)];
    faulty[skewed(faulty.length, 1.8)].push(
      finding(names[policy], `${APPS[index % APPS.length]}-${index}`, {
        namespace,
        action: policy % 4 === 3 ? 'warn' : 'deny',
        exception: namespace === 'monitoring' ? 'monitoring-agents' : undefined,
        violations: [VIOLATIONS[policy % VIOLATIONS.length]],
      }),
    );
  }
  return found.map((list, index) => {
    const labels = { env: ['prod', 'staging', 'dev'][index % 3], region: REGIONS[index % REGIONS.length] };
    const name = `${labels.env}-${labels.region}-${Math.floor(index / 15) + 1}`;
    const gaps = index === clusters - 2 ? ['cannot list ingresses: forbidden'] : [];
    const result = { findings: list, policies: names, gaps };
    const previous = recordOf(name, result, { labels, daysAgo: 30 });
    const [first] = previous.history;
    previous.history = Array.from({ length: 30 }, (_, day) => {
      const factor = 1 + ((30 - day) / 30) ** 1.4 * (0.6 + random() * 0.5);
      const date = new Date(Date.now() - (30 - day) * DAY_MS).toISOString().slice(0, 10);
      return { ...first, day: date, deny: Math.round(first.deny * factor), warn: Math.round(first.warn * factor) };
    });
    if (index < clusters - 1) return recordOf(name, result, { labels, previous });
    return recordOf(name, { failure: 'connect ETIMEDOUT' }, { labels, previous, webhooks: { state: 'unknown' } });
  });
}
