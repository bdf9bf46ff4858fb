// Rego that between it has every statement of the plan. Each rule whose name starts with `case_` is compared.

export const INPUT = {
  n: 3,
  big: 9007199254740993n,
  half: 0.5,
  off: false,
  none: null,
  text: 'abc',
  list: [3, 1, 2, 1],
  pairs: [[1, 'a'], [2, 'b'], [3], 'x'],
  object: { b: 2, a: 1, 10: 3, 9: 4, length: 5, '😀': 6, '\uffff': 7 },
  items: [{ name: 'x', ports: [80, 443] }, { name: 'y', ports: [] }, { name: 'x' }],
};

export const DATA = { base: { k: 'v' }, numbered: { 2: 'two', list: ['a'] }, lib: { extra: 1, two: { stored: 2 } } };

export const LIBRARIES = [
  'package lib.one\nvalue := 1\nnever { false }\ndouble(x) := x * 2\nseen := input.n',
  'package lib.two\nvalue := {"a": [2]}',
];

export const RULES = `
import future.keywords
import data.lib.one

default fallback := "default"
fallback := "set" if input.n > 5
chain(x) := "small" if x < 2 else := "medium" if x < 3 else := "large"
default partial_function(_) := "none"
partial_function(x) := "one" if x == 1
pattern([a, {"k": b}], "c") := [a, b]
falsy(_) := false
has_one(xs) if xs[_] == 1
names contains item.name if some item in input.items
by_index[i] := x if some i, x in input.list
nested.deep[name][port] := true if { some item in input.items; name := item.name; some port in item.ports }
grouped[name] contains i if name := input.items[i].name
mixed[k] := 1 if some k in ["a", 1, [2], null]
nested_mixed[a][b] := 1 if { some a in ["a", 1]; some b in ["b", 2] }
mock_count(_) := 99
large := {[n % 20, {"k": n % 20}] | some n in numbers.range(1, 100)}
id(x) := x
rows := [{"a": n % 3, "b": [n % 2, 1.0, "K", null][n % 4], "tags": [{"t": n % 5}, {"t": n % 2}, {}], "n": n} | some n in numbers.range(1, 30)]
keyed_rows := {row.n * 7 % 31: row | some row in rows}
probes := [0, 1, 2, 1.0, "k", "K", null, [1], 1]
rows_of(xs, a) := [row.n | some row in xs; row.a == a]
has_tag(t) if rows[_].tags[_].t == t
above(n) := count([1 | some row in rows; row.n > n])

case_join := [[row.n | some row in rows; row.b == b] | some b in probes]
case_join_two_keys := [[[i, row.n] | some i, row in rows; row.a == a; row.n > 4; b == row.b] | some a in probes; some b in probes]
case_join_nested := [[[row.n, j] | some row in rows; row.tags[j].t == t] | some t in probes]
case_join_computed := [[row.n | some row in rows; lower(sprintf("%v", [row.b])) == b] | some b in ["k", "1", "null", "k"]]
case_join_given := [[row.n | some row in rows; row[field] == v] | some field in ["a", "b"]; some v in probes]
case_join_used_again := [[row.n | some row in rows; row.a == v; row.n > v * 9; row.b == v] | some v in [0, 1, 2, 1]]
case_join_sources := [rows_of(xs, a) | some xs in [rows, keyed_rows, {r | some r in rows}, "text", array.reverse(rows)]; some a in probes]
case_join_on_key := [[row.n | some k, row in keyed_rows; k == p] | some p in probes]
case_join_early_exit := [t | some t in array.concat(probes, [4, 5]); has_tag(t)]
case_join_negated := [[row.n | some row in rows; not row.a == a] | some a in probes]
case_join_every := [a | some a in probes; every row in rows { row.a == a }]
case_many_calls := [[above(n % 20), x] | some n in numbers.range(1, 60); x := above(3) with rows as [{"n": n}]]
case_default := [fallback, [x | x := fallback with input.n as 9], fallback]
case_else := [chain(x) | some x in input.list]
case_default_function := [partial_function(1), partial_function(2)]
case_patterns := [[r | r := pattern(id(x), id(y))] | some x in [[1, {"k": 2}], [1, {"k": 2, "l": 3}], [1], {"k": 1}, "ab"]; some y in ["c", "d"]]
case_destructure := [[a, b] | [a, b] := input.pairs[_]]
case_unify := [[x, y] | [x, 2] = [1, y]; {"a": z} = {"a": x}]
case_false := [[1 | input.off], [1 | not input.off], [1 | input.none], [1 | not input.missing], [1 | falsy(1)], [1 | not falsy(1)], [1 | false]]
case_null := [input.none, [1 | input.none == null], [x | x := input.none.a]]
case_order := [[k | input.object[k]], [x | some x in {3, "a", 1, null, [1], {2}, {"a": 1}, false}]]
case_inherited := [[x | x := id(source)[key]] | some source in [[1], "abc", {"size"}, {}, 1.0, 1, {1: 1}]; some key in ["length", "size", "constructor", "text", "0", 0, -1, 0.5]]
case_constant_keys := [[[x | x := id(s).length], [x | x := id(s).size], [x | x := id(s).text], [x | x := id(s)["0"]], [x | x := id(s).name], [x | x := id(s).__proto__]] | some s in [[1], "abc", {"name", "size"}, {"length": 1, "0": 2}, 1.0, {1: 1, "name": null}, input.object]]
case_scalars_have_no_members := [[x | x := id(s)[_]] | some s in ["abc", 1, 1.0, null, true]]
case_partial := [names, by_index, nested, grouped, mixed, nested_mixed, [1 | names.x], [1 | names.z], mixed[[2]]]
case_comprehensions := [{x | some x in input.list}, {x: i | some i, x in [5, 6]}, [[y | y := input.list[_]; y < x] | some x in input.list]]
case_every := [[1 | every x in id(xs) { x > 0 }] | some xs in [[], [1], [1, 0], {1}, {"a": 0}, "text", null]]
case_every_nested := [item.name | some item in input.items; every i, port in item.ports { port > i; not port == 22 }]
case_early_exit := [xs | some xs in [[1, 1], [2], {"a": 1}]; has_one(xs)]
case_with := [[x | x := one.seen with input as {"n": n}] | some n in [1, 2]]
case_with_path := [[x, input.n] | x := input with input.text.a.b as 1 with input.n as 0]
case_with_iteration := [[x, one.seen] | x := input.list[_] with input.list as [7, 8]]
case_with_data := [x | x := [data.base, one.value] with data.base.k as "w" with data.lib.one.value as 5]
case_with_not := [[1 | not one.seen == 3 with input.n as n] | some n in [3, 4]]
case_with_function := [[x | x := count([1]) with count as mock_count], [x | x := one.double(2) with one.double as 7]]
case_dynamic := [[x | x := data.lib[name].value] | some name in ["one", "two", "three", 1]]
case_dynamic_undefined := [[x | x := data.lib.one[name]] | some name in ["value", "never", "other"]]
case_dynamic_stored := [[x | x := data.lib.two[name]] | some name in ["value", "stored"]]
case_extent := [data.lib, data.base, [x | x := data.absent]]
case_scan_data := {name | data.lib[name]}
case_numbers := [input.big + 1, input.big == 9007199254740993, input.half == 0.50, input.half * 3, {input.half, 0.50, 1, 1.0}, input.list[input.n - 1]]
case_large_set := [count(large), [1 | large[[3.0, {"k": 3}]]], [1 | large[[3, {"k": 4}]]], large == {x | some x in large}]
case_literals := [[{"a": [1, {2}], "b": {}}, [x, [], set()]] | some x in [1, 2]]
case_walk := [[[path, value] | walk({"b": [1, {2}], "a": null}, [path, value])], [v | walk(input, [["items", _, "name"], v])], [1 | walk(1)]]
case_pattern_in_set := [[x | {[1, "a"], [2, "b"]}[[1, x]]], [n | {{"n": 1}, {"n": 2, "m": 3}}[{"n": n}]]]
case_template := $"{input.text} {input.n} {input.missing} {[1.0, "a"]} \\{"
case_stored_number := [[x | x := data.numbered[2]], [x | x := data.numbered[input.n - 1]], [x | x := data.numbered.list["0"]], [x | x := input.object[10]]]
case_loose_yaml := yaml.unmarshal("a:\\n  b: [\\n  1,\\n2]\\n  c: 'x\\ny'")
case_print if print("nothing")
case_now := time.now_ns() == time.now_ns()
`;

