import { acts } from '../../../lib/admission/decision.ts';
import { equalJson, getOwn, isRecord } from '../../../lib/json/json.ts';
import type { Admission } from '../admit.ts';
import { describeRemark, diffLines, labelledLine, type Remark, remarkLine, remarksOf } from '../lines.ts';
import type { Expectation } from './cases.ts';

/** Lines that say how the outcome differs from what was expected, and then what it was. None when it is as expected. */
export function mismatches(expect: Expectation, admission: Admission): string[] {
  const { verdict, results, before, after, gaps } = admission;
  const remarks = remarksOf(results);
  const says = (wanted: Remark['action'], text: string): boolean =>
    remarks.some((remark) => remark.action === wanted && describeRemark(remark).includes(text));
  const lines = gaps.map(({ message }) => labelledLine('error', 'red', message));

  for (const name of admission.wronglySkipped ?? [])
    lines.push(`${name} has something to say, and its skipWhen would have kept the cluster from asking`);
  if (gaps.length === 0 && expect.allowed !== undefined && expect.allowed !== (verdict === 'allowed')) {
    lines.push(`expected it to be ${expect.allowed ? 'allowed' : 'denied'}, but it was ${verdict}`);
  }
  const denials = results.filter((result) => acts(result, 'deny'));
  const onlyCrashed = denials.length > 0 && denials.every(({ outcome }) => outcome === 'error');
  if (expect.allowed === false && onlyCrashed && !expect.message) {
    lines.push('it was denied only because a policy failed; if that is meant, name the error as "message"');
  }
  if (expect.policy && !results.some(({ policy, outcome }) => policy === expect.policy && outcome === 'violation')) {
    lines.push(`expected ${expect.policy} to find a violation`);
  }
  if (expect.message && !says('deny', expect.message))
    lines.push(`expected a denial with ${JSON.stringify(expect.message)}`);
  if (expect.warning && !says('warn', expect.warning))
    lines.push(`expected a warning with ${JSON.stringify(expect.warning)}`);
  if (typeof expect.mutated === 'boolean') {
    if (expect.mutated === equalJson(before, after))
      lines.push(`expected ${expect.mutated ? 'a' : 'no'} mutation`, ...diffLines(before, after));
  } else if (expect.mutated) {
    const found = partOf(after, expect.mutated);
    if (!equalJson(found, expect.mutated))
      lines.push('the object differs (- expected, + found):', ...diffLines(expect.mutated, found));
  }
  return lines.length > 0 ? [...lines, ...remarks.map(remarkLine)] : [];
}

/** What `actual` has at the keys that `shape` names. A list keeps its length, so that an extra item shows. */
function partOf(actual: unknown, shape: unknown): unknown {
  if (Array.isArray(actual) && Array.isArray(shape)) return actual.map((item, index) => partOf(item, shape[index]));
  if (!isRecord(shape) || !isRecord(actual ?? {})) return actual ?? null;
  return Object.fromEntries(
    Object.keys(shape).map((key) => [key, partOf(getOwn(actual as Record<string, unknown>, key), shape[key])]),
  );
}
