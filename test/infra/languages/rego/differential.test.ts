// The same Rego through our compiler and through `opa eval`. Answers are compared as OPA prints them.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { BUILT_INS } from '../../../../infra/languages/rego/built-ins.ts';
import { nativePattern } from '../../../../infra/languages/rego/native-pattern.ts';
import { allStatements } from '../../../../infra/languages/rego/plan.ts';
import { compiled, opaEval } from '../../../support/rego.ts';
import { needs } from '../../../support/tools.ts';
import { BUILT_IN_CASES, WRONG_TYPES } from './built-in-cases.ts';
import { CONFLICTS, DATA, INPUT, LIBRARIES, NEAR_CONFLICTS, RULES } from './statement-cases.ts';

const SEED = Number(process.env.FUZZ_SEED ?? 13);

/** One of the listed differences: OPA's arithmetic can give a zero with a sign. */
const unsigned = (text) => text.replace(/(?<=[[ ])-0(?=[\],}])/g, '0');

/** The others, as docs/reference/rego.md lists them. */
const DIFFERENCES = [
  /^(rem|bits\.negate)\[123456789012345678901234567890\b/,
  /^replace\["[^"]*([^ -~]|\\u)[^"]*", "", /u,
  /^sprintf\["<?%([ #]?[xXb]|#[oq])>?", \[-?\d+[.e]/,
  /^sprintf\["<%\+v>", \[\d{21}\]/,
  /^glob\.match\["(a\.\*\.c", null, "a\.c"|a\{\.\*,\/b\}", (null|\["\/", ":"\]), "a\.b\.c")/,
  /^net\.cidr_merge\[\["192\.168\.1\.5"/,
];

/** Each group is a list of texts. It is evaluated alone, so that it has the step limit to itself. */
async function disagreements(groups, { prelude = '', libraries = [], input = {}, data = {} } = {}) {
  const rules = groups.map((group, i) => `out := ${group} { input.group == ${i} }`);
  const modules = [`package t\n${prelude}\n${rules.join('\n')}`, ...libraries];
  const every = `package every_group\nout := [x | i := numbers.range(0, ${groups.length - 1})[_]; x := data.t.out with input.group as i]`;
  const theirs = opaEval([...modules, every], 'data.every_group.out', { input, data });
  assert.equal(theirs.value?.length, groups.length, theirs.error);
  const { run, plan } = await compiled(modules);
  const found = theirs.value.flatMap((texts, group) => {
    const ours = run({ ...input, group }, data);
    assert.ok(texts.length > 0 && ours.length === texts.length, groups[group]);
    return texts.flatMap((text, i) =>
      unsigned(text) === unsigned(ours[i]) || DIFFERENCES.some((known) => known.test(text))
        ? []
        : `OPA: ${text}\nwe:  ${ours[i]}`,
    );
  });
  return { found: found.join('\n'), plan, count: theirs.value.flat().length };
}

describe('Rego gives the answers of opa eval', needs('opa'), () => {
  test('for every statement of the plan', async () => {
    const names = RULES.match(/^case_\w+/gm);
    const groups = names.map((name) => `[sprintf("${name} %v", [[x | x := ${name}]])]`);
    const { found, plan } = await disagreements(groups, {
      prelude: RULES,
      libraries: LIBRARIES,
      input: INPUT,
      data: DATA,
    });
    assert.ok(found === '', found);
    // All 34 but NopStmt, which OPA never writes, and ResultSetAddStmt, which stands only in the entry point.
    assert.equal(new Set(allStatements(plan).map(({ type }) => type)).size, 32);
  });

  test('for every built-in, with its edge cases and with operands of the wrong type', async (t) => {
    const cases = BUILT_IN_CASES.flatMap(([names, ...lists]) => names.split(' ').map((name) => ({ name, lists })));
    const inStatementCases = ['walk', 'time.now_ns', 'internal.template_string', 'internal.print'];
    assert.deepEqual(new Set([...cases.map(({ name }) => name), ...inStatementCases]), new Set(BUILT_INS.keys()));
    const pools = [...new Set(cases.flatMap(({ lists }) => lists))];
    // Through a function, so that OPA's type checker lets everything by.
    const prelude = `id(x) := x\n${pools.map((list, i) => `pool${i} := id([${list}, ${WRONG_TYPES}])`).join('\n')}`;
    const groups = cases.map(({ name, lists }) => {
      const args = lists.map((_, i) => `a${i}`);
      const loops = lists.map((list, i) => `a${i} := pool${pools.indexOf(list)}[_]`).join('; ');
      return `[sprintf("${name}%v is %v", [[${args}], [x | x := ${name}(${args})]]) | ${loops}]`;
    });
    const { found, count } = await disagreements(groups, { prelude });
    assert.ok(found === '', found);
    t.diagnostic(`${count} calls`);
  });

  test('for generated expressions', async () => {
    const call = (name, ...args) =>
      fc.tuple(...args).map((values) => `${name}(${values.map((value) => `id(${value})`)})`);
    const infix = (operators, side) =>
      fc.tuple(side, fc.constantFrom(...operators), side).map(([a, op, b]) => `(id(${a}) ${op} id(${b}))`);
    const { any } = fc.letrec((tie) => {
      const kind = (...options) => fc.oneof({ maxDepth: 4, depthIdentifier: 'rego' }, ...options);
      const [number, text, list, set, object, anything] = ['number', 'text', 'list', 'set', 'object', 'any'].map(
        (name) => tie(name),
      );
      const few = fc.array(anything, { maxLength: 3 });
      return {
        number: kind(
          fc
            .oneof(
              fc.integer({ min: -3, max: 9 }),
              fc.bigInt(-(2n ** 66n), 2n ** 66n),
              fc.integer().map((n) => n / 1000),
            )
            .map(String),
          infix(['+', '-', '*', '/'], number),
          infix(['%'], fc.bigInt(-(2n ** 63n), 2n ** 63n)),
          infix(['*', '/'], number),
          call('round', number),
          call('count', fc.oneof(text, list, set, object)),
        ),
        text: kind(
          fc.string({ unit: fc.constantFrom(...'ab/.1 é😀"'), maxLength: 5 }).map((value) => JSON.stringify(value)),
          call(
            'sprintf',
            fc.constantFrom('"%v"', '"%s"', '"%.3f"', '"%8v"'),
            anything.map((value) => `[${value}]`),
          ),
          call('json.marshal', anything),
          call('trim', text, text),
          call('replace', text, text, text),
        ),
        list: kind(
          fc.constant('input.list'),
          few.map((items) => `[${items}]`),
          call('sort', fc.oneof(list, set)),
          call('split', text, text),
          call('array.concat', list, list),
          fc.oneof(set, object).map((from) => `[x | x := id(${from})[_]]`),
        ),
        set: kind(
          fc.constant('{1, "a"}'),
          few.map((items) => `{y | y := [${items}, 1][_]}`),
          infix(['|', '&', '-'], set),
          call('object.keys', object),
        ),
        object: kind(
          fc.constant('input.object'),
          fc.tuple(anything, anything).map(([key, value]) => `{id(${key}): ${value}}`),
          call('object.union', object, object),
          call('object.remove', object, set),
        ),
        any: kind(
          fc.constantFrom('null', 'true', 'input.half'),
          number,
          number,
          text,
          list,
          set,
          object,
          infix(['==', '<', '>='], anything),
          call('max', list),
        ),
      };
    });
    // Each comprehension gets a variable of its own.
    let variables = 0;
    const expressions = fc
      .sample(any, { seed: SEED, numRuns: 600 })
      .map((text) => text.replace(/\b([xy]) \| \1 :=/g, () => `v${++variables} | v${variables} :=`));
    const groups = expressions.map((text) => `[sprintf("%v is %v", [${JSON.stringify(text)}, [z | z := ${text}]])]`);
    const batches = Array.from(
      { length: 20 },
      (_, i) => `[${groups.slice(i * 30, i * 30 + 30).map((group) => `${group}[0]`)}]`,
    );
    assert.equal((await disagreements(batches, { prelude: 'id(x) := x', input: INPUT })).found, '');
  });

  test('for generated patterns that run as a RegExp', async () => {
    const parts = fc.constantFrom(
      ...String.raw`a b . \. \d \W [ab] [^a] [a\-] - (a|b) (ab)  (?:a-?) ( ) | * + ? {2} {1,2} {,2} *? ^ $`.split(' '),
    );
    const patterns = [
      ...new Set(
        fc
          .sample(fc.array(parts, { maxLength: 6 }), { seed: SEED, numRuns: 1500 })
          .flatMap((list) => [list.join(''), `^${list.join('')}$`]),
      ),
    ];
    const native = patterns.filter((pattern) => nativePattern(pattern) !== undefined);
    assert.ok(native.length > 200);
    const texts = fc.sample(fc.string({ unit: fc.constantFrom(...'aab-.1\n\r😀'), maxLength: 4 }), {
      seed: SEED,
      numRuns: 150,
    });
    const lines = native
      .map((pattern) => JSON.stringify(pattern))
      .map((p) => `sprintf("%v %v", [${p}, [t | t := input.texts[_]; regex.match(${p}, t)]])`);
    assert.equal((await disagreements([`[${lines}]`], { input: { texts } })).found, '');
  });

  test('for a conflict at another key, or in a definition that its index passes over', async () => {
    const modules = NEAR_CONFLICTS.map((rules, i) => `package c${i}\n${rules}`);
    const main = modules.map((_, i) => `out := json.marshal(data.c${i}.out) { input.case == ${i} }`);
    const { run } = await compiled([`package t\n${main.join('\n')}`, ...modules]);
    const ours = (i) => {
      try {
        return JSON.parse(run({ ...INPUT, case: i }));
      } catch (error) {
        return error.message.split('eval_conflict_error: ')[1];
      }
    };
    const theirs = (i) => Object.values(opaEval([modules[i]], `data.c${i}.out`, { input: INPUT }))[0];
    const answers = (ask) =>
      NEAR_CONFLICTS.map((rules, i) => `${rules.split('\n').at(-1)} is ${JSON.stringify(ask(i))}`);
    assert.deepEqual(answers(ours), answers(theirs));
  });

  for (const [name, rules] of Object.entries(CONFLICTS)) {
    test(`for a conflict in ${name}`, async () => {
      const modules = [`package t\n${rules}`];
      const { error } = opaEval(modules, 'data.t.out', { input: INPUT });
      const { run } = await compiled(modules);
      assert.throws(() => run(INPUT), { message: new RegExp(`: eval_conflict_error: ${error}$`) });
    });
  }
});

test('a pattern that could backtrack far is left to RE2', () => {
  for (const pattern of [
    '^(a+)+$',
    '^(a|a)*$',
    '^a*a*$',
    '^(a|ab)*$',
    'a+b',
    '^(a?){9}$',
    '^(a*b?)*$',
    '^(ab?)*b',
    '^.*x$',
    '^a|b+$',
  ]) {
    assert.equal(nativePattern(pattern), undefined, pattern);
  }
  assert.equal(nativePattern('^[0-9]+(\\.[0-9]+)?$'), '^[0-9]+(?:\\x2e[0-9]+)?$');
});
