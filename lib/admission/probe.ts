// Under `failurePolicy: Ignore`, a write that never reached the endpoint looks like one that was allowed.
// So the endpoint signs its answer to the dry run that `pratique doctor` makes, with a warning. The verdict is as ever.

import type { AdmissionRequest } from '../kubernetes/request.ts';

export const PROBE_NAME = 'pratique-doctor-probe';

export interface ProbeReceipt {
  phase: string;
  build: string;
  /** The cluster does not hold the layout of the newest build. */
  drift: boolean;
}

export function isProbe({ dryRun, name }: Pick<AdmissionRequest, 'dryRun' | 'name'>): boolean {
  return name === PROBE_NAME && dryRun === true;
}

export function writeReceipt({ phase, build, drift }: ProbeReceipt): string {
  return `${PROBE_NAME} phase=${phase} build=${build} drift=${drift}`;
}

/** From the `Warning` headers of the API server's answer. */
export function readReceipts(warnings: string): ProbeReceipt[] {
  const receipts = warnings.matchAll(new RegExp(`${PROBE_NAME} phase=(\\w+) build=(\\w+) drift=(\\w+)`, 'g'));
  return Array.from(receipts, ([, phase = '', build = '', drift]) => ({ phase, build, drift: drift === 'true' }));
}
