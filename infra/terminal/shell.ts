/** A command that can be pasted into a POSIX shell, whatever its words hold. */
export function shellLine(words: readonly string[]): string {
  return words.map((word) => (/^[-\w./:=@]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}
