// The same policies and objects through `kyverno apply` and through Pratique.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { Diagnostics, UserError } from '../../infra/input/diagnostics.ts';
import { sourceOf } from '../../infra/input/source.ts';
import { parseDocuments } from '../../infra/input/yaml.ts';
import { outcomesFor } from '../../infra/languages/kyverno/tests/run.ts';
import { testBench } from '../../infra/offline/testing/bench.ts';
import { scratch } from './scratch.ts';
import { findTool } from './tools.ts';

/** What an engine made of one object under one policy. */
export interface Answer {
  /** `none` where the policy does not match, and `refused` where it does not load. */
  status: 'pass' | 'fail' | 'skip' | 'error' | 'none' | 'refused' | 'panicked';
  message?: string;
  /** The mutated object, or the generated ones. */
  objects?: any[];
}

export interface Batch {
  /** Each has one rule, and a name of its own. */
  policies: any[];
  /** Each has a name of its own. */
  objects: any[];
  exceptions?: any[];
  operation?: 'UPDATE' | 'DELETE';
}

export interface Pair {
  policy: any;
  exceptions: any[];
  operation?: string;
  /** The CLI passes an object from one mutation to the next, so this is what it gave to this policy. */
  object: any;
  theirs: Answer;
  ours: Answer;
}

const CALLS_OUT = /apiCall|imageRegistry|verifyImages|is_external_url|GetMetadata|\bhttp\./i;
const PRINTED = /^policy (\S+) applied to \S*\/(\S+):\n(.*?)\n---$/gms;

const stream = (documents) => documents.map((each) => JSON.stringify(each)).join('\n---\n');
const mutates = ({ spec }) => Boolean(spec.mutations ?? spec.rules?.[0].mutate);

/** By the policy's name and the object's. */
function askKyverno(batch: Batch): (policy: string, object: string) => Answer {
  const { policies, objects, exceptions = [], operation } = batch;
  assert.doesNotMatch(stream(policies), CALLS_OUT);
  const cwd = scratch({ 'p.yaml': stream(policies), 'r.yaml': stream(objects), 'e.yaml': stream(exceptions) });
  const args = [
    ...'apply p.yaml --resource r.yaml --policy-report --output-format json --continue-on-fail'.split(' '),
    ...(exceptions.length > 0 ? ['--exception', 'e.yaml'] : []),
    ...(operation ? ['--set', `request.operation=${operation}`] : []),
  ];
  // With an empty home, it has no kubeconfig and no registry login.
  const env = { HOME: cwd, TZ: 'UTC', GOGC: '400' };
  const { stdout, stderr } = spawnSync(findTool('kyverno'), args, { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 30 });
  const panic = /^panic: .*/m.exec(stderr)?.[0];
  if (panic && policies.length === 1) return () => ({ status: 'panicked', message: panic });
  if (panic && !policies.some(mutates)) {
    const halves = [policies.slice(0, policies.length >> 1), policies.slice(policies.length >> 1)];
    const [first, second] = halves.map((half) => askKyverno({ ...batch, policies: half }));
    return (policy, object) =>
      (halves[0].some(({ metadata }) => metadata.name === policy) ? first : second)(policy, object);
  }
  const start = stdout.indexOf('{"kind":"ClusterReport"');
  assert.ok(start >= 0, `${stdout.slice(-1500)}${stderr.slice(Math.max(0, stderr.indexOf('panic'))).slice(0, 1500)}`);
  const answers = new Map<string, Answer>();
  const answerFor = (policy, object) => {
    const key = `${policy} ${object}`;
    return answers.get(key) ?? answers.set(key, { status: 'none' }).get(key);
  };
  for (const { policy, resources, result, message } of JSON.parse(stdout.slice(start).split('\n')[0]).results ?? [])
    if (answerFor(policy, resources[0].name).status !== 'fail')
      Object.assign(answerFor(policy, resources[0].name), { status: result, message });
  for (const [, policy, object, text] of stdout.matchAll(PRINTED)) {
    const answer = answerFor(policy, object);
    // It prints a MutatingPolicy's object again for each of its autogen copies.
    const earlier = mutates(policies.find(({ metadata }) => metadata.name === policy)) ? [] : (answer.objects ?? []);
    answer.objects = [...earlier, parseDocuments(text, 'output', new Diagnostics())[0].value];
  }
  const refused = [...stdout.matchAll(/^\d+\. (\S+)$/gm)].map(([, name]) => name);
  return (policy, object) => (refused.includes(policy) ? { status: 'refused' } : answerFor(policy, object));
}

/** The instances of the policies that build, and why each of the others does not. */
async function build(bench, documents, refusals = new Map<string, string>()) {
  const sources = documents
    .filter(({ metadata }) => !refusals.has(metadata.name))
    .map((each) => sourceOf(structuredClone(each), () => ({ file: each.metadata.name })));
  try {
    return { instances: await bench.build(sources), refusals };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const { severity, at, message } of error.diagnostics) if (severity === 'error') refusals.set(at.file, message);
    return build(bench, documents, refusals);
  }
}

export async function compareWithKyverno(batch: Batch): Promise<Pair[]> {
  const { policies, objects, exceptions = [], operation } = batch;
  const kyverno = askKyverno(batch);
  const bench = testBench(scratch());
  const { instances, refusals } = await build(bench, [...policies, ...exceptions]);
  const pairs: Pair[] = [];
  for (let object of objects) {
    for (const policy of policies) {
      const { name } = policy.metadata;
      const setting = {
        bench,
        policies: instances.filter((each) => each.name === name),
        values: {},
        user: {},
        state: [],
        targets: [],
      };
      // A rule and its autogen copy may both match.
      const outcomes = await outcomesFor(object, operation, setting);
      const outcome = outcomes.find(({ status }) => status === 'fail') ?? outcomes.at(-1);
      const ours: Answer = refusals.has(name)
        ? { status: 'refused', message: refusals.get(name) }
        : {
            status: outcome?.status ?? 'none',
            message: outcome?.message,
            objects: mutates(policy) ? [outcome?.object ?? object] : outcome?.made,
          };
      const theirs = kyverno(name, object.metadata.name);
      const own = exceptions.filter((each) => JSON.stringify(each.spec).includes(`"${name}"`));
      pairs.push({ policy, exceptions: own, operation, object, theirs, ours });
      if (!mutates(policy)) continue;
      // After an error, the CLI has no object left to pass on.
      if (theirs.status === 'error') break;
      object = theirs.objects?.[0] ?? object;
    }
  }
  return pairs;
}
