// What a policy says may quote anything that it saw. This decides who is shown how much of it.

import type { ResourceType } from '../kubernetes/resources.ts';
import type { Violation } from '../policy/policy.ts';
import type { PolicyResult } from './decision.ts';
import { withoutPasswords } from './redact.ts';

const WITHHELD = 'its message is not kept, since it may quote a Secret';

export function isSecret({ apiVersion, kind }: ResourceType): boolean {
  return kind === 'Secret' && apiVersion === 'v1';
}

/** An error's own text is replaced by its summary, which holds nothing of any object. */
export function summarized(violation: Violation): Violation {
  return violation.error === undefined ? violation : { ...violation, message: `policy error: ${violation.error}` };
}

/** The only form in which a result may reach anyone but the requester: in a log, a scan or a plan. */
export function storable(result: PolicyResult): PolicyResult {
  const violations = result.violations.map((violation) => {
    const { error, field, message } = violation;
    const told = error === undefined && result.sawSecret ? WITHHELD : withoutPasswords(message);
    return summarized({ ...violation, field: field && withoutPasswords(field), message: told });
  });
  return { ...result, violations, ignoredError: result.ignoredError && summarized(result.ignoredError) };
}
