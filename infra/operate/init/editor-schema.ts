import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { listOf, when } from '../../input/schema-parts.ts';
import { builtInParams } from '../../languages/built-in/index.ts';
import { fleetSchema, policyEntrySchema } from '../../project/fleet-schema.ts';

/** The fleet file's schema as editors want it: whole, with the built-ins' names and params. */
export function editorSchema(): string {
  const keys = policyEntrySchema.properties as Record<string, JsonSchema>;
  const entry = {
    ...policyEntrySchema,
    // A project's own policies have other names, so the built-ins are only offered.
    properties: { ...keys, name: { anyOf: [{ enum: builtInParams().map(({ name }) => name) }, keys.name] } },
    allOf: builtInParams().flatMap(({ name, paramsSchema: params }) =>
      params ? when({ required: ['name'], properties: { name: { const: name } } }, { properties: { params } }) : [],
    ),
  };
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Pratique fleet file',
    ...fleetSchema,
    properties: { ...(fleetSchema.properties as object), policies: listOf(entry) },
  };
  return `${JSON.stringify(schema, null, 2).replaceAll('"patternHelp":', '"patternErrorMessage":')}\n`;
}
