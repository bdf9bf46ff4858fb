import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isRecord } from '../../lib/json/json.ts';
import { type Diagnostics, UserError } from '../input/diagnostics.ts';
import { readText } from '../input/files.ts';
import { checkSchema } from '../input/schema.ts';
import type { Source } from '../input/source.ts';
import { parseDocuments } from '../input/yaml.ts';
import { withExceptionFiles } from './exception-files.ts';
import { checkExceptions } from './exceptions.ts';
import { type Endpoint, type FleetFile, fleetSchema } from './fleet-schema.ts';
import { checkRegions } from './regions.ts';
import { checkStages, endpointOf, stagesOf } from './stages.ts';

const NAMES = ['fleet.yaml', 'fleet.yml'];
const OPTIONAL_SECTIONS = ['stages', 'endpoint', 'tokens', 'registries', 'policies', 'exceptions', 'authorizers'];

export function hasFleetFile(dir: string): boolean {
  return NAMES.some((name) => existsSync(join(dir, name)));
}

export function fleetFileName(projectDir: string): string {
  const [name, other] = NAMES.filter((candidate) => existsSync(join(projectDir, candidate)));
  if (!name)
    throw new UserError(
      `no fleet.yaml in ${projectDir}`,
      'give the folder with --project, or make one with "pratique init"',
    );
  if (other) throw new UserError(`${projectDir} has both ${name} and ${other}`, 'keep one');
  return name;
}

/** Throws when the file does not have the right shape, since nothing else can then be checked. */
export function readFleetFile(projectDir: string, diagnostics: Diagnostics): Source<FleetFile> {
  const file = fleetFileName(projectDir);
  const text = readText(join(projectDir, file), file, 'utf-8');
  const [source, second] = parseDocuments(text, file, diagnostics, 'pratique');
  diagnostics.throwIfErrors();
  if (!source) throw new UserError('the file is empty', 'start with "apiVersion: pratique/v1"', { file, line: 1 });
  if (second) diagnostics.error(second.at(), 'a fleet file is one YAML document', 'remove the "---"');
  // A section whose entries are all commented out is an empty one.
  if (isRecord(source.value))
    for (const key of OPTIONAL_SECTIONS) if (source.value[key] === null) delete source.value[key];
  checkSchema(source, fleetSchema, diagnostics);
  diagnostics.throwIfErrors();

  const fleet = withExceptionFiles(source as Source<FleetFile>, projectDir, diagnostics);
  diagnostics.throwIfErrors();
  checkUniqueNames(fleet, 'clusters', diagnostics);
  checkUniqueNames(fleet, 'exceptions', diagnostics);
  checkCredentials(fleet, diagnostics);
  checkExceptions(fleet, diagnostics);
  checkUniqueNames(fleet, 'stages', diagnostics);
  checkStages(fleet, diagnostics);
  checkRegions(fleet, diagnostics);
  stagesOf(fleet.value).forEach((stage, index) => {
    const source = stage.endpoint ? fleet.child('stages', index, 'endpoint') : fleet.child('endpoint');
    checkEndpoint({ ...source, value: endpointOf(fleet.value, stage) }, diagnostics);
  });
  return fleet;
}

function checkUniqueNames(
  fleet: Source<FleetFile>,
  section: 'stages' | 'clusters' | 'exceptions',
  diagnostics: Diagnostics,
): void {
  const seen = new Set<string>();
  fleet.value[section]?.forEach(({ name }, index) => {
    if (seen.has(name))
      diagnostics.error(fleet.at(section, index, 'name'), `two ${section} are named "${name}"`, 'rename one');
    seen.add(name);
  });
}

function checkCredentials(fleet: Source<FleetFile>, diagnostics: Diagnostics): void {
  const holders = new Map<string, { cluster: string; kind: string }>();
  fleet.value.clusters.forEach(({ name, credentials = [], relay }, index) => {
    if (relay && credentials.length > 0 && !credentials.some(({ bearer }) => bearer)) {
      const help = `run "pratique cluster rotate ${name} --credential bearer" before you add the relay`;
      diagnostics.error(fleet.at('clusters', index, 'relay'), 'a relay needs a bearer token', help);
    }
    credentials.forEach((credential, position) => {
      const at = fleet.at('clusters', index, 'credentials', position);
      for (const [kind, hash] of Object.entries(credential)) {
        const holder = holders.get(hash.toLowerCase());
        const help = `make a new one with "pratique cluster rotate ${name}"`;
        if (holder && holder.cluster !== name)
          diagnostics.warn(at, `"${holder.cluster}" has this credential too, so each can pose as the other`, help);
        else if (holder && holder.kind !== kind)
          diagnostics.warn(
            at,
            'one token is both a url and a bearer credential, so whoever sees the URL has both',
            help,
          );
        holders.set(hash.toLowerCase(), { cluster: name, kind });
      }
    });
  });
}

function checkEndpoint(source: Source<Endpoint>, diagnostics: Diagnostics): void {
  const { domain, hostedZoneId, certificateArn, mutualTls } = source.value;
  if (!domain && (hostedZoneId || certificateArn || mutualTls))
    diagnostics.error(source.at(), 'endpoint lacks the key "domain"');
  if (domain && !hostedZoneId && !certificateArn) {
    diagnostics.error(
      source.at('domain'),
      'a domain needs a certificate',
      'add hostedZoneId to have one issued, or certificateArn',
    );
  }
  if (mutualTls && mutualTls.domain === domain) {
    diagnostics.error(
      source.at('mutualTls', 'domain'),
      'mutual TLS needs a host name of its own',
      `use mtls.${domain}`,
    );
  }
}
