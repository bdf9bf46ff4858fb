import { getOwn } from '../../json/json.ts';
import type { GroupVersionKind } from '../../kubernetes/request.ts';
import type { Shape, ShapeRef, Shapes } from '../../kubernetes/shape.ts';

/** The shapes of the kinds that a project's mutations can meet. */
export interface Schemas {
  /** By `apiVersion kind`. */
  kinds: Record<string, ShapeRef>;
  shapes: Shapes;
}

export interface Schema {
  root: ShapeRef;
  shapes: Shapes;
  /** The API server holds a built-in kind in Go structs, and a custom resource as JSON. */
  builtIn: boolean;
}

export const UNKNOWN_KIND: Shape = { fields: { metadata: 'meta.v1.ObjectMeta' }, open: true };

export function schemaOf({ group, version, kind }: GroupVersionKind, { kinds, shapes }: Schemas): Schema {
  const root = getOwn(kinds, `${group ? `${group}/` : ''}${version} ${kind}`) ?? UNKNOWN_KIND;
  return { root, shapes, builtIn: typeof root === 'string' };
}
