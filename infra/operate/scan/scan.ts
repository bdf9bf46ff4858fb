import { CannotScan } from '../../../lib/background/scan/namespaces.ts';
import { type ScanReport as PartReport, type ScanSettings, scanPart } from '../../../lib/background/scan/scan.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import { UserError } from '../../input/diagnostics.ts';
import { callerOf } from '../../offline/prefilter.ts';

export interface ScanReport extends PartReport {
  /** With a prefilter: how many of the objects would make no call, and how many none that fails closed. */
  prefilter?: { spared: number; outlast: number };
}

/** The whole cluster in one go. */
export async function scanCluster(settings: ScanSettings): Promise<ScanReport> {
  const { fleet, cluster } = settings;
  const caller = cluster.prefilter ? await callerOf(fleet, { ...cluster, enforcement: 'deny' }) : undefined;
  const calling = new Set<unknown>();
  const blocked = new Set<unknown>();
  const onJudged: ScanSettings['onJudged'] = (object, requests, labels, results) => {
    settings.onJudged?.(object, requests, labels, results);
    const { uid } = object.metadata;
    const calls = PHASES.flatMap((phase) => (requests[phase] && caller?.(phase, requests[phase], labels)) ?? []);
    if (calls.length > 0) calling.add(uid);
    if (calls.some(({ failsOpen }) => !failsOpen)) blocked.add(uid);
  };
  const report = await scanPart({ ...settings, onJudged }).catch((error: unknown) => {
    throw error instanceof CannotScan ? new UserError(error.message, error.help) : error;
  });
  return {
    ...report,
    prefilter: caller && { spared: report.judged - calling.size, outlast: report.judged - blocked.size },
  };
}
