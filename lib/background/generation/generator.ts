// One generation's writes in one cluster. It changes and deletes only what its inventory has.

import { isConflict } from '../../cluster/answers.ts';
import { excludedNamespaces } from '../../fleet/exclusions.ts';
import { diffJson } from '../../json/patch.ts';
import { groupOf } from '../../kubernetes/resources.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { describeObject, nameOf, type ObjectName } from '../offline/object-name.ts';
import { checkHome, type Desired, withReceipt, writableType } from './desired.ts';
import { failure, type PassEvent, UNPROVED } from './event.ts';
import { type InForce, type Trigger, textOf, type Wants } from './in-force.ts';
import type { Entry, Inventory } from './inventory.ts';
import type { Ledger } from './ledger.ts';
import * as marks from './marks.ts';
import { digestOf, restore } from './repair.ts';
import { StoredObjects } from './stored-objects.ts';
import { unwantedAmong } from './unwanted.ts';

export interface GeneratorSettings {
  /** Only this trigger is visited. */
  only?: marks.Reference;
  /** The project is the whole truth, so what a policy made before it went may pass to one that wants it. */
  inherits?: boolean;
  adopts?: boolean;
  report(event: PassEvent): void;
  mustPause?(): boolean;
}

type Subject = Pick<PassEvent, 'object' | 'trigger'>;

/** What has become of a place that a trigger wants. */
interface Settled {
  /** Of the trigger that decides, when several want it. */
  content: string;
  trigger: ObjectName;
  isThere: boolean;
  entry?: Entry;
}

export class Generator {
  /** The objects that were already as they should be. */
  unchanged = 0;
  readonly #own: InForce;
  readonly #settings: GeneratorSettings;
  readonly #ledger: Ledger;
  readonly #inventory: Inventory | undefined;
  readonly #stored: StoredObjects;
  /** The objects that have its marks and no proof, by uid. */
  readonly #claims = new Map<string | undefined, KubernetesObject>();
  readonly #seen = new Set<string>();
  /** The uids of the triggers that were seen, and are not being deleted. */
  readonly #living = new Set<string | undefined>();
  /** The version of each trigger whose wants are all in `#wanted`. */
  readonly #asked = new Map<string | undefined, string | undefined>();
  readonly #wanted = new Map<string, Settled>();
  readonly #released = new Set<Entry>();
  /** What its predecessor seems to have made, when it adopts. */
  #adoptable: KubernetesObject[] = [];

  private constructor(own: InForce, settings: GeneratorSettings, ledger: Ledger, inventory: Inventory | undefined) {
    this.#own = own;
    this.#settings = settings;
    this.#ledger = ledger;
    this.#inventory = inventory;
    this.#stored = new StoredObjects(own.settings.client);
  }

  /** Reads what it owns before any trigger is read, so that an object is never newer than the view of its trigger. */
  static async open(own: InForce, settings: GeneratorSettings): Promise<Generator> {
    const inventory = await own.inventory();
    const generator = new Generator(own, settings, await own.ledger(), inventory);
    if (inventory?.isForbidden) {
      const cause = "it may not read its inventory, so it deletes nothing: apply the cluster's manifests";
      generator.#report({ action: 'error', cause });
    }
    for await (const { objects, bytes } of own.labelled(settings.only)) {
      generator.#stored.add(objects, bytes);
      const claims = objects.filter((object) => !inventory?.find(object)?.isProved && marks.claimOf(object));
      for (const object of claims) generator.#claims.set(object.metadata.uid, marks.outlineOf(object));
    }
    if (settings.adopts) generator.#adoptable = await own.predecessorsObjects();
    return generator;
  }

  /** For a trigger that an earlier invocation has dealt with. */
  pass(trigger: Trigger): void {
    this.#seen.add(textOf(trigger));
    this.#ledger.doneWith(trigger.object);
    if (!trigger.object.metadata.deletionTimestamp) this.#living.add(trigger.object.metadata.uid);
  }

  async visit(trigger: Trigger): Promise<void> {
    this.pass(trigger);
    const subject = { trigger: nameOf(trigger.object) };
    await this.#attempt(subject, () => this.#own.awaitDeletion(trigger));
    await this.#attempt(subject, async () => (await this.#adopt(trigger)) || this.#reconcile(trigger));
  }

