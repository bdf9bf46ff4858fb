import { spend } from './meter.ts';

export function hasWildcard(text: string): boolean {
  return text.includes('*') || text.includes('?');
}

/** `*` stands for any text and `?` for one character. Either side may come from a request. */
export function matchesWildcard(pattern: string, text: string): boolean {
  if (pattern === text || pattern === '*') return true;
  let p = 0;
  let t = 0;
  let star = -1;
  let resume = 0;
  let work = 1;
  while (t < text.length) {
    const wanted = pattern[p];
    if (wanted === '*') {
      star = ++p;
      resume = t;
      if (p === pattern.length) break;
    } else if (wanted === '?' || wanted === text[t]) {
      t += wanted === '?' && (text.codePointAt(t) as number) > 0xffff ? 2 : 1;
      p++;
    } else if (star < 0) break;
    else {
      p = star;
      t = ++resume;
    }
    if (++work % 4096 === 0) spend(1024);
  }
  spend(1 + (work % 4096) / 4);
  if (star === pattern.length) return true;
  while (pattern[p] === '*') p++;
  return t === text.length && p === pattern.length;
}

export function matchesAny(patterns: readonly string[], text: string): boolean {
  return patterns.some((pattern) => matchesWildcard(pattern, text));
}
