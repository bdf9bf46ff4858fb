// A signer as the fleet file and the cases of `pratique test` write one.

import type { Signer } from '../../lib/images/images.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';
import { messageOf } from '../../lib/support/errors.ts';
import type { Diagnostics } from '../input/diagnostics.ts';
import { readNamedFile } from '../input/named-files.ts';
import { mapping, text } from '../input/schema-parts.ts';
import type { Source } from '../input/source.ts';
import { readKmsKey, readPublicKey } from './trust.ts';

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
