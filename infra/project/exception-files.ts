// The files under exceptions/. They let CODEOWNERS say who approves an exception, apart from who owns the fleet file.

import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Exception } from '../../lib/fleet/definition.ts';
import { isRecord } from '../../lib/json/json.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';
import type { Diagnostics } from '../input/diagnostics.ts';
import { isManifestFile, listFiles, readText } from '../input/files.ts';
import { checkSchema } from '../input/schema.ts';
import { mapping } from '../input/schema-parts.ts';
import { type Source, sourceOf } from '../input/source.ts';
import { parseDocuments } from '../input/yaml.ts';
import { type FleetFile, fleetSchema } from './fleet-schema.ts';

const { exceptions: listSchema } = fleetSchema.properties as { exceptions: JsonSchema };
const fileSchema = mapping({ exceptions: listSchema });

/** The fleet file as if it listed their exceptions after its own. Each still knows where it was written. */
export function withExceptionFiles(
  fleet: Source<FleetFile>,
  projectDir: string,
  diagnostics: Diagnostics,
): Source<FleetFile> {
  const folder = join(projectDir, 'exceptions');
  const files = existsSync(folder) ? listFiles(folder).filter(isManifestFile) : [];
  const added = files.flatMap((path) => readExceptions(path, relative(projectDir, path), diagnostics));
  if (added.length === 0) return fleet;
  const own = fleet.value.exceptions ?? [];
  const value = { ...fleet.value, exceptions: [...own, ...added.map((source) => source.value)] };
  return sourceOf(value, (path, part) => {
    const other = path[0] === 'exceptions' ? added[Number(path[1]) - own.length] : undefined;
    const source: Source = other ?? fleet;
    const rest = other ? path.slice(2) : path;
    if (typeof part === 'number') return source.child(...rest).within(part);
    return part === 'key' ? source.atKey(...rest) : source.at(...rest);
  });
}

function readExceptions(path: string, file: string, diagnostics: Diagnostics): Source<Exception>[] {
  return parseDocuments(readText(path, file), file, diagnostics, 'pratique').flatMap((source) => {
    // Its entries may all be commented out.
    if (isRecord(source.value) && source.value.exceptions === null) delete source.value.exceptions;
    if (!checkSchema<Pick<FleetFile, 'exceptions'>>(source, fileSchema, diagnostics)) return [];
    return (source.value.exceptions ?? []).map((_, index) => source.child<Exception>('exceptions', index));
  });
}
