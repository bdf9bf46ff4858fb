// Where kubectl's YAML syntax differs from the standard's and the parser cannot follow it, we refuse.

import type { Token } from '../../lib/kubernetes/yaml-syntax.ts';
import { UnreadableYaml } from './kubectl-values.ts';

/** kubectl ends a line at each of these, and the standard does not. */
const HIDDEN_BREAK = /[\u0085\u2028\u2029]/;
/** Between quotes both keep a separator as it is, unless white space or a backslash touches it. */
const FOLDED_BREAK = /\u0085|[\s\\][\u2028\u2029]|[\u2028\u2029]\s/;

/** Throws at a token that kubectl accepts with another meaning. */
export function refuseAmbiguity({ source, type, offset, inBrackets, text }: Token): void {
  const isQuoted = type === 'single-quoted-scalar' || type === 'double-quoted-scalar';
  const hidden = source.search(HIDDEN_BREAK);
  const isHarmless = (): boolean =>
    isQuoted ? !FOLDED_BREAK.test(source) : type === 'comment' && /^[\s\u0085]*$/.test(source.slice(hidden));
  if (hidden >= 0 && !isHarmless()) {
    const code = source.charCodeAt(hidden).toString(16).padStart(4, '0');
    throw new UnreadableYaml(
      offset + hidden,
      `kubectl ends the line at the invisible character U+${code}, and other tools do not`,
      `remove it, or write it as \\u${code} between double quotes`,
    );
  }
  if (type === 'double-quoted-scalar' && /\\\r?\n[ \t]*\r?\n/.test(source.replaceAll('\\\\', ''))) {
    throw new UnreadableYaml(offset, 'tools disagree on an empty line after a backslash', 'write \\n in its place');
  }
  if ((type === 'anchor' || type === 'alias') && /[?:%@`]/.test(source)) {
    throw new UnreadableYaml(offset, `kubectl reads only a part of the name ${source}`, 'use letters, digits and "-_"');
  }
  if (type === 'tag' && inBrackets && /[,\]]/.test(text.charAt(offset + source.length))) {
    throw new UnreadableYaml(offset, `kubectl reads what follows ${source} as part of that tag`, 'add a space');
  }
  if (type !== 'text' || !inBrackets) return;
  if (/^[?:]/.test(source) || /^\s*:[,[\]{}]/.test(text.slice(offset + source.length, offset + source.length + 80))) {
    throw new UnreadableYaml(
      offset,
      'between brackets, kubectl reads a "?" or ":" that touches this text in its own way',
      'put the text in quotes, or add a space',
    );
  }
}
