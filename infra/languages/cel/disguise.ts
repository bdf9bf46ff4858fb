// The parser knows no optional syntax, and expands some macros itself. So both are hidden from it behind a marker:
// `a.?b` becomes `a.MARKb`, `[?a]` becomes `[MARK?0:a]`, and `a.all(` becomes `a.MARKall(`.

export const TOKEN = new RegExp(
  [
    String.raw`//[^\n]*`,
    String.raw`[bB]?[rR](?:"""[^]*?"""|'''[^]*?'''|"[^"\n]*"|'[^'\n]*')`,
    String.raw`[bB]?(?:"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')`,
    String.raw`\w+|[=!<>]=|&&|\|\||\S`,
  ].join('|'),
  'g',
);
const EXPANDED = /^(all|exists|exists_one|existsOne|map|filter)$/;
const IDENTIFIER = /^(?!(in|true|false|null)$)[A-Za-z_]\w*$/;

interface Disguised {
  text: string;
  marker: string;
  /** The offset in the original of an offset in `text`. */
  originalOffset(offset: number): number;
}

export function disguise(source: string): Disguised {
  let marker = 'Q_Q';
  while (source.includes(marker)) marker += 'Q';
  const edits: { at: number; length: number; text: string }[] = [];
  const tokens = [...source.matchAll(TOKEN)].filter(({ 0: token, index }) => {
    if (token.startsWith('//')) edits.push({ at: index, length: token.length, text: '' });
    return !token.startsWith('//');
  });

  const open: string[] = [];
  for (const [i, { 0: token, index: at }] of tokens.entries()) {
    const [before = '', next = '', afterNext = ''] = [i - 1, i + 1, i + 2].map((near) => tokens[near]?.[0]);
    const inside = open.at(-1);
    if (token === '{') open.push(IDENTIFIER.test(before) ? 'struct' : '{');
    else if (token === '[' || token === '(') open.push(token);
    else if (token === '}' || token === ']' || token === ')') open.pop();
    else if (before === '.' && next === '(' && EXPANDED.test(token)) edits.push({ at, length: 0, text: marker });
    else if (token === '?') {
      const startsEntry = /^[[{,]$/.test(before) && inside !== '(';
      if (before === '.' ? afterNext !== '(' : startsEntry && inside === 'struct') {
        if (!IDENTIFIER.test(next)) continue;
        edits.push({ at, length: 1, text: '' }, { at: tokens[i + 1]?.index as number, length: 0, text: marker });
      } else if (startsEntry) edits.push({ at, length: 1, text: `${marker}?0:` });
    }
  }

  edits.sort((a, b) => a.at - b.at);
  let text = '';
  let copied = 0;
  const shifts: { from: number; until: number; by: number }[] = [];
  for (const edit of edits) {
    text += source.slice(copied, edit.at);
    copied = edit.at + edit.length;
    shifts.push({
      from: text.length,
      until: text.length + edit.text.length,
      by: copied - text.length - edit.text.length,
    });
    text += edit.text;
  }
  return {
    text: text + source.slice(copied),
    marker,
    originalOffset(offset) {
      const shift = shifts.findLast(({ from }) => from <= offset);
      return shift ? Math.max(offset, shift.until) + shift.by : offset;
    },
  };
}
