// A ClusterPolicy's `verifyImages`. Its mutation only pins, and its validation verifies the digest that will run.

import { keyBlocks } from '../../../images/keys.ts';
import { MAX_IMAGES } from '../../../images/scoped.ts';
import type { Certificate } from '../../../images/source.ts';
import { getOwn, isRecord, type Json, type JsonObject } from '../../../json/json.ts';
import type { Violation } from '../../../policy/policy.ts';
import { describeImage, type ImageInfo } from '../../jmespath/images.ts';
import { attempt, EvaluationError } from '../../jmespath/meter.ts';
import { matchesAny, matchesWildcard } from '../../jmespath/wildcard.ts';
import type { Check } from '../rules/checks.ts';
import { type Conditions, conditionsMet } from '../rules/conditions.ts';
import type { Transform } from '../rules/context-entries.ts';
import type { Change } from '../rules/mutating.ts';
import type { Template, Variables } from '../variables.ts';
import { type Attestor, anchorOf, type Identity, matchesRegExp } from './attestors.ts';
import { type Findings, findingsOn, TOO_MANY } from './findings.ts';
import { containerExtractors, type Place, placesIn, withDigests } from './places.ts';

interface LogSettings {
  rekor?: { url?: string; pubkey?: string; ignoreTlog?: boolean };
  ctlog?: { pubkey?: string; tsaCertChain?: string; ignoreSCT?: boolean };
}

export interface AttestorEntry {
  keys?: LogSettings & { publicKeys?: string; kms?: string };
  certificates?: LogSettings & { cert?: string; certChain?: string };
  keyless?: LogSettings & Identity & { roots?: string; additionalExtensions?: Record<string, string> };
  attestor?: AttestorSet;
  annotations?: Record<string, string>;
  repository?: string;
}

export interface AttestorSet {
  count?: number;
  entries: AttestorEntry[];
}

/** The part of an entry of `verifyImages` that may have variables. */
export interface ImageVerification {
  imageReferences: string[];
  skipImageReferences?: string[];
  attestors: AttestorSet[];
  attestations: { name?: string; type: string; attestors: AttestorSet[] }[];
  annotations?: Record<string, string>;
  repository?: string;
}

interface ImageEntry {
  settings: Template<ImageVerification>;
  mutateDigest: boolean;
  verifyDigest: boolean;
  /** By attestation. */
  conditions: readonly (readonly Conditions[])[];
  deny?: Check;
}

/** By kind. */
type Extractors = Record<string, { steps: string[]; transform?: Transform }[]>;

/** By the names that `additionalExtensions` takes besides the identifiers themselves, in the order of their last number. */
export const EXTENSIONS: readonly string[] = [
  'oidcIssuer',
  'githubWorkflowTrigger',
  'githubWorkflowSha',
  'githubWorkflowName',
  'githubWorkflowRepository',
  'githubWorkflowRef',
];

function placesFor(
  { imageReferences, skipImageReferences = [] }: ImageVerification,
  object: unknown,
  variables: Variables,
  extractors?: Extractors,
): Place[] {
  const { kind, oldObject } = variables.review.request;
  const own = getOwn(extractors, kind.kind)?.map(({ steps, transform }) => ({
    steps,
    transform: transform && ((text: string) => String(transform(variables, text))),
  }));
  return placesIn(object, oldObject, own ?? containerExtractors(kind.kind)).filter(({ image, unchanged }) => {
    if (unchanged) return false;
    const { reference, referenceWithTag, tag } = describeImage(image);
    // Kyverno matches before it pins, so a pattern that names a tag must still hold afterwards.
    const isMatched = matchesAny(imageReferences, reference) || (tag && matchesAny(imageReferences, referenceWithTag));
    return isMatched && !matchesAny(skipImageReferences, reference);
  });
}

export function digestChange(entries: readonly Pick<ImageEntry, 'settings'>[], extractors?: Extractors): Change {
  return (variables, object) => {
    const places = entries.flatMap(({ settings }) => placesFor(settings(variables), object, variables, extractors));
    return withDigests(object, places, variables.review.reads);
  };
}

