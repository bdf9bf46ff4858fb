// Keys and trusted roots as users write them, checked once by the build.

import { createPublicKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { materialOf } from '../../lib/images/genuine.ts';
import { keyBlocks, kmsKeyIn } from '../../lib/images/keys.ts';
import { isRecord } from '../../lib/json/json.ts';
import { messageOf } from '../../lib/support/errors.ts';
import type { Diagnostics, Position } from '../input/diagnostics.ts';

/** Sigstore's public one, as it was when this version was made. scripts/update-public-root.ts renews it. */
export function publicRoot(): object {
  return JSON.parse(readFileSync(new URL('./public-root.generated.json', import.meta.url), 'utf8'));
}

/** Each in one spelling, so that equal keys are equal texts. A certificate stands for its key. Throws for a broken one. */
export function publicKeysIn(text: string): string[] {
  return keyBlocks(text).map((pem) => createPublicKey(pem).export({ type: 'spki', format: 'pem' }).toString());
}

/** Never quotes the text, which may be a private key. */
export function readPublicKey(text: string, at: Position, diagnostics: Diagnostics): string | undefined {
  if (text.includes('PRIVATE KEY-----')) {
    diagnostics.error(
      at,
      'this is a private key',
      'give its public half, such as cosign.pub, and keep this one out of the project',
    );
    return undefined;
  }
  try {
    const [key, another] = publicKeysIn(text);
    if (key && !another) return key;
    if (another) diagnostics.error(at, 'this holds several keys', 'give each one a signer of its own');
    else
      diagnostics.error(at, 'this is no public key in PEM form', 'it should start with "-----BEGIN PUBLIC KEY-----"');
  } catch {
    diagnostics.error(at, 'this public key is damaged', 'copy it again, whole');
  }
  return undefined;
}

export function readKmsKey(text: string, at: Position, diagnostics: Diagnostics): string | undefined {
  const id = kmsKeyIn(text);
  const help = 'give an ARN, a key id or alias/NAME; for another service, export the key with "cosign public-key"';
  if (!id) diagnostics.error(at, `${JSON.stringify(text)} is no key in AWS KMS`, help);
  return id;
}

export function readTrustedRoot(text: string, at: Position, diagnostics: Diagnostics): object | undefined {
  try {
    const root: unknown = JSON.parse(text);
    if (!isRecord(root) || !String(root.mediaType).includes('trustedroot'))
      throw new TypeError('its mediaType is another');
    materialOf(root);
    return root;
  } catch (error) {
    const cause = error instanceof SyntaxError ? 'it is not JSON' : messageOf(error);
    diagnostics.error(at, `this is no usable trusted root: ${cause}`, 'make one with "cosign trusted-root create"');
    return undefined;
  }
}
