import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import reference from 'fast-json-patch';
import { freezeJson } from '../../lib/json/json.ts';
import { startMeter } from '../../lib/languages/jmespath/meter.ts';
import { matchesWildcard } from '../../lib/languages/jmespath/wildcard.ts';
import { jsonPatch } from '../../lib/languages/kyverno/rules/json-patch.ts';
import { compilePattern, isSkip, Walk } from '../../lib/languages/kyverno/rules/patterns.ts';
import { strategicMerge } from '../../lib/languages/kyverno/rules/strategic-merge.ts';
import { jsonObject, jsonValue } from '../support/arbitraries.ts';
import { fuzzSettings } from './settings.ts';

const holds = (...args: any[]) =>
  fc.assert(
    (fc.property as any)(...args).beforeEach(() => startMeter()),
    fuzzSettings(),
  );

function verdict(pattern, value) {
  const mismatch = compilePattern(freezeJson(pattern))(freezeJson(value), new Walk());
  return mismatch ? (isSkip(mismatch) ? 'skip' : 'fail') : 'pass';
}

const leaf = fc.constantFrom('*', '?*', 'a*', '!a', '>1', '1-5', '<=1Gi | a', true, 1, null);
const key = fc
  .tuple(fc.constantFrom('', '', '=', 'X', '^', '<', '('), fc.constantFrom('a', 'b', '__proto__'))
  .map(([sign, name]) => (sign ? `${sign.replace('(', '')}(${name})` : name));
const { pattern } = fc.letrec((tie) => ({
  pattern: fc.oneof(
    { maxDepth: 3 },
    leaf,
    fc.array(tie('pattern'), { maxLength: 2 }),
    fc.array(fc.tuple(key, tie('pattern')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

test('a wildcard matches as the regular expression that it stands for', () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  holds(text('a', 'b', '😀', '*', '?'), text('a', 'b', '😀', '*'), (glob, name) => {
    assert.equal(
      matchesWildcard(glob, name),
      new RegExp(`^${glob.replaceAll('*', '.*').replaceAll('?', '.')}$`, 'u').test(name),
    );
  });
});

test('comparisons and ranges follow the amounts, in any unit', () => {
  holds(
    fc.nat(4000),
    fc.nat(4),
    fc.nat(4),
    fc.constantFrom(['Mi', 'Gi', 1024], ['s', 'h', 3600]),
    (amount, low, high, [small, large, ratio]) => {
      const passes = (text) => verdict(text, `${amount}${small}`) === 'pass';
      const isInside = amount >= low * ratio && amount <= high * ratio;
      assert.equal(passes(`>${low}${large}`), amount > low * ratio);
      assert.equal(passes(`>=${low}${large} & <=${high}${large}`), isInside);
      assert.equal(passes(`${low}${large}-${high}${large}`), isInside);
      assert.equal(passes(`${low}${large}!-${high}${large}`), !isInside);
    },
  );
});

test('each anchor keeps its meaning around any pattern and value', () => {
  holds(pattern, jsonValue, (inner, value) => {
    const plain = verdict(inner, value);
    assert.equal(verdict({ '=(k)': inner }, { k: value }), plain);
    assert.equal(verdict({ '=(k)': inner }, {}), 'pass');
    assert.equal(verdict({ 'X(k)': inner }, { k: value }), 'fail');
    assert.equal(verdict({ '(k)': inner, other: 'x' }, { k: value }), plain === 'pass' ? 'fail' : 'skip');
    assert.equal(
      verdict({ '^(k)': [{ '=(v)': inner }] }, { k: [7, { v: value }] }),
      plain === 'pass' ? 'pass' : 'fail',
    );
  });
});

test('a list fails when any item does, and is skipped when all are', () => {
  holds(pattern, fc.array(jsonValue, { minLength: 1, maxLength: 4 }), (inner, values) => {
    const items = values.map((value) => ({ a: value }));
    const each = items.map((item) => verdict({ a: inner }, item));
    assert.equal(
      verdict([{ a: inner }], items),
      ['fail', 'pass', 'skip'].find((one) => each.includes(one)),
    );
  });
});

test('a merge leaves its input alone, keeps every container and settles at once', () => {
  const containers = fc.uniqueArray(
    fc.record(
      { name: fc.constantFrom('a', 'b', 'c', 'd'), image: fc.constantFrom('x', 'y') },
      { noNullPrototype: true },
    ),
    { selector: ({ name }) => name },
  );
  holds(containers, containers, (own, given) => {
    const merge = (object) =>
      strategicMerge(() => freezeJson({ spec: { containers: given } }))(undefined, freezeJson(object)) as any;
    const merged = merge({ apiVersion: 'v1', spec: { containers: own } });
    assert.deepEqual(merged.spec.containers, [
      ...given,
      ...own.filter(({ name }) => !given.some((other) => other.name === name)),
    ]);
    assert.deepEqual(merge(merged), merged);
  });
});

test('an overlay with any anchors gives an object or an error of its own', () => {
  holds(pattern, jsonObject, (overlay, object) => {
    try {
      assert.equal(typeof strategicMerge(() => freezeJson(overlay))(undefined, freezeJson(object)), 'object');
    } catch (error) {
      if (!error.summary) throw error;
    }
    assert.deepEqual(Object.keys(Object.prototype), []);
  });
});

test('a JSON patch that the standard takes gives what it says', () => {
  const object = fc
    .dictionary(fc.constantFrom('a', 'b/c', '~'), fc.jsonValue({ maxDepth: 2 }))
    .map((each) => JSON.parse(JSON.stringify(each)));
  holds(object, object, (before, after) => {
    assert.deepEqual(jsonPatch(() => reference.compare(before, after) as any)(undefined, freezeJson(before)), after);
  });
});
