// Keys and trusted roots as users write them, checked once by the build.

import { createPublicKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { materialOf } from '../../lib/images/genuine.ts';
import type { Signer } from '../../lib/images/images.ts';
import { keyBlocks, kmsKeyIn } from '../../lib/images/keys.ts';
import { isRecord } from '../../lib/json/json.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';
import { messageOf } from '../../lib/support/errors.ts';
import type { Diagnostics, Position } from '../input/diagnostics.ts';
import { readNamedFile } from '../input/named-files.ts';
import { mapping, text } from '../input/schema-parts.ts';
import type { Source } from '../input/source.ts';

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

// A signer as the fleet file and the cases of `pratique test` write one.
export interface SignerEntry extends Signer {
  keyFile?: string;
}

const WHO = ['key', 'keyFile', 'kms', 'identity', 'identityRegExp'] as const;
const ISSUERS = ['issuer', 'issuerRegExp'] as const;

export const signerSchema: JsonSchema = mapping(
  Object.fromEntries([...WHO, ...ISSUERS, 'name'].map((key) => [key, text])),
);

/** `source` has passed `signerSchema`. Undefined once the fault is reported. */
export function readSigner(
  source: Source<SignerEntry>,
  projectDir: string,
  diagnostics: Diagnostics,
): Signer | undefined {
  const { keyFile, key, kms, name } = source.value;
  const who = WHO.filter((each) => each in source.value);
  const issuers = ISSUERS.filter((each) => each in source.value);
  const isKeyless = who[0]?.startsWith('identity');
  if (who.length !== 1) diagnostics.error(source.at(), `a signer has exactly one of ${WHO.join(', ')}`);
  else if (isKeyless && issuers.length !== 1) {
    diagnostics.error(
      source.at(),
      'an identity needs one of issuer and issuerRegExp',
      'any issuer could otherwise vouch for that name',
    );
  } else if (!isKeyless && issuers[0]) diagnostics.error(source.atKey(issuers[0]), 'a key has no issuer', 'remove it');
  else if (isKeyless) return checkPatterns(source, diagnostics) ? source.value : undefined;
  else if (kms) {
    const id = readKmsKey(kms, source.at('kms'), diagnostics);
    return id ? { kms: id, name } : undefined;
  } else {
    const given = key ?? readNamedFile(source.child('keyFile'), projectDir, diagnostics);
    const pem = given === undefined ? undefined : readPublicKey(given, source.at(who[0] as string), diagnostics);
    return pem ? { key: pem, name: name ?? keyFile } : undefined;
  }
  return undefined;
}

function checkPatterns(source: Source<SignerEntry>, diagnostics: Diagnostics): boolean {
  return (['identity', 'issuer'] as const).every((part) => {
    if (source.value[part]?.includes('*')) {
      diagnostics.warn(source.at(part), `the ${part} is compared exactly: "*" is no wildcard`, `use ${part}RegExp`);
    }
    try {
      return Boolean(new RegExp(source.value[`${part}RegExp`] ?? ''));
    } catch (error) {
      diagnostics.error(source.at(`${part}RegExp`), messageOf(error).replace('Invalid', 'invalid'));
      return false;
    }
  });
}
