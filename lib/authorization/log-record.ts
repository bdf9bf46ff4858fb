import { truncate } from '../admission/messages.ts';
import { type AccessRequest, verbOf } from '../kubernetes/access-request.ts';
import type { AccessVerdict } from '../policy/authorizer.ts';
import { summarizeError } from '../support/errors.ts';
import type { AccessDecision, Step } from './chain.ts';

const MAX_GROUPS = 32;
const VERDICTS = { allow: 'allowed', deny: 'denied', 'no-opinion': 'no-opinion' } as const;

/** An authorization decision as it is logged: no `extra`, no selector, and no text of a thrown error. */
export interface AccessRecord {
  /** Made by the handler, since a SubjectAccessReview has none. */
  uid: string;
  user: string;
  groups: string[];
  verb: string;
  group?: string;
  resource?: string;
  subResource?: string;
  namespace?: string;
  name?: string;
  path?: string;
  verdict: (typeof VERDICTS)[AccessVerdict];
  /** Who decided, and by what. Absent for no opinion. */
  authorizer?: string;
  rule?: string;
  steps: StepRecord[];
}

export type StepRecord = Pick<Step, 'authorizer' | 'verdict' | 'waived' | 'reason'> & { error?: string };

export function accessRecord(request: AccessRequest, { verdict, steps }: AccessDecision, uid: string): AccessRecord {
  const { resourceAttributes: target, nonResourceAttributes } = request;
  const decider = verdict === 'no-opinion' ? undefined : steps.at(-1);
  return {
    uid,
    user: brief(request.user) ?? '',
    groups: request.groups.slice(0, MAX_GROUPS).map((group) => brief(group) ?? ''),
    verb: brief(verbOf(request)) ?? '',
    group: brief(target?.group),
    resource: brief(target?.resource),
    subResource: brief(target?.subresource),
    namespace: brief(target?.namespace),
    name: brief(target?.name),
    path: brief(nonResourceAttributes?.path),
    verdict: VERDICTS[verdict],
    authorizer: decider?.authorizer,
    rule: brief(decider?.rule),
    steps: steps.map(({ authorizer, verdict, waived, reason, failure }) => ({
      authorizer,
      verdict,
      waived,
      reason: brief(reason),
      error: failure && summarizeError(failure.thrown),
    })),
  };
}

function brief(text: string | undefined): string | undefined {
  return text ? truncate(text, 512) : undefined;
}
