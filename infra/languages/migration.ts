// What a language gives to those who move from its own engine: `pratique test` for that engine's test files, and
// `pratique import` for a cluster's objects.

import type { ObjectName } from '../../lib/background/offline/object-name.ts';
import type { Enforcement } from '../../lib/fleet/definition.ts';
import { isRecord } from '../../lib/json/json.ts';
import type { KindInfo } from '../../lib/kubernetes/registry/kinds.ts';
import type { AdmissionRequest } from '../../lib/kubernetes/request.ts';
import { groupOf } from '../../lib/kubernetes/resources.ts';
import type { LabelSelector } from '../../lib/kubernetes/selector.ts';
import type { KubernetesObject, Unstructured } from '../../lib/kubernetes/types.ts';
import type { Context, Policy } from '../../lib/policy/policy.ts';
import type { Position } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';

/** Paths are absolute. */
export interface TestFormat {
  /** Is asked of every manifest in the project, in hidden folders too. */
  claims(path: string): boolean;
  /** The files that only this test has a use for, which are not read as policies, as `files` else are. Never throws. */
  fixturesOf(path: string, files: readonly string[]): string[];
  /** The files that it puts to the test, which may be in force too. Throws a UserError when it cannot tell. */
  subjectsOf(path: string): TestSubjects;
  /** Throws a UserError for a test that cannot be run at all. */
  run(path: string, bench: TestBench): Promise<TestResult[]>;
}

export interface TestSubjects {
  policies: string[];
  /** Exceptions and params, which can make a policy admit more. */
  settings: string[];
}

/** Such a test names its own policies, so the fleet file has no say in it. */
export interface TestBench {
  projectDir: string;
  /** Kubernetes' own kinds, and those of the CRDs under policies/. */
  kinds(): readonly KindInfo[];
  /** Every instance of the policies in these documents, as if policies/ had only them and its CRDs. Throws a UserError. */
  build(documents: readonly Source[]): Promise<Policy[]>;
  /** For one run of a policy, in a cluster that holds these objects. */
  contextFor(policy: Policy, request: AdmissionRequest, state: readonly KubernetesObject[]): Context;
}

export interface TestResult {
  name: string;
  at: Position;
  /** One that is `skipped` compared nothing. It is reported, and is neither a pass nor a failure. */
  status: 'passed' | 'failed' | 'skipped';
  /** Why it failed or was skipped. */
  lines: string[];
  /** The names of the policies that it ran. */
  policies: string[];
}

/** A live cluster, or a dump of one. */
export interface Origin {
  /** All objects of these kinds in one API group. */
  list(group: string, kinds: readonly string[] | 'any'): Promise<Unstructured[]>;
  find(query: ParamQuery): Promise<Unstructured[]>;
}

/**
 * A `part`, such as a template, serves policies and has no name in the fleet file. An `exception` is taken only from a
 * trusted namespace.
 */
export type Role = 'policy' | 'part' | 'exception' | 'setting';

/** What lets more in must never spread to another cluster. */
export function loosens(role: Role | undefined): boolean {
  return role === 'exception' || role === 'setting';
}

/** What a `policies:` entry can say in place of a document. */
export interface EntrySettings {
  enforcement: Enforcement;
  params?: object;
}

/** The group of the documents that hold what an engine kept in its configuration. */
export const SETTINGS_GROUP = 'settings.pratique';

export interface EngineSettings {
  object?: Unstructured;
  /** What could not be carried over. */
  omitted?: string;
}

/** `import` lists the language's `kinds`, and then judges what it found by loading it. */
export interface Importer {
  /** Undefined leaves an object out. */
  roleOf(object: Unstructured): Role | undefined;
  /** The objects that it reads at admission as params. `all` is what was found of the language. */
  paramsOf(object: Unstructured, all: readonly Unstructured[]): ParamQuery[];
  /** All of it that bears on a verdict. Two objects with equal essences are the same. */
  essenceOf(object: Unstructured): object;
  /** With these, copies that differ only in what an entry can say share one file. */
  entries?: {
    /** Undefined where no entry could stand for its action, as when its rules differ in theirs. */
    read(object: Unstructured): EntrySettings | undefined;
    write(object: Unstructured, settings: EntrySettings): Unstructured;
    /** Whether this object changes the actions of others, which an entry would undo. */
    overrides?(object: Unstructured): boolean;
  };
  settingsIn?(origin: Origin): Promise<EngineSettings>;
  /** For a language whose own engine runs in the cluster, and is to be removed. */
  engine?: Engine;
}

/** What `cutover` must know of an engine. */
export interface Engine {
  name: string;
  /** Undefined where it keeps none. */
  verdictsIn(origin: Origin): Promise<StoredVerdicts | undefined>;
  /** It deletes the objects that have this label, other than those of the groups that it says. */
  deletesBy?: { label: string; except: readonly string[]; fix(kind: string): string };
  /** In the order that loses nothing. `context` is the cluster's in the kubeconfig. */
  removalIn(origin: Origin, cluster: string, context: string): Promise<Step[]>;
}

export interface Step {
  text: string;
  /** Each is the words of one command. */
  commands?: string[][];
}

/** What an engine last made of the objects in a cluster. */
export interface StoredVerdicts {
  results: { policy: string; object: ObjectName; uid?: string; fails: boolean }[];
  /** The policies for which an object with no result has passed. */
  complete: string[];
  /** Whether its results there say nothing of what it admits. */
  isBlindIn?(namespace: string): boolean;
}

/** The object with only the labels and annotations whose keys fit `marks`, or are our own. */
export function essenceOf({ apiVersion: _, metadata, ...body }: Unstructured, marks?: RegExp): Record<string, unknown> {
  const kept = Object.entries({ ...metadata.labels, ...metadata.annotations }).filter(
    ([key]) => marks?.test(key) || (key.startsWith('pratique/') && key !== CLUSTERS_ANNOTATION),
  );
  return { ...body, marks: Object.fromEntries(kept), created: metadata.creationTimestamp };
}

export interface ParamQuery {
  apiVersion: string;
  kind: string;
  /** Undefined for a kind that has none. */
  namespace?: string;
  name?: string;
  labelSelector?: LabelSelector;
}

/** On any document: the names of the clusters where it holds, with commas between. Without it, all. */
export const CLUSTERS_ANNOTATION = 'pratique/clusters';

type Typed = Pick<KubernetesObject, 'apiVersion' | 'kind'>;

/** The same in every version. No schema need have seen the document. */
export function identityOf(document: Typed): string {
  const { namespace = '', name } = (document as Partial<KubernetesObject>).metadata ?? {};
  return [groupOf(document.apiVersion), document.kind, namespace, name].join('/');
}

export function clustersOf(document: Typed): string[] | undefined {
  const names = (document as Partial<KubernetesObject>).metadata?.annotations?.[CLUSTERS_ANNOTATION];
  return names === undefined
    ? undefined
    : String(names)
        .split(',')
        .map((name) => name.trim());
}

export function isSettings(document: unknown): boolean {
  return (
    isRecord(document) &&
    groupOf(String(document.apiVersion)) === SETTINGS_GROUP &&
    String(document.kind).endsWith('Settings')
  );
}
