import { PHASES } from '../../lib/fleet/plan.ts';
import { servedAs } from '../../lib/kubernetes/registry/index.ts';
import type { AdmissionRequest } from '../../lib/kubernetes/request.ts';
import { matchesRules } from '../../lib/policy/match.ts';
import type { OfflineCluster } from './offline-cluster.ts';

/** Says which policies the API server would convert this request for. Only it can convert. */
export function unconvertedPolicies(request: AdmissionRequest, { fleet, cluster, crds }: OfflineCluster): string[] {
  const { group, version, kind } = request.kind;
  const policies = PHASES.flatMap((phase) => fleet.plan(cluster, phase).policies);
  return policies.flatMap(({ policy: { name, match } }) => {
    if (match.matchPolicy === 'Exact' || matchesRules(match, request)) return [];
    const wanted = match.rules
      .flatMap(({ apiVersions }) => apiVersions)
      .find(
        (other) =>
          other !== version &&
          matchesRules(match, { ...request, resource: { ...request.resource, version: other } }) &&
          servedAs(`${group}/${other}`, kind, crds),
      );
    return wanted
      ? `[${name}] judges this as ${group}/${wanted}, and only an API server can convert it: write it in that version`
      : [];
  });
}
