// One generation's work in one cluster. It deletes only for a trigger that it has fully evaluated, or has seen to be gone.

import { isConflict } from '../../cluster/answers.ts';
import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import type { Exception } from '../../fleet/definition.ts';
import { excludedNamespaces } from '../../fleet/exclusions.ts';
import { diffJson } from '../../json/patch.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Generation, Wanted } from '../../policy/generation.ts';
import { SummarizedError } from '../../support/errors.ts';
import { nameOf } from '../offline/object-name.ts';
import { judgesCreation } from '../scan/judged-types.ts';
import { checkHome, type Desired, hashOf, servedType, toDesired, writableType } from './desired.ts';
import {
  isExcepted,
  type Operation,
  type PlannedGeneration,
  requestOn,
  type Surroundings,
  wantedBy,
} from './evaluate.ts';
import type { PassEvent } from './event.ts';
import { failure } from './event.ts';
import { Ledger } from './ledger.ts';
import * as marks from './marks.ts';
import type { Owned } from './owned-objects.ts';
import { OwnedObjects } from './owned-objects.ts';
import { isAsDesired, repair } from './repair.ts';

export interface GeneratorSettings extends Surroundings {
  client: KubernetesClient;
  /** Of one generation, which may be listed more than once. */
  planned: readonly [PlannedGeneration, ...PlannedGeneration[]];
  exceptions: readonly Exception[];
  /** The kinds of its triggers, as the cluster serves them. */
  types: readonly ServedType[];
  /** Every group answered discovery, so a kind that is not among `types` triggers nothing. */
  knowsAllTypes: boolean;
  mayWrite: boolean;
  report(event: PassEvent): void;
}

type Subject = Pick<PassEvent, 'object' | 'trigger'>;

const MAX_OBJECTS = 5000;

export class Generator {
  /** The objects that were already as they should be. */
  unchanged = 0;
  readonly #settings: GeneratorSettings;
  readonly #generation: Generation;
  readonly #key: string;
  readonly #ledger: Ledger;
  readonly #owned = new OwnedObjects();
  readonly #seen = new Set<string | undefined>();
  /** The places that some trigger wants. */
  readonly #wanted = new Set<string>();

  private constructor(settings: GeneratorSettings, ledger: Ledger) {
    this.#settings = settings;
    this.#generation = settings.planned[0].generation;
    this.#key = marks.keyOf(this.#generation);
    this.#ledger = ledger;
  }

