// Which objects a generation made, by uid, and which triggers want each. Anyone who may edit an object can write its
// marks and its managed fields, so only this record proves whose it is. It is kept where tenants cannot write.

import { hasStatus, isConflict } from '../../cluster/answers.ts';
import type { KubernetesClient } from '../../cluster/client.ts';
import type { Cluster } from '../../fleet/definition.ts';
import { ownNamespaceIn } from '../../installation/names.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { randomUUID } from '../../support/crypto.ts';
import { remembered } from '../../support/remembered.ts';
import * as marks from './marks.ts';

export interface Entry {
  readonly uid: string;
  readonly place: string;
  /** Otherwise it only had the marks when the inventory began. It is then ours once a trigger wants it, and not before. */
  isProved: boolean;
  /** A digest of the object when it was last known to be as wanted. */
  checked: string;
  readonly triggers: Set<string>;
}

type Page = KubernetesObject & { data?: Record<string, string> };

export const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap' };

const PAGES = 16;
/** Leaves room under a ConfigMap's limit for what passes add at the same time. */
const PAGE_BYTES = 640 * 1024;
const MAX_UNSAVED = 200;

/** Keys of the first page. The others are `UID` for an object, and `UID.DIGEST` for a trigger that wants it. */
const BEGUN = 'begun';
const ORPHANS = 'orphans';
const POLICY = 'policy';
const SECRET = 'secret.';

/** A secret that is younger may belong to a pass that still runs. */
const SECRET_LIFETIME_MS = 15 * 60_000;

/** A page is added when the last is full. */
export function inventoryNames(key: string): string[] {
  return Array.from({ length: PAGES }, (_, page) => `pratique-${key}-objects-${page}`);
}

export class Inventory {
  readonly key: string;
  readonly #client: KubernetesClient;
  readonly #namespace: string;
  readonly #entries = new Map<string, Entry>();
  readonly #byTrigger = new Map<string, Set<Entry>>();
  readonly #values = new Map<string, { page: number; value: string }>();
  readonly #secrets = new Set<string>();
  readonly #changes = new Map<string, { page: number; value: string | null }>();
  #mayWrite: boolean;
  #storedPages = 0;
  readonly #bytes = [0];
  #secret: string | undefined;
  #isInDoubt = false;
  /** The cluster's role does not let us read it, so it is empty and nothing is saved. */
  isForbidden = false;

  private constructor(key: string, cluster: Cluster, client: KubernetesClient, mayWrite: boolean) {
    this.key = key;
    this.#client = client;
    this.#namespace = ownNamespaceIn(cluster);
    this.#mayWrite = mayWrite;
  }

  static async read(key: string, cluster: Cluster, client: KubernetesClient, mayWrite: boolean): Promise<Inventory> {
    const inventory = new Inventory(key, cluster, client, mayWrite);
    try {
      await inventory.#read();
    } catch (error) {
      if (!hasStatus(error, 403) || inventory.#storedPages > 0) throw error;
      inventory.isForbidden = true;
      inventory.#mayWrite = false;
    }
    return inventory;
  }

  async #read(): Promise<void> {
    for (const [page, name] of inventoryNames(this.key).entries()) {
      const stored: Page | undefined = await this.#client.get(CONFIG_MAPS, { name, namespace: this.#namespace });
      if (!stored) break;
      this.#storedPages++;
      this.#bytes[page] = 0;
      for (const [key, value] of Object.entries(stored.data ?? {})) {
        this.#values.set(key, { page, value });
        this.#grow(page, key.length + value.length);
      }
    }
    for (const [uid, { value }] of this.#values) {
      if (uid.startsWith(SECRET)) this.#secrets.add(uid);
      if (!value.startsWith('[')) continue;
      const [place, isProved, checked] = JSON.parse(value) as [string, boolean, string];
      this.#entries.set(uid, { uid, place, isProved, checked, triggers: new Set() });
    }
    for (const [key, { value }] of this.#values) {
      const [uid = '', digest] = key.split('.');
      const entry = digest && this.#entries.get(uid);
      if (entry) this.want(entry, value);
    }
  }

  get hasBegun(): boolean {
    return this.#values.has(BEGUN);
  }

  /** Some pass may have made an object and not noted it. */
  get hasSecrets(): boolean {
    return this.#secrets.size > 0;
  }

  get policy(): string {
    return this.#values.get(POLICY)?.value ?? '';
  }

  get orphans(): boolean {
    return this.#values.has(ORPHANS);
  }

  /** What `--prune` must know once the policy is gone. */
  describe(policy: string, orphans: boolean | undefined): void {
    this.#set(POLICY, policy, 0);
    this.#set(ORPHANS, orphans ? 'true' : null, 0);
  }

  /** Notes the objects that had the marks before there was an inventory. Marks that appear later count for nothing. */
  begin(marked: readonly KubernetesObject[]): void {
    for (const object of marked.filter((each) => !this.find(each))) {
      const entry = this.#add(object, false);
      const trigger = marks.annotationOf(object, marks.TRIGGER);
      if (trigger && marks.readReference(trigger)) this.want(entry, trigger);
    }
    this.#set(BEGUN, 'true', 0);
  }

