// Whether signed bytes are genuine under one anchor. Sigstore's library checks certificates, logs and timestamps.

import type { KeyObject } from 'node:crypto';
import type { SignedEntity, Signer, TrustMaterial, VerifierOptions } from '@sigstore/verify';
import { hash } from '../support/crypto.ts';
import { remembered } from '../support/remembered.ts';
import { fromBase64, mappingAt, readDocument } from './documents.ts';
import { type Signed, signedBytes } from './forms.ts';
import loadSigstore from './sigstore.cts';
import type { Anchor, Certificate } from './source.ts';

const { verify } = process.getBuiltinModule('node:crypto');

/** An anchor with its key read, and with a root. */
export interface ReadyAnchor extends Anchor {
  publicKey?: KeyObject;
  trustedRoot: object;
}

/** With neither, someone else made it. */
export interface Examination {
  genuine?: { party: string; certificate?: Certificate };
  flaw?: string;
}

const FULCIO_EXTENSIONS = '1.3.6.1.4.1.57264.1.';
const MAX_TIMESTAMPS = 32;
const NO_PROOF = 'has no proof that it is in the transparency log';

const materials = new WeakMap<object, TrustMaterial>();

/** Throws for what is no trusted root. */
export function materialOf(trustedRoot: object): TrustMaterial {
  const { toTrustMaterial, TrustedRoot } = loadSigstore();
  return remembered(materials, trustedRoot, () => {
    const root = TrustedRoot.fromJSON(trustedRoot);
    // The library would trust such a log from the beginning of time.
    if ([...root.tlogs, ...root.ctlogs].some(({ publicKey }) => !publicKey?.validFor?.start)) {
      throw new TypeError('a log in it has no validFor.start');
    }
    return toTrustMaterial(root);
  });
}

export function fingerprintOf(key: KeyObject): string {
  return hash('sha256', key.export({ type: 'spki', format: 'der' }));
}

export function examine(signed: Signed, anchor: ReadyAnchor): Examination {
  if (anchor.publicKey) return byKey(signed, anchor, anchor.publicKey);
  return signed.certificate ? byCertificate(signed, anchor) : {};
}

function byKey(signed: Signed, anchor: ReadyAnchor, key: KeyObject): Examination {
  const bytes = signedBytes(signed);
  // Nothing says which hash was used, and cosign's choice depends on its version and on the key.
  const algorithm = (key.asymmetricKeyType === 'ed25519' ? [null] : ['sha256', 'sha384', 'sha512']).find((name) =>
    attempt(() => verify(name, bytes, key, signed.signature)),
  );
  if (algorithm === undefined) return {};
  const genuine = { party: fingerprintOf(key) };
  if (!anchor.transparencyLog) return { genuine };
  if (signed.tlogEntries.length === 0) return { flaw: NO_PROOF };

  const material = { ...materialOf(anchor.trustedRoot), publicKey: () => ({ publicKey: key, validFor: () => true }) };
  const isLogged = attempt(() => {
    // With a certificate left in, the library would take any that the root vouches for, in place of the key.
    const entity = entityOf({ ...signed, certificate: undefined, timestamps: [] }, algorithm ?? 'sha512');
    entity.signature.verifySignature = () => true;
    return verifyEntity(entity, material, { timestampThreshold: 0 });
  });
  return isLogged ? { genuine } : { flaw: 'has a log entry that the trusted root does not vouch for' };
}

function byCertificate(signed: Signed, anchor: ReadyAnchor): Examination {
  const material = materialOf(anchor.trustedRoot);
  const options = { tlogThreshold: 0, ctlogThreshold: anchor.certificateLog === false ? 0 : 1 };
  const tryWith = (part: Partial<Signed>, now?: Date): Signer | undefined =>
    attempt(() => verifyEntity(entityOf({ ...signed, ...part }, 'sha256'), material, options, now));

  // The library fails on any one proof that it cannot check, even where another is enough.
  const { tlogEntries } = signed;
  // But a time that a trusted authority gives always counts, also against the certificate.
  const timestamps = signed.timestamps.slice(0, MAX_TIMESTAMPS).filter((one) => isVouchedFor(one, signed, material));
  const logged = tlogEntries.length > 0 && tryWith({ timestamps });
  const signer =
    logged ||
    (timestamps.length > 0
      ? tryWith({ tlogEntries: [], timestamps })
      : anchor.untimed && tryWith({ tlogEntries: [], timestamps }, new Date()));
  if (!signer) {
    const isTimed = tlogEntries.length > 0 || signed.timestamps.length > 0 || anchor.untimed;
    return {
      flaw: isTimed
        ? 'has a certificate or a proof that the trusted root does not vouch for'
        : 'has neither a log entry nor a timestamp',
    };
  }
  if (anchor.transparencyLog && !logged) return { flaw: NO_PROOF };

  const { subjectAlternativeName: identity = '', extensions, oids = [] } = signer.identity ?? {};
  const named = oids.map(({ oid, value }) => [oid?.id.join('.') ?? '', value.toString()] as const);
  const issuer = extensions?.issuer ?? '';
  const certificate = {
    identity,
    issuer,
    extensions: Object.fromEntries(named.filter(([oid]) => oid.startsWith(FULCIO_EXTENSIONS))),
  };
  return { genuine: { party: JSON.stringify([identity, issuer]), certificate } };
}

