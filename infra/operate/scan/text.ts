import { describeObject } from '../../../lib/background/offline/object-name.ts';
import { type Finding, isRefused } from '../../../lib/background/scan/findings.ts';
import { paint, printable } from '../../terminal/output.ts';
import { plural } from '../../terminal/words.ts';
import type { ScanReport } from './scan.ts';

export function formatFindings(findings: readonly Finding[]): string[] {
  const lines: string[] = [];
  let lastHeading: string | undefined;
  for (const finding of findings) {
    const { policy, action, exception, workload, objects, violations } = finding;
    const heading = `${policy} (${exception ? `excepted by ${exception}` : action})`;
    if (heading !== lastHeading)
      lines.push(...(lastHeading ? [''] : []), paint(isRefused(finding) ? 'red' : 'yellow', heading));
    lastHeading = heading;
    const isAlone = objects.length === 1 && objects[0] === describeObject(workload);
    lines.push(`  ${printable(describeObject(workload))}${isAlone ? '' : `, ${plural(objects.length, 'object')}`}`);
    for (const { field, message } of violations)
      lines.push(`    ${printable(field ? `${field}: ${message}` : message)}`);
  }
  return lines.length > 0 ? [...lines, ''] : [];
}

export function countRefused({ findings }: ScanReport): number {
  return new Set(findings.filter(isRefused).flatMap(({ objects }) => objects)).size;
}

export function formatSummary(report: ScanReport, cluster: string): string {
  const outcome = `${countRefused(report) || 'none'} would be refused under deny`;
  const { gaps, unread } = report;
  const doubt = gaps.length > 0 ? ', but the scan is incomplete' : unread.length > 0 ? ', of what you may read' : '';
  return `${plural(report.judged, 'object')} scanned for ${cluster}: ${outcome}${doubt}`;
}

export function formatSpared({ prefilter, judged }: ScanReport): string[] {
  if (!prefilter || judged === 0) return [];
  const share = (count: number): string => `${count} (${Math.floor((100 * count) / judged)}%)`;
  return [
    `Made again, ${share(prefilter.spared)} would make no call, and ${share(prefilter.outlast)} would get through an outage`,
  ];
}
