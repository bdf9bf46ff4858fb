// ImageValidatingPolicy: a ValidatingPolicy whose expressions can verify images, and a mutation that pins them.

import type { CosignAttestor } from '../../../../lib/languages/kyverno/images/policy.ts';
import { type Call, combineNeeds, type Needs } from '../../../../lib/policy/needs.ts';
import { workloadRules } from '../../../../lib/policy/workloads.ts';
import type { Writable } from '../../../codegen/module-writer.ts';
import { type Emit, emitCallOf, emitList, emitLoader, emitRecord } from '../../../codegen/module-writer.ts';
import { readTrustedRoot } from '../../../images/trust.ts';
import type { Diagnostics } from '../../../input/diagnostics.ts';
import { anyMapping, anyText, exactly, flag, listOf, mapping, text, textMap } from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import type { Environment } from '../../cel/environment.ts';
import { defineLibrary } from '../../cel/library.ts';
import { parseType } from '../../cel/types.ts';
import type { CatalogPolicy, PolicyInstance } from '../../language.ts';
import { matchOfResources, strongestAction } from '../../native/bindings.ts';
import { catalogPolicyOf, emitTraits, NO_PARAM_KIND } from '../../native/catalog.ts';
import { type CelPolicySpec, runsAtAdmission, validatingWith } from '../cel/documents.ts';
import type { CelContext } from '../cel/exceptions.ts';
import {
  type CelLogic,
  type CelPolicy,
  checkEvaluationMode,
  compileCelLogic,
  confined,
  controllersOf,
} from '../cel/logic.ts';
import { emitCall, warnOfCredentials } from '../common/index.ts';
import {
  checkChain,
  checkIdentity,
  checkKey,
  checkLog,
  identityKeys,
  refuseNotary,
  refuseSecretKey,
} from './attestors.ts';

interface ImagePolicySpec extends CelPolicySpec {
  matchImageReferences?: { glob?: string; expression?: string }[];
  images?: { name: string; expression: string }[];
  attestors?: { name: string; cosign?: CosignAttestor; notary?: object }[];
  attestations?: { name: string; intoto?: { type: string } }[];
  validationConfigurations?: { mutateDigest?: boolean; verifyDigest?: boolean; required?: boolean };
}

const computable = mapping({ value: anyText, expression: anyText });
const typed = exactly({ type: text });

const cosign = mapping({
  key: mapping({ data: anyText, kms: anyText, expression: anyText, hashAlgorithm: anyText, secretRef: anyMapping }),
  keyless: mapping({ identities: listOf(mapping(identityKeys)), roots: anyText }),
  certificate: mapping({ cert: computable, certChain: computable }),
  trustedRoot: computable,
  source: mapping({ repository: anyText, tagPrefix: anyText, signaturePullSecrets: {}, PullSecrets: {} }),
  ctlog: mapping({
    url: anyText,
    rekorPubKey: anyText,
    ctLogPubKey: anyText,
    tsaCertChain: anyText,
    insecureIgnoreTlog: flag,
    insecureIgnoreSCT: flag,
  }),
  tuf: anyMapping,
  annotations: textMap,
});

export const IMAGE_VALIDATING = validatingWith({
  matchImageReferences: listOf({ ...mapping({ glob: text, expression: text }), minProperties: 1, maxProperties: 1 }),
  images: listOf(exactly({ name: text, expression: text })),
  attestors: listOf(mapping({ name: text, cosign, notary: anyMapping }, ['name'])),
  attestations: listOf(mapping({ name: text, intoto: typed, referrer: typed }, ['name'])),
  validationConfigurations: mapping({ mutateDigest: flag, verifyDigest: flag, required: flag }),
  credentials: anyMapping,
});

/** cosign's short names. */
const PREDICATE_TYPES = new Map([
  ['custom', 'https://cosign.sigstore.dev/attestation/v1'],
  ['slsaprovenance', 'https://slsa.dev/provenance/v0.2'],
  ['slsaprovenance02', 'https://slsa.dev/provenance/v0.2'],
  ['slsaprovenance1', 'https://slsa.dev/provenance/v1'],
  ['spdx', 'https://spdx.dev/Document'],
  ['spdxjson', 'https://spdx.dev/Document'],
  ['cyclonedx', 'https://cyclonedx.org/bom'],
  ['link', 'https://in-toto.io/Link/v1'],
  ['vuln', 'https://cosign.sigstore.dev/attestation/vuln/v1'],
  ['openvex', 'https://openvex.dev/ns'],
]);

