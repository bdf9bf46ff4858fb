// What the build can check of Kyverno's attestors, in either of the ways that it writes them.

import { keyBlocks, pemBlocks } from '../../../../lib/images/keys.ts';
import { compilePattern } from '../../../../lib/languages/cel/regex.ts';
import { Failure } from '../../../../lib/languages/cel/values.ts';
import type { Identity } from '../../../../lib/languages/kyverno/images/attestors.ts';
import type { Call } from '../../../../lib/policy/needs.ts';
import type { JsonSchema } from '../../../../lib/policy/policy.ts';
import { readKmsKey, readPublicKey } from '../../../images/trust.ts';
import type { Diagnostics, Position } from '../../../input/diagnostics.ts';
import { anyText } from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';

export const identityKeys: Record<string, JsonSchema> = {
  subject: anyText,
  subjectRegExp: anyText,
  issuer: anyText,
  issuerRegExp: anyText,
};

const isFixed = (text: string | undefined): text is string => text !== undefined && !text.includes('{{');

export function refuseNotary(at: Position, diagnostics: Diagnostics): void {
  diagnostics.error(at, 'cannot verify Notary signatures', 'sign with cosign, or leave this policy to Kyverno');
}

export function refuseSecretKey(at: Position, diagnostics: Diagnostics): void {
  diagnostics.error(at, 'cannot read a key from a Secret', 'write the public key here: it is no secret');
}

/** Takes PEM or a name in KMS, and gives what using it calls for. */
export function checkKey(source: Source<string | undefined>, diagnostics: Diagnostics): Call[] {
  const { value } = source;
  if (!isFixed(value)) return [];
  if (value.startsWith('k8s://')) refuseSecretKey(source.at(), diagnostics);
  else if (/^\s*(\w+:\/\/|arn:)/.test(value)) {
    const kms = readKmsKey(value, source.at(), diagnostics);
    return kms ? [{ kms }] : [];
  } else {
    const blocks = value.includes('PRIVATE KEY') ? [] : keyBlocks(value);
    for (const text of blocks.length > 0 ? blocks : [value]) readPublicKey(text, source.at(), diagnostics);
  }
  return [];
}

export function checkChain(source: Source<string | undefined>, diagnostics: Diagnostics): void {
  if (source.value && isFixed(source.value) && pemBlocks(source.value, 'CERTIFICATE').length === 0) {
    diagnostics.error(source.at(), 'this holds no certificate in PEM form');
  }
}

export function checkIdentity(source: Source<Identity | undefined>, diagnostics: Diagnostics): void {
  const { subject, subjectRegExp, issuer, issuerRegExp } = source.value ?? {};
  if (!(subject || subjectRegExp) || !(issuer || issuerRegExp)) {
    diagnostics.warn(
      source.at(),
      'anyone who can get a certificate passes this attestor',
      'give both a subject and an issuer',
    );
  }
  for (const [key, pattern] of Object.entries({ subjectRegExp, issuerRegExp })) {
    const compiled = isFixed(pattern) && compilePattern(pattern);
    if (compiled instanceof Failure) diagnostics.error(source.at(key), compiled.message);
  }
}

/** Kyverno would ask the log, or its own TUF mirror. Here a log is known by its key alone. */
export function checkLog(url: Source<string | undefined>, isKnown: boolean, diagnostics: Diagnostics): void {
  if (isKnown || !url.value || /^https:\/\/([-\w]+\.)?rekor\.sigstore\.dev\/?$/.test(url.value)) return;
  diagnostics.error(url.at(), `nothing gives the public key of ${url.value}`, 'add the key beside this URL');
}
