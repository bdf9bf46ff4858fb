// One generation as a pass sees it in one cluster: its triggers, what each of them wants, and what it remembers.
// Nothing here changes a generated object, so a pass may ask it of any generation at any time.

import { hasStatus } from '../../cluster/answers.ts';
import type { KubernetesClient, Page, ServedType } from '../../cluster/client.ts';
import { LiveState } from '../../cluster/live.ts';
import type { StateSource } from '../../cluster/state.ts';
import type { Exception } from '../../fleet/definition.ts';
import { excludedNamespaces } from '../../fleet/exclusions.ts';
import { getOwn } from '../../json/json.ts';
import { groupOf, type ResourceType } from '../../kubernetes/resources.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Generation, Wanted } from '../../policy/generation.ts';
import { SummarizedError } from '../../support/errors.ts';
import { once, remembered } from '../../support/remembered.ts';
import { ORDINARY_USER } from '../offline/request.ts';
import { judgesCreation } from '../scan/judged-types.ts';
import type { Creator } from './creator.ts';
import { type Desired, servedType, toDesired } from './desired.ts';
import {
  isExcepted,
  isSelectedBy,
  type Operation,
  type PlannedGeneration,
  requestOn,
  type Surroundings,
  wantedBy,
  wantsAnything,
} from './evaluate.ts';
import { Inventory } from './inventory.ts';
import { lastSeenOf } from './last-seen.ts';
import { Ledger } from './ledger.ts';
import * as marks from './marks.ts';

export interface InForceSettings extends Omit<Surroundings, 'state'> {
  client: KubernetesClient;
  /** Of one generation, which may be listed more than once. */
  planned: readonly [PlannedGeneration, ...PlannedGeneration[]];
  exceptions: readonly Exception[];
  /** The kinds of its triggers, as the cluster serves them. */
  types: readonly ServedType[];
  /** Why a kind that is not among `types` may trigger it all the same. */
  gap?: string;
  mayWrite: boolean;
  creator?: Creator;
  /** Every generation in force, this one too, by key. */
  peers: ReadonlyMap<string, InForce>;
  /** The inventories of those that are not, as far as they have been read. */
  retired: Map<string, Promise<Inventory>>;
}

export interface Trigger {
  object: KubernetesObject;
  type: ServedType;
  /** Then `object` is what the ledger kept of it. */
  isDeleted?: boolean;
}

/** What one trigger wants. `desired` is by place. */
export interface Wants extends Required<Pick<Wanted, 'patches' | 'missing'>> {
  desired: Map<string, Desired>;
}

const MAX_OBJECTS = 5000;

/** The ledger's step that holds a trigger's content from before any edit. */
const UNEDITED = 'unedited';

/** The steps that hold who created a trigger, and that its creator was reported as unknown. */
const CREATOR = 'creator';
const MISSED = 'missed';

/** A hint that has not come in this time is lost. */
const HINT_WAIT_MS = 15 * 60_000;

/** A source that many triggers copy is read once in this time. */
const CACHE_SECONDS = 30;

export class InForce {
  readonly settings: InForceSettings;
  readonly generation: Generation;
  readonly key: string;
  /** How often the cluster has failed to answer an evaluation, as against the policy failing by itself. */
  failedReads = 0;
  readonly #state: LiveState;

  constructor(settings: InForceSettings) {
    this.settings = settings;
    this.generation = settings.planned[0].generation;
    this.key = marks.keyOf(this.generation);
    // An object is patched only in the version that was read, so a generation that patches reads nothing from a cache.
    const patches = this.generation.writes.some(({ effect }) => effect === 'patch');
    this.#state = new LiveState(settings.client, patches ? 0 : CACHE_SECONDS);
  }

  readonly ledger = once(() => {
    const { cluster, client, mayWrite } = this.settings;
    return Ledger.open(this.generation, cluster, client, mayWrite);
  });

  /** Undefined for a generation that only patches. */
  readonly inventory = once(async (): Promise<Inventory | undefined> => {
    const { cluster, client, mayWrite } = this.settings;
    if (!makesObjects(this.generation)) return undefined;
    const inventory = await Inventory.read(this.key, cluster, client, mayWrite);
    inventory.describe(this.generation.name, this.generation.orphans);
    if (inventory.hasBegun) return inventory;
    const marked: KubernetesObject[] = [];
    for await (const { objects } of this.labelled())
      marked.push(...objects.filter((object) => marks.claimOf(object) === this.key).map(marks.outlineOf));
    inventory.begin(marked);
    await inventory.save();
    return inventory;
  });