export function imagesCheck(rule: string, entries: readonly ImageEntry[], extractors?: Extractors): Check {
  return (variables, { value }) => {
    const judged = entries.flatMap((entry) => {
      const settings = entry.settings(variables);
      const images = [...new Set(placesFor(settings, value, variables, extractors).map(({ image }) => image))];
      return images.length > 0 ? [judgeEntry({ ...entry, ...settings }, images, variables)] : [];
    });
    const findings = judged.flat().map((finding) => ({ ...finding, message: `${finding.message} (rule ${rule})` }));
    const [first] = findings;
    if (!first) return judged.length > 0 ? 'pass' : 'skip';
    // Only outages follow the failure policy, and they excuse no other image.
    if (findings.every(({ error }) => error)) throw new EvaluationError(first.error as string, first.message);
    return findings;
  };
}

type Entry = ImageEntry & ImageVerification;

function judgeEntry(entry: Entry, images: string[], variables: Variables): Violation[] {
  if (images.length > MAX_IMAGES) return [{ message: TOO_MANY }];
  const { reads, context } = variables.review;
  const attestors: Attestor[] = [];
  const numbered = (sets: AttestorSet[]): Quorum[] => sets.map((set) => quorumOf(set, entry, attestors));
  const quorums = {
    signers: numbered(entry.attestors),
    attesters: entry.attestations.map((each) => numbered(each.attestors)),
  };
  const types = entry.attestations.map(({ type }) => type);

  const judge = (some: string[], fresh: boolean): Violation[] =>
    [...findingsOn(some, { attestors, types, fresh }, reads)].flatMap(([image, findings]) => {
      const info = describeImage(image);
      const problem = problemOf(entry, quorums, findings, variables.with({ image: info }));
      if (!problem) return [];
      const { outage } = findings;
      return {
        image,
        message: `failed to verify image ${nameOf(info)}: ${outage?.message ?? problem}`,
        error: outage?.summary,
      };
    });
  const doubted = attestors.length > 0 ? judge(images, false).map(({ image }) => image as string) : [];
  const failed = doubted.length > 0 ? judge(doubted, true) : [];

  const needsDigest = entry.verifyDigest && !(entry.mutateDigest && context.mutationMissed);
  const bare = images.filter(
    (image) => needsDigest && !image.includes('@') && !failed.some((each) => each.image === image),
  );
  return [
    ...failed,
    ...bare.map((image) => ({ image, message: `missing digest for ${describeImage(image).reference}` })),
  ];
}

function nameOf({ tag, reference, referenceWithTag }: ImageInfo): string {
  return tag ? referenceWithTag : reference;
}

/** So many of its members must agree. A member is the number of an attestor, or a further quorum. */
interface Quorum {
  count: number;
  members: (number | Quorum)[];
}

/** Adds its attestors to `all`. A PEM with several keys counts as that many entries. */
function quorumOf({ count, entries }: AttestorSet, defaults: ImageVerification, all: Attestor[]): Quorum {
  const members = entries.flatMap((entry): Quorum['members'] => {
    if (entry.attestor) return [quorumOf(entry.attestor, defaults, all)];
    const { keys, certificates, keyless, annotations = defaults.annotations, repository = defaults.repository } = entry;
    const { rekor = {}, ctlog = {} } = keys ?? certificates ?? keyless ?? {};
    const logs = {
      url: rekor.url,
      rekorPubKey: rekor.pubkey,
      insecureIgnoreTlog: rekor.ignoreTlog,
      ctLogPubKey: ctlog.pubkey,
      tsaCertChain: ctlog.tsaCertChain,
      insecureIgnoreSCT: ctlog.ignoreSCT,
    };
    const isChainOnly = certificates?.certChain && certificates.cert === undefined;
    const written = keys
      ? keys.publicKeys || keys.kms || ''
      : certificates && !isChainOnly
        ? (certificates.cert ?? '')
        : undefined;
    const several = keys ? keyBlocks(written as string) : [];
    return (several.length > 1 ? several : [written]).map((key) => {
      const anchor = anchorOf(key, keyless?.roots ?? certificates?.certChain, logs);
      const accepts = keyless && ((certificate: Certificate) => isIdentity(keyless, certificate));
      return all.push({ anchor, accepts, annotations, repository: repository || undefined }) - 1;
    });
  });
  return { count: count || members.length || 1, members };
}

