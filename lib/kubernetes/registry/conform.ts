// A value under an OpenAPI schema, as a custom resource is under its CRD's: types checked, unknown fields pruned,
// nulls dropped and defaults filled in.

import { cloneJson, getOwn, isRecord, type Json, type JsonObject, setOwn } from '../../json/json.ts';
import type { DecodeListener } from '../defaults/decode.ts';
import type { FieldPath } from '../field-path.ts';
import { fitsScalar, SCALARS } from '../scalars.ts';
import type { Scalar } from '../shape.ts';
import { decodeBuiltIn } from './built-in.ts';
import { ANYTHING, type OpenApiSchema } from './openapi-schema.ts';

/** A new value, or undefined for one of the wrong type. `path` is where the value stands, for the listener. */
export function conform(
  value: Json,
  schema: OpenApiSchema,
  listener: DecodeListener,
  path: FieldPath = [],
): Json | undefined {
  if (value === null) return null;
  const type = schema['x-kubernetes-int-or-string'] ? 'int-or-string' : schema.type;
  const scalar = getOwn(SCALARS, type ?? '');
  if (scalar) return fitsScalar(value, type as Scalar) ? value : listener.wrongType(path, scalar.wanted, value);
  if (type === 'array' && !Array.isArray(value)) return listener.wrongType(path, 'a list', value);
  if (type === 'object' && !isRecord(value)) return listener.wrongType(path, 'a mapping', value);
  if (Array.isArray(value)) {
    const items = schema.items ?? ANYTHING;
    return value.map((item, index) => conformMember(item, items, listener, [...path, index]) ?? null);
  }
  return isRecord(value) ? conformObject(value, schema, listener, path) : value;
}

function conformObject(
  written: JsonObject,
  schema: OpenApiSchema,
  listener: DecodeListener,
  path: FieldPath,
): JsonObject {
  const { properties = {}, additionalProperties: others } = schema;
  const isOpen = schema['x-kubernetes-preserve-unknown-fields'] || others === true;
  const isResource = schema['x-kubernetes-embedded-resource'];
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(written), ...Object.keys(properties ?? {})])) {
    const value = getOwn(written, key);
    const at = [...path, key];
    const field = getOwn(properties, key) ?? (typeof others === 'object' ? others : isOpen ? ANYTHING : undefined);
    let member: Json | undefined;
    if (isResource && key === 'metadata')
      member = value === undefined ? value : decodeBuiltIn(value, 'meta.v1.ObjectMeta', listener, at);
    else if (isResource && (key === 'apiVersion' || key === 'kind')) member = value;
    else if (field) member = conformMember(value, field, listener, at);
    else if (listener.unknownField(at, { fields: properties ?? {} })) member = value;
    if (member !== undefined) setOwn(result, key, member);
  }
  return result;
}

/** A null that the schema does not allow counts as left out. */
function conformMember(
  value: Json | undefined,
  schema: OpenApiSchema,
  listener: DecodeListener,
  path: FieldPath,
): Json | undefined {
  const isLeftOut = value === undefined || (value === null && !schema.nullable);
  const given = isLeftOut ? cloneJson(schema.default as Json | undefined) : value;
  return given === undefined ? undefined : conform(given, schema, listener, path);
}