const FUNCTIONS = defineLibrary('lib/languages/kyverno', {
  'images/policy': [
    'verifyImageSignatures(string, list(dyn)): int',
    'verifyAttestationSignatures(string, string, list(dyn)): int',
    'extractPayload(string, string): dyn',
    'getImageData(string): dyn',
  ],
});

function withImages(environment: Environment): Environment {
  const variables = new Map(environment.variables)
    .set('images', { type: parseType('map(string, list(string))') })
    .set('attestors', { type: parseType('map(string, dyn)') })
    .set('attestations', { type: parseType('map(string, string)') });
  return { ...environment, variables, libraries: [...(environment.libraries ?? []), FUNCTIONS] };
}

function ofReference(environment: Environment): Environment {
  return { ...environment, variables: new Map([['ref', { type: parseType('string') }]]) };
}

type ImagePolicy = CelPolicy<ImagePolicySpec>;

export function loadImagePolicies(sources: readonly ImagePolicy[], context: CelContext): CatalogPolicy[] {
  return sources.map((source) =>
    catalogPolicyOf(source, runsAtAdmission(source.value.spec), instancesOf(source, context)),
  );
}

function instancesOf(source: ImagePolicy, context: CelContext): PolicyInstance[] {
  const { diagnostics } = context;
  const spec = source.child<ImagePolicySpec>('spec');
  const { matchConstraints, failurePolicy = 'Fail', validationActions, validationConfigurations } = spec.value;
  checkEvaluationMode(spec, diagnostics);
  warnOfCredentials(spec.child('credentials'), diagnostics);
  const { load, reads, calls } = compile(source, context);
  const written = matchOfResources(matchConstraints);
  const controllers = controllersOf(spec, written, diagnostics);
  const match = confined(written, source.value);
  const autogen = controllers.length > 0;

  const instanceOf = (
    traits: PolicyInstance['traits'],
    own: object,
    maker: 'imageValidation' | 'imageMutation',
    autogen?: boolean,
  ): PolicyInstance => ({
    traits: { ...traits, paramsSchema: NO_PARAM_KIND },
    enforcement: strongestAction(validationActions),
    native: 'it verifies images',
    emit: emitCall(
      `images/policy.${maker}`,
      emitTraits({ ...traits, failurePolicy, ...own }, source.value.metadata.name),
      load,
      autogen,
    ),
  });
  const validation = instanceOf(
    { phase: 'validate', match, reads, calls },
    autogen ? { workloads: true, controllers } : {},
    'imageValidation',
  );
  if (validationConfigurations?.mutateDigest === false) return [validation];
  const rules = [...match.rules, ...workloadRules(match.rules[0]?.operations ?? [], controllers)];
  const traits = { phase: 'mutate', match: { ...match, rules }, reads, calls: ['registries'] } as const;
  return [{ ...instanceOf(traits, { reinvocation: 'IfNeeded' }, 'imageMutation', autogen), order: 'last' }, validation];
}

/** `load` writes the function that gives the run time its logic and settings. */
function compile(policy: ImagePolicy, context: CelContext): Needs & { load: Emit } {
  const { diagnostics } = context;
  const spec = policy.child<ImagePolicySpec>('spec');
  const logic = compileCelLogic(policy.value, spec, context, { extend: withImages, mayCheckNothing: true });
  const { expression } = logic;
  const { matchImageReferences = [], images = [], attestors = [], attestations = [] } = spec.value;
  const { mutateDigest = true, verifyDigest = true, required = true } = spec.value.validationConfigurations ?? {};

  const matchers = matchImageReferences.flatMap<Writable>(({ glob }, i) => {
    const source = spec.child<string>('matchImageReferences', i, glob ? 'glob' : 'expression');
    return (glob ? compileGlob(source, diagnostics) : expression(source, ['bool'], ofReference)) ?? [];
  });
  const types = attestations.map(({ name, intoto }, i) => {
    if (!intoto)
      diagnostics.error(
        spec.at('attestations', i),
        'only an intoto attestation can be verified',
        'a referrer takes Notary, which Pratique lacks',
      );
    return [name, PREDICATE_TYPES.get(intoto?.type ?? '') ?? intoto?.type];
  });
  const calls: Call[] = [attestors.length > 0 ? 'signatures' : 'registries'];
  const settings = emitRecord({
    matchers: emitList(matchers),
    extractors: emitList(
      images.map(({ name }, i) =>
        emitRecord({ name, program: expression(spec.child('images', i, 'expression'), ['list(string)']) }),
      ),
    ),
    attestors: emitList(
      attestors.flatMap((_, i) => compileAttestor(spec.child('attestors', i), expression, calls, diagnostics) ?? []),
    ),
    attestations: Object.fromEntries(types),
    mutateDigest,
    verifyDigest,
    required,
  });
  const load = emitLoader(emitRecord({ logic: emitCallOf(logic.emit), settings }));
  return { load, ...combineNeeds([{ reads: logic.reads, calls }, ...logic.needs]) };
}

