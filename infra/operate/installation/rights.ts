import { isConfiguration } from '../../../lib/installation/names.ts';
import { equalJson } from '../../../lib/json/json.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { isSameObject, portable } from '../installation/own-objects.ts';

/** The identities and roles of both the `stored` objects and the `wanted` ones, so that either build can read. */
export function rightsOfBoth(
  stored: readonly KubernetesObject[],
  wanted: readonly KubernetesObject[],
): KubernetesObject[] {
  const [old, fresh] = [stored, wanted].map((all) => all.filter((object) => !isConfiguration(object))) as [
    KubernetesObject[],
    KubernetesObject[],
  ];
  const widened = fresh.map((object) => {
    const earlier = old.find((each) => isSameObject(each, object));
    return { ...object, ...union('rules', object, earlier), ...union('subjects', object, earlier) };
  });
  return [...widened, ...old.filter((object) => !fresh.some((each) => isSameObject(each, object))).map(portable)];
}

function union(key: string, ...objects: (object | undefined)[]): object {
  const items = objects.flatMap((object) => (object as Record<string, unknown[]> | undefined)?.[key] ?? []);
  const distinct = items.filter((item, index) => items.findIndex((other) => equalJson(item, other)) === index);
  return items.length > 0 ? { [key]: distinct } : {};
}
