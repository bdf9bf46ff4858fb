// What the PolicyExceptions of both API groups have in common.

import { durationIn } from '../../../../lib/languages/jmespath/amounts.ts';
import type { Diagnostics } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';

const TTL = 'cleanup.kyverno.io/ttl';

export function warnOfOpenScope(scope: Source, diagnostics: Diagnostics): void {
  diagnostics.warn(
    scope.at(),
    'this exception is scoped by what a requester chooses, such as a name or a label',
    'limit it to namespaces or users too',
  );
}

/** In milliseconds since 1970. Kyverno deletes an exception when its `ttl` label says so. */
export function expiryOf(
  source: Source<Document<unknown>>,
  expiresAt: string | undefined,
  diagnostics: Diagnostics,
): number | undefined {
  const { labels, creationTimestamp } = source.value.metadata as {
    labels?: Record<string, unknown>;
    creationTimestamp?: string;
  };
  const ttl = String(labels?.[TTL] ?? '');
  const span = durationIn(ttl.replace(/^(\d+)d/, (_, days) => `${days * 24}h`));
  const byLabel =
    span === undefined
      ? Date.parse(/^\d{4}-/.test(ttl) ? ttl.replace(/T(\d\d)(\d\d)/, 'T$1:$2:') : '')
      : Date.parse(creationTimestamp ?? '') + Number(span / 1_000_000n);
  if (expiresAt !== undefined && Number.isNaN(Date.parse(expiresAt))) {
    diagnostics.error(source.at('spec', 'expiresAt'), 'this is no time', 'write such as 2027-03-01T00:00:00Z');
  }
  const times = [byLabel, Date.parse(expiresAt ?? '')].filter((time) => !Number.isNaN(time));
  if (times.length > 0) return Math.min(...times);
  diagnostics.warn(
    source.at('metadata', 'name'),
    'this exception never expires',
    `give it a label such as "${TTL}: 2027-03-01"`,
  );
  return undefined;
}
