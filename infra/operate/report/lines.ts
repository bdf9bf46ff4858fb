import { Ajv } from 'ajv';
import type { AdmissionRecord, LogEnvelope } from '../../../lib/admission/log-record.ts';
import type { AccessRecord } from '../../../lib/authorization/log-record.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { flag, having, listOf, when } from '../../input/schema-parts.ts';

export type AdmissionLine = LogEnvelope & AdmissionRecord & { phase: 'mutate' | 'validate' };
export type AccessLine = LogEnvelope & AccessRecord & { phase: 'authorize' };
export type DecisionLine = AdmissionLine | AccessLine;

/** A call that got no decision. */
export interface FailureLine {
  event: 'rejected' | 'fault';
  time: string;
  cluster?: string;
  build?: string;
}

// Other keys are allowed throughout, so that a log of a newer build can be read.
const word = { type: 'string' };

const words = (names: string): Record<string, JsonSchema> =>
  Object.fromEntries(names.split(' ').map((name) => [name, word]));

const policy = having(words('name outcome'), {
  ...words('action binding exception ignoredError'),
  violations: listOf(having(words('message'), words('field'))),
  paths: listOf(word),
});
const admission = having({ ...words('operation resource enforcement'), policies: listOf(policy) }, { dryRun: flag });
const step = having(words('authorizer verdict'), words('reason error waived'));
const access = having({ verb: word, groups: listOf(word), steps: listOf(step) });
const decision = {
  ...having(
    { ...words('phase cluster build uid user verdict'), durationMs: { type: 'number', minimum: 0 } },
    words('group resource subResource namespace name path rule'),
  ),
  ...when({ properties: { phase: { const: 'authorize' } } }, access, admission),
};

const isLine = new Ajv({ strict: false, meta: false, validateSchema: false }).compile<DecisionLine | FailureLine>({
  ...having(
    { time: { ...word, pattern: '^\\d{4}-' }, event: { enum: ['decision', 'rejected', 'fault'] } },
    words('cluster'),
  ),
  ...when({ properties: { event: { const: 'decision' } } }, decision),
});

/**
 * `foreign` for the other lines that share a log, such as Lambda's own, and `damaged` for one of ours that was cut or
 * edited. What stands before the JSON is skipped, since `aws logs tail` and `kubectl logs` put a prefix there.
 */
export function parseLine(text: string): DecisionLine | FailureLine | 'foreign' | 'damaged' {
  if (!/"event": ?"(decision|rejected|fault)"/.test(text)) return 'foreign';
  try {
    const line: unknown = JSON.parse(text.slice(text.indexOf('{')));
    return isLine(line) && !Number.isNaN(Date.parse(line.time)) ? line : 'damaged';
  } catch {
    return 'damaged';
  }
}

/** Such as `deployments.apps/scale web`, or a path. */
export function targetOf(line: DecisionLine): string {
  if (line.phase === 'authorize' && line.path) return line.path;
  const { resource = '', group, subResource, name } = line;
  return `${resource}${group ? `.${group}` : ''}${subResource ? `/${subResource}` : ''}${name ? ` ${name}` : ''}`;
}
