import type { ShapeRef, Shapes } from '../shape.ts';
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
