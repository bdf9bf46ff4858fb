import { relative, resolve } from 'node:path';
import type { AbacRule } from '../../../lib/authorization/abac.ts';
import { isRecord } from '../../../lib/json/json.ts';
import type { Diagnostics, Position } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import { flag, mapping, text } from '../../input/schema-parts.ts';
import { sourceOf } from '../../input/source.ts';
import { callOf, type Mode } from './mode.ts';
import { adviseOnResource } from './resource-names.ts';

type Spec = Omit<AbacRule, 'line'>;

const GROUP = 'abac.authorization.kubernetes.io';
const VERSION = `${GROUP}/v1beta1`;
const EMPTY: Spec = {
  user: '',
  group: '',
  readonly: false,
  apiGroup: '',
  namespace: '',
  resource: '',
  nonResourcePath: '',
};

const word = { type: 'string' };
const flatKeys = { user: word, group: word, readonly: flag, namespace: word, resource: word };
const kind = { const: 'Policy' };
// The API server ignores unknown keys, so that a misspelt "readonly" grants writes. Here they are errors.
const lineSchema = mapping(
  {
    apiVersion: { const: VERSION },
    kind,
    spec: mapping({ ...flatKeys, apiGroup: word, nonResourcePath: word }),
  },
  ['spec'],
);
const flatLineSchema = mapping({ apiVersion: { const: `${GROUP}/v0` }, kind, ...flatKeys });

export const abacMode: Mode<{ file: string }> = {
  keys: { file: text },
  required: ['file'],
  load(entry, { projectDir, diagnostics }) {
    const path = resolve(projectDir, entry.value.file);
    const file = relative(projectDir, path);
    return { emit: callOf('abac', 'abacAuthorizer', file, parseAbac(readText(path, file), file, diagnostics)) };
  },
};

export function parseAbac(content: string, file: string, diagnostics: Diagnostics): AbacRule[] {
  return content.split(/\r\n?|\n/).flatMap((written, index) => {
    const trimmed = written.trim();
    if (trimmed === '' || trimmed.startsWith('#')) return [];
    const at = { file, line: index + 1 };
    const spec = readLine(trimmed, at, diagnostics);
    if (!spec) return [];
    warnOfDeadRule(spec, at, diagnostics);
    // A star on either side stands for every authenticated user, whatever the other side says.
    const everyone = (spec.user === '*' || spec.group === '*') && { user: '', group: 'system:authenticated' };
    return [{ ...spec, ...everyone, line: at.line }];
  });
}

function readLine(written: string, at: Position, diagnostics: Diagnostics): Spec | undefined {
  let value: unknown;
  try {
    value = JSON.parse(written);
  } catch (error) {
    diagnostics.error(at, `not valid JSON: ${(error as Error).message}`, 'write one whole policy on each line');
    return undefined;
  }
  const source = sourceOf(value, () => at);
  if (isRecord(value) && !('spec' in value) && value.apiVersion !== VERSION) {
    return checkSchema<Partial<Spec>>(source, flatLineSchema, diagnostics)
      ? fromFlat(source.value, at, diagnostics)
      : undefined;
  }
  if (!checkSchema<{ apiVersion?: string; kind?: string; spec: Partial<Spec> }>(source, lineSchema, diagnostics))
    return undefined;
  if (!source.value.apiVersion || !source.value.kind) {
    diagnostics.warn(
      at,
      `this line has no ${source.value.apiVersion ? 'kind' : 'apiVersion'}: it is read as v1beta1 here, but a real API server would grant every authenticated user everything`,
      `start it with {"apiVersion": "${VERSION}", "kind": "Policy"`,
    );
  }
  return { ...EMPTY, ...source.value.spec };
}

/** The format from before v1beta1, where whatever is left out matches everything. */
function fromFlat(
  { user = '', group = '', readonly = false, namespace, resource }: Partial<Spec>,
  at: Position,
  diagnostics: Diagnostics,
): Spec | undefined {
  const help = `write {"apiVersion": "${VERSION}", "kind": "Policy", "spec": {...}}`;
  if (!user && !group && !readonly && !namespace && !resource) {
    diagnostics.error(
      at,
      'this line is empty, which a real API server reads as granting every authenticated user everything',
      help,
    );
    return undefined;
  }
  diagnostics.warn(at, 'this line has the old flat format, where whatever is left out matches everything', help);
  return {
    user,
    group: user || group ? group : '*',
    readonly,
    apiGroup: '*',
    namespace: namespace || '*',
    resource: resource || '*',
    nonResourcePath: namespace || resource ? '' : '*',
  };
}

function warnOfDeadRule(
  { user, group, resource, nonResourcePath }: Spec,
  at: Position,
  diagnostics: Diagnostics,
): void {
  if (!user && !group) diagnostics.warn(at, 'this line names no user or group, so it matches nobody');
  if (!resource && !nonResourcePath)
    diagnostics.warn(at, 'this line names no resource or nonResourcePath, so it matches nothing');
  const help = resource.includes('/')
    ? 'ABAC ignores subresources: a line for "pods" covers them all'
    : adviseOnResource(resource);
  if (help) diagnostics.warn(at, `the resource ${JSON.stringify(resource)} matches nothing`, help);
}