function isIdentity(
  wanted: NonNullable<AttestorEntry['keyless']>,
  { identity, issuer, extensions }: Certificate,
): boolean {
  const { subject, subjectRegExp, additionalExtensions = {} } = wanted;
  const isSubject =
    (subject && matchesWildcard(subject, identity)) || (subjectRegExp && matchesRegExp(subjectRegExp, identity));
  const extensionCalled = (name: string): string =>
    getOwn(extensions, EXTENSIONS.includes(name) ? `1.3.6.1.4.1.57264.1.${EXTENSIONS.indexOf(name) + 1}` : name) ?? '';
  return (
    // A subject that a variable left empty is not the same as none.
    Boolean(isSubject || (subject === undefined && subjectRegExp === undefined)) &&
    (!wanted.issuer || matchesWildcard(wanted.issuer, issuer)) &&
    (!wanted.issuerRegExp || matchesRegExp(wanted.issuerRegExp, issuer)) &&
    Object.entries(additionalExtensions).every(([name, pattern]) => matchesWildcard(pattern, extensionCalled(name)))
  );
}

/** Why too few agree, if they do. */
function shortfall(
  { count, members }: Quorum,
  problemWith: (attestor: number) => string | undefined,
): string | undefined {
  const problems = members.map((member) =>
    typeof member === 'number' ? problemWith(member) : shortfall(member, problemWith),
  );
  const agreed = problems.filter((problem) => problem === undefined).length;
  if (agreed >= count) return undefined;
  const causes = [...new Set(problems.filter(Boolean))].join('; ');
  return agreed > 0 || !causes ? `only ${agreed} of the ${count} attestors that it needs vouch for it` : causes;
}

function problemOf(
  entry: Entry,
  quorums: { signers: Quorum[]; attesters: Quorum[][] },
  findings: Findings,
  given: Variables,
): string | undefined {
  const lacking = (attestor: number, type?: string): string | undefined =>
    findings.claimsBy(attestor, type).length > 0 ? undefined : `it ${findings.whyNot(attestor, type)}`;
  for (const quorum of quorums.signers) {
    const problem = shortfall(quorum, lacking);
    if (problem) return problem;
  }

  let variables = given.with({ image: { digest: findings.digest ?? '', ...(given.get('image') as JsonObject) } });
  for (const [index, { name, type }] of entry.attestations.entries()) {
    // Every attestation of the type by an attestor must meet the conditions.
    const unmet = (attestor: number): string | undefined => {
      const predicates = findings.claimsBy(attestor, type).map((claim) => claim.statement?.().predicate as Json);
      if (name && predicates[0]) variables = variables.with({ [name]: predicates[0] });
      const isMet = predicates.every((predicate) => meets(predicate, entry.conditions[index] ?? [], variables));
      return lacking(attestor, type) ?? (isMet ? undefined : `attestation checks failed for predicate ${type}`);
    };
    for (const quorum of quorums.attesters[index] ?? []) {
      const problem = shortfall(quorum, unmet);
      if (problem) return problem;
    }
  }
  const denial = attempt(() => entry.deny?.(variables, { value: null }));
  if (denial instanceof EvaluationError) return `failed to check deny conditions: ${denial.summary}`;
  return Array.isArray(denial) ? denial[0]?.message.replace(/ \(rule .*\)$/, '') : undefined;
}

/** A condition that cannot be worked out is not met. */
function meets(predicate: Json, conditions: readonly Conditions[], variables: Variables): boolean {
  if (conditions.length === 0) return true;
  return (
    isRecord(predicate) &&
    attempt(() => conditions.every((each) => conditionsMet(each, variables.with(predicate)))) === true
  );
}
