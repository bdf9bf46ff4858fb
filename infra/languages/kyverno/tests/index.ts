// Runs a `kyverno-test.yaml`, and compares each of its results.

import { isRecord, stringifyJson } from '../../../../lib/json/json.ts';
import { diffJson } from '../../../../lib/json/patch.ts';
import type { KubernetesObject } from '../../../../lib/kubernetes/types.ts';
import { checkSchema } from '../../../input/schema.ts';
import { manifestSchema } from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import type { TestBench, TestFormat, TestResult } from '../../migration.ts';
import { dropNulls } from '../../native/documents.ts';
import {
  type Expected,
  fixturesOf,
  isKyvernoTest,
  subjectsOf,
  type TestFile,
  TestFolder,
  type User,
  VALUES,
  type Values,
} from './file.ts';
import { outcomesFor, type RuleOutcome, type Setting, withNamespace } from './run.ts';

export const tests: TestFormat = {
  claims: isKyvernoTest,
  fixturesOf,
  subjectsOf,
  async run(path, bench) {
    const folder = new TestFolder(path, bench.projectDir);
    const results: TestResult[] = [];
    for (const test of folder.tests()) {
      const setting = await settingOf(test.value, folder, bench);
      const resources = manifestsIn(folder, test.value.resources);
      folder.diagnostics.throwIfErrors();
      for (const index of test.value.results.keys())
        results.push(...(await compare(test.child('results', index), resources, setting, folder)));
    }
    folder.diagnostics.throwIfErrors();
    return results;
  },
};

function manifestsIn(folder: TestFolder, names: readonly (string | undefined)[] | undefined): KubernetesObject[] {
  const sources = folder
    .objects(names)
    .filter((source) => checkSchema<KubernetesObject>(source, manifestSchema, folder.diagnostics));
  return sources.map(({ value }) => withNamespace(value as KubernetesObject));
}

async function settingOf(test: TestFile, folder: TestFolder, bench: TestBench): Promise<Setting> {
  const [valuesFile] = folder.objects([test.variables]);
  dropNulls(valuesFile?.value);
  const values =
    test.values ?? (valuesFile && checkSchema<Values>(valuesFile, VALUES, folder.diagnostics) ? valuesFile.value : {});
  const held = folder
    .objects([
      test.context,
      ...(test.clusterResources ?? []),
      ...(test.targetResources ?? []),
      ...new Set(test.results.map((each) => each.cloneSourceResource)),
    ])
    .flatMap(({ value }) => (value as { spec?: { resources?: unknown[] } }).spec?.resources ?? value);
  const answered = (test.apiCallResponses ?? []).flatMap(
    ({ response }) => (isRecord(response?.body) && response.body.items) || response?.body,
  );
  const namespaces = [
    ...(values.namespaceSelector ?? []).map((metadata) => ({ metadata })),
    ...(values.namespaces ?? []),
  ];
  const state = [
    ...held,
    ...answered,
    ...namespaces.map((namespace) => ({ ...namespace, apiVersion: 'v1', kind: 'Namespace' })),
  ];
  const isObject = (value: unknown): value is KubernetesObject =>
    isRecord(value) && typeof value.apiVersion === 'string' && isRecord(value.metadata);
  // A file of policies may hold other things too, which Kyverno passes over.
  const documents = folder
    .objects([...test.policies, ...(test.exceptions ?? []), ...(test.paramResources ?? [])])
    .filter(({ value }) => isObject(value));
  folder.diagnostics.throwIfErrors();
  return {
    bench,
    policies: await bench.build(documents),
    values,
    user: (folder.objects([test.userinfo])[0]?.value ?? {}) as User,
    targets: manifestsIn(folder, test.targetResources),
    state: state.filter(isObject).map(withNamespace),
  };
}

