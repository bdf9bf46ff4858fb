// What a policy language gives the build. A new one is a folder here, a folder in lib/languages, and a line in
// infra/project/catalog/languages.ts. Nothing else asks which language a policy came from.

import type { Cluster, DeclaredException, Enforcement } from '../../lib/fleet/definition.ts';
import type { KindInfo } from '../../lib/kubernetes/registry/kinds.ts';
import type { KubernetesObject } from '../../lib/kubernetes/types.ts';
import type { ParamSource } from '../../lib/languages/native/params.ts';
import type { Cleanup } from '../../lib/policy/cleanup.ts';
import type { Generation } from '../../lib/policy/generation.ts';
import type { Needs } from '../../lib/policy/needs.ts';
import type { Policy } from '../../lib/policy/policy.ts';
import type { Emit } from '../codegen/module-writer.ts';
import type { Diagnostics, Position } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import type { BindingSpec, PolicySpec } from '../kubernetes/admission-policy.ts';
import type { Prefilter } from '../prefilter/scene.ts';
import type { Importer, TestFormat } from './migration.ts';

export type Language = CodeLanguage | DocumentLanguage;

/** One whose policies are whole files. These load first, since a file that their code imports is no document. */
export interface CodeLanguage {
  claimsFile(path: string): boolean;
  /** `paths` are absolute, and there may be none. */
  loadFiles(paths: readonly string[], context: LoadContext): Loaded | Promise<Loaded>;
}

/** One whose policies are Kubernetes objects. */
export interface DocumentLanguage {
  /** The kinds that it claims, by API group. `any` is for a group whose kinds users make up. */
  kinds: Readonly<Record<string, readonly string[] | 'any'>>;
  /** Is called only when there is a document to load. */
  loadDocuments(documents: readonly Source<PolicyDocument>[], context: DocumentContext): Loaded | Promise<Loaded>;
  /** For `pratique test`, where its own engine has a form of test. */
  tests?: TestFormat;
  /** For `pratique import`. */
  importer?: Importer;
}

/** All that is known of a document before its language has checked it. */
export interface PolicyDocument {
  apiVersion: string;
  kind: string;
}

export interface LoadContext {
  projectDir: string;
  diagnostics: Diagnostics;
}

export interface DocumentContext extends LoadContext {
  /** The built-in kinds, and those of the CRDs under policies/. */
  kinds: readonly KindInfo[];
  /** The objects under policies/ that no language claims, which may be params. */
  objects: readonly Source<KubernetesObject>[];
}

export interface EntryContext extends LoadContext {
  clusters: readonly Cluster[];
  /** Warns unless the fleet file lists the host that this name or pattern starts with. */
  expectRegistry(name: string, at: Position): void;
}

export interface Loaded {
  policies: CatalogPolicy[];
  authorizers?: CustomAuthorizer[];
  /** Those of its own kinds, which its policies heed by themselves. */
  exceptions?: DeclaredException[];
  /** The absolute paths of the files whose text reaches a bundle other than through `emit`. */
  inputs?: string[];
  /** Whether it has a use for one of the context's `objects`. The build warns of an object that no language uses. */
  uses?(object: KubernetesObject): boolean;
  /** Whether a `.rego` file, by its absolute path, is the source or a test of code that one of its documents holds. */
  embeds?(path: string): boolean;
}

/** Whom a developer who is refused can ask, and where to read more. */
export interface Contact {
  owner?: string;
  link?: string;
}

/** A policy that a project can use, whatever it was written in. */
export interface CatalogPolicy extends Contact {
  name: string;
  /** Where the project defines it. One that comes with Pratique has no place. */
  at?: Position;
  /** Whether it applies with no `policies:` entry, as a native policy does that has a binding. */
  inForceUnlisted: boolean;
  /** Is written for many versions of Kubernetes, so a resource that this one does not serve is no misspelling. */
  portable?: boolean;
  /** One for each binding. Any other policy, an unbound native one too, has exactly one. */
  instances: PolicyInstance[];
}

export interface PolicyInstance {
  /** The object that it comes from, where it comes from one. */
  at?: Position;
  /** Where its documents hold, if not in every cluster. */
  clusters?: readonly string[];
  /** It applies only under a `policies:` entry, although others of its name need none. */
  listedOnly?: boolean;
  /** What the build needs to know without running it. */
  traits: Pick<Policy | Generation | Cleanup, 'phase'> &
    Pick<Cleanup, 'label' | 'schedule'> &
    Pick<Policy, 'match' | 'paramsSchema' | 'anyKind' | 'checks'> &
    Partial<Pick<Generation, 'binding' | 'home' | 'repeats' | 'existing' | 'deletions' | 'needsCreator'>> &
    Needs;
  /** The binding's action, which an entry's `enforcement` replaces. */
  enforcement?: Enforcement;
  /** It stands in for a Pod policy at the workloads that make Pods, unless an entry settles `workloads` itself. */
  autogen?: boolean;
  /** Writes an expression for the Policy, Generation or Cleanup. */
  emit: Emit;
  /** When it may have something to say. Without one, every request that it matches calls. */
  prefilter?: Prefilter;
  /** For a policy whose params take a build step. Is given an entry's params once they have passed their schema. */
  configure?(params: Source, context: EntryContext): Pick<PolicyInstance, 'emit' | 'prefilter'> & Pick<Needs, 'calls'>;
  /**
   * Where a mutation runs, if not where it is listed. Those that have a `sortKey` keep the places that they are
   * listed at, and take them in the order of their keys.
   */
  order?: 'first' | 'last' | { sortKey: string };
  /** How `export` can write it, or else why it cannot, as in "it is TypeScript, not CEL". */
  native: NativeForm | string;
}

/** A validation in the terms of a ValidatingAdmissionPolicy. */
export interface NativeForm {
  spec: PolicySpec;
  /** As an exception's `checks` names it. */
  binding?: string;
  paramRef?: BindingSpec['paramRef'];
  params?: ParamSource;
  /** The resources of the workloads whose templates it judges unless an entry says otherwise. */
  controllers: readonly string[];
  /** Its match conditions can read `namespaceObject`, which is null in those of the API server. */
  conditionsSeeNamespace?: boolean;
}

/** What a file under policies/ exports with `phase: 'authorize'`. */
export interface CustomAuthorizer {
  name: string;
  at: Position;
  value: unknown;
  emit: Emit;
}
