import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startMeter } from '../../../../lib/languages/jmespath/meter.ts';
import * as operators from '../../../../lib/languages/kyverno/rules/operators.ts';
import { compileQueries } from '../../../support/jmespath.ts';

const DATA = { list: [{ n: 2, s: 'b' }, { n: 1 }], map: { k: 'v' }, at: 1, none: null };

/** A RegExp stands for an error. */
const CASES: [string, any][] = [
  ['map.gone', /Unknown key "gone"/],
  ['map.constructor', /Unknown key/],
  ['none.a.b', null],
  ["map.gone.deeper || 'x'", 'x'],
  ['list[].s', ['b']],
  ['length(gone)', /length: argument 1 is null/],
  ['to_upper(`[]`)', /is array, not string/],
  ['keys(gone)[]', null],
  ['parse_yaml(\'{a: &x [yes, 010, "1"], b: *x, <<: {c: ~}}\')', { a: [true, 8, '1'], b: [true, 8, '1'], c: null }],
  ["parse_yaml('&x [*x]')", /not valid YAML/],
  ['list[{{ at }}].n', 1],
  ['`{"a": {{ map }}}`.a.k', 'v'],
  ["'a\\\\b\\'c'", "a\\\\b'c"],
  ["'a' < 'b'", null],
  ['to_string({b: `"<"`, a: at})', '{"a":1,"b":"\\u003c"}'],
  ['max_by(list, &n).s', 'b'],
  ["items(map, 'key', 'value')", [{ key: 'k', value: 'v' }]],
  ["object_from_lists(['a', 'b'], [at])", { a: 1, b: null }],
  [
    "[replace('aaa', 'a', 'b', `2`), trim('xxaxx', 'x'), truncate('héllo', `2`), split('a.b', '.')]",
    ['bba', 'a', 'hé', ['a', 'b']],
  ],
  ["[path_canonicalize('/a//b/../c/'), path_canonicalize('../a/..')]", ['/a/c', '..']],
  ["regex_replace_all('^([^/]+)/(?P<rest>.*)$', 'a/b', '$rest-$1-$1x-$$')", 'b-a--$'],
  ["regex_replace_all_literal('x*', 'ab', '$0')", '$0a$0b$0'],
  ["regex_match('^[a-f0-9]{8}-(x|y)$', random('[a-f0-9]{8}-(x|y)'))", true],
  [
    "[add('1Gi', '512Mi'), subtract('1h', '90s'), multiply('250m', `3`), divide('1Gi', '256Mi'), divide('10', `4`), modulo(`7`, `4`)]",
    ['1536Mi', '58m30s', '750m', 4, '2', 3],
  ],
  ["sum(['100m', '1'])", '1100m'],
  ["add('1Gi', `1`)", /types mismatch/],
  ['round(`-2.5`, `0`)', -3],
  [
    "[semver_compare('1.2.3', '>= 1.2.0 <2.0.0'), semver_compare('2.0.0', '1.x || <1.0.0'), semver_compare('1.9.0', '>1.8.x')]",
    [true, false, true],
  ],
  [
    "[time_now(), time_since('', '2026-03-03T04:06:06.5Z', ''), time_to_cron(time_now())]",
    ['2026-03-04T05:06:07Z', '25h0m0.5s', '6 5 4 3 3'],
  ],
  [
    "[time_parse('Mon Jan _2 3:04PM 2006 -0700', 'Wed Mar  4 5:06PM 2026 +0130'), time_parse('1', '0')]",
    ['2026-03-04T17:06:00+01:30', '1970-01-01T00:00:00Z'],
  ],
  ["time_truncate(time_add('2026-01-01T10:45:00-02:00', '1h'), '30m')", '2026-01-01T11:30:00-02:00'],
  ["time_utc('2026-02-30T00:00:00Z')", /cannot parse/],
  [
    "[image_normalize('nginx'), image_normalize('localhost:5000/a/b:1')]",
    ['docker.io/nginx:latest', 'localhost:5000/a/b:1'],
  ],
  ["base64_decode(base64_encode('é'))", 'é'],
  [`${'[@, @] | '.repeat(40)}to_string(@)`, /step limit/],
];

test("Kyverno's JMESPath", async () => {
  const queries = await compileQueries(CASES.map(([text]) => text));
  for (const [i, [text, expected]] of CASES.entries()) {
    if (expected instanceof RegExp) assert.throws(() => queries[i](DATA), expected, text);
    else assert.deepEqual(queries[i](DATA), expected, text);
  }
});

test('what cannot run is refused when it is compiled', async () => {
  const refused = {
    'a.b-c': /needs double quotes/,
    'lenght(a)': /did you mean "length"/,
    "regex_match('(?=a)', a)": /RE2/,
    'is_external_url(a)': /cannot run/,
    'a[': /not valid/,
  };
  for (const [text, message] of Object.entries(refused)) await assert.rejects(compileQueries([text]), message);
});

const CONDITIONS: [any, string, any, boolean][] = [
  ['1Gi', 'equals', '1024Mi', true],
  ['1h', 'equals', 3600, true],
  ['web-1', 'equals', 'web-*', true],
  ['1', 'equals', '*', false],
  ['1', 'equals', 1, false],
  [1, 'equals', '1', true],
  [true, 'equals', 'true', false],
  [null, 'notEquals', 'a', false],
  ['500m', 'lessThan', '1', true],
  ['1Gi', 'greaterThan', 1, false],
  ['1.10.0', 'greaterThan', '1.9.0', true],
  [90, 'greaterThan', '1m', true],
  ['2h', 'durationGreaterThan', 3600, true],
  [['a', 'b'], 'anyIn', ['b*'], true],
  [['*'], 'anyIn', ['b'], true],
  [[], 'allIn', ['b'], true],
  [[], 'anyNotIn', ['b'], false],
  [null, 'anyNotIn', ['b'], false],
  ['a', 'anyNotIn', null, false],
  ['a', 'anyIn', '["a"]', true],
  [[80, 5000], 'anyNotIn', '5000-6000', true],
  [[5001], 'allIn', '5000-6000', true],
  [['a', 'c'], 'allNotIn', ['a'], false],
  [['a', 'c'], 'notIn', ['a'], true],
  [['a'], 'isIn', ['a*'], false],
];

test('the operators of conditions', () => {
  startMeter();
  const byName = new Map(Object.entries(operators));
  for (const [key, name, value, expected] of CONDITIONS)
    assert.equal(byName.get(name)(key, value), expected, JSON.stringify([key, name, value]));
});
