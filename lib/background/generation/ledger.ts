// What a generation must remember in a cluster: since when it is in force, and which triggers it is done with.
// It is a ConfigMap. A generation that keeps every trigger's objects in step needs none.

import type { KubernetesClient } from '../../cluster/client.ts';
import type { Cluster } from '../../fleet/definition.ts';
import { ownNamespaceIn } from '../../installation/names.ts';
import { getOwn, parseJson, stringifyJson } from '../../json/json.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Generation } from '../../policy/generation.ts';
import { digest } from '../../support/digest.ts';
import { SummarizedError } from '../../support/errors.ts';
import { once } from '../../support/remembered.ts';
import { CONFIG_MAPS } from './inventory.ts';
import { GENERATION_LABEL, hashOf, keyOf, PLACE, POLICY, placeOf } from './marks.ts';

/** The entry that keeps the ledger's first version, since each save gives it a new one. */
const FIRST_VERSION = 'first-version';

/** Starts the entry that holds a trigger as it was last seen. */
const LAST_SEEN = 'last-';
/** Leaves room under a ConfigMap's limit for the other entries. */
const MAX_LAST_SEEN_BYTES = 640 * 1024;

type Traits = Pick<Generation, 'name' | 'binding' | 'home' | 'repeats' | 'existing' | 'needsCreator'>;

export function needsLedger({ repeats, existing, needsCreator }: Traits): boolean {
  return repeats !== 'always' || !existing || needsCreator === true;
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
  #lastSeenBytes: number | undefined;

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

  /** Whether it shows by itself that it was written after it was created. */
  static showsEdit({ metadata }: KubernetesObject): boolean {
    const { generation = 1, creationTimestamp = '', managedFields = [] } = metadata;
    const writes = managedFields.filter(({ subresource, time = '' }) => !subresource && time >= creationTimestamp);
    return generation > 1 || writes.length > 1 || writes.some(({ time = '' }) => time > creationTimestamp);
  }

  /** The triggers whose deletion is awaited, as the last pass saw them. */
  lastSeen(): KubernetesObject[] {
    const entries = Object.entries(this.#stored.data ?? {}).filter(([entry]) => entry.startsWith(LAST_SEEN));
    return entries.map(([, text]) => parseJson(text) as KubernetesObject);
  }

  /** With no `kept`, its deletion is no longer awaited. */
  keepLastSeen(trigger: KubernetesObject, kept: KubernetesObject | undefined): void {
    const entry = LAST_SEEN + entryOf(trigger);
    const before = getOwn(this.#stored.data, entry);
    const text = kept && stringifyJson(kept);
    if (text === before) return;
    this.#lastSeenBytes ??= Buffer.byteLength(stringifyJson(this.lastSeen()));
    const bytes = this.#lastSeenBytes + Buffer.byteLength(text ?? '') - Buffer.byteLength(before ?? '');
    if (text && bytes > MAX_LAST_SEEN_BYTES)
      throw new SummarizedError('its ledger has no room to await the deletion of this trigger: narrow its match');
    this.#lastSeenBytes = bytes;
    this.#changes[entry] = text ?? null;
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
      if (!entry.startsWith(LAST_SEEN) && !this.#seen.has(entry.split('.')[0] as string)) this.#changes[entry] = null;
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
