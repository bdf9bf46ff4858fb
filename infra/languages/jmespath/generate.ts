// Writes parsed JMESPath as a JavaScript expression.

import { isRecord } from '../../../lib/json/json.ts';
import { compilePattern } from '../../../lib/languages/cel/regex.ts';
import { Failure } from '../../../lib/languages/cel/values.ts';
import type { ModuleWriter } from '../../codegen/module-writer.ts';
import type { ExportOf } from '../../codegen/run-time.ts';
import { didYouMean } from '../../input/diagnostics.ts';
import { FUNCTIONS, LACKING } from './functions.ts';
import { AS_JSON, FIRST_INDEX_HOLE, HOLE, JmesPathError, type Node } from './parse.ts';

/** The code of the current value, or undefined at the top, where a name is one of the policy's variables. */
type Current = string | undefined;

export interface Surroundings {
  module: ModuleWriter;
  /** The code that gives a hole's value. */
  hole(index: number): string;
  /** The code that gives one of the policy's variables, or undefined. */
  variable(name: string): string;
}

const ORDERS: Record<string, string> = { GT: '>', GTE: '>=', LT: '<', LTE: '<=' };

type Operator = ExportOf<'lib/languages/jmespath/operators'>;

export function operator(module: ModuleWriter, name: Operator, ...args: (string | number)[]): string {
  return `${module.own('lib/languages/jmespath/operators', name)}(${args.join(',')})`;
}

/** The code for a text with holes. */
export function generateText(text: string, { module, hole }: Pick<Surroundings, 'module' | 'hole'>): string {
  const pieces = text.split(HOLE).flatMap((piece, i) => {
    if (i % 2 === 1) return operator(module, 'toText', hole(Number(piece)));
    return piece === '' ? [] : module.data(piece);
  });
  return pieces.length > 1 ? `(${pieces.join('+')})` : (pieces[0] ?? '""');
}

/** The code for JSON whose keys and texts `writeText` writes. */
export function generateJson(
  value: unknown,
  module: ModuleWriter,
  writeText: (text: string, isKey: boolean) => string,
): string {
  if (typeof value === 'string') return writeText(value, false);
  const inner = (member: unknown): string => generateJson(member, module, writeText);
  if (Array.isArray(value)) return `[${value.map(inner)}]`;
  if (!isRecord(value)) return module.data(value);
  // A computed key is an own property, even when it is `__proto__`.
  return `({${Object.entries(value).map(([key, member]) => `[${writeText(key, true)}]:${inner(member)}`)}})`;
}

