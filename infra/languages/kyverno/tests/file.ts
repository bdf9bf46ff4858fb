// Reads a `kyverno-test.yaml` and the files that it names.

import { basename, dirname, relative, resolve } from 'node:path';
import type { JsonObject } from '../../../../lib/json/json.ts';
import type { Operation, UserInfo } from '../../../../lib/kubernetes/request.ts';
import type { Labels } from '../../../../lib/kubernetes/selector.ts';
import type { KubernetesObject } from '../../../../lib/kubernetes/types.ts';
import type { Roles } from '../../../../lib/languages/kyverno/review.ts';
import { Diagnostics } from '../../../input/diagnostics.ts';
import { isManifestFile, listFiles, readText } from '../../../input/files.ts';
import { checkSchema } from '../../../input/schema.ts';
import {
  anyMapping,
  anyText,
  filled,
  flag,
  having,
  listOf,
  mapping,
  text,
  texts,
} from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import { parseDocuments, parseObjects } from '../../../input/yaml.ts';
import type { TestSubjects } from '../../migration.ts';
import { dropNulls } from '../../native/documents.ts';

export interface Expected {
  policy: string;
  rule?: string;
  result: 'pass' | 'fail' | 'skip' | 'warn' | 'error';
  operation?: Operation;
  /** Each as `name` or `namespace/name`. */
  resources?: string[];
  /** As older releases name one object. */
  resource?: string;
  namespace?: string;
  resourceSpecs?: { namespace?: string; name: string }[];
  kind?: string;
  patchedResources?: string;
  /** As older releases spell it. */
  patchedResource?: string;
  generatedResource?: string;
  generatedResources?: string[];
  cloneSourceResource?: string;
}

interface NamedValues {
  name: string;
  values?: JsonObject;
  foreachValues?: Record<string, JsonObject[string][]>;
}

interface ApiResource {
  name: string;
  kind: string;
  group?: string;
  version?: string;
}

export interface Values {
  globalValues?: JsonObject;
  policies?: { name: string; resources?: NamedValues[]; rules?: NamedValues[] }[];
  namespaceSelector?: { name: string; labels?: Labels }[];
  namespaces?: KubernetesObject[];
  subresources?: { subresource: ApiResource; parentResource: ApiResource }[];
}

export interface TestFile {
  policies: string[];
  resources?: string[];
  exceptions?: string[];
  paramResources?: string[];
  clusterResources?: string[];
  targetResources?: string[];
  variables?: string;
  userinfo?: string;
  context?: string;
  values?: Values;
  apiCallResponses?: { response?: { body?: unknown } }[];
  results: Expected[];
}

export type User = Partial<Roles> & { userInfo?: UserInfo };

const paths = listOf(text);
const named = listOf(
  having(
    { name: text },
    { values: anyMapping, foreachValues: { ...anyMapping, additionalProperties: { type: 'array' } } },
  ),
);
const apiResource = having({ name: text, kind: text });

export const VALUES = having(
  {},
  {
    globalValues: anyMapping,
    policies: listOf(having({ name: text }, { resources: named, rules: named })),
    namespaceSelector: named,
    namespaces: listOf(having({ metadata: having({ name: text }) })),
    subresources: listOf(having({ subresource: apiResource, parentResource: apiResource })),
  },
);

const OF_KIND = 'ValidatingAdmission MutatingAdmission Validating Mutating ImageValidating Generating Deleting'.split(
  ' ',
);

/** A key that went unheeded could leave a result held against every object. */
const expected = mapping(
  {
    policy: text,
    result: { enum: ['pass', 'fail', 'skip', 'warn', 'error'] },
    rule: anyText,
    kind: anyText,
    operation: { enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] },
    resources: texts,
    resource: anyText,
    namespace: anyText,
    resourceSpecs: listOf(having({ name: text })),
    patchedResources: anyText,
    patchedResource: anyText,
    generatedResource: anyText,
    generatedResources: texts,
    cloneSourceResource: anyText,
    failOnMissingResources: flag,
    ...Object.fromEntries(OF_KIND.map((name) => [`is${name}Policy`, flag])),
  },
  ['policy', 'result'],
);

const TEST_FILE = having(
  { policies: paths, results: listOf(expected, filled) },
  {
    ...Object.fromEntries(
      ['resources', 'exceptions', 'paramResources', 'clusterResources', 'targetResources'].map((key) => [key, paths]),
    ),
    variables: anyText,
    userinfo: anyText,
    context: anyText,
    values: VALUES,
    apiCallResponses: listOf(anyMapping),
  },
);

export function isKyvernoTest(path: string): boolean {
  return /^kyverno-test\.ya?ml$/.test(basename(path));
}

/** The files around one test, whose paths start from its folder. */
export class TestFolder {
  readonly diagnostics = new Diagnostics();
  readonly #path: string;
  readonly #projectDir: string;

  constructor(path: string, projectDir: string) {
    this.#path = path;
    this.#projectDir = projectDir;
  }

  tests(): Source<TestFile>[] {
    const file = relative(this.#projectDir, this.#path);
    return parseDocuments(readText(this.#path, file), file, this.diagnostics).filter((source) => {
      dropNulls(source.value);
      return checkSchema<TestFile>(source, TEST_FILE, this.diagnostics);
    }) as Source<TestFile>[];
  }

  files(names: readonly (string | undefined)[] = []): string[] {
    const named = names.flatMap((name) => (name ? resolve(dirname(this.#path), name) : []));
    return named.flatMap((path) =>
      listFiles(path).filter((file) => file === path || (isManifestFile(file) && !isKyvernoTest(file))),
    );
  }

  /** Throws a UserError for a file that is not there. */
  objects(names: readonly (string | undefined)[] = []): Source[] {
    return this.files(names).flatMap((path) => {
      const file = relative(this.#projectDir, path);
      return parseObjects(readText(path, file), file, this.diagnostics);
    });
  }
}

/** What a test names as a policy, an exception or params may be in force too, and so is no fixture. */
export function fixturesOf(path: string): string[] {
  try {
    const folder = new TestFolder(path, dirname(path));
    return folder.tests().flatMap(({ value: test }) => {
      const shared = folder.files([...test.policies, ...(test.exceptions ?? []), ...(test.paramResources ?? [])]);
      const outcomes = test.results.flatMap((result) =>
        Object.entries(result).flatMap(([key, value]) =>
          /^(patched|generated|cloneSource)Resources?$/.test(key) ? value : [],
        ),
      );
      const own = [
        test.resources,
        test.clusterResources,
        test.targetResources,
        test.variables,
        test.userinfo,
        test.context,
        outcomes,
      ];
      return folder.files(own.flat()).filter((file) => !shared.includes(file));
    });
  } catch {
    // `pratique test` reports it.
    return [];
  }
}

/** Checks no schema, so that a mistake elsewhere in a test puts none of its exceptions in force. */
export function subjectsOf(path: string): TestSubjects {
  const folder = new TestFolder(path, dirname(path));
  const tests = parseDocuments(readText(path), basename(path), folder.diagnostics).map(({ value }) => Object(value));
  folder.diagnostics.throwIfErrors();
  const under = (key: string): string[] =>
    folder.files(tests.flatMap((test) => test[key]).filter((name) => typeof name === 'string'));
  return { policies: under('policies'), settings: [...under('exceptions'), ...under('paramResources')] };
}
