// Runs the mutations on the side, so that a validation can see an object that they have not been applied to yet.

import type { PlannedPolicy } from '../fleet/plan.ts';
import { equalJson } from '../json/json.ts';
import { withContainerDefaults } from '../kubernetes/defaults/pods.ts';
import { withoutSharedUnread } from '../kubernetes/managed-fields.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { follows, isCovered, isSatisfiable, requirementsOf } from '../kubernetes/selector-logic.ts';
import type { KubernetesObject, Pod } from '../kubernetes/types.ts';
import { selectorDigest } from '../policy/match.ts';
import { selectsNamespace } from '../policy/namespace-selection.ts';
import type { Evaluation, Preview } from './evaluation.ts';
import { runMutations } from './mutate.ts';
import { namespaceLabelsFor } from './namespace-labels.ts';

/** With more unknown selectors than this, each is tried alone and all together, and not in every combination. */
const MAX_COMBINED = 4;

export const preview: Preview = async (request, evaluation, options) => {
  const { fleet, cluster } = evaluation;
  const { policies: planned } = fleet.plan(cluster, 'mutate').select(request);
  // An audit is there to show what would happen once the cluster has moved on.
  const policies =
    cluster.enforcement === 'audit'
      ? planned.map((each) => ({ ...each, action: each.settings.enforcement ?? 'deny' }))
      : planned;
  if (policies.length === 0) return [request.object];
  const isUnknown = (planned: PlannedPolicy): boolean => selects(planned, request, evaluation) === undefined;
  const namespaceLabels = policies.some(isUnknown)
    ? await namespaceLabelsFor(request, evaluation)
    : evaluation.namespaceLabels;
  const informed = { ...evaluation, namespaceLabels };
  const selected = new Map(policies.map((planned) => [planned, selects(planned, request, informed)]));

  const objects: KubernetesObject[] = [];
  for (const assumed of combinationsOf(policies.filter((planned) => selected.get(planned) === undefined))) {
    const chosen = policies.filter(
      (planned) => selected.get(planned) ?? assumed.has(selectorDigest(planned.policy.match)),
    );
    const selection = { policies: chosen, namespaceSelected: true };
    const { object } = await runMutations(request, { ...informed, selection, isTrial: true });
    if (!objects.some((known) => known === object || equalJson(...withoutSharedUnread([known, object]))))
      objects.push(object);
  }
  const isPod = request.kind.kind === 'Pod' && request.kind.group === '';
  return options?.withDefaults && isPod ? objects.map((pod) => defaulted(pod as Pod, request)) : objects;
};

/** As the API server does between the phases. It would refuse a Pod that is too malformed for this. */
function defaulted(pod: Pod, { object }: AdmissionRequest): KubernetesObject {
  try {
    return pod === object ? pod : withContainerDefaults(pod);
  } catch {
    return pod;
  }
}

function selects(
  { policy: { match } }: PlannedPolicy,
  request: AdmissionRequest,
  evaluation: Evaluation,
): boolean | undefined {
  const { selection, namespaceLabels } = evaluation;
  const known = selectsNamespace(match.namespaceSelector, request, namespaceLabels);
  if (known !== undefined || !selection.namespaceSelected) return known;
  // The API server has applied the selector that all policies of the calling entry share.
  return follows(
    requirementsOf(selection.policies[0]?.policy.match.namespaceSelector),
    requirementsOf(match.namespaceSelector),
  );
}

/** Sets of selectors, by their digests, that a namespace might meet while it meets none of the others. */
function combinationsOf(unknown: readonly PlannedPolicy[]): Set<string>[] {
  const selectors = new Map(
    unknown.map((planned) => [
      selectorDigest(planned.policy.match),
      requirementsOf(planned.policy.match.namespaceSelector),
    ]),
  );
  const all = [...selectors.keys()];
  const requirementsFor = (met: readonly string[]): ReturnType<typeof requirementsOf> =>
    met.flatMap((key) => selectors.get(key) ?? []);
  const combinations =
    all.length > MAX_COMBINED
      ? [[], ...all.map((key) => [key]), all]
      : Array.from({ length: 2 ** all.length }, (_, bits) => all.filter((__, index) => bits & (1 << index)));
  const possible = combinations.filter((met) => isSatisfiable(requirementsFor(met)));
  const isExact = (met: readonly string[]): boolean =>
    !isCovered(
      requirementsFor(met),
      all.flatMap((key) => (met.includes(key) ? [] : [requirementsFor([key])])),
    );
  return (all.length > MAX_COMBINED ? possible : possible.filter(isExact)).map((met) => new Set(met));
}
