// What a generation must remember in a cluster: since when it is in force, and which triggers it is done with.
// It is a ConfigMap. A generation that keeps every trigger's objects in step needs none.

import type { KubernetesClient } from '../../cluster/client.ts';
import type { Cluster } from '../../fleet/definition.ts';
import { ownNamespaceIn } from '../../installation/names.ts';
import { getOwn } from '../../json/json.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Generation } from '../../policy/generation.ts';
import { digest } from '../../support/digest.ts';
import { once } from '../../support/remembered.ts';
import { CONFIG_MAPS } from './inventory.ts';
import { GENERATION_LABEL, hashOf, keyOf, PLACE, POLICY, placeOf } from './marks.ts';

/** The entry that keeps the ledger's first version, since each save gives it a new one. */
const FIRST_VERSION = 'first-version';

type Traits = Pick<Generation, 'name' | 'binding' | 'home' | 'repeats' | 'existing'>;

export function needsLedger({ repeats, existing }: Traits): boolean {
  return repeats !== 'always' || !existing;
}

/** As it is before the first pass. The time of its creation is when the generation came into force. */
export function emptyLedger(generation: Traits, cluster: Cluster): KubernetesObject {
  const key = keyOf(generation);
  const object = { ...CONFIG_MAPS, metadata: { name: `pratique-${key}`, namespace: ownNamespaceIn(cluster) } };
  const annotations = { [POLICY]: generation.name, [PLACE]: placeOf(object) };
  return { ...object, metadata: { ...object.metadata, labels: { [GENERATION_LABEL]: key }, annotations } };
}

export class Ledger {
  readonly #stored: KubernetesObject & { data?: Record<string, string> };
  readonly #client: KubernetesClient | undefined;
  readonly #seen = new Set([FIRST_VERSION]);
  #changes: Record<string, string | null> = {};

  /** With no `client`, nothing is saved. */
  private constructor(stored: KubernetesObject, client: KubernetesClient | undefined) {
    this.#stored = stored;
    this.#client = client;
  }

  static async open(
    generation: Traits,
    cluster: Cluster,
    client: KubernetesClient,
    mayWrite: boolean,
  ): Promise<Ledger> {
    const empty = emptyLedger(generation, cluster);
    if (!needsLedger(generation)) return new Ledger(empty, undefined);
    const stored =
      (await client.get(CONFIG_MAPS, empty.metadata)) ??
      (mayWrite ? await client.apply(CONFIG_MAPS, empty, undefined, { fieldManager: 'pratique' }) : empty);
    return new Ledger(stored, mayWrite ? client : undefined);
  }

  /** By the API server's own clock. Within one second, its versions tell. */
  #isLater(time: string | undefined, { metadata }: KubernetesObject): boolean {
    const since = this.#stored.metadata.creationTimestamp;
    if (!time || !since) return false;
    if (time !== since) return time > since;
    return !(Number(metadata.resourceVersion) < Number(this.#firstVersion()));
  }

  #firstVersion(): string | undefined {
    return this.#stored.data?.[FIRST_VERSION] ?? this.#stored.metadata.resourceVersion;
  }

  isNew(trigger: KubernetesObject): boolean {
    return this.#isLater(trigger.metadata.creationTimestamp, trigger);
  }

  /** Written since, other than in its status. */
  wasEdited(trigger: KubernetesObject): boolean {
    return (trigger.metadata.managedFields ?? []).some(
      ({ time, subresource }) => !subresource && this.#isLater(time, trigger),
    );
  }

  /** The version of the trigger for which all the work was done, or one `step` of it. */
  doneWith(trigger: KubernetesObject, step?: string): string | undefined {
    this.#seen.add(entryOf(trigger));
    return getOwn(this.#stored.data, entryOf(trigger, step));
  }

  record(trigger: KubernetesObject, version: string, step?: string): void {
    if (this.doneWith(trigger, step) !== version) this.#changes[entryOf(trigger, step)] = version;
    if (step) return;
    for (const entry of this.#steps()) if (entry.startsWith(entryOf(trigger))) this.#changes[entry] = null;
  }

  readonly #steps = once(() => Object.keys(this.#stored.data ?? {}).filter((entry) => entry.includes('.')));

  /** Only once `doneWith` has been asked of every trigger. */
  forgetTheRest(): void {
    for (const entry of Object.keys(this.#stored.data ?? {}))
      if (!this.#seen.has(entry.split('.')[0] as string)) this.#changes[entry] = null;
  }

  /** Key by key, so that two passes at once lose nothing of each other's. What fails is tried with the next save. */
  async save(): Promise<void> {
    if (Object.keys(this.#changes).length === 0) return;
    const data = { ...this.#changes, [FIRST_VERSION]: this.#firstVersion() };
    await this.#client?.patch('merge', CONFIG_MAPS, this.#stored.metadata, { data });
    this.#changes = {};
  }
}

function entryOf({ metadata }: KubernetesObject, step?: string): string {
  return digest(metadata.uid ?? '', 10) + (step ? `.${hashOf(step)}` : '');
}