function isVouchedFor(timestamp: Signed['timestamps'][number], signed: Signed, material: TrustMaterial): boolean {
  const steps = new (loadSigstore().Verifier)(material) as unknown as Steps;
  const alone = { ...signed, tlogEntries: [], timestamps: [timestamp] };
  return attempt(() => steps.verifyTimestamps(entityOf(alone, 'sha256'))) !== undefined;
}

/** The library says "not verified" with errors of any type. */
function attempt<T>(check: () => T): T | undefined {
  try {
    return check();
  } catch {
    return undefined;
  }
}

function entityOf(signed: Signed, algorithm: string): SignedEntity {
  const { bundleFromJSON, toSignedEntity } = loadSigstore();
  const { payload, payloadType, certificate, tlogEntries, timestamps } = signed;
  const signature = signed.signature.toString('base64');
  const messageDigest = { algorithm: algorithm.replace('sha', 'SHA2_'), digest: hash(algorithm, payload, 'base64') };
  const bundle = bundleFromJSON({
    mediaType: signed.mediaType ?? 'application/vnd.dev.sigstore.bundle+json;version=0.1',
    verificationMaterial: {
      ...(certificate ? { certificate: { rawBytes: certificate.toString('base64') } } : { publicKey: {} }),
      tlogEntries,
      timestampVerificationData: { rfc3161Timestamps: timestamps },
    },
    ...(payloadType
      ? { dsseEnvelope: { payload: payload.toString('base64'), payloadType, signatures: [{ sig: signature }] } }
      : { messageSignature: { messageDigest, signature } }),
  });
  return toSignedEntity(bundle, payload);
}

/** Two steps of the library's Verifier, which its types keep private. Its version is pinned, and tests cover both. */
interface Steps {
  verifyTimestamps(entity: SignedEntity): Date[];
  verifyTLogs(entity: SignedEntity, signer: Signer): void;
}

/** `now` stands in for a proven time. */
function verifyEntity(entity: SignedEntity, material: TrustMaterial, options: VerifierOptions, now?: Date): Signer {
  const verifier = new (loadSigstore().Verifier)(material, options);
  const steps = verifier as unknown as Steps;
  if (options.ctlogThreshold === 0 && entity.key.$case === 'certificate') {
    // Even where none is asked for, it fails on a proof from a log that it does not know. It looks for them in a copy.
    Object.assign(entity.key.certificate, { clone: () => ({ extensions: [] }) });
  }
  if (now) steps.verifyTimestamps = () => [now];
  const [entry, ...others] = entity.tlogEntries;
  if (entry?.kindVersion.kind === 'intoto' && entry.kindVersion.version === '0.0.1' && others.length === 0) {
    steps.verifyTLogs = (_, signer) => verifyOldEntry(entity, material, signer);
  }
  return verifier.verify(entity);
}

/** The library does not know the entries that cosign before 2.2 made for attestations. */
function verifyOldEntry(
  { tlogEntries: [entry], signature }: SignedEntity,
  { tlogs }: TrustMaterial,
  { key }: Signer,
): void {
  const { createPublicKey } = process.getBuiltinModule('node:crypto');
  const { canonicalizedBody, integratedTime, logId, logIndex, inclusionPromise } = entry as NonNullable<typeof entry>;
  const time = new Date(Number(integratedTime) * 1000);
  // The keys are in the order that the log signs them in.
  const promised = JSON.stringify({
    body: canonicalizedBody.toString('base64'),
    integratedTime: Number(integratedTime),
    logID: logId.keyId.toString('hex'),
    logIndex: Number(logIndex),
  });
  const isPromised = tlogs.some(
    ({ logID, validFor, publicKey }) =>
      inclusionPromise &&
      logID.equals(logId.keyId) &&
      validFor.start <= time &&
      time <= validFor.end &&
      verify('sha256', Buffer.from(promised), publicKey, inclusionPromise.signedEntryTimestamp),
  );
  const spec = mappingAt(readDocument(canonicalizedBody), 'spec');
  const isOurs =
    signature.compareDigest(Buffer.from(String(mappingAt(spec, 'content', 'payloadHash').value), 'hex')) &&
    createPublicKey(fromBase64(spec.publicKey)).equals(key);
  if (!isPromised || !isOurs) throw new RangeError('the log entry is not for this attestation');
}