  /** Deletes what no trigger wants any more. Only once every trigger, or the only one, has been visited. */
  async sweep(): Promise<void> {
    const { only } = this.#settings;
    const inventory = this.#inventory;
    for (const object of this.#ledger.lastSeen().filter(({ metadata }) => !this.#living.has(metadata.uid)))
      await this.#attempt({ trigger: nameOf(object) }, () => this.#followDeletion(object));
    if (!only && this.#own.knowsEveryKind) this.#ledger.forgetTheRest();
    if (!inventory) return;
    if (!only) inventory.forgetOldSecrets(this.#own.settings.now);
    for (const text of only ? [marks.writeReference(only)] : inventory.triggers()) {
      if (this.#seen.has(text) || inventory.wantedBy(text).length === 0) continue;
      await this.#attempt({}, async () => {
        if ((await this.#own.trigger(text)) === 'gone') this.#release(text);
      });
    }
    const spare = new Map<Entry, KubernetesObject>();
    for (const entry of only ? this.#released : inventory.entries()) {
      await this.#attempt({}, async () => {
        const object = await this.#spareObject(entry, inventory);
        if (object) spare.set(entry, object);
      });
    }
    if (spare.size > 0) await this.#attempt({}, () => this.#remove(spare, inventory));
    for (const object of only ? [] : this.#claims.values()) {
      if (!inventory.find(object) && !this.#wanted.has(marks.placeOf(object)))
        this.#report({ action: 'unproved', object: nameOf(object), cause: UNPROVED });
    }
  }

  async close(): Promise<void> {
    await this.#ledger.save().finally(() => this.#inventory?.close());
  }

  /** Only the API server's word on this very trigger shows that it was deleted. */
  async #followDeletion(object: KubernetesObject): Promise<void> {
    const { client, types } = this.#own.settings;
    const { only } = this.#settings;
    const { uid, namespace } = object.metadata;
    const type = types.find(({ group, kind }) => group === groupOf(object.apiVersion) && kind === object.kind);
    const trigger = type && { object, type, isDeleted: true };
    // Keeps its other entries until the work is done.
    this.#ledger.doneWith(object);
    if (!trigger || (only && marks.writeReference(only) !== textOf(trigger))) return;
    const stored = await client.get(type, object.metadata);
    if (stored && stored.metadata.uid === uid && !stored.metadata.deletionTimestamp) return;
    const { failedReads } = this.#own;
    let isHopeless = false;
    const isDone = await this.#attempt({ trigger: nameOf(object) }, () =>
      this.#reconcile(trigger).catch((error) => {
        // The policy itself failed, on a trigger that can no longer change.
        isHopeless = this.#own.failedReads === failedReads && 'summary' in error && !('status' in error);
        throw error;
      }),
    );
    // A write that fails once the trigger's namespace has gone would fail for ever too.
    if (
      isDone ||
      isHopeless ||
      (namespace && !(await client.get({ apiVersion: 'v1', kind: 'Namespace' }, { name: namespace })))
    )
      this.#ledger.keepLastSeen(object, undefined);
  }

  /**
   * Takes in what the predecessor made for this trigger, however old that is, and only where the policy would make it.
   * True when the trigger then needs nothing more.
   */
  async #adopt(trigger: Trigger): Promise<boolean> {
    const { generation, settings } = this.#own;
    const { predecessor, repeats, existing } = generation;
    const inventory = this.#inventory;
    const places = this.#adoptable.filter((object) => predecessor?.madeFor(object, trigger.object)).map(marks.placeOf);
    if (!predecessor || !inventory || inventory.isForbidden || places.length === 0) return false;
    const wants = await this.#own.wants(trigger, { asIfNew: true });
    let isAnyOurs = false;
    for (const place of places) {
      const desired = wants?.desired.get(place);
      const stored = desired && (await this.#stored.whole(desired.type, place));
      if (!desired || !stored) continue;
      const subject = { trigger: nameOf(trigger.object), object: nameOf(stored) };
      const isNew = !inventory.find(stored);
      if (isNew && !(await this.#mayTakeOver(stored, trigger, subject))) continue;
      isAnyOurs = true;
      inventory.want(inventory.own(stored), textOf(trigger));
      // It is ours before its marks go, so that it is never nobody's. With them, the predecessor could still delete it.
      await inventory.save();
      const labels = Object.fromEntries(predecessor.marksOn(stored).map((key) => [key, null]));
      const change = { metadata: { resourceVersion: stored.metadata.resourceVersion, labels } };
      if (settings.mayWrite)
        this.#stored.add([await settings.client.patch('merge', desired.type, stored.metadata, change)], 0);
      if (isNew) this.#reportWrite('adopt', subject);
    }
    // The predecessor has acted once for it, and what has been deleted since stays so.
    const isDone = isAnyOurs && repeats !== 'always' && !existing;
    if (isDone) this.#ledger.record(trigger.object, this.#own.versionOf(trigger));
    return isDone;
  }

  /** False when some of the trigger's work is still to do. */
  async #reconcile(trigger: Trigger): Promise<boolean> {
    if (await this.#own.isDoneWith(trigger)) {
      await this.#proveClaims(trigger);
      return true;
    }
    if (await this.#own.hasMissedCreator(trigger)) {
      const cause = 'it gets nothing, since no hint has told who created it';
      this.#report({ action: 'error', trigger: nameOf(trigger.object), cause });
    }
    const wants = await this.#own.wants(trigger);
    if (!wants) return true;
    const { object } = trigger;
    const repeats = this.#own.generation.repeats === 'always';
    const version = this.#own.versionOf(trigger);
    const about = { trigger: nameOf(object) };
    const done: string[] = [];
    /** What acts once does not do again what succeeded while the rest of the trigger's work failed. */
    const step = async (name: string, target: KubernetesObject, work: (subject: Subject) => Promise<unknown>) => {
      const subject = { ...about, object: nameOf(target) };
      const wasDone = !repeats && this.#ledger.doneWith(object, name) === version;
      if (wasDone || (await this.#attempt(subject, () => work(subject)))) done.push(name);
    };

    for (const source of wants.missing) this.#report({ action: 'missing', object: source, ...about });
    for (const [place, desired] of wants.desired)
      await step(place, desired.object, (subject) => this.#ensure(desired, trigger, subject));
    this.#asked.set(object.metadata.uid, object.metadata.resourceVersion);
    let latest = object;
    for (const patch of wants.patches) {
      await step(`patch ${patch.before.metadata.uid}`, patch.before, async (subject) => {
        const stored = await this.#patch(patch, subject);
        if (stored?.metadata.uid === object.metadata.uid) latest = stored ?? object;
      });
    }

    const isComplete = done.length === wants.desired.size + wants.patches.length;
    // What is no longer wanted stays until its successors are there.
    if (repeats && isComplete) this.#release(textOf(trigger), wants);
    const isDone = isComplete && wants.missing.length === 0;
    if (repeats || done.length === 0) return isDone;
    const steps = isDone ? [undefined] : done;
    for (const name of steps) this.#ledger.record(object, this.#own.versionOf({ ...trigger, object: latest }), name);
    // A patch may not bear repeating, so it is written down at once.
    if (wants.patches.length > 0) await this.#ledger.save();
    return isDone;
  }

  /** What was made once, before there was an inventory, is ours if the policy would make it. */
  async #proveClaims(trigger: Trigger): Promise<void> {
    const claims = this.#inventory?.wantedBy(textOf(trigger)).filter(({ isProved }) => !isProved) ?? [];
    // The trigger's work is done, so a policy that can no longer be evaluated for it is no error.
    const wants = claims.length > 0 && (await this.#own.wants(trigger).catch(() => undefined));
    if (!wants) return;
    for (const entry of claims) {
      const object = this.#claims.get(entry.uid);
      if (object && wants.desired.has(entry.place)) this.#inventory?.own(object);
    }
  }

  #release(text: string, wants?: Wants): void {
    for (const entry of this.#inventory?.wantedBy(text) ?? []) {
      if (wants?.desired.has(entry.place)) continue;
      this.#inventory?.release(entry, text);
      this.#released.add(entry);
    }
  }

  async #ensure(desired: Desired, trigger: Trigger, subject: Subject): Promise<boolean> {
    const place = marks.placeOf(desired.object);
    let settled = this.#wanted.get(place);
    if (!settled) {
      settled = { content: desired.content, trigger: nameOf(trigger.object), isThere: false };
      this.#wanted.set(place, settled);
      await this.#settle(settled, desired, trigger, subject);
    }
    if (settled.entry) this.#inventory?.want(settled.entry, textOf(trigger));
    if (settled.content === desired.content) return settled.isThere;
    const rivals = [settled.trigger, nameOf(trigger.object)].map(describeObject).join(' and ');
    this.#report({ action: 'conflict', ...subject, cause: `${rivals} want it with different content` });
    return false;
  }

  /** Makes or repairs the object, and says in `settled` how far that came. */
  async #settle(settled: Settled, desired: Desired, trigger: Trigger, subject: Subject): Promise<void> {
    const text = textOf(trigger);
    const { client, now, mayWrite } = this.#own.settings;
    const inventory = this.#inventory as Inventory;
    const fieldManager = marks.managerOf(this.#own.key);
    const place = marks.placeOf(desired.object);
    const stored = await this.#stored.whole(desired.type, place);
    if (!stored) {
      const make = (receipt: string): Promise<KubernetesObject> =>
        client.apply(desired.type, withReceipt(desired, receipt).object, undefined, { fieldManager });
      const made = await this.#write('create', subject, () => inventory.create(place, now, make));
      settled.entry = made && inventory.own(made);
      if (made && settled.entry) inventory.check(settled.entry, digestOf(made, desired));
      settled.isThere = true;
      return;
    }
    if (!inventory.find(stored) && !(await this.#mayTakeOver(stored, trigger, subject))) return;
    const entry = inventory.own(stored);
    settled.entry = entry;
    inventory.want(entry, text);
    await this.#takeFromPeers(stored, inventory);

    // Of several triggers that want one object, the first decides for as long as it wants it.
    const first = marks.annotationOf(stored, marks.TRIGGER) ?? text;
    const rival = first !== text && entry.triggers.has(first) ? await this.#own.trigger(first) : 'gone';
    const theirs = typeof rival === 'object' && (await this.#own.wants(rival))?.desired.get(place);
    if (theirs) Object.assign(settled, { content: theirs.content, trigger: nameOf(rival.object) });
    if (this.#own.generation.repeats === 'always') {
      const wanted = withReceipt(theirs || desired, marks.annotationOf(stored, marks.RECEIPT));
      const { isChanged, checked } = await restore(wanted, stored, entry.checked, { client, fieldManager, mayWrite });
      inventory.check(entry, checked);
      if (isChanged) this.#reportWrite('update', subject);
      else this.unchanged++;
    } else this.unchanged++;
    // A finalizer can keep an object in force for ever, so it is repaired. Its successor is still to be made.
    settled.isThere = !stored.metadata.deletionTimestamp;
  }

  /** Alone decides whether an object that it did not make becomes its own. Reports one that does not. */
  async #mayTakeOver(stored: KubernetesObject, trigger: Trigger, subject: Subject): Promise<boolean> {
    const other = await this.#own.inventoryWith(stored);
    const entry = other?.find(stored);
    const maker = other && this.#own.settings.peers.get(other.key);
    if (entry && (maker ? await hasLetGo(maker, entry) : this.#settings.inherits)) return true;
    const isPredecessors = !other && this.#own.generation.predecessor?.madeFor(stored, trigger.object);
    if (isPredecessors && this.#settings.adopts) return true;
    const foreign = isPredecessors
      ? 'another engine generated it: run "pratique reconcile --adopt"'
      : 'it was not generated here';
    const cause = other ? 'another policy or rule generated it' : foreign;
    this.#report({ action: 'conflict', ...subject, cause });
    return false;
  }

  /** Ours is saved first, so that the object is never nobody's. A handover that was cut short ends here too. */
  async #takeFromPeers(stored: KubernetesObject, inventory: Inventory): Promise<void> {
    const { peers, mayWrite } = this.#own.settings;
    if (!mayWrite || inventory.isForbidden) return;
    for (const peer of peers.values()) {
      const other = peer !== this.#own && peer.kindAt(marks.placeOf(stored)) ? await peer.inventory() : undefined;
      const entry = other?.find(stored);
      if (!other || !entry) continue;
      await inventory.save();
      other.forget(entry);
      await other.save();
    }
  }

  /** Gives the object as it is then stored, if it changed. It gets no mark, so it is never ours. */
  async #patch({ before, after }: Wants['patches'][number], subject: Subject): Promise<KubernetesObject | undefined> {
    const { generation, settings } = this.#own;
    const { client, cluster } = settings;
    const type = await writableType(generation, before, true, client);
    const { namespace, resourceVersion } = before.metadata;
    checkHome(generation, namespace);
    const changes = diffJson(before, after);
    if (changes.length === 0 || excludedNamespaces(cluster).includes(namespace ?? '')) return undefined;
    const guard = { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion };
    return this.#write('patch', subject, () => client.patch('json', type, before.metadata, [guard, ...changes]));
  }

  /** The entry's object, if it is ours and no trigger is known to want it. Forgets one that is gone. */
  async #spareObject(entry: Entry, inventory: Inventory): Promise<KubernetesObject | undefined> {
    const settled = this.#wanted.get(entry.place);
    const kind = this.#own.kindAt(entry.place);
    const type = kind && (await this.#own.settings.client.typeOf(kind));
    if (!type || (settled && (!settled.entry || settled.entry === entry))) return undefined;
    const object = await this.#stored.outline(type, entry.place, entry.uid);
    if (!object) inventory.forget(entry);
    const isKept = entry.triggers.size > 0 || this.#own.generation.repeats !== 'always';
    return isKept || object?.metadata.deletionTimestamp ? undefined : object;
  }

  async #remove(spare: ReadonlyMap<Entry, KubernetesObject>, inventory: Inventory): Promise<void> {
    const { client, peers, mayWrite } = this.#own.settings;
    const isKnown = (peer: InForce, { object: { metadata } }: Trigger): boolean =>
      peer === this.#own && this.#asked.get(metadata.uid) === metadata.resourceVersion;
    const places = [...spare.keys()].map(({ place }) => place);
    const unwanted = await unwantedAmong(places, peers.values(), isKnown, this.#settings.mustPause);
    for (const [entry, object] of spare) {
      if (!unwanted.has(entry.place)) continue;
      const subject = { object: nameOf(object) };
      await this.#attempt(subject, async () => {
        const type = await writableType(this.#own.generation, object, false, client);
        if (entry.isProved) await this.#write('delete', subject, () => client.delete(type, object.metadata));
        // One that a finalizer holds is still ours, should it be wanted again.
        if (!entry.isProved || (mayWrite && !(await client.get(type, object.metadata)))) inventory.forget(entry);
      });
    }
  }

  async #write<T>(action: PassEvent['action'], subject: Subject, write: () => Promise<T>): Promise<T | undefined> {
    const result = this.#own.settings.mayWrite ? await write() : undefined;
    this.#reportWrite(action, subject);
    return result;
  }

  #reportWrite(action: PassEvent['action'], subject: Subject): void {
    this.#report({ action, ...subject, ...(!this.#own.settings.mayWrite && { withheld: true }) });
  }

  /** One object's trouble stops no other. False when the work is still to do. */
  async #attempt(subject: Subject, work: () => Promise<unknown>): Promise<boolean> {
    try {
      return (await work()) !== false;
    } catch (error) {
      // Other generations are asked too, before a deletion or a takeover.
      const asked = subject.trigger && !subject.object ? [this.#own] : [...this.#own.settings.peers.values()];
      const isSecret = asked
        .filter((peer) => peer === this.#own || sharesKind(peer, this.#own))
        .flatMap(({ generation, settings }) => [...generation.reads, ...generation.writes, ...settings.types])
        .some(({ kind }) => kind === 'Secret');
      // The next pass sees what has become of an object that changed meanwhile.
      if (!isConflict(error)) this.#report({ ...failure(error, isSecret), ...subject });
      return false;
    }
  }

  #report(event: Omit<PassEvent, 'policy'>): void {
    this.#settings.report({ policy: this.#own.generation.name, ...event });
  }
}

function sharesKind(a: InForce, b: InForce): boolean {
  return a.generation.writes.some(({ kind }) => b.generation.writes.some((need) => need.kind === kind));
}

/** Whether it would delete the object, were it not wanted by another. */
async function hasLetGo(maker: InForce, { place, triggers }: Entry): Promise<boolean> {
  if (maker.generation.repeats !== 'always') return false;
  for (const text of triggers) {
    const trigger = await maker.trigger(text);
    if (trigger === 'gone') continue;
    const wants = trigger !== 'unknown' && (await maker.wants(trigger));
    if (!wants || wants.desired.has(place)) return false;
  }
  return true;
}