/** Each ends the evaluation. */
export const CONFLICTS = {
  'complete rules': 'out := x { x := input.list[_] }',
  'two definitions': 'out := 1 { input.n }\nout := 2 { input.n }',
  functions: 'f(_) := x { x := input.list[_] }\nout := f(1)',
  'a partial object': 'o["k"] := x { x := input.list[_] }\nout := o',
  'a comprehension': 'out := {"k": x | x := input.list[_]}',
};

const MANY = 'many := input.list[_]\nf(_) := input.list[_]';

/** Each has a conflict in reach, which OPA may or may not come to. */
export const NEAR_CONFLICTS = [
  'o[k] := v { item := input.items[v]; k := item.name }\nout := o["y"]',
  'o[k] := v { item := input.items[v]; k := item.name }\nout := o["x"]',
  'o[k] := v { item := input.items[v]; k := item.name }\nout := [1 | not o[input.text]]',
  'o[k] := v { item := input.items[v]; k := item.name }\nout := count(o)',
  `${MANY}\no["a"] := many\no["b"] := 1\nout := o.b`,
  `${MANY}\ns[x] { x := input.list[_]; x > 1; f(x) }\nout := [1 | s[1]]`,
  ...[
    'input.text == "other"',
    'input.text == "abc"',
    '4 == input.n',
    'input.missing',
    'input.off',
    'x := input.missing; x',
    'x := input.text; x == "other"',
    'x := input.object; x.a == 2',
    'input.items[0].name == "z"',
    'input.text != "abc"',
    'not input.text',
  ].map((test) => `${MANY}\nout[1] { many; ${test} }`),
  `${MANY}\ng(x) { many; x == 1 }\nout := [1 | g(2)]`,
];
