import type { Json } from '../../json/json.ts';
import { type DecodeListener, decode } from '../defaults/decode.ts';
import type { FieldPath } from '../field-path.ts';
import { resolveShape, type Shape, type ShapeRef, type Shapes } from '../shape.ts';

import table from './kinds.generated.json' with { type: 'json' };

export interface KindInfo {
  apiVersion: string;
  kind: string;
  /** As in a rule: `pods`, or `deployments/scale`, whose `kind` is `Scale`. */
  resource: string;
  /** The group of `resource`, which for a subresource need not be that of `apiVersion`. */
  group: string;
  namespaced: boolean;
  /** kubectl expands these before it calls, so no request carries one. */
  shortNames?: string[];
  shape: ShapeRef;
}

export interface KindTable {
  kinds: KindInfo[];
  shapes: Shapes;
}

/** What kube-apiserver 1.34 serves, from scripts/generate-kinds.ts. */
export function builtInKinds(): KindTable {
  return table as unknown as KindTable;
}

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
