import { structuredPatch } from 'diff';
import type { PolicyResult } from '../../lib/admission/decision.ts';
import { describeViolation } from '../../lib/admission/messages.ts';
import type { Enforcement } from '../../lib/fleet/definition.ts';
import { positionInPolicies } from '../codegen/import-code.ts';
import { formatPosition } from '../input/diagnostics.ts';
import { toYaml } from '../input/to-yaml.ts';
import { paint, printable, type Style } from '../terminal/output.ts';

/** One thing that a policy found or did. */
export interface Remark {
  policy: string;
  /** `except`: an exception covers it. `ignore`: an error that `failurePolicy: Ignore` let pass. */
  action: Enforcement | 'except' | 'ignore' | 'mutate';
  field?: string;
  message: string;
  /** The policy's owner and link, with the last of its findings. */
  contact?: string;
}

const STYLES: Record<Remark['action'], Style> = {
  deny: 'red',
  warn: 'yellow',
  audit: 'cyan',
  except: 'dim',
  ignore: 'yellow',
  mutate: 'green',
};

export function remarksOf(results: readonly PolicyResult[]): Remark[] {
  return results.flatMap(({ policy, action, exception, violations, ignoredError, changes, contact }): Remark[] => {
    const under = exception ? ` (exception ${exception})` : '';
    if (ignoredError)
      return [{ policy, action: 'ignore', message: ignoredError.message + placeOf(ignoredError.thrown) }];
    if (violations.length === 0 && changes) {
      const paths = changes.map(({ path }) => path).join(', ');
      if (!exception && action !== 'audit') return [{ policy, action: 'mutate', message: `changed ${paths}` }];
      return [{ policy, action: exception ? 'except' : 'audit', message: `would change ${paths}${under}` }];
    }
    return violations.map(({ field, message, thrown }, index) => ({
      policy,
      action: exception ? 'except' : action,
      field,
      message: message + placeOf(thrown) + under,
      ...(contact && index === violations.length - 1 && { contact }),
    }));
  });
}

function placeOf(thrown: unknown): string {
  const position = positionInPolicies(thrown);
  return position ? ` (at ${formatPosition(position)})` : '';
}

export function describeRemark(remark: Remark): string {
  return describeViolation(remark.policy, remark) + (remark.contact ? ` (${remark.contact})` : '');
}

export function remarkLine(remark: Remark): string {
  return labelledLine(remark.action, STYLES[remark.action], describeRemark(remark));
}

export function labelledLine(label: string, style: Style, text: string): string {
  return `${paint(style, label.padEnd(6))} ${printable(text)}`;
}

/** A unified diff of two values as YAML, with keys sorted so that only real changes show. */
export function diffLines(before: unknown, after: unknown): string[] {
  const [left = '', right = ''] = [before, after].map((value) => toYaml([value as object], { sortMapEntries: true }));
  const { hunks } = structuredPatch('', '', left, right, '', '', { context: 2 });
  return hunks.flatMap(({ lines }, index) => [
    ...(index > 0 ? [paint('dim', ' ...')] : []),
    ...lines.map((line) =>
      paint(line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim', printable(line)),
    ),
  ]);
}
