// `pratique/testing`: the cases of `pratique test`, for node:test or any other runner.

import { AssertionError } from 'node:assert';
import { fileURLToPath } from 'node:url';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { UserError } from '../../input/diagnostics.ts';
import { demandSchema } from '../../input/schema.ts';
import { instantiate } from '../../project/instantiate.ts';
import { loadProject } from '../../project/load.ts';
import { type Remark, remarksOf } from '../lines.ts';
import { caseSchema, type TestCase, type Trial, trialSchema } from './cases.ts';
import { mismatches } from './expectation.ts';
import { runTrial } from './trial.ts';

export type { Expectation, TestCase, Trial } from './cases.ts';

export interface Outcome {
  allowed: boolean;
  findings: Remark[];
  /** After defaults and mutations. */
  object: KubernetesObject;
}

export interface ProjectUnderTest {
  /** Rejects when a policy could not be evaluated. */
  admit(trial: Trial): Promise<Outcome>;
  /** Rejects with an AssertionError unless the outcome is as expected. */
  verify(testCase: TestCase): Promise<void>;
}

/** Builds the project in a folder once, for any number of cases. */
export async function openProject(folder: string | URL = '.'): Promise<ProjectUnderTest> {
  const project = await loadProject(folder instanceof URL ? fileURLToPath(folder) : folder);
  const { fleet } = await instantiate(project);
  // A misspelt key would otherwise make a test that cannot fail.
  const run = (trial: Trial, schema: JsonSchema): ReturnType<typeof runTrial> =>
    runTrial(demandSchema(trial, schema, 'the case'), project, fleet);
  return {
    async admit(trial) {
      const { verdict, results, after, gaps } = await run(trial, trialSchema);
      if (gaps.length > 0) throw new UserError(gaps.map(({ message }) => ({ severity: 'error', message })));
      return { allowed: verdict === 'allowed', findings: remarksOf(results), object: after };
    },
    async verify(testCase) {
      const lines = mismatches(testCase.expect, await run(testCase, caseSchema));
      if (lines.length > 0) throw new AssertionError({ message: lines.join('\n') });
    },
  };
}
