// What the evidence about an image means under one trust: who signed it, and what they attested.

import type { Attestation, Signer, Trust, Verification } from './images.ts';
import type { Anchor, Claim, Evidence, Question } from './source.ts';

type Matcher = (claim: Claim) => boolean;

const MAX_NAMED = 3;

export class Signers {
  readonly question: Question;
  readonly #trust: Trust;
  readonly #matchers: readonly Matcher[];

  /** `types` are those of the attestations that will be asked for. Throws for a signer that would let anyone in. */
  constructor(trust: Trust, types: Question['types']) {
    const { signers, trustedRoot, repository, threshold = 1 } = trust;
    if (!(threshold >= 1)) throw new TypeError('a threshold is at least 1');
    const anchors: Anchor[] = [];
    this.#trust = trust;
    this.#matchers = signers.map((signer) => {
      const { key, kms } = signer;
      // All identities share one anchor, so that a certificate is checked once.
      let anchor = anchors.findIndex((other) => other.key === key && other.kms === kms);
      if (anchor < 0)
        anchor = anchors.push({ key, kms, trustedRoot, transparencyLog: trust.transparencyLog !== false }) - 1;
      const isWho = key === undefined && kms === undefined ? identityMatcher(signer) : () => true;
      return (claim) => claim.anchors.includes(anchor) && isWho(claim);
    });
    this.question = { anchors, types, repository };
  }

  /** Those who made a claim. */
  of(claim: Claim): Signer[] {
    return this.#trust.signers.filter((_, index) => this.#matchers[index]?.(claim));
  }

  verify(evidence: Evidence, digest: string): Verification {
    const { threshold = 1, annotations = {} } = this.#trust;
    const signatures = evidence.claims.filter(({ type }) => type === undefined);
    const lacking = (claim: Claim): string[] =>
      Object.keys(annotations).filter((key) => claim.annotations[key] !== annotations[key]);
    const signers = this.#distinct(signatures.filter((claim) => lacking(claim).length === 0));
    const result = (message: string): Verification => ({
      verified: signers.length >= threshold,
      digest,
      message,
      signers,
    });
    const signedBy = `is signed by ${signers.map(nameOf).join(' and ')}`;
    if (signers.length >= threshold) return result(signedBy);

    const ours = signatures.find((claim) => this.of(claim).length > 0);
    if (signers.length > 0)
      return result(withRemarks(`${signedBy}, but needs ${threshold} of the signers`, evidence.notes));
    if (!ours) return result(whyUnsigned(evidence));
    const wanted = lacking(ours).map((key) => `${key}=${annotations[key]}`);
    return result(`is signed, but without the annotation ${wanted.join(' and ')}`);
  }

  attestations({ claims }: Evidence, type: string): Attestation[] {
    return claims.flatMap((claim) => {
      const signers = claim.type === type ? this.of(claim) : [];
      return signers.length > 0 ? { type, predicate: claim.statement?.().predicate, signers } : [];
    });
  }

  /** As many signers as can each be given a party of their own, so that one party never counts twice. */
  #distinct(signatures: readonly Claim[]): Signer[] {
    const holders = new Map<string, number>();
    const place = (signer: number, tried: Set<string>): boolean =>
      signatures.some((claim) => {
        if (tried.has(claim.party) || !this.#matchers[signer]?.(claim)) return false;
        tried.add(claim.party);
        const holder = holders.get(claim.party);
        return (holder === undefined || place(holder, tried)) && Boolean(holders.set(claim.party, signer));
      });
    return this.#trust.signers.filter((_, index) => place(index, new Set()));
  }
}

/** Completes "the image ...", for one that has no signature by a signer. */
export function whyUnsigned({ claims, notes }: Evidence): string {
  const signatures = claims.filter(({ type }) => type === undefined);
  const flaw = signatures.find((claim) => claim.flaw)?.flaw;
  if (flaw) return withRemarks(`has a signature that does not count: it ${flaw}`, notes);
  if (signatures.length > 0) return withRemarks(`is signed by someone else: ${strangersOf(signatures)}`, notes);
  return withRemarks(
    'is not signed',
    claims.length > 0 ? ['it has an attestation, which is not a signature', ...notes] : notes,
  );
}

/** The same, for one that has no attestation of this type by a signer. */
export function whyUnattested({ claims, notes }: Evidence, type: string): string {
  const others = claims.filter((claim) => claim.type === type);
  if (others.length === 0) return withRemarks(`has no attestation of type ${type}`, notes);
  const flaw = others.find((claim) => claim.flaw)?.flaw;
  const fault = flaw ? `that does not count: it ${flaw}` : `only by someone else: ${strangersOf(others)}`;
  return `has an attestation of type ${type} ${fault}`;
}

export function nameOf({ name, kms, identity, identityRegExp }: Signer): string {
  return name ?? kms ?? identity ?? identityRegExp ?? 'the key';
}

function identityMatcher(signer: Signer): Matcher {
  const [isIdentity, isIssuer] = (['identity', 'issuer'] as const).map((part) => {
    const exact = signer[part];
    const source = signer[`${part}RegExp`];
    if (exact) return (text: string) => text === exact;
    if (!source) throw new TypeError('a signer needs a key, or both an identity and an issuer');
    // Compiled alone first, so that a stray ")" cannot close the group that anchors it.
    const pattern = new RegExp(`^(?:${new RegExp(source).source})$`);
    return (text: string) => pattern.test(text);
  });
  return ({ certificate }) =>
    Boolean(certificate && isIdentity?.(certificate.identity) && isIssuer?.(certificate.issuer));
}

export function strangerOf({ certificate }: Claim): string {
  if (!certificate) return 'a key or an identity that is not among the signers';
  return `${JSON.stringify(certificate.identity)} of ${JSON.stringify(certificate.issuer)}`;
}

function strangersOf(claims: readonly Claim[]): string {
  return [...new Set(claims.map(strangerOf))].slice(0, MAX_NAMED).join(', and ');
}

function withRemarks(message: string, remarks: readonly string[]): string {
  return remarks.length > 0 ? `${message} (${remarks.slice(0, MAX_NAMED).join('; ')})` : message;
}
