// The params of verify-images. Keys, the trusted root and the conditions are read and compiled here, and not in Lambda.

import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { Signer } from '../../../lib/images/images.ts';
import { parseCanonical } from '../../../lib/images/names.ts';
import { NAME, pinning, type Selection, verifying } from '../../../lib/policies/verify-images.ts';
import type { Call } from '../../../lib/policy/needs.ts';
import type { FailurePolicy, JsonSchema } from '../../../lib/policy/policy.ts';
import { emitCallOf, emitList, emitOwn, emitRecord } from '../../codegen/module-writer.ts';
import type { SignerEntry } from '../../images/signers.ts';
import { readSigner, signerSchema } from '../../images/signers.ts';
import { readTrustedRoot } from '../../images/trust.ts';
import { readNamedFile } from '../../input/named-files.ts';
import { flag, listOf, mapping, matching, text, textMap } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { compileCondition } from '../cel/index.ts';
import type { CatalogPolicy, EntryContext, PolicyInstance } from '../language.ts';
import { builtInPrefilter } from './prefilter.ts';

interface Params extends Selection {
  signers: SignerEntry[];
  threshold?: number;
  trustedRootFile?: string;
  transparencyLog?: boolean;
  annotations?: Record<string, string>;
  repository?: string;
  attestations?: { type: string; expression?: string }[];
  failurePolicy?: FailurePolicy;
}

const MODULE = 'lib/policies/verify-images';

const pattern = matching(
  '^(\\*\\*|(?=[^/]*[.:*]|localhost/)[-\\w.*\\[\\]:]+(/[-a-z0-9_.*]+)+)$',
  'give a host and a repository with no tag, as in "ghcr.io/acme/**": "*" stays within a segment, and "**" does not',
);

const predicateType = matching(
  '^[a-z][-a-z0-9+.]*:\\S+$',
  'give the whole predicate type, such as https://slsa.dev/provenance/v1 or https://cyclonedx.org/bom',
);

const paramsSchema: JsonSchema = mapping(
  {
    images: listOf(pattern, { minItems: 1, description: 'the images to judge, as in ["ghcr.io/acme/**"]' }),
    skipImages: listOf(pattern),
    signers: listOf(signerSchema, { minItems: 1, description: 'who may sign, as in [{ keyFile: keys/cosign.pub }]' }),
    threshold: { type: 'integer', minimum: 1 },
    trustedRootFile: text,
    transparencyLog: flag,
    annotations: textMap,
    repository: text,
    attestations: listOf(mapping({ type: predicateType, expression: text }, ['type'])),
    failurePolicy: { enum: ['Fail', 'Ignore'] },
  },
  ['images', 'signers'],
);

export function verifyImages(): CatalogPolicy {
  const instanceOf = (traits: PolicyInstance['traits'], configure: PolicyInstance['configure']): PolicyInstance => ({
    traits: { ...traits, paramsSchema },
    configure,
    emit() {
      throw new TypeError(`${NAME} exists only under an entry`);
    },
    prefilter: builtInPrefilter(NAME),
    native: 'it is a built-in, not CEL',
  });
  const nothing = { images: [], trust: { signers: [] }, attestations: [], ignoreIn: [] };
  return {
    name: NAME,
    inForceUnlisted: false,
    instances: [
      // Last, so that it pins the image that a mirror or any other mutation has chosen.
      { ...instanceOf(pinning(nothing), configurePinning), order: 'last' },
      instanceOf(verifying(nothing), configureVerifying),
    ],
  };
}

const configurePinning: PolicyInstance['configure'] = (source) => {
  const { images, skipImages } = source.value as Params;
  return { calls: ['registries'], emit: emitCallOf(emitOwn(MODULE, 'pinning'), { images, skipImages }) };
};

const configureVerifying: PolicyInstance['configure'] = (given, context) => {
  const { projectDir, diagnostics, clusters } = context;
  const source = given as Source<Params>;
  const { images, skipImages, threshold, trustedRootFile, transparencyLog, annotations, repository } = source.value;
  const signers = readSigners(source, context);
  const rootText = trustedRootFile && readNamedFile(source.child('trustedRootFile'), projectDir, diagnostics);
  const trustedRoot =
    rootText === undefined ? undefined : readTrustedRoot(rootText, source.at('trustedRootFile'), diagnostics);
  if (repository && !parseCanonical(repository)) {
    diagnostics.error(source.at('repository'), `${JSON.stringify(repository)} is not of the form registry/repository`);
  }
  images.forEach((glob, index) => {
    context.expectRegistry(glob, source.at('images', index));
  });
  if (repository) context.expectRegistry(repository, source.at('repository'));

  const attestations = (source.value.attestations ?? []).map(({ type, expression }, index) => {
    const written = source.child<string>('attestations', index, 'expression');
    const program = expression && compileCondition(written, ['predicate', 'now'], diagnostics);
    return emitRecord({ type, expression, program });
  });
  const ignores = ({ failurePolicy }: Cluster): boolean => (source.value.failurePolicy ?? failurePolicy) === 'Ignore';
  const settings = {
    images,
    skipImages,
    trust: { signers, threshold, trustedRoot, transparencyLog, annotations, repository },
    ignoreIn: clusters.filter(ignores).map(({ name }) => name),
  };
  return {
    calls: ['signatures', ...signers.flatMap(({ kms }): Call[] => (kms ? [{ kms }] : []))],
    emit: emitCallOf(emitOwn(MODULE, 'verifying'), emitRecord({ ...settings, attestations: emitList(attestations) })),
  };
};

function readSigners(source: Source<Params>, { projectDir, diagnostics }: EntryContext): Signer[] {
  const { signers: entries, threshold = 1 } = source.value;
  if (threshold > entries.length) {
    diagnostics.error(source.at('threshold'), `no image can have ${threshold} of ${entries.length} signers`);
  }
  const seen = new Set<string>();
  return entries.flatMap((_, index) => {
    const signer = readSigner(source.child('signers', index), projectDir, diagnostics);
    if (!signer) return [];
    const identity = JSON.stringify({ ...signer, name: undefined });
    if (seen.has(identity))
      diagnostics.warn(source.at('signers', index), 'this signer is listed twice, and counts once');
    seen.add(identity);
    return signer.key ? { ...signer, name: signer.name ?? `the key of signers[${index}]` } : signer;
  });
}