  /** The objects with its label, whoever put that there. With `trigger`, those that also have that one's. */
  labelled(trigger?: marks.Reference): AsyncGenerator<Page> {
    return this.#having({
      [marks.GENERATION_LABEL]: this.key,
      ...(trigger && { [marks.TRIGGER_LABEL]: marks.triggerDigest(trigger) }),
    });
  }

  /** The objects that say that another engine made them for a policy of this name, without their bodies. */
  async predecessorsObjects(): Promise<KubernetesObject[]> {
    const { predecessor } = this.generation;
    const found: KubernetesObject[] = [];
    for await (const { objects } of predecessor ? this.#having(predecessor.labels) : []) {
      for (const { apiVersion, kind, metadata } of objects) {
        const { name, namespace, uid, labels } = metadata;
        found.push({ apiVersion, kind, metadata: { name, namespace, uid, labels } });
      }
    }
    return found;
  }

  async *#having(matchLabels: Record<string, string>): AsyncGenerator<Page> {
    const { client } = this.settings;
    for (const need of this.generation.writes.filter(({ effect }) => effect !== 'patch')) {
      const type = await (need.effect === 'own' ? servedType(need, client) : client.typeOf(need));
      try {
        if (type) yield* client.pages({ ...type, labelSelector: { matchLabels } });
      } catch (error) {
        // Making an object once takes no right to list.
        if (need.effect === 'own' || !hasStatus(error, 403)) throw error;
      }
    }
  }

  /** The declared kind of an object that it would make. */
  kindAt(place: string): ResourceType | undefined {
    const { group, kind } = marks.readPlace(place);
    return this.generation.writes.find(
      (need) => need.effect !== 'patch' && need.kind === kind && groupOf(need.apiVersion) === group,
    );
  }

  async *triggers(): AsyncGenerator<Trigger> {
    for (const type of this.settings.types)
      for await (const { objects } of this.settings.client.pages(type))
        for (const object of objects) yield { object, type };
  }

  /** A list may be stale or cut short, so only the API server's word on this very trigger shows that it is gone. */
  async trigger(text: string): Promise<Trigger | 'gone' | 'unknown'> {
    const { client, types, gap, planned } = this.settings;
    const reference = marks.readReference(text);
    if (!reference) return 'gone';
    const type = types.find(({ group, resource }) => group === reference.group && resource === reference.resource);
    if (type) {
      const object = type.namespaced === Boolean(reference.namespace) && (await client.get(type, reference));
      return object ? { object, type } : 'gone';
    }
    // A kind that the policy names and the cluster does not serve may come back.
    const named = { ...reference, version: '', namespaced: Boolean(reference.namespace) };
    const isNamed = planned
      .flatMap(({ match }) => match.rules)
      .some((rule) => judgesCreation({ ...rule, apiVersions: ['*'], operations: ['*'] }, named));
    return gap || isNamed ? 'unknown' : 'gone';
  }

  /** Whether a whole list of `types` holds every trigger. An API server that is starting leaves groups out in silence. */
  get knowsEveryKind(): boolean {
    const { types, gap, planned } = this.settings;
    const resources = planned.flatMap(({ match }) => match.rules).flatMap((rule) => rule.resources);
    const named = resources.filter((name) => !/[*/]/.test(name));
    return !gap && types.length > 0 && named.every((name) => types.some(({ resource }) => resource === name));
  }

  /** The inventory that has this object. The label only says where to look for that of a policy that has gone. */
  async inventoryWith(object: KubernetesObject): Promise<Inventory | undefined> {
    const { peers, retired, cluster, client } = this.settings;
    for (const peer of peers.values()) {
      const inventory = peer.kindAt(marks.placeOf(object)) && (await peer.inventory());
      if (inventory?.find(object)) return inventory;
    }
    const key = getOwn(object.metadata.labels, marks.GENERATION_LABEL);
    if (!key || !marks.isKey(key) || peers.has(key)) return undefined;
    const inventory = await remembered(retired, key, () => Inventory.read(key, cluster, client, false));
    return inventory.find(object) && inventory;
  }

  /** Under `once` and `onChange`, what the ledger holds for a trigger that it is done with. */
  versionOf({ object, isDeleted }: Pick<Trigger, 'object' | 'isDeleted'>): string {
    const { repeats, revision } = this.generation;
    if (isDeleted) return 'deleted';
    if (repeats === 'once' && !revision) return '';
    return marks.hashOf([revision, repeats === 'onChange' && contentOf(object)]).slice(0, 8);
  }

  async isDoneWith(trigger: Trigger): Promise<boolean> {
    return (
      this.generation.repeats !== 'always' && (await this.ledger()).doneWith(trigger.object) === this.versionOf(trigger)
    );
  }

  /** Keeps what it will need of a trigger once that is deleted, or forgets one whose deletion would not concern it. */
  async awaitDeletion({ object, type }: Trigger): Promise<void> {
    const { planned, cluster, now } = this.settings;
    const { deletions } = this.generation;
    if (!deletions || object.metadata.deletionTimestamp) return;
    const request = requestOn(object, type, 'DELETE');
    let isSelected = false;
    for (const each of planned) isSelected ||= await isSelectedBy(each, request, { cluster, now, state: this.#state });
    const isAwaited =
      isSelected &&
      !excludedNamespaces(cluster).includes(request.namespace ?? '') &&
      !(await this.#isGenerated({ object, type }));
    (await this.ledger()).keepLastSeen(object, isAwaited ? lastSeenOf(object, deletions) : undefined);
  }

  /** Undefined for a trigger that is left alone, which gets nothing and loses nothing. */
  async wants(trigger: Trigger, { asIfNew = false } = {}): Promise<Wants | undefined> {
    const { planned, client, cluster, now } = this.settings;
    const operations = await this.#operationsOn(trigger, asIfNew).catch(this.#noteFailure);
    if (!operations) return undefined;
    const userInfo = this.generation.needsCreator
      ? await this.#creatorOf(trigger).catch(this.#noteFailure)
      : ORDINARY_USER;
    if (!userInfo) return undefined;
    const requests = operations.map((operation) => ({
      ...requestOn(trigger.object, trigger.type, operation),
      userInfo,
    }));
    const sources = [trigger.object];
    const surroundings = { cluster, now, state: this.#stateNoting(sources) };
    const all: Wanted[] = [];
    for (const each of planned) all.push(await wantedBy(each, requests, surroundings));
    if (all.some(({ excepted }) => excepted)) return undefined;
    if (!this.generation.needsCreator && String(operations) === 'CREATE' && !all.some(wantsAnything))
      await this.#awaitEdit(trigger, surroundings);
    const objects = all.flatMap((wanted) => wanted.objects ?? []);
    const patches = all.flatMap((wanted) => wanted.patches ?? []);
    if (objects.length + patches.length > MAX_OBJECTS)
      throw new SummarizedError(`it wants more than ${MAX_OBJECTS} objects for one trigger`);
    const desired = new Map<string, Desired>();
    for (const object of objects) {
      const each = await toDesired(object, this.generation, referenceTo(trigger), { client, cluster, sources });
      desired.set(marks.placeOf(each.object), each);
    }
    return { desired, patches, missing: all.flatMap((wanted) => wanted.missing ?? []) };
  }

  /** The first word on it stands. A hint about a write that was refused, or an earlier object of that name, has another uid. */
  async #creatorOf({ object }: Trigger): Promise<Creator['user'] | undefined> {
    const { creator } = this.settings;
    const ledger = await this.ledger();
    const known = ledger.doneWith(object, CREATOR);
    if (known !== undefined) return JSON.parse(known);
    if (!creator || creator.uid !== object.metadata.uid) return undefined;
    ledger.record(object, JSON.stringify(creator.user), CREATOR);
    return creator.user;
  }

  /** True once for a new trigger that will get nothing, since the hint of its creation never came. */
  async hasMissedCreator(trigger: Trigger): Promise<boolean> {
    const { object } = trigger;
    const { mayWrite, now } = this.settings;
    if (!this.generation.needsCreator || !mayWrite || (await this.#creatorOf(trigger))) return false;
    const ledger = await this.ledger();
    const isOverdue = now.getTime() - Date.parse(object.metadata.creationTimestamp ?? '') > HINT_WAIT_MS;
    if (!isOverdue || !ledger.isNew(object) || ledger.doneWith(object, MISSED) !== undefined) return false;
    if (!(await this.#operationsOn(trigger, false))) return false;
    ledger.record(object, '', MISSED);
    return true;
  }

  /** The requests that a stored trigger can stand for, unless it is left alone. */
  async #operationsOn(trigger: Trigger, asIfNew: boolean): Promise<Operation[] | undefined> {
    const { cluster, exceptions, now } = this.settings;
    const { object, type } = trigger;
    const request = requestOn(object, type, trigger.isDeleted ? 'DELETE' : 'CREATE');
    const isSpared =
      (object.metadata.deletionTimestamp !== undefined && !trigger.isDeleted) ||
      excludedNamespaces(cluster).includes(request.namespace ?? '') ||
      isExcepted(this.generation, exceptions, request, now);
    if (isSpared) return undefined;
    if (trigger.isDeleted) return ['DELETE'];
    if (await this.#isGenerated(trigger)) return undefined;
    if (asIfNew) return ['CREATE', 'UPDATE'];
    const { existing, repeats } = this.generation;
    const ledger = await this.ledger();
    if (ledger.doneWith(object) !== undefined)
      return repeats === 'onChange' && !existing ? ['UPDATE'] : ['CREATE', 'UPDATE'];
    if (await this.#hasObjects(trigger)) return ['CREATE', 'UPDATE'];
    if (!ledger.isNew(object)) return existing ? ['CREATE', 'UPDATE'] : ledger.wasEdited(object) ? ['UPDATE'] : [];
    const unedited = ledger.doneWith(object, UNEDITED);
    const isEdited =
      Ledger.showsEdit(object) || (unedited !== undefined && unedited !== marks.hashOf(contentOf(object)));
    return isEdited ? ['CREATE', 'UPDATE'] : ['CREATE'];
  }

  async #hasObjects(trigger: Trigger): Promise<boolean> {
    return Boolean((await this.inventory())?.wantedBy(textOf(trigger)).length);
  }

  /** Generations that trigger each other would never end. */
  async #isGenerated(trigger: Trigger): Promise<boolean> {
    const maker = await this.inventoryWith(trigger.object);
    if (!maker || (maker.key !== this.key && this.generation.chains)) return false;
    return maker.find(trigger.object)?.isProved || !(await this.#hasObjects(trigger));
  }

  /** Not every edit leaves a trace in an object, so the ledger notes one for which an edit would be work. */
  async #awaitEdit({ object, type }: Trigger, surroundings: Surroundings): Promise<void> {
    const ledger = await this.ledger();
    for (const each of this.settings.planned) {
      // Should it fail after a real edit too, that is reported then.
      const wanted = await wantedBy(each, [requestOn(object, type, 'UPDATE')], surroundings).catch((): Wanted => ({}));
      if (wantsAnything(wanted)) ledger.record(object, marks.hashOf(contentOf(object)), UNEDITED);
    }
  }

  readonly #noteFailure = (error: unknown): never => {
    this.failedReads++;
    throw error;
  };

  /** Adds what the policy reads to `sources`. */
  #stateNoting(sources: KubernetesObject[]): StateSource {
    const state = this.#state;
    return {
      get: async (query, signal) => {
        const object = await state.get(query, signal).catch(this.#noteFailure);
        if (object) sources.push(object);
        return object;
      },
      list: async (query, signal) => {
        const objects = await state.list(query, signal).catch(this.#noteFailure);
        for (const object of objects) sources.push(object);
        return objects;
      },
      checkAccess: (question, signal) => state.checkAccess(question, signal).catch(this.#noteFailure),
    };
  }
}

/** What an edit changes, other than its status. */
function contentOf({ metadata: { labels, annotations }, ...body }: KubernetesObject): unknown {
  return [labels, annotations, { ...body, status: undefined }];
}

export function makesObjects({ writes }: Partial<Pick<Generation, 'writes'>>): boolean {
  return (writes ?? []).some(({ effect }) => effect !== 'patch');
}

export function referenceTo({ object: { metadata }, type: { group, resource } }: Trigger): marks.Reference {
  return { group, resource, namespace: metadata.namespace, name: metadata.name ?? '' };
}

export function textOf(trigger: Trigger): string {
  return marks.writeReference(referenceTo(trigger));
}
