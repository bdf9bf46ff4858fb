// Kyverno's attestors, in the one shape that both of its ways of writing them become.

import { keyBlocks, kmsKeyIn, pemBlocks } from '../../../images/keys.ts';
import type { Anchor, Certificate, Claim } from '../../../images/source.ts';
import { hash } from '../../../support/crypto.ts';
import { SummarizedError } from '../../../support/errors.ts';
import { compilePattern } from '../../cel/regex.ts';
import { Failure } from '../../cel/values.ts';

export interface Attestor {
  anchor: Anchor;
  /** For one with no key: whether this is the one whose certificate it takes. */
  accepts?(certificate: Certificate): boolean;
  annotations?: Readonly<Record<string, string>>;
  repository?: string;
}

export interface Identity {
  subject?: string;
  subjectRegExp?: string;
  issuer?: string;
  issuerRegExp?: string;
}

/** Under the names that an ImageValidatingPolicy's `ctlog` has. */
export interface Logs {
  url?: string;
  rekorPubKey?: string;
  ctLogPubKey?: string;
  tsaCertChain?: string;
  insecureIgnoreTlog?: boolean;
  insecureIgnoreSCT?: boolean;
}

/** `key` is a PEM or a name in KMS. Without one, it takes certificates under `roots`, or else under Sigstore's own. */
export function anchorOf(key: string | undefined, roots: string | undefined, logs: Logs, trustedRoot?: object): Anchor {
  const { url = '', rekorPubKey, ctLogPubKey, tsaCertChain, insecureIgnoreTlog = false, insecureIgnoreSCT } = logs;
  const rootChanges = {
    ...(roots && { certificateAuthorities: authoritiesIn(roots) }),
    ...(tsaCertChain && { timestampAuthorities: authoritiesIn(tsaCertChain) }),
    ...(rekorPubKey && { tlogs: logsIn(rekorPubKey, url) }),
    ...(ctLogPubKey && { ctlogs: logsIn(ctLogPubKey, '') }),
  };
  const shared = {
    trustedRoot,
    transparencyLog: !insecureIgnoreTlog,
    ...(Object.keys(rootChanges).length > 0 && { rootChanges }),
  };
  if (key === undefined) return { ...shared, certificateLog: !insecureIgnoreSCT, untimed: insecureIgnoreTlog };
  const pem = keyBlocks(key)[0];
  const kms = kmsKeyIn(key);
  // An empty variable must not turn a key's attestor into one that takes any certificate.
  if (!pem && !kms) throw new SummarizedError("an attestor's key is no public key in PEM form");
  return { ...shared, ...(pem ? { key: pem } : { kms }) };
}

function authoritiesIn(chain: string): object[] {
  return [{ certChain: { certificates: pemBlocks(chain, 'CERTIFICATE').map((rawBytes) => ({ rawBytes })) } }];
}

function logsIn(keys: string, baseUrl: string): object[] {
  return pemBlocks(keys, 'PUBLIC KEY').map((rawBytes) => ({
    baseUrl,
    logId: { keyId: hash('sha256', Buffer.from(rawBytes, 'base64'), 'base64') },
    publicKey: { rawBytes, validFor: { start: '2000-01-01T00:00:00Z' } },
  }));
}

/** As in Go, it may match any part of the text. */
export function matchesRegExp(pattern: string, text: string): boolean {
  const compiled = compilePattern(pattern);
  if (compiled instanceof Failure) throw new SummarizedError(compiled.cause, compiled.message);
  return compiled.test(text);
}

/** Whether a claim is the attestor's own, given that it is genuine under the attestor's anchor. */
export function isBy({ accepts, annotations = {} }: Attestor, claim: Claim): boolean {
  if (accepts && !(claim.certificate && accepts(claim.certificate))) return false;
  // An attestation has no annotations to compare.
  return (
    claim.type !== undefined || Object.entries(annotations).every(([key, value]) => claim.annotations[key] === value)
  );
}
