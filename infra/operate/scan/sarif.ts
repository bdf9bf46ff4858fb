import { createHash } from 'node:crypto';
import { describeObject } from '../../../lib/background/offline/object-name.ts';
import type { ScanRecord } from '../../../lib/background/scan-record.ts';
import type { Position } from '../../input/diagnostics.ts';
import { LEVELS, UNEVALUATED } from '../../offline/check/annotations.ts';
import { sarifLog, sarifResult } from '../../offline/check/sarif.ts';

/** Code scanning wants a file for each result. A stored object has none, so it gets its cluster's entry in the fleet file. */
export function formatScanSarif(records: readonly ScanRecord[], entryOf: (cluster: string) => Position): string {
  const results = records.flatMap(({ cluster, causes, findings }) => {
    const at = entryOf(cluster);
    // Results that share a line would otherwise be told apart only by their order.
    const result = (rule: string, level: string, text: string): { ruleId: string; partialFingerprints: object } => ({
      ...sarifResult(rule, level, `${cluster}: ${text}`, at),
      partialFingerprints: {
        primaryLocationLineHash: createHash('sha256').update(`${cluster}\n${rule}\n${text}`).digest('hex'),
      },
    });
    const open = findings.filter(({ exception }) => exception === undefined);
    return [
      ...open.flatMap(({ policy, action, workload, violations }) =>
        violations.map(({ field, message }) =>
          result(
            policy,
            LEVELS[action] as string,
            [describeObject(workload), field, message].filter(Boolean).join(': '),
          ),
        ),
      ),
      ...causes.map((cause) => result(UNEVALUATED, 'error', cause)),
    ];
  });
  return `${sarifLog(results)}\n`;
}
