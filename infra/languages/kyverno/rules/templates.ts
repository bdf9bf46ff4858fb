// Compiles the `{{ }}` variables and `$( )` references in a policy's values. In the code, `s` is the Variables.

import { posix } from 'node:path';
import { isRecord } from '../../../../lib/json/json.ts';
import { readKey } from '../../../../lib/languages/kyverno/rules/anchors.ts';
import { type Emit, ModuleWriter } from '../../../codegen/module-writer.ts';
import type { Diagnostics } from '../../../input/diagnostics.ts';
import { type Path, type Source, sourceOf } from '../../../input/source.ts';
import { generate, generateJson, generateText, operator } from '../../jmespath/generate.ts';
import { HOLE, holeName, JmesPathError, parse } from '../../jmespath/parse.ts';

/** A variable with no other inside it. */
const INNERMOST = /(?<!\\)\{\{((?:\{[^{}]*\}|[^{}])*)\}\}/;
const REFERENCE = /(\\?)\$\(([<>]=?|!)?([^ )]+)\)/g;

/** A text in which holes stand for the variables. */
interface Holed {
  text: string;
  /** The expressions, by hole. They may have holes too. */
  holes: string[];
}

export function cutHoles(written: string, holes: string[] = []): Holed {
  let text = written;
  while (INNERMOST.test(text)) {
    // Nothing that a variable gives is searched for more variables, so `{{-` changes nothing.
    text = text.replace(INNERMOST, (_, inside: string) => holeName(holes.push(inside.trim().replace(/^-\s*/, '')) - 1));
  }
  return { text: text.replaceAll('\\{{', '{{'), holes };
}

/** The index of the hole that is all of the text, if one is. */
export function loneHole(text: string): number | undefined {
  const [whole, index] = HOLE.exec(text) ?? [];
  return whole === text ? Number(index) : undefined;
}

function withHolesShown(text: string, holes: readonly string[]): string {
  return text.replace(new RegExp(HOLE, 'g'), (_, i) => `{{${withHolesShown(holes[Number(i)] ?? '', holes)}}}`);
}

interface Query {
  /** Runs on `v`, and not on the variables. */
  onValue?: boolean;
  /** It stood in braces. */
  inBraces?: boolean;
}

/** The code for an expression, whose result may be undefined. Throws a JmesPathError. */
function queryCode({ text, holes }: Holed, module: ModuleWriter, { onValue, inBraces }: Query): string {
  // All that an expression names is worked out first, so that `||` hides no failure of that.
  const inputs: string[] = [];
  const input = (code: string): string => `a${inputs.includes(code) ? inputs.indexOf(code) : inputs.push(code) - 1}`;
  const body = generate(parse(text), onValue ? 'v' : undefined, {
    module,
    hole: (index) => input(holeCode(holes, index, module)),
    variable: (name) => input(name === 'request' && inBraces ? 's.request' : `s.get(${module.data(name)})`),
  });
  return inputs.length === 0 ? body : `((${inputs.map((_, i) => `a${i}`)})=>${body})(${inputs})`;
}

function foundCode(holed: Holed, module: ModuleWriter, query: Query): string {
  return operator(
    module,
    'found',
    queryCode(holed, module, query),
    module.data(withHolesShown(holed.text, holed.holes)),
  );
}

function holeCode(holes: string[], index: number, module: ModuleWriter): string {
  const text = holes[index];
  return text === undefined ? module.data(holeName(index)) : foundCode({ text, holes }, module, { inBraces: true });
}

/** With `asText`, a lone variable gives text too. */
export function holedCode({ text, holes }: Holed, module: ModuleWriter, asText = false): string {
  const lone = loneHole(text);
  const hole = (index: number): string => holeCode(holes, index, module);
  return lone === undefined || asText ? generateText(text, { module, hole }) : hole(lone);
}

/** Writes it once, to report its faults now. */
export function checked(source: Source, diagnostics: Diagnostics, emit: Emit): Emit {
  try {
    emit(new ModuleWriter());
    return emit;
  } catch (error) {
    if (!(error instanceof JmesPathError)) throw error;
    diagnostics.error(source.at(), error.message, error.help);
    return () => 'undefined';
  }
}

