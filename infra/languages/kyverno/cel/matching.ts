// What a Kyverno policy says for itself that a native one leaves to its binding, with Kyverno's defaults.

import { intersectRules } from '../../../../lib/kubernetes/rule.ts';
import { type Match, narrowMatch } from '../../../../lib/policy/match.ts';
import { type Diagnostics, didYouMean } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';
import { homeOf, homeSelector } from '../common/policy.ts';
import { type CelPolicySpec, KYVERNO_CONTROLLERS } from './documents.ts';

export function checkEvaluationMode(spec: Source<CelPolicySpec>, diagnostics: Diagnostics): void {
  const { evaluation } = spec.value;
  if (evaluation?.mode && evaluation.mode !== 'Kubernetes') {
    const advice = 'Pratique judges only requests to Kubernetes: leave the policy to Kyverno';
    diagnostics.error(spec.at('evaluation', 'mode'), `cannot run the evaluation mode ${evaluation.mode}`, advice);
  }
}

/** A namespaced policy acts only in its own namespace. */
export function confined(match: Match, policy: Document<CelPolicySpec>): Match {
  const home = homeOf(policy);
  if (!home) return match;
  const all = ['*'] as const;
  const rules = intersectRules(match.rules, [
    { apiGroups: all, apiVersions: all, operations: all, resources: ['*/*'], scope: 'Namespaced' },
  ]);
  return narrowMatch({ ...match, rules }, { namespaceSelector: homeSelector(home) });
}

/** The workloads that autogen covers. Kyverno generates only for one plain rule that names just `pods`. */
export function controllersOf(spec: Source<CelPolicySpec>, match: Match, diagnostics: Diagnostics): string[] {
  const [rule, ...others] = match.rules;
  const isPlain =
    others.length === 0 &&
    !match.excludeRules?.length &&
    !match.objectSelectors?.length &&
    !rule?.resourceNames?.length;
  if (!isPlain || String([rule?.apiGroups, rule?.apiVersions, rule?.resources]) !== ',v1,pods') return [];
  const wanted = spec.value.autogen?.podControllers?.controllers ?? KYVERNO_CONTROLLERS;
  return wanted.filter((name, i) => {
    if (KYVERNO_CONTROLLERS.includes(name)) return true;
    const at = spec.at('autogen', 'podControllers', 'controllers', i);
    diagnostics.warn(
      at,
      `autogen has no controller "${name}", and passes it over`,
      didYouMean(name, KYVERNO_CONTROLLERS),
    );
    return false;
  });
}
