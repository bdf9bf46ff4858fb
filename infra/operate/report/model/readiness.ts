// Whether a cluster can move to deny. This is the only meaning of "ready", for the page and for the text.

import type { ClusterCounts, Filters } from './counts.ts';
import type { ClusterData, ReportData } from './data.ts';
import { count, formatSpan } from './words.ts';

export const READINESSES = ['ready', 'not ready', 'unknown', 'enforcing'] as const;
export type Readiness = (typeof READINESSES)[number];

type Reasons = (string | false | undefined)[];

const MOST_NAMED = 3;

export function readinessOf(
  counts: ClusterCounts,
  data: ReportData,
  filters: Filters,
): { readiness: Readiness; why: string[] } {
  const { cluster, found, requests } = counts;
  const { enforcement, scan, log } = cluster;
  const because = (readiness: Readiness, reasons: Reasons): { readiness: Readiness; why: string[] } => ({
    readiness,
    why: reasons.filter((reason): reason is string => Boolean(reason)),
  });
  const isMissing = scan.webhooks?.state === 'missing';
  const refused = found.deny > 0 && `${count(found.deny, 'finding')} would be refused`;
  // With a stale configuration, the cluster does not send all that the policies would judge.
  const stale =
    (requests.drift > 0 && `${count(requests.drift, 'review')} with a stale configuration: run "pratique apply"`) ||
    (scan.webhooks?.state === 'stale' && 'its webhook configuration is stale: run "pratique apply"');
  const isSeen =
    log !== undefined || cluster.prefilter?.isProbed || scan.status === 'complete' || scan.status === 'incomplete';
  if (enforcement === 'deny' && isSeen && !isMissing) {
    return because('enforcing', [refused && `${refused} if written again`, stale, scanDoubt(counts, data)]);
  }

  const mutated = requests.wouldMutate > 0 && `${count(requests.wouldMutate, 'object')} would be mutated`;
  const doubts = doubtsOf(counts, data, filters);
  const obstacles = [
    isMissing && 'its webhook configuration is missing, so nothing is judged: run "pratique apply"',
    refusalsOf(counts),
    stale,
  ];
  if (obstacles.some(Boolean)) return because('not ready', [...obstacles, scanDoubt(counts, data), mutated]);
  if (doubts.some(Boolean)) return because('unknown', [...doubts, mutated]);
  return because('ready', [
    data.hasScans && 'a complete scan',
    log && requests.reviews > 0 && `${count(requests.reviews, 'review')} over ${formatSpan(log.seconds)}`,
    mutated,
  ]);
}

function refusalsOf({ found, requests, blockers }: ClusterCounts): string | undefined {
  if (blockers.length === 0) return undefined;
  const what = [
    found.deny > 0 && count(found.deny, 'finding'),
    requests.wouldDeny > 0 && count(requests.wouldDeny, 'request'),
  ];
  const others = blockers.length > MOST_NAMED ? ` and ${blockers.length - MOST_NAMED} more` : '';
  return `${what.filter(Boolean).join(' and ')} would be refused by ${blockers.slice(0, MOST_NAMED).join(', ')}${others}`;
}

function scanDoubt({ cluster: { scan } }: ClusterCounts, { hasScans }: ReportData): string | undefined {
  if (!hasScans || scan.status === 'complete') return undefined;
  if (scan.status === 'never scanned') return scan.status;
  return `${scan.status === 'unreachable' ? scan.status : `an ${scan.status} scan`}: ${scan.causes[0] ?? 'no cause is recorded'}`;
}

/** Each source that was given must speak for the cluster. */
function doubtsOf(counts: ClusterCounts, data: ReportData, { policy, namespace }: Filters): Reasons {
  const { cluster, requests, foundBy, requestsBy } = counts;
  // Beside a scan, it is enough that the cluster calls at all: a quiet namespace has been judged by the scan.
  const isSilent =
    data.log && (data.hasScans ? !cluster.log?.validates && !cluster.prefilter?.isProbed : requests.reviews === 0);
  return [
    scanDoubt(counts, data),
    policy !== undefined && !foundBy.has(policy) && !requestsBy.has(policy) && `${policy} was not evaluated here`,
    isSilent && whySilent(cluster),
    namespace !== undefined && data.log?.isByNamespace === false && 'the log has too many namespaces to keep apart',
    requests.unjudged > 0 && `a policy failed on ${count(requests.unjudged, 'request')} and gave no verdict`,
  ];
}

function whySilent({ prefilter }: ClusterData): string {
  if (!prefilter) return 'no evidence in the log, which has no validating review of it';
  return prefilter.isProbed
    ? 'its probe arrives, and its prefilter spared every write: a scan shows whether it complies'
    : 'its prefilter may have spared every write, or its calls may not arrive: run "pratique doctor", whose probe always calls';
}
