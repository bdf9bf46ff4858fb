// The `images` of a case: what the registries would say, so that a test needs no network and no private key.

import { createHash } from 'node:crypto';
import { STATED_OUTAGE } from '../../../lib/background/offline/registry-outages.ts';
import { ImageError, RegistryUnavailable } from '../../../lib/images/errors.ts';
import type { ImageConfig, Signer } from '../../../lib/images/images.ts';
import { parseCanonical } from '../../../lib/images/names.ts';
import type {
  Anchor,
  Claim,
  Evidence,
  ImageContent,
  ImageSource,
  PinnedImage,
  Question,
} from '../../../lib/images/source.ts';
import type { ImageReference } from '../../../lib/kubernetes/image.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { readSigner, type SignerEntry } from '../../images/signers.ts';
import { publicKeysIn } from '../../images/trust.ts';
import { Diagnostics } from '../../input/diagnostics.ts';
import { flag, listOf, mapping, matching, text } from '../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../input/source.ts';
import type { Admission } from '../admit.ts';

export type StatedSigner = Pick<SignerEntry, 'key' | 'keyFile' | 'kms' | 'identity' | 'issuer'>;

/** An empty one exists and is not signed. */
export interface StatedImage {
  /** One that follows from its name, unless given. */
  digest?: string;
  signedBy?: StatedSigner[];
  /** What its signatures say. */
  annotations?: Record<string, string>;
  /** Each is signed by the image's signers, unless it names its own. */
  attestations?: { type: string; predicate?: unknown; signedBy?: StatedSigner[] }[];
  config?: ImageConfig;
  manifest?: object;
  /** Its registry does not answer. */
  unreachable?: boolean;
}

const signedBy = listOf(mapping({ key: text, keyFile: text, kms: text, identity: text, issuer: text }));

export const statedImagesSchema: JsonSchema = {
  type: 'object',
  additionalProperties: mapping({
    digest: matching('^sha256:[a-f0-9]{64}$', 'write "sha256:" and 64 hex digits'),
    signedBy,
    annotations: { type: 'object', additionalProperties: { type: 'string' } },
    attestations: listOf(mapping({ type: text, predicate: {}, signedBy }, ['type'])),
    config: { type: 'object' },
    manifest: { type: 'object' },
    unreachable: flag,
  }),
};

interface Stated extends StatedImage {
  image: PinnedImage;
  claims: (Pick<Claim, 'type' | 'annotations' | 'statement'> & { signer: Signer })[];
}

export class StatedImages implements ImageSource {
  readonly moment = 0;
  /** The images that a policy asked about, and that the case does not state. */
  readonly #unstated: Set<string> = new Set();
  readonly #all: readonly Stated[];

  /** Throws a UserError for a name or a key that is wrong. */
  constructor(images: Record<string, StatedImage>, projectDir: string) {
    const diagnostics = new Diagnostics();
    this.#all = Object.entries(images).flatMap(([name, stated]) => {
      const source = sourceOf(stated, () => ({ file: `images[${JSON.stringify(name)}]` }));
      const reference = parseCanonical(name);
      if (!reference) diagnostics.error(source.at(), 'this is not of the form registry/repository:tag');
      return reference ? read(reference, source, projectDir, diagnostics) : [];
    });
    diagnostics.throwIfErrors();
  }

  /** A test must not pass because an image was left out of it. */
  explain(admission: Admission): Admission {
    const gaps = [...this.#unstated].map((image) => ({
      path: [],
      message: `a policy asks about ${image}: state it under "images"`,
    }));
    return { ...admission, gaps: [...admission.gaps, ...gaps] };
  }

  async resolve(image: ImageReference): Promise<string> {
    return this.#find(image).image.digest;
  }

  async content(image: PinnedImage): Promise<ImageContent> {
    const { config = {}, manifest = {} } = this.#find(image);
    return { config, manifest };
  }

  async evidence(image: PinnedImage, { anchors }: Question): Promise<Evidence> {
    const claims = this.#find(image).claims.map(({ signer, ...claim }): Claim => {
      const { key, kms, identity, issuer = '' } = signer;
      const vouches = (anchor: Anchor): boolean =>
        anchor.kms === kms && (anchor.key && publicKeysIn(anchor.key)[0]) === key;
      return {
        ...claim,
        form: 'stated',
        anchors: anchors.flatMap((anchor, index) => (vouches(anchor) ? index : [])),
        party: JSON.stringify([key, kms, identity, issuer]),
        certificate: identity ? { identity, issuer, extensions: {} } : undefined,
      };
    });
    return { claims, notes: [] };
  }

  #find({ registry, repository, tag, digest }: ImageReference): Stated {
    const found = this.#all.find(
      ({ image }) =>
        image.registry === registry &&
        image.repository === repository &&
        (digest ? image.digest === digest : image.tag === (tag ?? 'latest')),
    );
    if (found?.unreachable) throw new RegistryUnavailable(STATED_OUTAGE);
    if (found) return found;
    this.#unstated.add(`${registry}/${repository}${digest ? `@${digest}` : `:${tag ?? 'latest'}`}`);
    throw new ImageError('the case does not state it');
  }
}

function read(
  reference: ImageReference,
  source: Source<StatedImage>,
  projectDir: string,
  diagnostics: Diagnostics,
): Stated {
  const { registry, repository, tag = reference.digest ? undefined : 'latest' } = reference;
  const { annotations = {}, attestations = [] } = source.value;
  const madeUp = `sha256:${createHash('sha256').update(`${registry}/${repository}:${tag}`).digest('hex')}`;
  const digest = reference.digest ?? source.value.digest ?? madeUp;
  const signersAt = (list: Source<StatedSigner[] | undefined>): Signer[] =>
    (list.value ?? []).flatMap((_, index) => readSigner(list.child(index), projectDir, diagnostics) ?? []);
  const signers = signersAt(source.child('signedBy'));
  const attested = attestations.flatMap(({ type, predicate = {}, signedBy }, index) => {
    const subject = [{ name: `${registry}/${repository}`, digest: Object.fromEntries([digest.split(':')]) }];
    const statement: Claim['statement'] = () => ({ predicateType: type, subject, predicate });
    const own = signedBy ? signersAt(source.child('attestations', index, 'signedBy')) : signers;
    return own.map((signer) => ({ signer, type, annotations: {}, statement }));
  });
  const claims = [...signers.map((signer) => ({ signer, annotations })), ...attested];
  return { ...source.value, image: { registry, repository, tag, digest }, claims };
}
