import { sha256 } from '@noble/hashes/sha2.js';
import type { Cluster, CredentialKind } from './definition.ts';

/** What a caller showed: tokens as text, a certificate as DER. */
export type Presented = Partial<Record<CredentialKind, string | Uint8Array>>;

/** A URL token is weak, since the API server shows the URL to any user whose call times out. */
export type Strength = 'strong' | 'weak';

/** Not with Node's crypto, which every cold start would then have to load. A Buffer would miss the library's short path. */
export function hashCredential(secret: string | Uint8Array): string {
  return `sha256:${Buffer.from(sha256(Uint8Array.from(Buffer.from(secret)))).toString('hex')}`;
}

/** The strength of the best credential that is this cluster's. An unknown cluster takes the same hashing. */
export function authenticate(
  cluster: Pick<Cluster, 'credentials'> | undefined,
  presented: Presented,
): Strength | undefined {
  let strength: Strength | undefined;
  for (const kind of ['url', 'bearer', 'clientCertificate'] as const) {
    const secret = presented[kind];
    if (!secret?.length) continue;
    const shown = hashCredential(secret);
    for (const credential of cluster?.credentials ?? []) {
      const expected = credential[kind];
      if (expected && isSameHash(expected.toLowerCase(), shown)) strength = kind === 'url' ? 'weak' : 'strong';
    }
  }
  return strength;
}

/** In constant time, as `timingSafeEqual` is. */
function isSameHash(expected: string, shown: string): boolean {
  let difference = expected.length ^ shown.length;
  for (let i = 0; i < shown.length; i++) difference |= expected.charCodeAt(i) ^ shown.charCodeAt(i);
  return difference === 0;
}
