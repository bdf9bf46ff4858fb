import type { StepRecord } from '../../../lib/authorization/log-record.ts';

const WAIVERS = { audit: 'only logged, under audit', system: 'waived for system traffic' };

/** One step of an authorizer chain, as `can-i` and `explain` show it. */
export function describeStep({ authorizer, verdict, reason, waived, error }: StepRecord): string {
  const notes = [reason, error && `error: ${error}`, waived && `(${WAIVERS[waived]})`].filter(Boolean);
  return [verdict.replace('-', ' ').padEnd(10), `[${authorizer}]`, ...notes].join(' ');
}
