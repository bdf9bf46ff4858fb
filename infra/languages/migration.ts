// What a language gives to those who move from its own engine: `pratique test` for that engine's test files, and
// `pratique import` for a cluster's objects.

import type { KindInfo } from '../../lib/kubernetes/registry/kinds.ts';
import type { AdmissionRequest } from '../../lib/kubernetes/request.ts';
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

/** `import` lists the language's `kinds`, and then judges what it found by loading it. */
export interface Importer {
  /**
   * An `exception` is taken only from a trusted namespace, and gets the annotation `CLUSTERS_ANNOTATION`, which its
   * language must heed. Undefined leaves an object out.
   */
  roleOf(object: Unstructured): 'policy' | 'exception' | undefined;
  /** Whether an object that is no exception also holds only in its own cluster, and so gets that annotation. */
  isPerCluster?(object: Unstructured): boolean;
  /** The objects that it takes as params, which are imported with it. `all` is what was found of the language. */
  paramsOf(object: Unstructured, all: readonly Unstructured[]): ParamQuery[];
}

export interface ParamQuery {
  apiVersion: string;
  kind: string;
  /** Undefined for a kind that has none. */
  namespace?: string;
  name?: string;
  labelSelector?: LabelSelector;
}

/** On an exception: the names of the clusters where it holds, with commas between. Without it, all. */
export const CLUSTERS_ANNOTATION = 'pratique/clusters';

export function clustersOf({ metadata }: { metadata: object }): string[] | undefined {
  const names = (metadata as KubernetesObject['metadata']).annotations?.[CLUSTERS_ANNOTATION];
  return names === undefined
    ? undefined
    : String(names)
        .split(',')
        .map((name) => name.trim());
}
