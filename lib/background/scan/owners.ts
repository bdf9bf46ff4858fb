import type { KubernetesClient } from '../../cluster/client.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { remembered } from '../../support/remembered.ts';
import { describeObject, nameOf, type ObjectName } from '../offline/object-name.ts';

/** What stands between a workload and its Pods. */
const INTERMEDIARIES = ['apps/v1 ReplicaSet', 'batch/v1 Job'];

export function controllerOf({ metadata: { ownerReferences, namespace } }: KubernetesObject): ObjectName | undefined {
  const owner = ownerReferences?.find(({ controller }) => controller);
  return owner && { apiVersion: owner.apiVersion, kind: owner.kind, namespace, name: owner.name };
}

/** Finds the workload that a person would edit to fix an object. */
export class Owners {
  readonly #client: KubernetesClient;
  readonly #namespace: string | undefined;
  readonly #byType = new Map<string, Promise<Map<string, ObjectName | undefined>>>();

  constructor(client: KubernetesClient, namespace: string | undefined) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async workloadOf(object: KubernetesObject): Promise<ObjectName> {
    const owner = controllerOf(object);
    if (!owner) return nameOf(object);
    const type = `${owner.apiVersion} ${owner.kind}`;
    if (!INTERMEDIARIES.includes(type)) return owner;
    const controllers = await remembered(this.#byType, type, () => this.#controllersOfAll(owner));
    return controllers.get(describeObject(owner)) ?? owner;
  }

  async #controllersOfAll({ apiVersion, kind }: ObjectName): Promise<Map<string, ObjectName | undefined>> {
    const controllers = new Map<string, ObjectName | undefined>();
    try {
      for await (const { objects } of this.#client.pages({ apiVersion, kind, namespace: this.#namespace })) {
        for (const object of objects) controllers.set(describeObject(nameOf(object)), controllerOf(object));
      }
    } catch {
      // Only the grouping suffers: a finding then stands under its nearest owner.
    }
    return controllers;
  }
}
