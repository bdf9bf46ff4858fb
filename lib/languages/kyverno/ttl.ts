// The label by which Kyverno deletes an object.

import { getOwn } from '../../json/json.ts';
import type { ObjectMeta } from '../../kubernetes/types.ts';
import { durationIn } from '../jmespath/amounts.ts';

export const TTL_LABEL = 'cleanup.kyverno.io/ttl';

const HOURS: Record<string, number> = { d: 24, w: 168 };

/** In milliseconds since 1970. Undefined with no label, or one that is neither a span nor a time. */
export function endByLabel({ labels, creationTimestamp = '' }: ObjectMeta): number | undefined {
  const text = String(getOwn(labels, TTL_LABEL) ?? '');
  const span = durationIn(
    text.replace(/(?<![\d.])(\d{1,6})([dw])/g, (_, count, unit) => `${count * (HOURS[unit] as number)}h`),
  );
  const end = span === undefined ? timeIn(text) : Date.parse(creationTimestamp) + Number(span / 1_000_000n);
  return Number.isNaN(end) ? undefined : end;
}

/** A label can hold no colon. */
function timeIn(text: string): number {
  const [, day, hour = '00', minute = '00', second = '00'] =
    /^(\d{4}-\d\d-\d\d)(?:T(\d\d)(\d\d)(\d\d)Z)?$/.exec(text) ?? [];
  const time = day ? Date.parse(`${day}T${hour}:${minute}:${second}Z`) : Number.NaN;
  // Date.parse moves 30 February into March.
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(day as string) ? time : Number.NaN;
}
