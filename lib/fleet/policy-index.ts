import type { AdmissionRequest } from '../kubernetes/request.ts';
import { listed, splitResource } from '../kubernetes/rule.ts';
import { matchesRules } from '../policy/match.ts';
import type { PolicyWithSettings } from './definition.ts';

/** More than a cluster has resources. Callers can invent more. */
const MAX_REMEMBERED_RESOURCES = 2000;

/** Policies by group and resource, so that those for other resources cost a request nothing. */
export class PolicyIndex<T extends PolicyWithSettings> {
  readonly #policies: readonly T[];
  readonly #byResource = new Map<string, readonly T[]>();

  constructor(policies: readonly T[]) {
    this.#policies = policies;
  }

  matching(request: AdmissionRequest): T[] {
    const { group, resource } = request.resource;
    const key = `${group}/${resource}`;
    let candidates = this.#byResource.get(key);
    if (!candidates) {
      if (this.#byResource.size >= MAX_REMEMBERED_RESOURCES) this.#byResource.clear();
      candidates = this.#policies.filter(({ policy }) =>
        policy.match.rules.some(
          (rule) =>
            listed(rule.apiGroups, group) &&
            rule.resources.some((pattern) => listed([splitResource(pattern)[0]], resource)),
        ),
      );
      this.#byResource.set(key, candidates);
    }
    return candidates.filter(({ policy }) => matchesRules(policy.match, request));
  }
}
