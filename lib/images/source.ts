// Where facts about images come from: the registries themselves, or what a test states.

import type { ImageReference } from '../kubernetes/image.ts';
import type { ImageConfig } from './images.ts';

export type PinnedImage = ImageReference & { digest: string };

/** What makes a signature genuine: a key, or else a certificate under the trusted root. Whose it is comes later. */
export interface Anchor {
  key?: string;
  kms?: string;
  trustedRoot?: object;
  /** Lists that replace the root's own, such as its `tlogs`. */
  rootChanges?: object;
  transparencyLog: boolean;
  /** False takes a certificate that is in no certificate log. */
  certificateLog?: boolean;
  /** True judges a certificate at the present time, where nothing proves when it signed. */
  untimed?: boolean;
}

/** All that the facts depend on, besides the image. It is never edited, since it is also their key in a cache. */
export interface Question {
  anchors: readonly Anchor[];
  /** The predicate types of the attestations to read. */
  types: readonly string[] | 'all';
  repository?: string;
}

export interface Certificate {
  identity: string;
  issuer: string;
  /** Fulcio's own, by object identifier. */
  extensions: Readonly<Record<string, string>>;
}

export interface Statement {
  predicateType: string;
  predicate?: unknown;
  [key: string]: unknown;
}

/** A signature or an attestation that names this image's digest. */
export interface Claim {
  /** Where it was found, for people. */
  form: string;
  /** The predicate type of an attestation. A signature has none. */
  type?: string;
  annotations: Readonly<Record<string, unknown>>;
  /** The positions of the question's anchors under which it is genuine. */
  anchors: readonly number[];
  /** Is the same for all claims by one key, or by one identity. */
  party: string;
  /** Only one that an anchor vouches for. */
  certificate?: Certificate;
  /** What a claim lacks that would otherwise be genuine, as in "has no proof that it is in the log". */
  flaw?: string;
  /** Only for a genuine attestation. What it gives is frozen. */
  statement?(): Statement;
}

export interface Evidence {
  claims: readonly Claim[];
  /** What was there but could not be used. */
  notes: readonly string[];
  /** Why the registry may hold more than this. */
  failure?: Error;
}

export interface ImageContent {
  /** Only for an image for several platforms. */
  index?: object;
  manifest: object;
  config: ImageConfig;
}

export interface ImageSource {
  /** Given to `evidence` as `since`, it rules out all that has been read so far. */
  readonly moment: number;
  /** Never answers from a cache, so that a moved tag is seen at once. */
  resolve(image: ImageReference, signal: AbortSignal): Promise<string>;
  content(image: PinnedImage, signal: AbortSignal): Promise<ImageContent>;
  /** What `evidence` would give at once, if anything. */
  known?(image: PinnedImage, question: Question): Evidence | undefined;
  evidence(image: PinnedImage, question: Question, signal: AbortSignal, since: number): Promise<Evidence>;
  /** Whether it answers a call that no requester has a say in. Without this, every failure is an outage. */
  isUp?(registry: string, signal: AbortSignal): Promise<boolean>;
}
