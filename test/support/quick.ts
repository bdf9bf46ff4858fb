// Which test files `npm run test:quick` runs: those that start no program, be it a tool or our own CLI.

import { readFileSync } from 'node:fs';

export const QUICK_VARIABLE = 'PRATIQUE_QUICK_TESTS';

const STARTS_PROGRAM = /support\/(tools|processes)\.ts|\b(pratique|pratiqueOk|startServe)\(/;

/** The fuzz tests start none, but they are slow, and `npm run fuzz` is theirs. */
export function isQuick(path) {
  return !/^test.(e2e|fuzz)\b/.test(path) && !STARTS_PROGRAM.test(readFileSync(path, 'utf8'));
}

/** A helper can hide a program from `isQuick`. The quick run then fails, where it would grow slow or skip a test. */
export function refuseIfQuick(program) {
  if (!process.env[QUICK_VARIABLE]) return;
  throw new Error(`a quick test needs ${program}: teach test/support/quick.ts to leave this file out`);
}