/** The source of a RegExp. In Kyverno's globs `*` crosses any `/`, and there are `?`, `[a-z]` and `{a,b}`. */
function compileGlob(source: Source<string>, diagnostics: Diagnostics): string | undefined {
  let depth = 0;
  const pattern = source.value.replace(/\\.|\[!?[^\]]+\]|\*+|\W/g, (token) => {
    if (token.length > 2 && token.startsWith('[')) return token.replace(/^\[\^/, '[\\^').replace(/^\[!/, '[^');
    if (token.startsWith('\\')) return token.replace(/^\\(?=\w)/, '');
    if (token === '{') depth++;
    if (token === '}' && depth > 0) return depth-- ? ')' : '';
    return { '*': '.*', '?': '.', '{': '(?:', ',': depth > 0 ? '|' : ',' }[token[0] as string] ?? `\\${token}`;
  });
  try {
    return new RegExp(`^(?:${pattern})$`).source;
  } catch {
    diagnostics.error(source.at(), `${JSON.stringify(source.value)} is not a valid glob`);
    return undefined;
  }
}

/** Where an expression may stand, and the key beside it that it gives the text of. */
const COMPUTED = [
  ['key', 'data'],
  ['certificate', 'cert', 'value'],
  ['certificate', 'certChain', 'value'],
  ['trustedRoot', 'value'],
];

function compileAttestor(
  attestor: Source<NonNullable<ImagePolicySpec['attestors']>[number]>,
  expression: CelLogic['expression'],
  calls: Call[],
  diagnostics: Diagnostics,
): Emit | undefined {
  const { name, cosign, notary } = attestor.value;
  if (notary) refuseNotary(attestor.atKey('notary'), diagnostics);
  else if ([cosign?.key, cosign?.keyless, cosign?.certificate].filter(Boolean).length !== 1) {
    diagnostics.error(attestor.at(), 'an attestor needs cosign, with exactly one of key, keyless and certificate');
  }
  if (!cosign) return undefined;
  const source = attestor.child('cosign');
  const has = (...path: string[]): boolean => Boolean(source.child(...path).value);
  const { keyless, ctlog, trustedRoot } = cosign;
  const needsNoRoot = !keyless && ctlog?.insecureIgnoreTlog;

  if (has('key', 'secretRef')) refuseSecretKey(source.atKey('key', 'secretRef'), diagnostics);
  else if (cosign.key && !['data', 'kms', 'expression'].some((key) => has('key', key)))
    diagnostics.error(source.at('key'), 'this gives no key');
  if (has('source', 'tagPrefix'))
    diagnostics.error(
      source.atKey('source', 'tagPrefix'),
      'cannot run tagPrefix',
      "keep the signatures under cosign's usual tags",
    );
  if (has('tuf') && !trustedRoot && !needsNoRoot) {
    diagnostics.error(
      source.atKey('tuf'),
      'cannot ask a TUF mirror',
      'give its trusted_root.json as trustedRoot.value',
    );
  }
  for (const key of ['signaturePullSecrets', 'PullSecrets'])
    warnOfCredentials(source.child('source', key), diagnostics);
  const textAt = (path: string): Source<string | undefined> => source.child(...path.split('.'));
  for (const key of ['key.data', 'key.kms', 'certificate.cert.value'].map(textAt))
    if (key.value) calls.push(...checkKey(key, diagnostics));
  for (const path of ['keyless.roots', 'certificate.certChain.value', 'ctlog.tsaCertChain'])
    checkChain(textAt(path), diagnostics);
  for (let i = 0; keyless && i < (keyless.identities?.length || 1); i++)
    checkIdentity(source.child('keyless', 'identities', i), diagnostics);
  checkLog(
    source.child('ctlog', 'url'),
    Boolean(ctlog?.rekorPubKey || ctlog?.insecureIgnoreTlog || trustedRoot),
    diagnostics,
  );
  if (trustedRoot?.value) readTrustedRoot(trustedRoot.value, source.at('trustedRoot', 'value'), diagnostics);

  const computed = COMPUTED.flatMap((path) => {
    const written = source.child<string>(...path.slice(0, -1), 'expression');
    return written.value ? emitRecord({ path, program: expression(written, ['string']) }) : [];
  });
  return emitRecord({ name, cosign, computed: emitList(computed) });
}
