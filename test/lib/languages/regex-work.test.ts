// No language's limit on patterns goes by the clock.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { meter as celMeter } from '../../../lib/languages/cel/meter.ts';
import { findAll, matches } from '../../../lib/languages/cel/regex.ts';
import { spend, startMeter as startJmespath } from '../../../lib/languages/jmespath/meter.ts';
import { regexReplaceAll } from '../../../lib/languages/jmespath/regex.ts';
import { regexFindN, regexMatch, regexSplit } from '../../../lib/languages/rego/built-ins/regex.ts';
import { meter as regoMeter, startMeter } from '../../../lib/languages/rego/meter.ts';

const CLEAN = 'an apple a day '.repeat(7000);
const SECRET = '(?i)(password|token|day)\\s*[:=]\\s*\\S+';

function start() {
  startMeter();
  startJmespath();
  Object.assign(celMeter, { cost: 1_000_000, steps: 100_000_000 });
}

test('a clean text of 100 KB passes on a machine where every search seems to take a minute', (t) => {
  let now = 0;
  t.mock.method(performance, 'now', () => {
    now += 60_000;
    return now;
  });
  start();
  assert.equal(regexMatch(SECRET, CLEAN), false);
  assert.equal(regexMatch(SECRET, `${CLEAN}Token = x`), true);
  assert.equal((regexSplit('\\s+', CLEAN) as string[]).length, 28_001);
  assert.equal(matches(CLEAN, SECRET), false);
  assert.equal((findAll(CLEAN, 'ap+le') as string[]).length, 7000);
  assert.equal(regexReplaceAll('a(p+)le', CLEAN, '$1'), CLEAN.replaceAll('apple', 'pp'));
});

test('searches that read the text again and again are stopped, with the clock standing still', (t) => {
  t.mock.method(performance, 'now', () => 0);
  const text = 'a'.repeat(100_000);
  const pattern = 'a*b|a';
  start();
  // Most of each limit is spent already, to keep the test short.
  celMeter.steps = 1_000_000;
  regoMeter.steps = 1_000_000;
  spend(19_000_000);
  assert.throws(() => regexFindN(pattern, text, -1), /exceeded its limit/);
  assert.throws(
    () => findAll(text, pattern),
    (failure: any) => /step limit/.test(failure.message),
  );
  assert.throws(() => regexReplaceAll(pattern, text, ''), /step limit/);
});

test('one search pays for each character, and for each place in the pattern that it keeps open', () => {
  const costOf = (pattern) => {
    start();
    findAll('a'.repeat(5000), pattern);
    return 100_000_000 - celMeter.steps;
  };
  assert.ok(costOf('^a*$') > 2000);
  assert.ok(costOf('a{200}[bc]|d') > 200 * 2000);
});
