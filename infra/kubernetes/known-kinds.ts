// The built-in kinds together with those of the CRDs under policies/.

import { kindsDefinedBy } from '../../lib/kubernetes/registry/crds.ts';
import { builtInKinds, type KindInfo } from '../../lib/kubernetes/registry/kinds.ts';
import { coversResource, listed, type Rule, splitResource } from '../../lib/kubernetes/rule.ts';
import type { ShapeRef, Shapes, StructShape } from '../../lib/kubernetes/shape.ts';
import type { Schemas } from '../../lib/languages/native/schemas.ts';
import type { Diagnostics } from '../input/diagnostics.ts';
import { checkSchema } from '../input/schema.ts';
import { having, listOf, text } from '../input/schema-parts.ts';
import type { Source } from '../input/source.ts';
import { shapeFromOpenApi } from './openapi.ts';

const crdSchema = having({
  spec: having({
    group: text,
    scope: { enum: ['Cluster', 'Namespaced'] },
    names: having({ kind: text, plural: text }),
    versions: listOf(having({ name: text })),
  }),
});

export function knownKinds(definitions: readonly Source[], diagnostics: Diagnostics): KindInfo[] {
  const custom = definitions
    .filter((source) => checkSchema(source, crdSchema, diagnostics))
    .flatMap(({ value }) => kindsDefinedBy(value))
    .flatMap(({ apiVersion, kind, resource: plural, group, namespaced, schema }) => {
      const shape = shapeFromOpenApi(schema, () => 'any');
      return [plural, `${plural}/status`].map((resource) => ({ apiVersion, kind, resource, group, namespaced, shape }));
    });
  return [...builtInKinds().kinds, ...custom];
}

function isCovered({ group, resource }: KindInfo, { apiGroups, resources }: Rule): boolean {
  return listed(apiGroups, group) && resources.some((pattern) => coversResource(pattern, ...splitResource(resource)));
}

/** The resources that these rules name and that have no known schema. */
export function unknownResources(rules: readonly Rule[], kinds: readonly KindInfo[]): string[] {
  return rules.flatMap((rule) =>
    rule.resources.filter((resource) => !kinds.some((kind) => isCovered(kind, { ...rule, resources: [resource] }))),
  );
}

/** Only what these rules can meet, since all of it would be 120 KB of each cold start. */
export function schemasFor(rules: readonly Rule[], kinds: readonly KindInfo[]): Schemas {
  const shapes: Shapes = {};
  const gather = (ref: ShapeRef): void => {
    if (typeof ref === 'object') {
      for (const inner of 'fields' in ref ? Object.values(ref.fields) : ['list' in ref ? ref.list : ref.map])
        gather(inner);
    } else if (!(ref in shapes) && ref in builtInKinds().shapes) {
      const { required: _, ...shape } = builtInKinds().shapes[ref] as StructShape;
      shapes[ref] = shape;
      gather(shape);
    }
  };
  const met = kinds.filter((kind) => rules.some((rule) => isCovered(kind, rule)));
  for (const ref of ['meta.v1.ObjectMeta' as const, ...met.map(({ shape }) => shape)]) gather(ref);
  return {
    kinds: Object.fromEntries(met.map(({ apiVersion, kind, shape }) => [`${apiVersion} ${kind}`, shape])),
    shapes,
  };
}
