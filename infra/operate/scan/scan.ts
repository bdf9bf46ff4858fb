import { CannotScan } from '../../../lib/background/scan/namespaces.ts';
import { type ScanReport, type ScanSettings, scanPart } from '../../../lib/background/scan/scan.ts';
import { UserError } from '../../input/diagnostics.ts';

export type { ScanReport };

/** The whole cluster in one go. */
export function scanCluster(settings: ScanSettings): Promise<ScanReport> {
  return scanPart(settings).catch((error: unknown) => {
    throw error instanceof CannotScan ? new UserError(error.message, error.help) : error;
  });
}
