// What a cluster's webhook configurations depend on, in a form small enough to be kept with a deployment.

import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { variantOf } from '../../../lib/fleet/scope-s2.ts';
import { stringifyJson } from '../../../lib/json/json.ts';
import type { Rule } from '../../../lib/kubernetes/rule.ts';
import { type Requirements, requirementsOf } from '../../../lib/kubernetes/selector-logic.ts';
import { rightsFor } from '../../../lib/policy/needs.ts';
import { digest } from '../../../lib/support/digest.ts';
import { needsIn } from '../../project/needs.ts';
import type { Project } from '../../project/project.ts';

/** A validation that can refuse, or one that could stand in for such a one. */
export interface Listing {
  policy: string;
  /** Stands for all that decides what it finds: its params, its match and its exceptions. */
  variant: string;
  selector: Requirements;
  rules: readonly Rule[];
  enforcing: boolean;
  /** The rights that it needs, as `verb resource`. */
  rights: string[];
}

export interface Layout {
  listings: Listing[];
  /** Those of the reader role. Undefined for a cluster without live state. */
  rights?: string[];
}

export function layoutOf(project: Project, fleet: Fleet, cluster: Cluster): Layout {
  const rights = project.states.get(cluster.name)?.live ? rightsOf(needsIn(project, cluster).reads) : undefined;
  return { listings: listingsOf(fleet, cluster), rights };
}

export function listingsOf(fleet: Fleet, cluster: Cluster): Listing[] {
  return fleet.plan(cluster, 'validate').policies.map((planned) => ({
    policy: planned.policy.name,
    variant: digest(variantOf(planned, 8) + stringifyJson(planned.exceptions), 8),
    selector: requirementsOf(planned.policy.match.namespaceSelector),
    rules: planned.policy.match.rules,
    enforcing: planned.action === 'deny',
    rights: rightsOf(planned.policy.reads),
  }));
}

function rightsOf(needs: Parameters<typeof rightsFor>[0]): string[] {
  return rightsFor(needs).flatMap(({ apiGroups: [group], resources: [resource], verbs }) =>
    verbs.map((verb) => `${verb} ${resource}${group ? `.${group}` : ''}`),
  );
}
