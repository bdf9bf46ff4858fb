// What a plan would say of a request that came through another plan's webhook entry.

import type { PlannedPolicy } from '../fleet/plan.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { selectorDigest } from '../policy/match.ts';
import { selectsNamespace } from '../policy/namespace-selection.ts';
import type { Decision } from './decision.ts';
import type { Evaluation } from './evaluation.ts';
import { namespaceLabelsFor } from './namespace-labels.ts';

export type Decide = (request: AdmissionRequest, evaluation: Evaluation) => Promise<Decision>;

/**
 * It refuses only what the plan is certain to refuse: a policy that may not apply in the namespace is left out, and the
 * object must fail whichever mutations apply. `metSelector` is the digest of a selector that the namespace meets.
 */
export async function tryWholePlan(
  request: AdmissionRequest,
  given: Evaluation,
  decide: Decide,
  metSelector: string | undefined,
): Promise<Decision> {
  const namespaceLabels = await namespaceLabelsFor(request, given);
  const applies = ({ policy: { match } }: PlannedPolicy): boolean =>
    selectsNamespace(match.namespaceSelector, request, namespaceLabels) ?? selectorDigest(match) === metSelector;
  const selection = { policies: given.selection.policies.filter(applies), namespaceSelected: true };
  const evaluation = { ...given, selection, namespaceLabels, isTrial: true };
  const objects = (await evaluation.preview?.(request, evaluation)) ?? [request.object];
  const decisions = await Promise.all(objects.map((object) => decide({ ...request, object }, evaluation)));
  return decisions.find(({ allowed }) => allowed) ?? (decisions[0] as Decision);
}