async function compare(
  source: Source<Expected>,
  resources: readonly KubernetesObject[],
  setting: Setting,
  folder: TestFolder,
): Promise<TestResult[]> {
  const {
    policy,
    rule,
    operation,
    resource: only,
    namespace,
    resourceSpecs = [],
    generatedResources = [],
    generatedResource,
    patchedResource = generatedResource,
    patchedResources = patchedResource,
  } = source.value;
  const name = policy.split('/').at(-1) as string;
  const result = (about: string, status: TestResult['status'], ...lines: string[]): TestResult => ({
    name: [rule ? `${policy}/${rule}` : policy, about].filter(Boolean).join(' '),
    at: source.at(),
    status,
    lines,
    policies: status === 'skipped' ? [] : [name],
  });
  const isMeant = ({ name: own, binding }: RuleOutcome['policy']): boolean =>
    own === name && (!rule || !binding || [rule, rule.replace(/^autogen-(cronjob-)?/, '')].includes(binding));
  if (!setting.policies.some(isMeant)) {
    const isKnown = setting.policies.some((each) => each.name === name);
    return [
      result(
        '',
        'skipped',
        isKnown ? `"${name}" has no rule named "${rule}"` : `this test has no policy named "${policy}"`,
      ),
    ];
  }
  const wanted = [
    ...(source.value.resources ?? []),
    ...[...resourceSpecs, ...(only ? [{ namespace, name: only }] : [])].map((spec) =>
      [spec.namespace, spec.name].filter(Boolean).join('/'),
    ),
  ];
  const namesOf = ({ metadata }: KubernetesObject): unknown[] => [
    metadata?.name,
    `${metadata?.namespace ?? ''}/${metadata?.name}`,
  ];
  const missing = wanted.filter(
    (each) => ![...resources, ...setting.targets].some((resource) => namesOf(resource).includes(each)),
  );
  const results = missing.map((each) => result(each, 'skipped', `this test has no resource named "${each}"`));
  const isWanted = (resource: KubernetesObject): boolean => wanted.some((each) => namesOf(resource).includes(each));
  const files = [patchedResources, ...generatedResources].filter(Boolean);
  const patched = files.length > 0 ? manifestsIn(folder, files) : undefined;
  const outcomesOf = async (trigger: KubernetesObject): Promise<RuleOutcome[]> =>
    (await outcomesFor(trigger, operation, setting)).filter((outcome) => isMeant(outcome.policy));
  const triggers = wanted.length === 0 ? resources : resources.filter(isWanted);
  const targets = setting.targets.filter(
    (each) => isWanted(each) && !triggers.some((other) => identity(other) === identity(each)),
  );
  const onTriggers = targets.length > 0 ? (await Promise.all(resources.map(outcomesOf))).flat() : [];
  for (const resource of [...triggers, ...targets]) {
    const about = `${resource.kind} ${[resource.metadata?.namespace, resource.metadata?.name].filter(Boolean).join('/')}`;
    const outcomes = triggers.includes(resource) ? await outcomesOf(resource) : outcomesOn(resource, onTriggers);
    const lines = outcomes.flatMap((outcome) => mismatches(source.value, outcome, patched));
    if (lines.length > 0) results.push(result(about, 'failed', ...lines));
    else if (outcomes.length > 0 || source.value.result === 'skip') results.push(result(about, 'passed'));
    // Kyverno calls this "Excluded", and lets it pass whatever was expected.
    else results.push(result(about, 'skipped', `expected ${source.value.result}, but the rule does not apply to it`));
  }
  return results;
}

/** What the rule did to one of its targets, whichever object triggered it. */
function outcomesOn(target: KubernetesObject, all: readonly RuleOutcome[]): RuleOutcome[] {
  const narrowed = all
    .filter(({ policy }) => (policy.phase as string) === 'generate')
    .map((outcome) => ({ ...outcome, made: outcome.made?.filter((each) => identity(each) === identity(target)) }));
  const acted = narrowed.filter(({ status, made }) => status === 'error' || made?.length);
  return acted.length > 0 ? acted : narrowed.slice(0, 1).map((outcome) => ({ ...outcome, status: 'skip' }));
}

function mismatches({ result }: Expected, outcome: RuleOutcome, patched: KubernetesObject[] | undefined): string[] {
  const { status, message } = outcome;
  const found = patched ? allDifferences(outcome, patched) : [];
  // Of a rule that changes or makes objects, `fail` says that they are not those in the file.
  if (result === 'fail' && found.length > 0) return [];
  if (status === (result === 'warn' ? 'fail' : result)) return found;
  return [`expected ${result}, got ${status}${message ? `: ${message}` : ''}`];
}

function allDifferences({ status, object, made }: RuleOutcome, patched: KubernetesObject[]): string[] {
  const objects = made ?? (object ? [object] : []);
  const expected = patched.filter((each) => objects.some((other) => identity(each) === identity(other)));
  // Kyverno compares the objects that the file has, of the several that a rule may make.
  const compared =
    expected.length > 0
      ? objects.filter((each) => expected.some((other) => identity(each) === identity(other)))
      : objects;
  return compared.flatMap((each) => differences(each, patched, status));
}

function identity({ kind, metadata }: KubernetesObject): string {
  return `${kind} ${metadata?.namespace} ${metadata?.name}`;
}

function differences(object: KubernetesObject, patched: KubernetesObject[], status: RuleOutcome['status']): string[] {
  const wanted = patched.find((each) => identity(each) === identity(object));
  if (!wanted)
    return status === 'pass' ? [`the patched resources have no ${object.kind} named "${object.metadata?.name}"`] : [];
  return diffJson(tidy(object), tidy(wanted)).map((change) =>
    'value' in change
      ? `${change.path} should be ${stringifyJson(change.value)}`
      : `${change.path} should not be there`,
  );
}

/** Kyverno compares objects without what is null or empty. */
function tidy(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  const entries = Object.entries(value)
    .map(([key, member]) => [key, tidy(member)])
    .filter(([, member]) => member !== undefined);
  if (entries.length === 0) return undefined;
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}
