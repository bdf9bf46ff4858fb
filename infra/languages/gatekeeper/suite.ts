// gator's suites, for `pratique test`. Each test names its own template and constraint, and each case has its objects as
// they are written, with none of the API server's defaults.

import { readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { RE2JS } from 're2js';
import { isRecord } from '../../../lib/json/json.ts';
import type { AdmissionRequest } from '../../../lib/kubernetes/request.ts';
import { splitApiVersion } from '../../../lib/kubernetes/resources.ts';
import { matchesSelector } from '../../../lib/kubernetes/selector.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { type Criteria, isNamespace, matchesObject } from '../../../lib/languages/gatekeeper/match.ts';
import type { ValidatingPolicy } from '../../../lib/policy/policy.ts';
import { messageOf } from '../../../lib/support/errors.ts';
import { Diagnostics, UserError } from '../../input/diagnostics.ts';
import { isManifestFile, readText } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import {
  anyMapping,
  anyText,
  filled,
  flag,
  having,
  listOf,
  manifestSchema,
  mapping,
  text,
} from '../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../input/source.ts';
import { parseObjects } from '../../input/yaml.ts';
import { plural } from '../../terminal/words.ts';
import type { TestBench, TestFormat, TestResult } from '../migration.ts';
import { dropNulls } from '../native/documents.ts';
import { SERVED_ANNOTATION } from './config.ts';
import { actionsAt } from './constraint.ts';
import type { ConstraintSpec, Written } from './documents.ts';

interface Assertion {
  /** YAML reads a bare `yes` and `no` as booleans. */
  violations?: number | boolean | 'yes' | 'no';
  message?: string;
}

interface Case {
  name?: string;
  object: string;
  inventory?: string[];
  assertions: Assertion[];
  skip?: boolean;
}

interface Test {
  name?: string;
  template: string;
  constraint: string;
  expansion?: string;
  cases?: Case[];
  invalid?: boolean;
  skip?: boolean;
}

interface Suite {
  tests: Test[];
  skip?: boolean;
}

const count = {
  type: ['integer', 'boolean', 'string'],
  minimum: 0,
  pattern: '^(yes|no)$',
  patternHelp: 'write yes, no or a number',
};
const assertions = listOf(mapping({ violations: count, message: anyText }), filled);
const oneCase = having({ object: text, assertions }, { name: text, inventory: listOf(text), skip: flag });
const oneTest = having(
  { template: text, constraint: text },
  { name: text, expansion: text, cases: listOf(oneCase), invalid: flag, skip: flag },
);
const SUITE = having({ tests: listOf(oneTest) }, { skip: flag });
/** To gator, an object with no apiVersion is in the core group. */
const CASE_OBJECT = having({ kind: text }, { apiVersion: anyText, metadata: anyMapping });

function read<T>(path: string, base: string, schema = manifestSchema): Source<T>[] {
  const file = relative(base, path);
  const diagnostics = new Diagnostics();
  const sources = parseObjects(readText(path, file), file, diagnostics);
  if (schema === SUITE) for (const { value } of sources) dropNulls(value);
  const sound = sources.filter((source) => checkSchema<T>(source, schema, diagnostics));
  if (sources.length === 0) diagnostics.error({ file }, 'this file holds no object');
  diagnostics.throwIfErrors();
  return sound;
}

export const suites: TestFormat = {
  claims: (path) =>
    statSync(path, { throwIfNoEntry: false })?.isFile() === true &&
    /^[{\s]*"?apiVersion"?: *["']?test\.gatekeeper\.sh\//m.test(legacyHookDecode(readFileSync(path))),
  fixturesOf(path, files) {
    const folder = dirname(path);
    try {
      const tests = read<Suite>(path, folder, SUITE).flatMap(({ value }) => value.tests);
      const objects = tests.flatMap(({ cases = [] }) =>
        cases.flatMap(({ object, inventory = [] }) => [object, ...inventory]),
      );
      const invalid = tests.flatMap((test) => (test.invalid ? test.constraint : []));
      return [...[...objects, ...invalid].map((file) => resolve(folder, file)), ...rivalSamples(tests, folder, files)];
    } catch {
      // `pratique test` says what is wrong with it.
      return [];
    }
  },
  subjectsOf(path) {
    const folder = dirname(path);
    const tests = read<Suite>(path, folder, anyMapping).flatMap(({ value }) => value.tests);
    const names = tests.flatMap((test) => [test?.template, test?.constraint, test?.expansion]);
    return { policies: names.flatMap((name) => (typeof name === 'string' ? resolve(folder, name) : [])), settings: [] };
  },
  async run(path, bench) {
    const results: TestResult[] = [];
    for (const suite of read<Suite>(path, bench.projectDir, SUITE)) {
      for (const index of suite.value.tests.keys()) {
        const test = suite.child<Test>('tests', index);
        const { name = '', skip = suite.value.skip } = test.value;
        if (skip || suite.value.skip) results.push({ name, at: test.at(), status: 'skipped', lines: [], policies: [] });
        else results.push(...(await runTest(test, dirname(path), bench)));
      }
    }
    return results;
  },
};

/** The constraints under samples/ that have the kind and name of another, and so cannot all be meant for a cluster. */
function rivalSamples(tests: readonly Test[], folder: string, files: readonly string[]): string[] {
  const paths = [...new Set(tests.map(({ constraint }) => resolve(folder, constraint)))];
  return paths
    .filter((path) => relative(folder, path).split(sep).includes('samples'))
    .filter((sample) => {
      const { kind, metadata } = (read<KubernetesObject>(sample, folder)[0] as Source<KubernetesObject>).value;
      const isNamesake = ({ value }: Source): boolean =>
        isRecord(value) && value.kind === kind && isRecord(value.metadata) && value.metadata.name === metadata?.name;
      return [...paths, ...files.filter(isManifestFile)].some((other) => {
        const content = other === sample ? '' : readText(other, other);
        return content.includes(kind) && parseObjects(content, other, new Diagnostics()).some(isNamesake);
      });
    });
}

async function runTest(test: Source<Test>, folder: string, bench: TestBench): Promise<TestResult[]> {
  const { name = '', template, constraint, expansion, cases = [], invalid } = test.value;
  const load = <T>(file: string): Source<T>[] => read<T>(resolve(folder, file), bench.projectDir);
  const [written] = load(constraint) as [Written<ConstraintSpec | undefined>];
  if (invalid) {
    await bench.build(load(template));
    const isRefused = await bench.build([...load(template), written]).then(
      () => false,
      (error) => error instanceof UserError || Promise.reject(error),
    );
    const lines = isRefused ? [] : ['expected the constraint to be refused, and it is valid'];
    return [{ name, at: test.at(), status: isRefused ? 'passed' : 'failed', lines, policies: [] }];
  }
  const inventories = cases.map(({ inventory = [], skip }) =>
    skip
      ? []
      : inventory.flatMap(load<KubernetesObject>).map(({ value }) => ({ ...value, metadata: value.metadata ?? {} })),
  );
  const syncSet = {
    apiVersion: 'syncset.gatekeeper.sh/v1alpha1',
    kind: 'SyncSet',
    metadata: { name: 'inventory', annotations: { [SERVED_ANNOTATION]: 'true' } },
    spec: { gvks: inventories.flat().map(({ apiVersion, kind }) => ({ ...splitApiVersion(apiVersion), kind })) },
  };
  const documents = [
    ...load(template),
    written,
    ...(expansion ? load(expansion) : []),
    sourceOf(syncSet, () => test.at()),
  ];
  const built = (await bench.build(documents)) as ValidatingPolicy[];
  const { spec = {}, metadata } = written.value;
  // Rules are for the API server. The first instance applies all the rest of the match itself.
  const policies =
    actionsAt('gator.gatekeeper.sh', spec).length === 0
      ? []
      : built.filter(({ binding, match }) => binding !== 'namespaces' && match.rules.length > 0);

  const results: TestResult[] = [];
  for (const [index, each] of cases.entries()) {
    const about = { name: [name, each.name].filter(Boolean).join('/'), at: test.at('cases', index) };
    if (each.skip) {
      results.push({ ...about, status: 'skipped', lines: [], policies: [] });
      continue;
    }
    const messages = await judge(
      requestOf(read(resolve(folder, each.object), bench.projectDir, CASE_OBJECT)),
      policies,
      spec.match ?? {},
      inventories[index] ?? [],
      bench,
    );
    const unmet = each.assertions.flatMap(
      (_, i) => mismatch(test.child('cases', index, 'assertions', i), messages) ?? [],
    );
    const lines = unmet.length > 0 ? [...unmet, ...messages.map((message) => `violation: ${message}`)] : [];
    results.push({ ...about, status: unmet.length > 0 ? 'failed' : 'passed', lines, policies: [metadata.name] });
  }
  return results;
}

function requestOf([source, another]: Source<KubernetesObject & { request?: unknown }>[]): AdmissionRequest {
  const { value: object, at } = source as NonNullable<typeof source>;
  if (another) throw new UserError('a case can have only one object', undefined, another.at());
  const blank = {
    uid: '',
    kind: { group: '', version: '', kind: '' },
    resource: { group: '', version: '', resource: '' },
    operation: '',
    userInfo: {},
    object: null,
  };
  if (object.kind !== 'AdmissionReview') {
    const { name, namespace } = object.metadata ?? {};
    const kind = { ...splitApiVersion(object.apiVersion ?? ''), kind: object.kind };
    return { ...blank, kind, name, namespace, object } as AdmissionRequest;
  }
  if (isRecord(object.request) && (object.request.object || object.request.oldObject))
    return { ...blank, ...object.request } as unknown as AdmissionRequest;
  throw new UserError('this review needs a request with an object or an oldObject', undefined, at('request'));
}

async function judge(
  request: AdmissionRequest,
  policies: readonly ValidatingPolicy[],
  criteria: Criteria,
  inventory: readonly KubernetesObject[],
  bench: TestBench,
): Promise<string[]> {
  const object = (request.object ?? request.oldObject) as KubernetesObject;
  const namespace = request.namespace ?? object.metadata?.namespace;
  if (criteria.namespaceSelector && namespace && !isNamespace(object)) {
    const home = inventory.find((each) => isNamespace(each) && each.metadata.name === namespace);
    if (!home && matchesObject(criteria, object, request))
      return ['unable to match constraints: namespace selector for namespace-scoped object but missing Namespace'];
    if (!home || !matchesSelector(criteria.namespaceSelector, home.metadata.labels)) return [];
  }
  const messages: string[] = [];
  for (const policy of policies) {
    try {
      for (const { message } of await policy.validate(request, bench.contextFor(policy, request, inventory)))
        messages.push(message);
    } catch (error) {
      if (policy.failurePolicy === 'Fail') messages.push(messageOf(error));
    }
  }
  return messages;
}

function mismatch(assertion: Source<Assertion>, messages: readonly string[]): string | undefined {
  const { violations = true, message = '' } = assertion.value;
  let pattern: RE2JS;
  try {
    pattern = RE2JS.compile(message);
  } catch (error) {
    throw new UserError(messageOf(error), undefined, assertion.at('message'));
  }
  const found = messages.filter((each) => pattern.test(each)).length;
  const wanted = typeof violations === 'number' ? violations : violations === true || violations === 'yes' ? 'some' : 0;
  if (wanted === 'some' ? found > 0 : found === wanted) return undefined;
  return `expected ${wanted === 'some' ? 'a violation' : plural(wanted, 'violation')}${message && ` matching ${JSON.stringify(message)}`}, and found ${found}`;
}
