// Scan records as files: checked when they are read, and laid out in a folder as they are in the bucket.

import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  datedRecordKey,
  latestRecordKey,
  nextScanRecord,
  SCAN_RECORD,
  type ScanOutcome,
  type ScanRecord,
} from '../../../lib/background/scan-record.ts';
import { ENFORCEMENTS } from '../../../lib/fleet/definition.ts';
import { messageOf } from '../../../lib/support/errors.ts';
import { UserError } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { replaceFile } from '../../input/replace-file.ts';
import { demandSchema } from '../../input/schema.ts';
import { anyText, flag, having, listOf, matching, textMap } from '../../input/schema-parts.ts';

const whole = { type: 'integer', minimum: 0 };
const DAY = '20\\d\\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])';
const time = matching(`^${DAY}T([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(\\.\\d+)?Z$`, 'it is a time in UTC');
const status = { enum: ['complete', 'incomplete', 'unknown'] };
const counts = { deny: whole, warn: whole, audit: whole, excepted: whole };

// Other keys are let through, so that a later release can add some within this version of the format.
const finding = having(
  {
    policy: anyText,
    action: { enum: ENFORCEMENTS },
    workload: having({ apiVersion: anyText, kind: anyText, name: anyText }, { namespace: anyText }),
    objectCount: whole,
    violations: listOf(having({ message: anyText }, { field: anyText })),
    generatedNames: flag,
    firstSeen: time,
    lastSeen: time,
  },
  { exception: anyText, checks: listOf(anyText), images: listOf(anyText) },
);

const schema = having(
  {
    cluster: anyText,
    labels: { type: 'object', additionalProperties: anyText },
    enforcement: { enum: ENFORCEMENTS },
    time,
    build: anyText,
    status,
    causes: listOf(anyText),
    webhooks: having({ state: anyText }, { detail: anyText }),
    policies: listOf(anyText),
    counts: having({ objects: whole, ...counts }),
    findings: listOf(finding),
    history: listOf(having({ day: { ...anyText, pattern: `^${DAY}$` }, status, ...counts })),
  },
  { namespaces: { type: 'object', additionalProperties: textMap } },
);

/** `file` is the name that errors use. */
export function parseRecord(json: string, file: string): ScanRecord {
  const refuse = (message: string, help: string): never => {
    throw new UserError(message, help, { file });
  };
  let value: Partial<ScanRecord> | null = null;
  try {
    value = JSON.parse(json);
  } catch (error) {
    refuse(`is not JSON: ${messageOf(error)}`, 'if it was cut short, delete it and scan again');
  }
  if (value?.kind !== SCAN_RECORD.kind)
    refuse('is not a scan record', '"pratique scan --write-records DIR" writes them');
  if (value?.apiVersion !== SCAN_RECORD.apiVersion) {
    refuse(`is in the format ${value?.apiVersion}, and not ${SCAN_RECORD.apiVersion}`, 'upgrade pratique');
  }
  return demandSchema(value as ScanRecord, schema, file);
}

/** Follows on from the record that the folder has of that cluster. */
export function writeRecord(folder: string, outcome: ScanOutcome): void {
  const latest = join(folder, latestRecordKey(outcome.cluster.name));
  const record = nextScanRecord(outcome, existsSync(latest) ? parseRecord(readText(latest), latest) : undefined);
  try {
    mkdirSync(dirname(latest), { recursive: true });
    for (const file of [join(folder, datedRecordKey(record)), latest]) {
      // A run that is interrupted must leave the last record whole, since it alone holds the dates.
      replaceFile(file, `${JSON.stringify(record)}\n`);
    }
  } catch (error) {
    throw new UserError(`cannot write the scan records to ${folder}: ${messageOf(error)}`);
  }
}
