import { writeFileSync } from 'node:fs';
import { describeObject } from '../../../lib/background/offline/object-name.ts';
import { type Finding, isRefused } from '../../../lib/background/scan/findings.ts';
import { CannotScan } from '../../../lib/background/scan/namespaces.ts';
import { type ScanReport, type ScanSettings, scanPart } from '../../../lib/background/scan/scan.ts';
import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import { verbsOf } from '../../../lib/cluster/scoped.ts';
import type { StateNeed } from '../../../lib/cluster/state.ts';
import { UserError } from '../../input/diagnostics.ts';
import { toYaml } from '../../input/to-yaml.ts';
import { paint, printable } from '../../terminal/output.ts';
import { plural } from '../../terminal/words.ts';

/** The whole cluster in one go. */
export function scanCluster(settings: ScanSettings): Promise<ScanReport> {
  return scanPart(settings).catch((error: unknown) => {
    throw error instanceof CannotScan ? new UserError(error.message, error.help) : error;
  });
}

/** Writes all objects of the kinds that are read, or nothing. Gives their number. */
export async function writeSnapshot(
  client: KubernetesClient,
  needs: readonly StateNeed[],
  file: string,
): Promise<number> {
  const read = needs.filter((need) => verbsOf(need).some((verb) => verb !== 'create'));
  const types = new Map(read.map((need) => [`${need.apiVersion} ${need.kind}`, need]));
  const items: object[] = [];
  try {
    for (const { apiVersion, kind, resource } of types.values()) {
      // Left in, the version would make each snapshot differ from the last.
      for (const object of await client.list({ apiVersion, kind, resource }))
        items.push({ ...object, metadata: { ...object.metadata, resourceVersion: undefined } });
    }
  } catch (error) {
    throw new UserError((error as Error).message, 'a snapshot needs the right to list those kinds in all namespaces');
  }
  writeFileSync(file, toYaml([{ apiVersion: 'v1', kind: 'List', items }]), {
    mode: types.has('v1 Secret') ? 0o600 : 0o666,
  });
  return items.length;
}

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
  return `${plural(report.judged, 'object')} scanned for ${cluster}: ${outcome}${report.gaps.length > 0 ? ', but the scan is incomplete' : ''}`;
}
