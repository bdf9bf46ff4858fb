import { relative } from 'node:path';
import { Diagnostics, formatDiagnostic, formatPosition, type Position, UserError } from '../input/diagnostics.ts';
import { filesRead } from '../input/files.ts';
import type { TestResult } from '../languages/migration.ts';
import { testBench } from '../offline/testing/bench.ts';
import { readCases } from '../offline/testing/cases.ts';
import { mismatches } from '../offline/testing/expectation.ts';
import { runTrial } from '../offline/testing/trial.ts';
import { findEngineTests } from '../project/catalog/engine-tests.ts';
import { instantiate } from '../project/instantiate.ts';
import type { Project } from '../project/project.ts';
import { ProjectWatcher } from '../project/watch.ts';
import { paint, printable, printError } from '../terminal/output.ts';
import { type Command, EXIT, projectDirOf, projectOf } from './command.ts';

export function register(program: Command): void {
  program
    .command('test')
    .description("run the cases in policies/**/*.test.yaml, and other engines' own test files")
    .argument('[filter]', 'only the cases whose file or name holds this text')
    .option('-w, --watch', 'run them again after each edit')
    .examples('pratique test', 'pratique test require-owner --watch')
    .action(test);
}

const LABELS = { passed: ['green', 'ok  '], failed: ['red', 'FAIL'], skipped: ['yellow', 'skip'] } as const;

/** `unevaluated` marks a failure that is no verdict. */
type Result = TestResult & { unevaluated?: boolean };

async function test(filter: string | undefined, { watch }: { watch?: boolean }, command: Command): Promise<void> {
  if (!watch) return runTests(await projectOf(command, { isForTests: true }), filter);
  for (const watcher = new ProjectWatcher(projectDirOf(command), filesRead); ; await watcher.nextEdit()) {
    console.clear();
    try {
      await runTests(await projectOf(command, { isForTests: true }), filter);
    } catch (error) {
      printError(error);
    }
    console.error('Waiting for an edit');
  }
}

async function runTests(project: Project, filter: string | undefined): Promise<void> {
  const isChosen = (at: Position, name: string | undefined): boolean => `${at.file} ${name}`.includes(filter ?? '');
  const uncovered = new Set(project.policies.map(({ policy }) => policy.name));
  const counts = { passed: 0, failed: 0, skipped: 0 };
  let unevaluated = false;
  for (const results of [runCases(project, isChosen), runEngineTests(project.dir)]) {
    for await (const result of results) {
      const { name, at, status, lines, policies } = result;
      if (!isChosen(at, name)) continue;
      const [colour, label] = LABELS[status];
      console.log(
        `${paint(colour, label)} ${printable(`${formatPosition({ ...at, column: undefined })} ${name}`.trim())}`,
      );
      for (const line of lines) console.log(`       ${line}`);
      for (const policy of policies) uncovered.delete(policy);
      counts[status]++;
      unevaluated ||= result.unevaluated === true;
    }
  }
  const { passed, failed, skipped } = counts;
  if (passed + failed === 0) {
    throw new UserError(
      `no test cases ${skipped > 0 ? 'could be compared' : 'found'}${filter ? ` for ${JSON.stringify(filter)}` : ''}`,
      'list them under "cases:" in a file such as policies/require-owner.test.yaml',
    );
  }
  if (!filter && uncovered.size > 0) console.log(`\nNo case covers: ${[...uncovered].join(', ')}`);
  console.log(`\n${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`);
  if (failed > 0) process.exitCode = unevaluated ? EXIT.unevaluated : EXIT.denied;
}

async function* runCases(project: Project, isChosen: (at: Position, name?: string) => boolean): AsyncGenerator<Result> {
  const diagnostics = new Diagnostics();
  const cases = readCases(project.dir, diagnostics).filter((source) => isChosen(source.at(), source.value.name));
  diagnostics.throwIfErrors();
  if (cases.length === 0) return;
  const { fleet } = await instantiate(project);
  for (const source of cases) {
    const admission = await runTrial(source.value, project, fleet).catch((error: unknown) => {
      throw error instanceof UserError
        ? new UserError(error.diagnostics.map((found) => ({ ...found, at: source.at() })))
        : error;
    });
    const lines = mismatches(source.value.expect, admission);
    yield {
      name: source.value.name ?? '',
      at: source.at(),
      status: lines.length > 0 ? 'failed' : 'passed',
      lines,
      policies: admission.results.filter(({ outcome }) => outcome !== 'skipped').map(({ policy }) => policy),
      unevaluated: admission.gaps.length > 0,
    };
  }
}

/** A file that cannot be run fails, and the others still run. */
async function* runEngineTests(projectDir: string): AsyncGenerator<Result> {
  const bench = testBench(projectDir);
  for (const { path, format } of findEngineTests(projectDir)) {
    try {
      for (const result of await format.run(path, bench)) yield { ...result, lines: result.lines.map(printable) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const errors = error.diagnostics.filter(({ severity }) => severity === 'error');
      const lines = errors.flatMap((each) => formatDiagnostic(each).split('\n')).map(printable);
      yield {
        name: '',
        at: { file: relative(projectDir, path) },
        status: 'failed',
        lines,
        policies: [],
        unevaluated: true,
      };
    }
  }
}
