import type { Inspection, Seen } from './inspect.ts';

export function formatInspection({ image, digest, entries, unjudged }: Inspection): string {
  const lines = [image, `  digest ${digest}`];
  for (const { policy, entry, problems, ...seen } of entries) {
    lines.push('', `${policy ?? 'verify-images'} at ${entry}`, ...(policy ? [] : seenLines(seen)));
    lines.push(
      ...(problems.length > 0
        ? problems.map((problem) => `  REFUSED: ${policy ? '' : 'the image '}${problem}`)
        : ['  PASSES']),
    );
  }
  if (unjudged)
    lines.push(...seenLines(unjudged), '', 'No entry of verify-images judges this image, and no other policy does.');
  // A stranger chose some of this text, and must not steer the terminal with it.
  return lines.map((line) => line.replace(/\p{Cc}/gu, ' ')).join('\n');
}

function seenLines({ found, notes }: Seen): string[] {
  const lines = found.map(({ kind, type, form, counts, by, annotations }) => {
    const said = Object.entries(annotations).map(([key, value]) => `, ${key}=${value}`);
    return `  ${counts ? '+' : '-'} ${kind}${type ? ` ${type}` : ''} (${form}${said.join('')}) by ${by}`;
  });
  return [
    ...(lines.length > 0 ? lines : ['  no signature and no attestation']),
    ...notes.map((note) => `  note: ${note}`),
  ];
}
