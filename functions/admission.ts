import type { Decision } from '../lib/admission/decision.ts';
import type { Evaluation, Preview } from '../lib/admission/evaluation.ts';
import { admissionRecord } from '../lib/admission/log-record.ts';
import { SAFE_REVIEW_LENGTH, withSizeCheck } from '../lib/admission/object-size.ts';
import { isProbe, writeReceipt } from '../lib/admission/probe.ts';
import { writeResponse } from '../lib/admission/response.ts';
import { readReview } from '../lib/admission/review.ts';
import { type Decide, tryWholePlan } from '../lib/admission/trial.ts';
import type { Cluster } from '../lib/fleet/definition.ts';
import type { Fleet } from '../lib/fleet/fleet.ts';
import type { Phase } from '../lib/fleet/plan.ts';
import { readScope } from '../lib/installation/scope.ts';
import { parseJson, stringifyJson } from '../lib/json/json.ts';
import type { KubernetesObject } from '../lib/kubernetes/types.ts';
import { Deadline } from '../lib/support/deadline.ts';
import type { Route } from './route.ts';

export function admissionRoute(fleet: Fleet, phase: Phase, decide: Decide, preview?: Preview): Route {
  return {
    phase,
    acceptsUrlToken: true,
    async answer({ cluster: name, strength, scope, entry, body, now, timeoutMs, trial }) {
      const cluster = fleet.cluster(name) as Cluster;
      const review = readReview(body);
      const { request, pastLimit } = review;
      if (trial?.object) request.object = parseJson(trial.object) as KubernetesObject;
      const evaluation: Evaluation = {
        fleet,
        cluster,
        selection: fleet.plan(cluster, phase).select(request, trial ? undefined : entry),
        now,
        deadline: new Deadline(timeoutMs, now.getTime()),
        state: () => fleet.state(cluster),
        caller: strength,
        preview,
        pastLimit,
      };
      const judged: Decision = await (trial
        ? tryWholePlan(request, evaluation, decide, readScope(scope ?? '')?.selector)
        : decide(request, evaluation));
      const mayBeTooLarge = body.length > SAFE_REVIEW_LENGTH && evaluation.selection.policies.length > 0;
      const decision = mayBeTooLarge ? withSizeCheck(judged, request, cluster) : judged;
      const drift = entry?.drift === true;
      const receipt = isProbe(request) ? writeReceipt({ phase, build: fleet.definition.buildId, drift }) : undefined;
      const failed = decision.results.filter(({ outcome }) => outcome === 'error').map(({ policy }) => policy);
      return {
        body: writeResponse(review, decision, receipt),
        record: admissionRecord(request, cluster, decision, drift),
        counts: { Denials: decision.allowed ? 0 : 1, PolicyErrors: failed.length, Drift: drift ? 1 : 0 },
        summary: { denied: !decision.allowed, failed },
        mutated: decision.patch.length > 0 ? () => stringifyJson(decision.object) : undefined,
      };
    },
  };
}
