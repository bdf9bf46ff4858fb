// From what is attached to an image to the claims that name it, each with the anchors under which it is genuine.

import { freezeJson } from '../json/json.ts';
import type { Loaded } from '../support/cache.ts';
import { messageOf } from '../support/errors.ts';
import { once } from '../support/remembered.ts';
import { readDocument } from './documents.ts';
import { RegistryUnavailable } from './errors.ts';
import { assertionOf, type Signed } from './forms.ts';
import { examine, type ReadyAnchor } from './genuine.ts';
import type { EvidenceReader } from './live.ts';
import { search } from './search.ts';
import type { Anchor, Claim, Evidence, Question, Statement } from './source.ts';

const { createPublicKey } = process.getBuiltinModule('node:crypto');

/** Gives the public half of a key in KMS, in PEM. */
export type KmsReader = (id: string, signal: AbortSignal) => Promise<string>;

/** So long a deleted signature still counts. */
const LIFETIME_MS = 5 * 60_000;
/** Enough for the largest SBOM that fits an attachment. */
const MAX_STATEMENT_VALUES = 600_000;

export function evidenceReader(publicRoot: () => object, readKms?: KmsReader): EvidenceReader {
  let root: object | undefined;
  const kmsKeys = new Map<string, { pem: string; expires: number }>();

  /** An alias may move to another key, so it is read again now and then. */
  const kmsKey = async (id: string, signal: AbortSignal): Promise<string> => {
    const known = kmsKeys.get(id);
    if (known && Date.now() < known.expires) return known.pem;
    if (!readKms) throw new TypeError(`the policy's "calls" lacks { kms: ${JSON.stringify(id)} }`);
    const pem = await readKms(id, signal);
    kmsKeys.set(id, { pem, expires: Date.now() + LIFETIME_MS });
    return pem;
  };

  return async (repository, digest, question, signal): Promise<Loaded<Evidence>> => {
    root ??= publicRoot();
    let keyFailure: Error | undefined;
    // A key that cannot be read hides no signature by another.
    const prepare = async (anchor: Anchor): Promise<ReadyAnchor | undefined> => {
      const { trustedRoot = root as object, rootChanges } = anchor;
      const ready = { ...anchor, trustedRoot: rootChanges ? { ...trustedRoot, ...rootChanges } : trustedRoot };
      if (anchor.kms === undefined)
        return anchor.key === undefined ? ready : { ...ready, publicKey: createPublicKey(anchor.key) };
      try {
        return { ...ready, publicKey: createPublicKey(await kmsKey(anchor.kms, signal)) };
      } catch (error) {
        const cause = "a signer's key could not be read from KMS";
        keyFailure = new RegistryUnavailable(cause, { detail: `${cause}: ${messageOf(error)}`, isOutage: true });
        return undefined;
      }
    };
    const anchors = await Promise.all(question.anchors.map(prepare));

    const placed: [number, Claim][] = [];
    const unused = new Set<string>();
    let size = 1024;
    const { notes, failure } = await search(repository, digest, question.types, (signed, form, position) => {
      const claim = claimOf(signed, form, digest, anchors, question);
      if (typeof claim === 'string') unused.add(claim);
      else placed.push([position, claim]);
      // A statement takes several times its bytes once it is parsed.
      size += typeof claim !== 'string' && claim.statement ? 5 * signed.payload.length : 1024;
    });
    // Answers come in any order, and a later attestation is usually a newer one.
    const claims = placed.sort(([a], [b]) => a - b).map(([, claim]) => claim);
    const value = { claims, notes: [...notes, ...unused].sort(), failure: failure ?? keyFailure };
    return { value, size, lifetimeMs: LIFETIME_MS };
  };
}

/** Or else why it is none. */
function claimOf(
  signed: Signed,
  form: string,
  digest: string,
  anchors: readonly (ReadyAnchor | undefined)[],
  { types }: Question,
): Claim | string {
  const examinations = anchors.map((anchor) => (anchor ? examine(signed, anchor) : {}));
  const genuine = examinations.flatMap((examination) => examination.genuine ?? []);
  const { payload } = signed;
  const document = readDocument(payload, genuine.length > 0 ? MAX_STATEMENT_VALUES : undefined);
  const assertion = document && assertionOf(signed, document, digest);
  if (!assertion) return 'something attached to it says nothing that can be read';
  const { namesImage, type, annotations } = assertion;
  if (!namesImage) return 'something attached to it was signed for another image';

  const isKept = genuine.length > 0 && type !== undefined && (types === 'all' || types.includes(type));
  return {
    form,
    type,
    annotations: genuine.length > 0 ? annotations : {},
    anchors: examinations.flatMap((examination, index) => (examination.genuine ? index : [])),
    party: genuine[0]?.party ?? '',
    certificate: genuine.find(({ certificate }) => certificate)?.certificate,
    flaw: genuine.length > 0 ? undefined : examinations.find(({ flaw }) => flaw)?.flaw,
    statement: isKept ? statementIn(payload) : undefined,
  };
}

/** Keeps only the bytes until a policy asks, since a stranger can have a genuine certificate too. */
function statementIn(payload: Buffer): () => Statement {
  return once(() => freezeJson(readDocument(payload, MAX_STATEMENT_VALUES) as Statement));
}
