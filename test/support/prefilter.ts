// A project's prefilters beside its real policies, in this process.

import { admissionRoute } from '../../functions/admission.ts';
import { layoutOf, writtenEntries } from '../../infra/deploy/manifests/layout.ts';
import { callerOf } from '../../infra/offline/prefilter.ts';
import { instantiate } from '../../infra/project/instantiate.ts';
import { loadProject } from '../../infra/project/load.ts';
import { mutate } from '../../lib/admission/mutate.ts';
import { validate } from '../../lib/admission/validate.ts';
import { PHASES, type Phase } from '../../lib/fleet/plan.ts';
import { stringifyJson } from '../../lib/json/json.ts';
import { matchesRule } from '../../lib/kubernetes/rule.ts';
import { selectsNamespace } from '../../lib/policy/namespace-selection.ts';

/** Whether an answer holds anything but that the request is allowed. */
export function saysSomething({ allowed, uid: _, ...rest }) {
  return !allowed || Object.keys(rest).length > 0;
}

/** Gives a way to pair each cluster's prefilters with its policies, by the cluster's place in the fleet file. */
export async function loadPrefiltered(folder) {
  const project = await loadProject(folder);
  const { fleet, preview } = await instantiate(project);
  return {
    project,
    fleet,
    pair: (place = 0) => pairOf(fleet, preview, { ...fleet.definition.clusters[place], prefilter: true }),
  };
}

/** `compare` gives, for each entry whose rules match a review, whether it is called and what it would say. */
async function pairOf(fleet, preview, cluster) {
  const own = layoutOf(fleet, cluster);
  const caller = await callerOf(fleet, cluster);
  const routes = {
    mutate: admissionRoute(fleet, 'mutate', mutate),
    validate: admissionRoute(fleet, 'validate', validate, preview),
  };

  async function compare(review, phases: readonly Phase[] = PHASES) {
    const { request } = review;
    const results = [];
    for (const phase of phases) {
      const called = caller(phase, request, {}).map(({ index }) => index);
      for (const { entry: written, index, scope, isLate } of writtenEntries(own, phase)) {
        const { rules, namespaceSelector } = written;
        const isSent = rules.some((rule) => matchesRule(rule, request, request.resource.version));
        if (isLate || !isSent || !selectsNamespace(namespaceSelector, request, {})) continue;
        const entry = { spans: own.assignment[phase][index], drift: false };
        const call = {
          cluster: cluster.name,
          strength: 'strong' as const,
          scope,
          entry,
          now: new Date(),
          timeoutMs: 60_000,
        };
        const { response } = JSON.parse((await routes[phase].answer({ ...call, body: stringifyJson(review) })).body);
        results.push({ phase, index, isCalled: called.includes(index), speaks: saysSomething(response), response });
      }
    }
    return results;
  }
  return { cluster, layout: own.layout, compare };
}
