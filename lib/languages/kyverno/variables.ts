// What the variables of a rule can read: the request, the rule's context entries and the elements of a foreach.

import { getOwn, isRecord, type Json, type JsonObject, setOwn } from '../../json/json.ts';
import { CONTAINER_LISTS, workloadCalled } from '../../kubernetes/pod-spec.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import { describeImage } from '../jmespath/images.ts';
import { spend } from '../jmespath/meter.ts';
import { field, missing, type Result } from '../jmespath/operators.ts';
import type { Review } from './review.ts';

/** A value of a policy, with its variables filled in. Throws an EvaluationError. */
export type Template<T = Json> = (variables: Variables) => T;

export interface ContextEntry {
  name: string;
  /** Sees the entries before it. */
  load: Template;
  /** It comes from outside the request, so a test may give its value. */
  external?: boolean;
}

/** A chain of bindings, in which a later name hides an earlier one. Each is worked out on first use. */
export class Variables {
  readonly review: Review;
  readonly #outer: Variables | undefined;
  readonly #entry: ContextEntry | undefined;
  readonly #values: JsonObject;

  constructor(review: Review, values?: JsonObject, outer?: Variables, entry?: ContextEntry) {
    this.review = review;
    this.#values = values ?? { request: review.request as unknown as Json };
    this.#outer = outer;
    this.#entry = entry;
  }

  get(name: string): Result {
    if (Object.hasOwn(this.#values, name)) return this.#values[name];
    if (this.#outer && this.#entry?.name !== name) return this.#outer.get(name);
    const value = this.#load(name);
    if (value === undefined) return missing(name);
    setOwn(this.#values, name, value);
    return value;
  }

  /** `request` as `{{ }}` reads it: on DELETE, `object` is the old object. */
  get request(): Json {
    const request = this.get('request') as JsonObject;
    return request.operation === 'DELETE' ? { ...request, object: request.oldObject ?? null } : request;
  }

  with(values: JsonObject): Variables {
    return new Variables(this.review, values, this);
  }

  /** With these fields laid over `request`. */
  withRequest(fields: JsonObject): Variables {
    return this.with({ request: { ...(this.get('request') as JsonObject), ...fields } });
  }

  withEntries(entries: readonly ContextEntry[] | undefined): Variables {
    return entries?.reduce<Variables>((outer, entry) => new Variables(this.review, {}, outer, entry), this) ?? this;
  }

  /** `depth` counts the loops around this one. */
  withElement(element: Json, index: number, depth: number): Variables {
    spend(20);
    return this.with({ element, elementIndex: index, [`element${depth}`]: element, [`elementIndex${depth}`]: index });
  }

  #load(name: string): Result {
    const { givenValues, givenByElement } = this.review.context;
    const given =
      getOwn(givenByElement?.[this.#outer?.get('elementIndex') as number], name) ?? getOwn(givenValues, name);
    if (given !== undefined && (this.#entry?.external ?? true)) return given;
    return this.#entry ? this.#entry.load(this.#outer as Variables) : builtIn(name, this.review.request);
  }
}

function builtIn(name: string, request: AdmissionRequest): Result {
  if (name === 'images') return imagesOf(request);
  const [, namespace = '', account = ''] =
    /^system:serviceaccount:([^:]*):([^:]*)/.exec(request.userInfo.username) ?? [];
  return name === 'serviceAccountName' ? account : name === 'serviceAccountNamespace' ? namespace : undefined;
}

/** The steps from an object to the Pod that it is, or that its template describes. */
export function stepsToPod(kind: string): string[] | undefined {
  return kind === 'Pod' ? [] : workloadCalled(kind)?.templatePath.split('.');
}

function imagesOf({ kind, object }: AdmissionRequest): Result {
  const steps = stepsToPod(kind.kind)?.concat('spec');
  const images: JsonObject = {};
  for (const list of steps ? CONTAINER_LISTS : []) {
    const path = [...(steps as string[]), list];
    const containers = path.reduce<Result>(field, object as unknown as Json);
    const entries = (Array.isArray(containers) ? containers : []).flatMap((container, i) => {
      if (!isRecord(container) || typeof container.image !== 'string' || container.image.trim() === '') return [];
      return [[container.name, { ...describeImage(container.image), jsonPointer: `/${path.join('/')}/${i}/image` }]];
    });
    if (entries.length > 0) images[list] = Object.fromEntries(entries);
  }
  return Object.keys(images).length > 0 ? images : undefined;
}

export function fixed<T>(value: T): Template<T> {
  return () => value;
}
