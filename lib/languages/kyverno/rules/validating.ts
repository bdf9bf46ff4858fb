// A ClusterPolicy's validate rule as a Policy.

import type { Json } from '../../../json/json.ts';
import type { AdmissionRequest } from '../../../kubernetes/request.ts';
import { isClusterScoped } from '../../../kubernetes/rule.ts';
import type { LabelSelector } from '../../../kubernetes/selector.ts';
import type { ValidatingPolicy, Violation } from '../../../policy/policy.ts';
import { SummarizedError } from '../../../support/errors.ts';
import { startMeter } from '../../jmespath/meter.ts';
import { matchesAny } from '../../jmespath/wildcard.ts';
import type { Review } from '../review.ts';
import { type ContainerViolation, type Judging, judging, type Verdict } from '../review.ts';
import { isCleanup, isReplicaSetUpkeep } from '../upkeep.ts';
import type { Variables } from '../variables.ts';
import type { Check, Subject } from './checks.ts';
import { type Candidate, selectsNamespace } from './matching.ts';
import { enter, isMatched, type Rule, type Rules, rulesFor, waiversFor } from './rule.ts';

/** Where a failure action holds. The last choice of a rule holds everywhere. */
export interface ActionChoice {
  namespaces?: string[];
  namespaceSelector?: LabelSelector;
  enforce: boolean;
}

interface ValidateRule extends Rule<Check> {
  actions: readonly ActionChoice[];
  /** An update passes when the old object fails the rule too. */
  allowsExisting: boolean;
  /** It is not written for deletions, and so is not meant to keep a namespace from going. */
  ignoresCleanup: boolean;
  autogen: boolean;
}

export interface ValidateRules extends Rules<ValidateRule> {
  /** The instance stands for the places that have this action. Another has the rest. */
  enforce: boolean;
}

/** How many containers get a violation of their own. */
const MAX_CONTAINERS = 16;

/** `load` is called on first use. */
export function validatingRule(
  traits: Omit<ValidatingPolicy, 'validate'>,
  load: () => ValidateRules,
): ValidatingPolicy & Judging {
  let rules: ValidateRules | undefined;
  return judging(traits, (review) => {
    rules ??= load();
    startMeter(review.context);
    return judgeRules(rules, review);
  });
}

function judgeRules(instance: ValidateRules, review: Review): Verdict {
  const candidate = { review, selected: instance.selected };
  let verdict: Verdict = 'none';
  for (const rule of rulesFor(instance, review)) {
    if (enforces(rule, candidate) === instance.enforce) verdict = judgeRule(rule, candidate, instance.enforce);
    if (verdict !== 'skip' && verdict !== 'none') break;
  }
  return verdict;
}

function enforces({ actions }: ValidateRule, candidate: Candidate): boolean | undefined {
  const { request } = candidate.review;
  return actions.find(
    ({ namespaces, namespaceSelector }) =>
      (!namespaces || matchesAny(namespaces, isClusterScoped(request) ? '' : (request.namespace as string))) &&
      (!namespaceSelector || selectsNamespace(namespaceSelector, candidate)),
  )?.enforce;
}

function judgeRule(rule: ValidateRule, candidate: Candidate, enforce: boolean): Verdict {
  const { request, context } = candidate.review;
  if (rule.ignoresCleanup && isCleanup(request)) return 'skip';
  if (rule.autogen && isReplicaSetUpkeep(request)) return 'skip';
  const variables = enter(rule, candidate);
  const waivers = variables && waiversFor(rule, candidate, variables);
  if (!variables || !waivers) return isMatched(rule, candidate) ? 'skip' : 'none';
  const subject = { value: (request.object ?? null) as unknown as Json, waivers };
  const verdict = rule.body(variables, subject);
  if (typeof verdict === 'string') return verdict;
  // Kyverno makes no allowance for an audited rule. Here the fleet file may be enforcing that rule.
  const allowsExisting = rule.allowsExisting && (enforce || !context.auditsExistingViolations);
  if (allowsExisting && request.operation === 'UPDATE' && failedBefore(rule, candidate, subject)) return 'skip';
  return byContainer(verdict, rule, variables, subject);
}

/** Undefined for a fault of the evaluation. Waiting for the cluster is none. */
function unlessFaulty(run: () => Verdict | undefined): Verdict | undefined {
  try {
    return run();
  } catch (thrown) {
    if (thrown instanceof SummarizedError) return undefined;
    throw thrown;
  }
}

/** Judges the old object as if it were being created. */
function failedBefore(rule: ValidateRule, { review, selected }: Candidate, subject: Subject): boolean {
  const { oldObject } = review.request;
  if (!oldObject) return false;
  const request: AdmissionRequest = { ...review.request, operation: 'CREATE', object: oldObject, oldObject: null };
  const verdict = unlessFaulty(() => {
    const variables = enter(rule, { review: { ...review, request }, selected, anonymous: true });
    return variables && rule.body(variables, { ...subject, value: oldObject as unknown as Json });
  });
  return Array.isArray(verdict);
}

/**
 * A check stops at the first container that fails it. An exception for that container's image must not hide the
 * others, so the check goes on without it. What is left unknown names no image, and so no such exception covers it.
 */
function byContainer(
  first: ContainerViolation[],
  { name, body }: ValidateRule,
  variables: Variables,
  subject: Subject,
): Violation[] {
  const violations: Violation[] = [];
  const spared = new Set<Json>();
  let findings: Verdict = first;
  while (typeof findings !== 'string') {
    const container: ContainerViolation['container'] =
      spared.size < MAX_CONTAINERS ? findings[0]?.container : undefined;
    const next: Verdict | undefined =
      container && unlessFaulty(() => body(variables, { ...subject, spared: spared.add(container) }));
    for (const { container: _, ...violation } of findings) {
      violations.push({ ...violation, check: name, ...(next && { image: container?.image as string }) });
    }
    findings = next ?? 'pass';
  }
  return violations;
}