  entries(): Entry[] {
    return [...this.#entries.values()];
  }

  triggers(): string[] {
    return [...this.#byTrigger.keys()];
  }

  wantedBy(trigger: string): Entry[] {
    return [...(this.#byTrigger.get(trigger) ?? [])];
  }

  has(uid: string): boolean {
    return this.#entries.has(uid);
  }

  /** Also knows, by its receipt, an object whose pass was cut short before it could note the uid. */
  find(object: KubernetesObject): Entry | undefined {
    const entry = this.#entries.get(object.metadata.uid ?? '');
    const receipt = marks.annotationOf(object, marks.RECEIPT);
    if (entry || !receipt) return entry;
    const isOurs = [...this.#secrets].some((secret) => receipt === marks.hashOf([secret, marks.placeOf(object)]));
    if (!isOurs) return undefined;
    const found = this.own(object);
    const trigger = marks.annotationOf(object, marks.TRIGGER);
    if (trigger && marks.readReference(trigger)) this.want(found, trigger);
    return found;
  }

  /** From now on it is repaired, and may be deleted. */
  own(object: KubernetesObject): Entry {
    const entry = this.#entries.get(object.metadata.uid ?? '') ?? this.#add(object, true);
    entry.isProved = true;
    this.#store(entry);
    return entry;
  }

  /** `make` creates the object with this receipt, which nobody else can work out and which holds for no other place. */
  async create(
    place: string,
    now: Date,
    make: (receipt: string) => Promise<KubernetesObject>,
  ): Promise<KubernetesObject> {
    this.#secret ??= SECRET + randomUUID();
    this.#set(this.#secret, now.toISOString(), 0);
    if (this.#changes.has(this.#secret) || this.#changes.size > MAX_UNSAVED) await this.save();
    try {
      const made = await make(marks.hashOf([this.#secret, place]));
      this.own(made);
      return made;
    } catch (error) {
      // A conflict may be the answer to a second try, after the first went through.
      if (![400, 403, 404, 422].some((status) => hasStatus(error, status))) {
        this.#isInDoubt = true;
        this.#secrets.add(this.#secret);
      }
      throw error;
    }
  }

  /** Only once `find` has been asked of every object with the generation's label. */
  forgetOldSecrets(now: Date): void {
    for (const secret of this.#secrets) {
      if (now.getTime() - Date.parse(this.#values.get(secret)?.value ?? '') < SECRET_LIFETIME_MS) continue;
      this.#set(secret, null);
      this.#secrets.delete(secret);
    }
  }

  check(entry: Entry, checked: string): void {
    entry.checked = checked;
    this.#store(entry);
  }

  want(entry: Entry, trigger: string): void {
    entry.triggers.add(trigger);
    remembered(this.#byTrigger, trigger, () => new Set<Entry>()).add(entry);
    this.#set(wantKey(entry, trigger), trigger);
  }

  release(entry: Entry, trigger: string): void {
    entry.triggers.delete(trigger);
    this.#byTrigger.get(trigger)?.delete(entry);
    this.#set(wantKey(entry, trigger), null);
  }

  forget(entry: Entry): void {
    for (const trigger of entry.triggers) this.release(entry, trigger);
    this.#entries.delete(entry.uid);
    this.#set(entry.uid, null);
  }

  /** Key by key, so that two passes at once lose nothing of each other's. The first page vouches for the rest, so it is last. */
  async save(): Promise<void> {
    if (!this.#mayWrite) this.#changes.clear();
    if (this.#changes.size === 0) return;
    for (; this.#storedPages < this.#bytes.length; this.#storedPages++) {
      const metadata = { ...this.#placeOf(this.#storedPages), labels: { [marks.INVENTORY_LABEL]: this.key } };
      await this.#client
        .apply(CONFIG_MAPS, { ...CONFIG_MAPS, metadata }, undefined, { fieldManager: 'pratique' })
        .catch((error) => isConflict(error) || Promise.reject(error));
    }
    for (let page = this.#bytes.length - 1; page >= 0; page--) {
      const changes = [...this.#changes].filter(([, change]) => change.page === page);
      if (changes.length === 0) continue;
      const data = Object.fromEntries(changes.map(([key, { value }]) => [key, value]));
      await this.#client.patch('merge', CONFIG_MAPS, this.#placeOf(page), { data });
      for (const [key] of changes) this.#changes.delete(key);
    }
  }

  /** Saves, and ends the receipts of this pass unless an object may have been made unseen. */
  close(): Promise<void> {
    if (this.#secret && !this.#isInDoubt) this.#set(this.#secret, null);
    this.#secret = undefined;
    return this.save();
  }

  async delete(): Promise<void> {
    for (let page = this.#storedPages - 1; page >= 0; page--)
      await this.#client.delete(CONFIG_MAPS, this.#placeOf(page));
  }

  #placeOf(page: number): { name?: string; namespace: string } {
    return { name: inventoryNames(this.key)[page], namespace: this.#namespace };
  }

  #add(object: KubernetesObject, isProved: boolean): Entry {
    const uid = object.metadata.uid ?? '';
    const entry = { uid, place: marks.placeOf(object), isProved, checked: '', triggers: new Set<string>() };
    this.#entries.set(uid, entry);
    this.#store(entry);
    return entry;
  }

  #store({ uid, place, isProved, checked }: Entry): void {
    this.#set(uid, JSON.stringify([place, isProved, checked]));
  }

  #set(key: string, value: string | null, onPage?: number): void {
    const known = this.#values.get(key);
    if ((known?.value ?? null) === value) return;
    const page = known?.page ?? this.#changes.get(key)?.page ?? onPage ?? this.#pageWithRoom();
    if (!known) this.#grow(page, key.length + (value ?? '').length);
    if (value === null) this.#values.delete(key);
    else this.#values.set(key, { page, value });
    this.#changes.set(key, { page, value });
  }

  #grow(page: number, bytes: number): void {
    this.#bytes[page] = (this.#bytes[page] ?? 0) + bytes;
  }

  #pageWithRoom(): number {
    const page = this.#bytes.findIndex((bytes) => bytes < PAGE_BYTES);
    return page >= 0 ? page : Math.min(this.#bytes.length, PAGES - 1);
  }
}

function wantKey({ uid }: Entry, trigger: string): string {
  return `${uid}.${marks.hashOf(trigger)}`;
}
