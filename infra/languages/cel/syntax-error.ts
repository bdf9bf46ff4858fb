import { TOKEN } from './disguise.ts';
import { CompileError } from './syntax.ts';

const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}' };
const OPERAND = /^(?!in$)(\w|["'].)/s;
const PREFIX = /^[-!.?([{]$/;
const INFIX = /^([-+*/%<>?:,.([{]|[=!<>]=|&&|\|\||in)$/;
const ADVICE: Record<string, string> = {
  '=': 'to compare, write ==',
  '&': 'write &&',
  '|': 'write ||',
  and: 'write &&',
  or: 'write ||',
  '#': 'a comment starts with //',
  '`': "to read such a key, write a['b-c']",
  '"': 'this string is not closed',
  "'": 'this string is not closed',
};

/** The parser says only where the last whole expression ended, which can be many lines before the mistake. */
export function syntaxError(error: Error, source: string, originalOffset: (offset: number) => number): CompileError {
  if (error instanceof RangeError && /call stack/.test(error.message)) {
    return new CompileError(0, 'the expression nests too deeply');
  }
  const stopped = (error as { location?: { start: { offset: number } } }).location?.start.offset;
  if (stopped === undefined) return new CompileError(0, `syntax error: ${error.message}`);
  const tokens = [...source.matchAll(TOKEN)].filter(([token]) => !token.startsWith('//'));
  const open: RegExpExecArray[] = [];
  let afterOperand = false;
  let previous = '';
  for (const found of tokens) {
    const [token] = found;
    const closes: boolean = token === CLOSERS[open.at(-1)?.[0] ?? ''] && (afterOperand || /^[,([{]$/.test(previous));
    if (!closes && !(afterOperand ? INFIX.test(token) : OPERAND.test(token) || PREFIX.test(token)))
      return unexpected(found);
    if (closes) open.pop();
    else if (Object.hasOwn(CLOSERS, token)) open.push(found);
    [afterOperand, previous] = [closes || OPERAND.test(token), token];
  }
  const unclosed = open.at(-1);
  if (afterOperand && unclosed)
    return new CompileError(unclosed.index, `syntax error: this "${unclosed[0]}" is not closed`);
  const next = afterOperand && tokens.find(({ 0: token, index }) => index + token.length > originalOffset(stopped));
  if (next) return new CompileError(next.index, 'syntax error in what starts here');
  return new CompileError(source.trimEnd().length, 'syntax error: the expression ends too early');
}

function unexpected({ 0: token, index }: RegExpExecArray): CompileError {
  const help = Object.hasOwn(ADVICE, token) ? ADVICE[token] : undefined;
  return new CompileError(index, `syntax error: unexpected ${JSON.stringify(token.slice(0, 40))}`, help);
}