/** A `jmesPath`, as a Transform, or without `onValue` as a Template. */
export function compileQuery(source: Source<string>, diagnostics: Diagnostics, onValue = true): Emit | undefined {
  if (!source.value) return undefined;
  const holed = cutHoles(source.value.trim());
  return checked(source, diagnostics, (module) => `(s,v)=>${foundCode(holed, module, { onValue })}`);
}

/** The `list` of a foreach, which gives undefined where a key is missing. */
export function compileList(source: Source<string>, diagnostics: Diagnostics): Emit {
  return checked(source, diagnostics, (module) => `(s)=>${queryCode({ text: source.value, holes: [] }, module, {})}`);
}

/** A Template for a text, which gives a text. */
export function compileText(source: Source<string | undefined>, diagnostics: Diagnostics): Emit {
  const holed = cutHoles(source.value ?? '');
  return checked(source, diagnostics, (module) => `(s)=>${holedCode(holed, module, true)}`);
}

/**
 * A Template for any value, whose keys and texts may have variables. With `isPattern`, a whole number that is written
 * there becomes a bigint, since Kyverno takes only those for integers, and a variable's for a float.
 */
export function compileValue(source: Source, diagnostics: Diagnostics, isPattern = false): Emit {
  let hasIntegers = false;
  const holes: string[] = [];
  const cut = (value: unknown, path: Path): unknown => {
    if (Array.isArray(value)) return value.map((item, i) => cut(item, [...path, i]));
    if (isRecord(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([key, member]) => [cutText(key, path), cut(member, [...path, key])]),
      );
    }
    if (isPattern && Number.isInteger(value)) {
      hasIntegers = true;
      return BigInt(value as number);
    }
    return typeof value === 'string'
      ? cutText(withReferences(value, path, source, diagnostics), path)
      : (value ?? null);
  };
  const cutText = (written: string, path: Path): string => {
    const { text } = cutHoles(
      written.replace(/(?<!\\)\{\{\s*@\s*\}\}/g, () => `{{${ownValue(path)}}}`),
      holes,
    );
    checked(source.child(...path), diagnostics, (module) => holedCode({ text, holes }, module));
    return text;
  };
  const value = cut(source.value, []);
  return (module) => {
    const code = (): string => generateJson(value, module, (text, isKey) => holedCode({ text, holes }, module, isKey));
    if (holes.length > 0) return `(s)=>${code()}`;
    return `${module.own('lib/languages/kyverno/variables', 'fixed')}(${hasIntegers ? code() : module.data(value)})`;
  };
}

/** `{{ @ }}` is what the object has at the same place. */
function ownValue(path: Path): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${JSON.stringify(readKey(step).key)}`));
  return `request.object${steps.join('')}`;
}

/** A reference copies another value of the same pattern. */
function withReferences(text: string, path: Path, document: Source, diagnostics: Diagnostics): string {
  const plain = (step: string | number): string => readKey(String(step)).key;
  return text.replace(REFERENCE, (written, escaped: string, sign: string | undefined, target: string) => {
    if (escaped) return written.slice(1);
    const steps = posix
      .resolve('/', path.map((step) => encodeURIComponent(plain(step))).join('/'), target)
      .split('/')
      .slice(1);
    const value = steps.reduce<unknown>(
      (node, step) =>
        Object.entries(node ?? {}).find(([key]) => [plain(key), encodeURIComponent(plain(key))].includes(step))?.[1],
      document.value,
    );
    if (typeof value === 'string' || (sign && typeof value === 'number')) return `${sign ?? ''}${value}`;
    diagnostics.warn(
      document.at(...path),
      `${written} refers to nothing, and is kept as text`,
      `write \\${written}, as Kyverno needs`,
    );
    return written;
  });
}

/** As `compileValue`, for some fields of `source`. One that is undefined is left out, and does not become null. */
export function compileFields(fields: object, source: Source, diagnostics: Diagnostics): Emit {
  const present = Object.fromEntries(Object.entries(fields).filter(([, member]) => member !== undefined));
  const placed = sourceOf(present, (path) => source.at(...path));
  return compileValue(placed, diagnostics);
}
