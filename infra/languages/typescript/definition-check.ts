// Bundling strips types without checking them, so the build checks what `defineValidation` and `defineMutation` got.

import type { Phase } from '../../../lib/fleet/plan.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { checkSchema } from '../../input/schema.ts';
import {
  contactKeys,
  filled,
  flag,
  labelSelector,
  listOf,
  mapping,
  matchInput,
  policyName,
  stateNeed,
  text,
  when,
} from '../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../input/source.ts';

const common: Record<string, JsonSchema> = {
  name: policyName,
  description: text,
  ...contactKeys,
  match: {
    ...matchInput,
    description: "say which requests it judges, as in match: { apiGroups: ['apps'], resources: ['deployments'] }",
  },
  namespaceSelector: labelSelector,
  objectSelector: labelSelector,
  failurePolicy: { enum: ['Fail', 'Ignore'] },
  reads: listOf(stateNeed),
  calls: listOf(when({ type: 'object' }, mapping({ kms: text }, ['kms']), { enum: ['registries', 'signatures'] })),
  paramsSchema: { type: 'object' },
  anyKind: flag,
  relatedRules: {},
  skipWhen: text,
  checks: listOf(text),
  missingNamespaces: flag,
  excludedNamespaceDeletes: flag,
};

const GENERATION_KEYS = 'name description match namespaceSelector objectSelector reads paramsSchema'.split(' ');

const SCHEMAS: Record<Phase | 'generate', JsonSchema> = {
  generate: mapping(
    {
      ...Object.fromEntries(Object.entries(common).filter(([key]) => GENERATION_KEYS.includes(key))),
      writes: listOf(mapping({ apiVersion: text, kind: text, resource: text }, ['apiVersion', 'kind']), filled),
      synchronize: flag,
      generateExisting: flag,
      generate: {},
    },
    ['name', 'match', 'writes', 'generate'],
  ),
  validate: mapping({ ...common, workloads: flag, validate: {} }, ['name', 'match', 'validate']),
  mutate: mapping({ ...common, reinvocation: { enum: ['Never', 'IfNeeded'] }, mutate: {} }, [
    'name',
    'match',
    'mutate',
  ]),
};

export function checkDefinition(source: Source, phase: Phase, diagnostics: Diagnostics): boolean {
  if (!checkSchema<Record<string, unknown>>(source, SCHEMAS[phase], diagnostics)) return false;
  const run = source.value[phase];
  if (typeof run !== 'function') diagnostics.error(source.at(phase), `${phase} must be a function`);
  else if (phase === 'mutate' && run.constructor.name.endsWith('GeneratorFunction')) {
    diagnostics.error(source.at(phase), 'mutate cannot be a generator', 'remove the "*" and edit the object in place');
  } else return declaresCalls(source, String(run), diagnostics);
  return false;
}

/** Finds the usual spelling. With any other, the policy fails when it runs. */
function declaresCalls(source: Source<{ calls?: unknown[] }>, code: string, diagnostics: Diagnostics): boolean {
  const calls = source.value.calls ?? [];
  const verifies = /\bimages\s*\.(verify|attestations)\(/.test(code);
  if (verifies ? calls.includes('signatures') : calls.length > 0 || !/\bimages\s*\.(resolve|config)\(/.test(code))
    return true;
  const help = `add "calls: ['${verifies ? 'signatures' : 'registries'}']" to the policy`;
  diagnostics.error(source.at('name'), 'the policy uses context.images, and does not declare it', help);
  return false;
}

/** Finds a definition's keys in its file by their text, from the policy's name on. */
export function definitionSource(definition: object, file: string, code: string): Source {
  const name = 'name' in definition ? String(definition.name) : '';
  const named = Math.max(...[`'`, '"'].map((quote) => code.indexOf(quote + name + quote)));
  const start = Math.max(named < 0 ? code.search(/\bdefine[A-Z]\w+\s*[<(]/) : code.lastIndexOf('define', named), 0);
  return sourceOf(definition, (path) => {
    let offset = start;
    for (const step of path)
      if (!/^\d+$/.test(String(step))) offset = Math.max(code.indexOf(String(step), offset), offset);
    const lines = code.slice(0, offset).split('\n');
    return { file, line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
  });
}
