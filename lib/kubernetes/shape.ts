// The structure of Kubernetes objects: what is left of OpenAPI without its prose and its validation.

export type Scalar = 'string' | 'integer' | 'number' | 'boolean' | 'bytes' | 'time' | 'quantity' | 'int-or-string';

export interface StructShape {
  fields: Record<string, ShapeRef>;
  /**
   * OpenAPI's defaults. In a built-in kind, `""`, `0` and `false` mark a field that is written even when empty,
   * and `{}` a struct that is always there.
   */
  defaults?: Record<string, unknown>;
  required?: string[];
  /** The fields where `""`, `0` or `false` means the same as leaving them out. */
  omitEmpty?: string[];
  /** Keeps fields that it does not declare. */
  open?: true;
  atomic?: true;
}

export interface MapShape {
  map: ShapeRef;
  atomic?: true;
}

/** Items merge by `keys`, or by value in a `set`. Any other list is atomic. */
export interface ListShape {
  list: ShapeRef;
  keys?: string[];
  set?: true;
}

export type Shape = Scalar | 'any' | StructShape | MapShape | ListShape;

/** A shape, or the name of one in `Shapes`, such as `core.v1.PodSpec`. */
export type ShapeRef = Shape | `${string}.${string}`;

export type Shapes = Record<string, Shape>;

/** What fills in the defaults of a decoded value, by the name of its shape. */
export type Defaulters = Record<string, (decoded: never) => void>;

export function resolveShape(ref: ShapeRef, shapes: Shapes): Shape {
  return typeof ref === 'string' && ref.includes('.') ? (shapes[ref] ?? 'any') : (ref as Shape);
}
