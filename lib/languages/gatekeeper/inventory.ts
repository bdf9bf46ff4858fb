// `data.inventory`, from the cluster's state.

import { getOwn, setOwn } from '../../json/json.ts';
import type { ResourceType } from '../../kubernetes/resources.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Context } from '../../policy/policy.ts';
import { isExcluded } from './match.ts';

type Tree = Record<string, unknown>;
type Lists = readonly (readonly KubernetesObject[])[];

export type Inventory = (context: Context) => Promise<Tree>;

export function inventoryOf(types: readonly ResourceType[], exclusions: readonly string[]): Inventory {
  /** By the first of its lists. The state gives the same lists until it reads the cluster again. */
  const built = new WeakMap<object, { cluster: string; lists: Lists; tree: Tree }>();
  return async (context) => {
    const lists = await Promise.all(types.map((type) => context.state.list<KubernetesObject>(type)));
    const filled = lists.filter((list) => list.length > 0);
    const [first = lists] = filled;
    const known = built.get(first);
    const cluster = context.cluster.name;
    if (
      known?.cluster === cluster &&
      known.lists.length === filled.length &&
      known.lists.every((list, i) => list === filled[i])
    )
      return known.tree;
    const tree: Tree = {};
    for (const object of filled.flat()) if (!isExcluded(exclusions, object)) add(object, tree);
    built.set(first, { cluster, lists: filled, tree });
    return tree;
  };
}

function add(object: KubernetesObject, tree: Tree): void {
  const { apiVersion, kind, metadata } = object;
  let branch = tree;
  for (const key of [...(metadata.namespace ? ['namespace', metadata.namespace] : ['cluster']), apiVersion, kind]) {
    if (!getOwn(branch, key)) setOwn<unknown>(branch, key, {});
    branch = branch[key] as Tree;
  }
  setOwn<unknown>(branch, metadata.name ?? '', object);
}