/** Throws a JmesPathError. */
export function generate(root: Node, start: Current, surroundings: Surroundings): string {
  const { module, hole, variable } = surroundings;
  const call = (name: Operator, ...args: (string | number)[]): string => operator(module, name, ...args);
  const text = (written: string): string => generateText(written, surroundings);
  const lambda = (node: Node): string => `(v)=>${write(node, 'v')}`;
  const value = (node: Node, current: Current): string => `(${write(node, current)}??null)`;
  // The variables are no list, so a bare `[]`, `[0]` or `[*]` at the top gives null.
  const list = (node: Node, current: Current): Current => current ?? (node.type === 'Identity' ? 'null' : undefined);
  const forgiving = (node: Node, current: Current): string =>
    JSON.stringify(node).includes('"Function"') ? call('orNull', `()=>${write(node, current)}`) : write(node, current);
  const unlessNull = (current: Current, code: string): string => (current ? `(${current}===null?null:${code})` : code);
  const position = (at: number | null): string =>
    at !== null && at >= FIRST_INDEX_HOLE ? call('toIndex', hole(at - FIRST_INDEX_HOLE)) : String(at);

  function literal(written: string): string {
    if (!written.startsWith(AS_JSON)) return text(written);
    return `${module.own('lib/languages/jmespath/strings', 'parseJson')}(${text(written.slice(AS_JSON.length))})`;
  }

  function here(current: Current): string {
    if (current) return current;
    throw new JmesPathError('this expression must start from a variable, such as "request"');
  }

  function write(node: Node, current: Current): string {
    switch (node.type) {
      case 'Identity':
      case 'Current':
        return here(current);
      case 'Literal':
        return generateJson(node.value, module, literal);
      case 'Field':
        if (current) return call('field', current, text(node.name));
        if (!HOLE.test(node.name)) return variable(node.name);
        throw new JmesPathError(
          'a variable cannot stand for a part of an expression',
          'text from a request is never read as an expression: put the inner variable in quotes, or drop its braces',
        );
      case 'Subexpression':
      case 'IndexExpression':
        if (node.right.type === 'Field') return call('field', write(node.left, current), text(node.right.name));
        return call('within', write(node.left, list(node.left, current)), lambda(node.right));
      case 'Index':
        return call('index', here(current), position(node.value));
      case 'Slice':
        return call('slice', here(current), ...[node.start, node.stop, node.step].map(position));
      case 'Projection':
        return call('project', write(node.left, list(node.left, current)), lambda(node.right));
      case 'ValueProjection':
        return call('project', call('valuesOf', forgiving(node.left, current)), lambda(node.right));
      case 'FilterProjection':
        return call(
          'project',
          forgiving(node.left, list(node.left, current)),
          lambda(node.right),
          lambda(node.condition),
        );
      case 'Flatten':
        return call('flatten', forgiving(node.child, list(node.child, current)));
      case 'MultiSelectList':
        return unlessNull(current, `[${node.children.map((child) => value(child, current))}]`);
      case 'MultiSelectHash':
        return unlessNull(
          current,
          `({${node.children.map((pair) => `[${text(pair.name)}]:${value(pair.value, current)}`)}})`,
        );
      case 'OrExpression':
      case 'AndExpression':
        return call(
          node.type === 'OrExpression' ? 'or' : 'and',
          write(node.left, current),
          `()=>${write(node.right, current)}`,
        );
      case 'NotExpression':
        return call('isFalse', write(node.child, current));
      case 'Pipe':
        return `((v)=>${value(node.right, 'v')})(${value(node.left, current)})`;
      case 'Comparator': {
        const sides = [write(node.left, current), write(node.right, current)];
        if (node.name in ORDERS) return call('ordered', ...sides, `(a,b)=>a${ORDERS[node.name]}b`);
        return `(${node.name === 'NE' ? '!' : ''}${call('equals', ...sides)})`;
      }
      case 'Function':
        return writeCall(node.name, node.children, current);
      default:
        throw new JmesPathError(
          "not valid in Kyverno's JMESPath",
          'a key with characters other than letters, digits and "_" needs double quotes',
        );
    }
  }

  function writeCall(name: string, args: Node[], current: Current): string {
    const signature = FUNCTIONS.get(name);
    if (LACKING.has(name)) throw new JmesPathError(`cannot run the function ${name}`, LACKING.get(name));
    if (!signature) throw new JmesPathError(`unknown function ${name}`, didYouMean(name, FUNCTIONS.keys()));
    const { params, variadic } = signature;
    if (variadic ? args.length < params.length : args.length !== params.length) {
      throw new JmesPathError(`wrong number of arguments for ${name}`, `it takes ${params.join(', ') || 'none'}`);
    }
    if (signature.module === 'regex') checkPattern(args[0] as Node);
    const written = args.map((arg, i) => {
      const types = params[Math.min(i, params.length - 1)];
      if (types !== 'expression') return call('argument', write(arg, current), `"${name}"`, i + 1, `"${types}"`);
      if (arg.type === 'ExpressionReference') return lambda(arg.child);
      throw new JmesPathError(`argument ${i + 1} of ${name} must start with "&"`);
    });
    return `${signature.emit(module)}(${written})`;
  }

  return write(root, start);
}

function checkPattern(node: Node): void {
  if (node.type !== 'Literal' || typeof node.value !== 'string' || HOLE.test(node.value)) return;
  const compiled = compilePattern(node.value);
  if (compiled instanceof Failure) throw new JmesPathError(compiled.message, 'patterns are RE2, as in Kyverno');
}
