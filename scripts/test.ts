// Runs the test files whose paths hold one of the arguments, or all of them. `--quick` keeps those that start no program.

import { spawnSync } from 'node:child_process';
import { listFiles } from '../infra/input/files.ts';
import { isQuick, QUICK_VARIABLE } from '../test/support/quick.ts';
import { findTool, IS_CI, installTools, TOOL_SETS } from '../test/support/tools.ts';

const quick = process.argv.includes('--quick');
const filters = process.argv.slice(2).filter((word) => word !== '--quick');
const files = listFiles('test')
  .filter((path) => path.endsWith('.test.ts') && (!quick || isQuick(path)))
  .filter((path) => filters.length === 0 || filters.some((filter) => path.includes(filter)));
if (files.length === 0) throw new Error(`no test file matches ${filters.join(' or ')}`);

const missing = quick ? [] : Object.keys(TOOL_SETS).flatMap(installTools);
if (missing.length > 0 && IS_CI) {
  console.error(
    `Could not install ${missing.join(', ')}. Under CI, tests use no copy from PATH or KUBEBUILDER_ASSETS.`,
  );
  process.exit(1);
}
if (!quick && !findTool('chromium')) missing.push('chromium');
const notice = `
${'!'.repeat(100)}
TESTS SKIPPED: those that need ${missing.join(', ')}.
Install micromamba, which fetches these programs from conda-forge, or put them on PATH.
Chromium is not on conda-forge: install your system's package.
${'!'.repeat(100)}`;

// One more than two cores, since the end-to-end tests often wait.
const options = ['--import', 'tsx', '--test', '--test-concurrency=3', '--test-reporter=spec'];
// With no PATH, the product itself cannot find a program either.
const env = { ...process.env, ...(quick && { [QUICK_VARIABLE]: 'true', PATH: '' }) };
const { status } = spawnSync(process.execPath, [...options, ...files], { stdio: 'inherit', env });
if (missing.length > 0) console.error(notice);
process.exitCode = status ?? 1;
