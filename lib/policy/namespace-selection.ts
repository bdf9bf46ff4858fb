import type { AdmissionRequest } from '../kubernetes/request.ts';
import { isNamespaceRequest } from '../kubernetes/rule.ts';
import {
  allOfSelectors,
  type LabelSelector,
  type Labels,
  matchesSelector,
  NAMESPACE_NAME_LABEL,
} from '../kubernetes/selector.ts';

/** Applies a namespace selector as the API server does. Undefined when that takes labels that are not known. */
export function selectsNamespace(
  selector: LabelSelector | undefined,
  request: AdmissionRequest,
  knownLabels: Labels | undefined,
): boolean | undefined {
  if (!selector) return true;
  if (isNamespaceRequest(request)) {
    // A Namespace is matched on its own labels: the new ones when it is being written.
    const written = !request.subResource && request.object;
    const namespace = written || request.oldObject || request.object;
    if (namespace) return matchesSelector(selector, namespace.metadata?.labels);
  }
  if (!request.namespace) return true;
  const nameLabel = { [NAMESPACE_NAME_LABEL]: request.namespace };
  if (knownLabels) return matchesSelector(selector, { ...knownLabels, ...nameLabel });

  const requirements = allOfSelectors(selector)?.matchExpressions ?? [];
  const onName = requirements.filter(({ key }) => key === NAMESPACE_NAME_LABEL);
  if (!matchesSelector({ matchExpressions: onName }, nameLabel)) return false;
  return onName.length === requirements.length || undefined;
}
