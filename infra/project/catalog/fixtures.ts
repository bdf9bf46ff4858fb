// Tells the files that only another engine's test has a use for from those that are meant for clusters.

import { dirname, join, relative, sep } from 'node:path';
import { UserError } from '../../input/diagnostics.ts';
import type { TestFormat } from '../../languages/migration.ts';
import { findEngineTests } from './engine-tests.ts';

/** A file that the build must ask about. */
export interface Doubt {
  path: string;
  message: string;
  help: string;
}

export interface Fixtures {
  /** The tests themselves, what only they use, and what is in doubt. */
  paths: Set<string>;
  doubts: Doubt[];
}

const TEST_FOLDER = /^(tests?|testdata|fixtures|kyverno-tests?)$/i;

/** `files` are those under the project's policies/ that would otherwise be read. */
export function findFixtures(projectDir: string, files: readonly string[]): Fixtures {
  const tests = files.length > 0 ? findEngineTests(join(projectDir, 'policies')) : [];
  const found = tests.map(({ path, format }) => sortFiles(path, format, projectDir, files));
  const certain = new Set(found.flatMap(({ paths }) => [...paths]));
  const doubts = found
    .flatMap((each) => each.doubts)
    .filter(({ path }) => !certain.has(path) && (files.includes(path) || tests.some((test) => test.path === path)));
  return { paths: new Set([...certain, ...doubts.map(({ path }) => path)]), doubts };
}

function sortFiles(test: string, format: TestFormat, projectDir: string, files: readonly string[]): Fixtures {
  const own = [test, ...format.fixturesOf(test, files)];
  const home = testFolderOf(test, projectDir);
  const isInHome = (path: string): boolean => home !== undefined && path.startsWith(home + sep);
  const doubt = (path: string, help: string): Doubt => ({
    path,
    message: `is this file only for ${relative(projectDir, test)}, or is it meant for your clusters?`,
    help,
  });
  try {
    const { policies, settings } = format.subjectsOf(test);
    const others = settings.filter((path) => !policies.includes(path));
    const hasPolicyOutside = !policies.every(isInHome);
    const besideTest = others.filter((path) => !isInHome(path) && own.some((each) => dirname(each) === dirname(path)));
    return {
      paths: new Set([...own, ...[...others, ...(hasPolicyOutside ? policies : [])].filter(isInHome)]),
      doubts: [
        ...(hasPolicyOutside ? [] : policies).map((path) =>
          doubt(path, "to put it in force, move it out of the test's folder; else move that folder out of policies/"),
        ),
        ...besideTest.map((path) =>
          doubt(path, 'to put it in force, give it a folder of its own; else move it and the test into tests/'),
        ),
      ],
    };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const message = 'this test cannot be read, so its fixtures cannot be told from what is meant for your clusters';
    return { paths: new Set(), doubts: [{ path: test, message, help: '`pratique test` says what is wrong with it' }] };
  }
}

/** The nearest folder around a test whose name says that it is for tests. */
function testFolderOf(test: string, projectDir: string): string | undefined {
  const steps = relative(projectDir, dirname(test)).split(sep);
  const last = steps.findLastIndex((name) => TEST_FOLDER.test(name));
  return last < 0 ? undefined : join(projectDir, ...steps.slice(0, last + 1));
}
