import type { Json } from '../../json/json.ts';
import { type DecodeListener, decode } from '../defaults/decode.ts';
import type { FieldPath } from '../field-path.ts';
import { resolveShape, type Shape, type ShapeRef } from '../shape.ts';
import { builtInKinds, type KindInfo } from './kinds.ts';

export function findBuiltInKind(apiVersion: string, kind: string): KindInfo | undefined {
  return builtInKinds().kinds.find(
    (known) => known.kind === kind && known.apiVersion === apiVersion && !known.resource.includes('/'),
  );
}

export function builtInShape(ref: ShapeRef): Shape {
  return resolveShape(ref, builtInKinds().shapes);
}

export function decodeBuiltIn(
  value: Json,
  ref: ShapeRef,
  listener: DecodeListener,
  path?: FieldPath,
): Json | undefined {
  return decode(value, ref, { shapes: builtInKinds().shapes, listener, path });
}
