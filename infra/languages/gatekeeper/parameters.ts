// A constraint's parameters, as the API server would store them under its template's schema.

import { cloneJson, isRecord, type Json } from '../../../lib/json/json.ts';
import { conform } from '../../../lib/kubernetes/registry/conform.ts';
import type { OpenApiSchema } from '../../../lib/kubernetes/registry/openapi-schema.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { type Diagnostics, didYouMean } from '../../input/diagnostics.ts';
import { checkSchema } from '../../input/schema.ts';
import type { Source } from '../../input/source.ts';
import { sourceOf } from '../../input/source.ts';
import type { TemplateSpec, Written } from './documents.ts';

export function parametersOf(
  written: Source<Json | undefined>,
  template: Written<TemplateSpec>,
  diagnostics: Diagnostics,
): unknown {
  const { openAPIV3Schema: schema, legacySchema = !template.value.apiVersion.endsWith('/v1') } =
    template.value.spec.crd.spec.validation ?? {};
  const given = written.value ?? cloneJson(schema?.default as Json | undefined);
  if (!schema || given === undefined) return given;
  let isTyped = true;
  const parameters = conform(given, schema, {
    wrongType(path, wanted) {
      isTyped = false;
      diagnostics.error(written.at(...path), `${['parameters', ...path].join('.')} must be ${wanted}`);
      return undefined;
    },
    unknownField(path, { fields }) {
      if (legacySchema) return true;
      const help = didYouMean(String(path.at(-1)), Object.keys(fields)) ?? "add it to the template's schema";
      diagnostics.warn(
        written.atKey(...path),
        `the template has no parameter "${path.join('.')}", so it is dropped, as a cluster drops it`,
        help,
      );
      return false;
    },
  });
  const stored = sourceOf(parameters, (path) => written.at(...path));
  try {
    if (isTyped) checkSchema(stored, limitsOf(schema), diagnostics, 'parameters');
  } catch (error) {
    diagnostics.warn(
      template.at('spec', 'crd', 'spec', 'validation'),
      `parameters are checked only for their types: ${(error as Error).message}`,
    );
  }
  return parameters;
}

const LIMITS = [
  'enum',
  'required',
  'pattern',
  'minimum',
  'maximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
];

/** What a schema asks beyond types, in JSON Schema's words. */
function limitsOf(schema: OpenApiSchema): JsonSchema {
  const limits: JsonSchema = {};
  for (const [key, value] of Object.entries(schema) as [string, never][]) {
    if (LIMITS.includes(key)) limits[key] = value;
    else if (/^(items|additionalProperties|not)$/.test(key) && isRecord(value)) limits[key] = limitsOf(value);
    else if (/^(all|any|one)Of$/.test(key)) limits[key] = (value as OpenApiSchema[]).map(limitsOf);
    else if (key === 'properties')
      limits[key] = Object.fromEntries(
        Object.entries<OpenApiSchema>(value).map(([name, each]) => [name, limitsOf(each)]),
      );
    else if (value === true && /^exclusiveM/.test(key))
      limits[key] = (schema as JsonSchema)[key.slice('exclusive'.length).toLowerCase()];
  }
  return limits;
}
