import { setOwn } from '../../lib/json/json.ts';
import type { OpenApiSchema } from '../../lib/kubernetes/registry/openapi-schema.ts';
import type { ListShape, ShapeRef, StructShape } from '../../lib/kubernetes/shape.ts';

const LEAVES: Record<string, ShapeRef> = {
  Quantity: 'quantity',
  IntOrString: 'int-or-string',
  Time: 'time',
  MicroTime: 'time',
  RawExtension: 'any',
  FieldsV1: 'any',
  JSON: 'any',
  JSONSchemaPropsOrArray: 'any',
  JSONSchemaPropsOrBool: 'any',
  JSONSchemaPropsOrStringArray: 'any',
};

/** `io.k8s.api.core.v1.Pod` becomes `core.v1.Pod`. */
export function shapeNamed(openApiName: string): ShapeRef {
  const parts = openApiName.split('.');
  return LEAVES[parts.at(-1) as string] ?? (parts.slice(-3).join('.') as ShapeRef);
}

/** Reads a schema of the API server or of a CRD. `named` says what a reference stands for. */
export function shapeFromOpenApi(
  schema: OpenApiSchema,
  named: (reference: string, atomic: boolean) => ShapeRef,
): ShapeRef {
  const atomic = schema['x-kubernetes-map-type'] === 'atomic';
  const reference = schema.$ref ?? schema.allOf?.[0]?.$ref;
  if (reference) return named(reference.slice(reference.lastIndexOf('/') + 1), atomic);
  if (schema['x-kubernetes-int-or-string']) return 'int-or-string';
  switch (schema.type) {
    case 'string':
      return schema.format === 'byte' ? 'bytes' : 'string';
    case 'integer':
    case 'number':
    case 'boolean':
      return schema.type;
    case 'array':
      return { list: shapeFromOpenApi(schema.items ?? {}, named), ...listMerging(schema) };
    case 'object':
      break;
    default:
      return 'any';
  }
  const { properties, additionalProperties: values, required } = schema;
  if (typeof values === 'object') return { map: shapeFromOpenApi(values, named), ...(atomic && { atomic }) };
  const struct: StructShape = { fields: {}, ...(required && { required }), ...(atomic && { atomic }) };
  for (const [name, field] of Object.entries(properties ?? {})) {
    setOwn(struct.fields, name, shapeFromOpenApi(field ?? {}, named));
    if (field?.default === undefined) continue;
    struct.defaults ??= {};
    setOwn(struct.defaults, name, field.default);
  }
  if (values || !properties || schema['x-kubernetes-preserve-unknown-fields']) struct.open = true;
  if (schema['x-kubernetes-embedded-resource']) {
    Object.assign(struct.fields, { apiVersion: 'string', kind: 'string', metadata: 'meta.v1.ObjectMeta' });
  }
  return struct;
}

function listMerging(schema: OpenApiSchema): Omit<ListShape, 'list'> {
  const type = schema['x-kubernetes-list-type'];
  if (type === 'map') return { keys: schema['x-kubernetes-list-map-keys'] ?? [] };
  if (type === 'set') return { set: true };
  if (type || !schema['x-kubernetes-patch-strategy']?.includes('merge')) return {};
  const key = schema['x-kubernetes-patch-merge-key'];
  return key ? { keys: [key] } : { set: true };
}
