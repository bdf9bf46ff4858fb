import type { PolicyRecord } from '../../../lib/admission/log-record.ts';
import { paint, printable } from '../../terminal/output.ts';
import { type AccessLine, type AdmissionLine, type DecisionLine, targetOf } from './lines.ts';
import { describeStep } from './steps.ts';

/** One decision in words: who asked for what, and what each policy or authorizer said. */
export function explanation(line: DecisionLine): string {
  const { verdict, namespace, cluster, time, phase, build, durationMs, uid } = line;
  const asked = `${line.phase === 'authorize' ? line.verb : line.operation} ${targetOf(line)}${namespace ? ` (namespace ${namespace})` : ''}`;
  const details = [
    `id       ${uid}`,
    `time     ${time}`,
    `cluster  ${cluster}${line.phase === 'authorize' ? '' : ` (enforcement: ${line.enforcement})`}`,
    `user     ${line.user}${line.phase === 'authorize' ? ` (groups: ${line.groups.join(', ')})` : ''}`,
    `handler  ${phase}, build ${build}, ${durationMs} ms`,
    '',
    ...(line.phase === 'authorize' ? accessDetails(line) : admissionDetails(line)),
  ];
  const heading = `${printable(asked)}: ${paint(verdict === 'denied' ? 'red' : 'green', printable(verdict.replace('-', ' ')))}`;
  return [heading, ...details.map((detail) => `  ${printable(detail)}`.trimEnd())].join('\n');
}

function accessDetails({ steps, rule }: AccessLine): string[] {
  return steps.length === 0
    ? ['No authorizer was asked.']
    : [...steps.map(describeStep), ...(rule ? ['', `rule: ${rule}`] : [])];
}

function admissionDetails({ policies, dryRun, drift }: AdmissionLine): string[] {
  return [
    ...(policies.length === 0 ? ['No policy matched.'] : policies.flatMap(policyDetails)),
    ...(dryRun ? ['This was a dry run.'] : []),
    ...(drift ? ['The cluster\'s webhook configuration was stale: apply "pratique manifests" again.'] : []),
  ];
}

function policyDetails(policy: PolicyRecord): string[] {
  const {
    name,
    binding,
    outcome,
    action = '',
    exception,
    violations = [],
    violationCount,
    ignoredError,
    paths,
  } = policy;
  const say = (label: string, text: string): string =>
    `${label.padEnd(8)} [${name}${binding ? `, binding ${binding}` : ''}] ${text}`;
  const excuse = exception ? ` (exception ${exception})` : '';
  const found = violations.map(({ field, message }) =>
    say(exception ? 'excepted' : action, `${field ? `${field}: ` : ''}${message}${excuse}`),
  );
  if (violationCount) found.push(say('', `and ${violationCount - violations.length} more`));
  if (ignoredError) found.push(say('ignored', `${ignoredError}, under failurePolicy: Ignore`));
  if (paths?.length)
    found.push(
      say('mutate', `${exception || action === 'audit' ? 'would change' : 'changed'} ${paths.join(', ')}${excuse}`),
    );
  return found.length > 0
    ? found
    : [say(outcome, outcome === 'skipped' ? "the namespace's labels were not known" : '')];
}
