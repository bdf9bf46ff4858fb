// Scans as the reports of Kubernetes' policy working group, in the version that Kyverno installs and Policy Reporter reads.

import { createHash } from 'node:crypto';
import type { RecordedFinding, ScanRecord } from '../../../lib/background/scan-record.ts';
import { MANAGED_BY } from '../../../lib/installation/names.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { toYaml } from '../../input/to-yaml.ts';
import { UNEVALUATED } from '../../offline/check/annotations.ts';

interface Result {
  result: 'fail' | 'warn' | 'error' | 'skip';
  [key: string]: unknown;
}

/** `kubectl apply` copies a whole report into an annotation, which holds 256 KiB. */
const MAX_REPORT_BYTES = 200_000;

export function formatPolicyReports(records: readonly ScanRecord[]): string {
  return toYaml(records.flatMap(reportsOf));
}

/** There is always a ClusterPolicyReport, which says so if the scan was not complete. */
function reportsOf({ cluster, time, causes, findings }: ScanRecord): object[] {
  const common = { source: 'pratique', timestamp: { seconds: Math.floor(Date.parse(time) / 1000), nanos: 0 } };
  const gaps = causes.map((message): Result => ({ policy: UNEVALUATED, result: 'error', message, ...common }));
  const byNamespace = new Map<string | undefined, Result[]>([[undefined, gaps]]);
  for (const finding of findings) {
    const results = remembered(byNamespace, finding.workload.namespace || undefined, (): Result[] => []);
    for (const result of resultsOf(finding)) results.push({ ...result, ...common });
  }
  const label = labelOf(cluster);
  return [...byNamespace].flatMap(([namespace, all]) =>
    inParts(all).map((results, index) => {
      const summary = { pass: 0, fail: 0, warn: 0, error: 0, skip: 0 };
      for (const { result } of results) summary[result]++;
      return {
        apiVersion: 'wgpolicyk8s.io/v1alpha2',
        kind: namespace ? 'PolicyReport' : 'ClusterPolicyReport',
        metadata: {
          name: `pratique-${label}${index > 0 ? `.${index + 1}` : ''}`,
          namespace,
          labels: { ...MANAGED_BY, 'pratique/cluster': label },
        },
        summary,
        results,
      };
    }),
  );
}

function resultsOf({ policy, action, exception, workload, violations, checks }: RecordedFinding): Result[] {
  return violations.map(({ field, message }) => ({
    policy,
    rule: checks?.length === 1 ? checks[0] : undefined,
    result: exception !== undefined ? 'skip' : action === 'deny' ? 'fail' : 'warn',
    message: field ? `${field}: ${message}` : message,
    scored: action === 'deny',
    resources: [workload],
    properties: { action, field, exception },
  }));
}

function inParts(results: readonly Result[]): Result[][] {
  const parts: Result[][] = [[]];
  let bytes = 0;
  for (const result of results) {
    // Go's JSON takes six bytes for each of these.
    const size = Buffer.byteLength(JSON.stringify(result).replace(/[<>&\u2028\u2029]/g, '\\u0000'));
    if (bytes > 0 && bytes + size > MAX_REPORT_BYTES) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(result);
    bytes += size;
  }
  return parts;
}

/** A cluster's name may be longer than a label, and have characters that an object's name may not. */
function labelOf(cluster: string): string {
  if (/^[a-z0-9-]{1,63}$/.test(cluster)) return cluster;
  const digest = createHash('sha256').update(cluster).digest('hex').slice(0, 8);
  return `${cluster.toLowerCase().replace(/[_.]/g, '-').slice(0, 54)}-${digest}`;
}