  /** Reads what it owns before any trigger is read, so that an object is never newer than the view of its trigger. */
  static async open(settings: GeneratorSettings, only?: marks.Reference): Promise<Generator> {
    const { client, mayWrite, planned } = settings;
    const { generation } = planned[0];
    const generator = new Generator(settings, await Ledger.open(generation, settings.cluster, client, mayWrite));
    for (const need of generation.writes.filter(({ effect }) => effect === 'own')) {
      await generator.#owned.read(
        client,
        await servedType(need, client),
        generator.#key,
        only && marks.triggerDigest(only),
      );
    }
    return generator;
  }

  /** For a trigger that an earlier invocation has dealt with. */
  pass(trigger: KubernetesObject, type: ServedType): void {
    this.#seen.add(marks.writeReference(referenceTo(trigger, type)));
    this.#ledger.doneWith(trigger);
  }

  async visit(trigger: KubernetesObject, type: ServedType): Promise<void> {
    this.pass(trigger, type);
    await this.#attempt({ trigger: nameOf(trigger) }, () => this.#reconcile(trigger, type));
  }

  /** Deletes the objects of triggers that are gone. `isWhole` says that every trigger was visited, and not just one. */
  async sweep(isWhole: boolean): Promise<void> {
    for (const [text, owned] of this.#owned.byTrigger) {
      if (this.#seen.has(text)) continue;
      await this.#attempt({ object: owned[0] && nameOf(owned[0].object) }, async () => {
        if (await this.#isGone(text)) await this.#remove(owned, this.#wanted, {});
      });
    }
    if (isWhole) this.#ledger.forgetTheRest();
  }

  save(): Promise<void> {
    return this.#ledger.save();
  }

  async #reconcile(trigger: KubernetesObject, type: ServedType): Promise<void> {
    const { planned, client } = this.#settings;
    const { repeats } = this.#generation;
    const reference = referenceTo(trigger, type);
    const owned = this.#owned.byTrigger.get(marks.writeReference(reference)) ?? [];
    const version = this.#versionOf(trigger);
    if (this.#leavesAlone(trigger, type) || (repeats !== 'always' && this.#ledger.doneWith(trigger) === version))
      return;

    const requests = this.#operationsOn(trigger, owned).map((operation) => requestOn(trigger, type, operation));
    const all: Wanted[] = [];
    for (const each of planned) all.push(await wantedBy(each, requests, this.#settings));
    if (all.some(({ excepted }) => excepted)) return;
    const objects = all.flatMap((wanted) => wanted.objects ?? []);
    const patches = all.flatMap((wanted) => wanted.patches ?? []);
    const missing = all.flatMap((wanted) => wanted.missing ?? []);
    if (objects.length + patches.length > MAX_OBJECTS)
      throw new SummarizedError(`it wants more than ${MAX_OBJECTS} objects for one trigger`);
    const desired = new Map<string, Desired>();
    for (const object of objects) {
      const each = await toDesired(object, this.#generation, reference, client);
      desired.set(marks.placeOf(each.object), each);
    }

    const about = { trigger: nameOf(trigger) };
    const done = missing.map(() => false);
    for (const object of missing) this.#report({ action: 'missing', object, ...about });
    for (const place of desired.keys()) this.#wanted.add(place);
    for (const each of desired.values()) {
      const subject = { ...about, object: nameOf(each.object) };
      done.push(await this.#attempt(subject, () => this.#ensure(each, subject)));
    }
    let latest = trigger;
    for (const patch of patches) {
      const subject = { ...about, object: nameOf(patch.before) };
      const patched = await this.#attempt(subject, async () => {
        const stored = await this.#patch(patch, subject);
        if (stored?.metadata.uid === trigger.metadata.uid) latest = stored ?? trigger;
      });
      done.push(patched);
    }
    // What is no longer wanted stays until its successors are there.
    if (done.slice(missing.length).every(Boolean)) await this.#remove(owned, desired, about);
    if (repeats === 'always' || done.length === 0 || !done.every(Boolean)) return;
    this.#ledger.record(trigger, this.#versionOf(latest));
    // A patch may not bear repeating, so it is written down at once.
    if (patches.length > 0) await this.save();
  }

  /** Such a trigger gets nothing, and loses nothing. */
  #leavesAlone(trigger: KubernetesObject, type: ServedType): boolean {
    const { cluster, exceptions, now } = this.#settings;
    const request = requestOn(trigger, type, 'CREATE');
    const maker = marks.ownerOf(trigger);
    return (
      trigger.metadata.deletionTimestamp !== undefined ||
      excludedNamespaces(cluster).includes(request.namespace ?? '') ||
      isExcepted(this.#generation, exceptions, request, now) ||
      // Generations that trigger each other would never end.
      (maker !== undefined && (maker === this.#key || !this.#generation.chains))
    );
  }

  /** The requests that a stored trigger can stand for. */
  #operationsOn(trigger: KubernetesObject, owned: readonly Owned[]): Operation[] {
    const isKnown = owned.length > 0 || this.#ledger.doneWith(trigger) !== undefined;
    if (this.#generation.existing || isKnown || this.#ledger.isNew(trigger)) return ['CREATE', 'UPDATE'];
    return this.#ledger.wasEdited(trigger) ? ['UPDATE'] : [];
  }

  #versionOf({ metadata: { labels, annotations }, ...body }: KubernetesObject): string {
    const { repeats, revision } = this.#generation;
    return repeats === 'once' && !revision
      ? ''
      : hashOf([revision, repeats === 'onChange' && [labels, annotations, { ...body, status: undefined }]]).slice(0, 8);
  }

  async #ensure(desired: Desired, subject: Subject): Promise<boolean> {
    const { client } = this.#settings;
    const { type, object } = desired;
    const fieldManager = marks.managerOf(this.#key);
    const owned = this.#owned.byPlace.get(marks.placeOf(object));
    const stored = owned?.isWhole ? owned.object : await client.get(type, object.metadata);
    if (!stored) {
      await this.#write('create', subject, () => client.apply(type, object, undefined, { fieldManager }));
      return true;
    }
    const owner = marks.ownerOf(stored);
    if (owner !== this.#key) {
      const cause = owner ? 'another policy or rule generated it' : 'it was not generated here';
      this.#report({ action: 'conflict', ...subject, cause });
      return false;
    }
    if (stored.metadata.deletionTimestamp) return false;
    // Of several triggers that want one object, the first keeps it for as long as it is there.
    const first = marks.annotationOf(stored, marks.TRIGGER);
    const isShared = marks.readReference(first) && first !== marks.annotationOf(object, marks.TRIGGER);
    const stays = this.#generation.repeats !== 'always' || (isShared && !(await this.#isGone(first)));
    if (stays || (await isAsDesired(desired, stored, fieldManager, client))) this.unchanged++;
    else await this.#write('update', subject, () => repair(desired, stored, fieldManager, client));
    return true;
  }

  /** Gives the object as it is then stored, if it changed. It gets no mark, so it is never ours. */
  async #patch(
    { before, after }: NonNullable<Wanted['patches']>[number],
    subject: Subject,
  ): Promise<KubernetesObject | undefined> {
    const { client, cluster } = this.#settings;
    const type = await writableType(this.#generation, before, true, client);
    const { namespace, resourceVersion } = before.metadata;
    checkHome(this.#generation, namespace);
    const changes = diffJson(before, after);
    if (changes.length === 0 || excludedNamespaces(cluster).includes(namespace ?? '')) return undefined;
    const guard = { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion };
    return this.#write('patch', subject, () => client.patch('json', type, before.metadata, [guard, ...changes]));
  }

  async #remove(owned: readonly Owned[], kept: { has(place: string): boolean }, about: Subject): Promise<void> {
    for (const { type, object } of owned) {
      if (kept.has(marks.placeOf(object)) || object.metadata.deletionTimestamp) continue;
      const subject = { ...about, object: nameOf(object) };
      await this.#attempt(subject, () =>
        this.#write('delete', subject, () => this.#settings.client.delete(type, object.metadata)),
      );
    }
  }

  /** A list may be stale or cut short, so only the API server's word on this very trigger counts. */
  async #isGone(text: string | undefined): Promise<boolean> {
    const { client, types, knowsAllTypes } = this.#settings;
    const reference = marks.readReference(text);
    if (!reference || this.#seen.has(text)) return false;
    const type = types.find(({ group, resource }) => group === reference.group && resource === reference.resource);
    if (type) return (await client.get(type, reference)) === undefined;
    // The policy no longer names the kind. One that it names and the cluster does not serve may come back.
    const named = { ...reference, namespaced: Boolean(reference.namespace) } as unknown as ServedType;
    const rules = this.#settings.planned.flatMap(({ match }) => match.rules);
    return (
      knowsAllTypes && !rules.some((rule) => judgesCreation({ ...rule, apiVersions: ['*'], operations: ['*'] }, named))
    );
  }

  async #write<T>(action: PassEvent['action'], subject: Subject, write: () => Promise<T>): Promise<T | undefined> {
    const { mayWrite } = this.#settings;
    const result = mayWrite ? await write() : undefined;
    this.#report({ action, ...subject, ...(!mayWrite && { withheld: true }) });
    return result;
  }

  /** One object's trouble stops no other. False when the work is still to do. */
  async #attempt(subject: Subject, work: () => Promise<unknown>): Promise<boolean> {
    try {
      return (await work()) !== false;
    } catch (error) {
      const { reads, writes } = this.#generation;
      const isSecret = [...reads, ...writes, ...this.#settings.types].some(({ kind }) => kind === 'Secret');
      // The next pass sees what has become of an object that changed meanwhile.
      if (!isConflict(error)) this.#report({ ...failure(error, isSecret), ...subject });
      return false;
    }
  }

  #report(event: Omit<PassEvent, 'policy'>): void {
    this.#settings.report({ policy: this.#generation.name, ...event });
  }
}

function referenceTo({ metadata }: KubernetesObject, { group, resource }: ServedType): marks.Reference {
  return { group, resource, namespace: metadata.namespace, name: metadata.name ?? '' };
}
