import { createHash } from 'node:crypto';
import type { Cluster, Credential } from '../../lib/fleet/definition.ts';

/** The deploy knows only a credential's hash, and a stranger not even that. */
export function routeKeyOf(credential: Credential): string {
  const hash = String(Object.values(credential)).toLowerCase();
  return `k.${createHash('sha256').update(`route ${hash}`).digest('hex').slice(0, 16)}`;
}

export function newestRouteKey({ credentials }: Cluster): string | undefined {
  const newest = credentials?.at(-1);
  return newest && routeKeyOf(newest);
}
