// A rule's `verifyImages`.

import {
  type AttestorEntry,
  type AttestorSet,
  EXTENSIONS,
  type ImageVerification,
} from '../../../../lib/languages/kyverno/images/rule.ts';
import type { Call } from '../../../../lib/policy/needs.ts';
import { type Emit, emitList, emitRecord } from '../../../codegen/module-writer.ts';
import { type Diagnostics, didYouMean } from '../../../input/diagnostics.ts';
import { checkSchema } from '../../../input/schema.ts';
import {
  anyMapping,
  anyText,
  filled,
  flag,
  listOf,
  mapping,
  text,
  textMap,
  texts,
} from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import { emitCall, warnOfCredentials } from '../common/index.ts';
import { compileConditions, type RuleBody, type RuleCompiler } from '../rules/compiler.ts';
import { action, conditions, type RuleSpec } from '../rules/documents.ts';
import { compileFields, compileQuery } from '../rules/templates.ts';
import { compileChecks, compileWording } from '../rules/validate.ts';
import {
  checkChain,
  checkIdentity,
  checkKey,
  checkLog,
  identityKeys,
  refuseNotary,
  refuseSecretKey,
} from './attestors.ts';

/** `image`, `key`, `roots`, `subject`, `issuer` and `predicateType` are from before there were attestors. */
interface Written extends Partial<Omit<ImageVerification, 'attestations'>> {
  attestations?: {
    name?: string;
    type?: string;
    predicateType?: string;
    attestors?: AttestorSet[];
    conditions?: unknown[];
  }[];
  type?: string;
  failureAction?: string;
  mutateDigest?: boolean;
  verifyDigest?: boolean;
  validate?: { message?: string; deny?: object };
  image?: string;
  key?: string;
  roots?: string;
  subject?: string;
  issuer?: string;
  additionalExtensions?: Record<string, string>;
}

type Extractors = Record<string, { path: string; value?: string; jmesPath?: string }[]>;

const logKeys = {
  rekor: mapping({ url: anyText, pubkey: anyText, ignoreTlog: flag }),
  ctlog: mapping({ pubkey: anyText, tsaCertChain: anyText, ignoreSCT: flag }),
};

/** Sets nest, so each is checked when it is reached. */
const SET = mapping(
  {
    count: { type: 'integer', minimum: 0 },
    entries: listOf(
      mapping({
        keys: mapping({
          ...logKeys,
          publicKeys: anyText,
          kms: anyText,
          secret: anyMapping,
          signatureAlgorithm: anyText,
        }),
        certificates: mapping({ ...logKeys, cert: anyText, certChain: anyText }),
        keyless: mapping({ ...logKeys, ...identityKeys, roots: anyText, additionalExtensions: textMap }),
        attestor: anyMapping,
        annotations: textMap,
        repository: anyText,
        signatureAlgorithm: anyText,
      }),
      filled,
    ),
  },
  ['entries'],
);

const ENTRY = mapping({
  type: { enum: ['Cosign', 'SigstoreBundle', 'Notary'] },
  failureAction: action,
  imageReferences: texts,
  skipImageReferences: texts,
  attestors: listOf(anyMapping),
  attestations: listOf(
    mapping({
      name: anyText,
      type: anyText,
      predicateType: anyText,
      attestors: listOf(anyMapping),
      conditions: listOf(conditions),
    }),
  ),
  validate: mapping({ message: anyText, deny: mapping({ conditions }) }),
  imageRegistryCredentials: anyMapping,
  annotations: textMap,
  additionalExtensions: textMap,
  ...Object.fromEntries(['repository', 'image', 'key', 'roots', 'subject', 'issuer'].map((key) => [key, anyText])),
  ...Object.fromEntries(
    ['mutateDigest', 'verifyDigest', 'required', 'useCache', 'cosignOCI11'].map((key) => [key, flag]),
  ),
});

const EXTRACTORS = {
  ...anyMapping,
  additionalProperties: listOf(
    mapping({ path: text, value: anyText, name: anyText, key: anyText, jmesPath: anyText }, ['path']),
  ),
};

export function verifyImagesRule(rule: Source<RuleSpec>, compiler: RuleCompiler): RuleBody[] {
  const { diagnostics } = compiler;
  const sources = (rule.value.verifyImages ?? []).flatMap((_, i) => {
    const source = rule.child('verifyImages', i);
    if (!checkSchema<Written>(source, ENTRY, diagnostics)) return [];
    if (source.value.type === 'Notary') refuseNotary(source.at('type'), diagnostics);
    return source.value.type === 'Notary' ? [] : source;
  });
  if (sources.length === 0) return [];
  const entries = sources.map((source) => compileEntry(source, rule.value.name, compiler));
  const written = rule.child<Extractors | undefined>('imageExtractors');
  const extractors = compileExtractors(written, diagnostics);
  const pinning = entries.filter(({ mutateDigest }) => mutateDigest);
  const allExtractors = Object.values(written.value ?? {}).flat();
  if (pinning.length > 0 && allExtractors.some((each) => each?.jmesPath)) {
    diagnostics.error(
      rule.atKey('imageExtractors'),
      'an image that a jmesPath gives cannot be pinned',
      'set "mutateDigest: false"',
    );
  }
  const operations = ['CREATE', 'UPDATE'] as const;
  const validation: RuleBody = {
    phase: 'validate',
    operations,
    failureAction: sources.find(({ value }) => value.failureAction)?.value.failureAction,
    calls: entries.flatMap(({ calls }) => calls),
    emit: emitCall('images/rule.imagesCheck', rule.value.name, emitList(entries.map(({ emit }) => emit)), extractors),
  };
  const settings = emitList(pinning.map(({ settings }) => emitRecord({ settings })));
  const emit = emitCall('images/rule.digestChange', settings, extractors);
  return pinning.length > 0
    ? [{ phase: 'mutate', operations, order: 'last', calls: ['registries'], emit }, validation]
    : [validation];
}

function compileEntry(
  source: Source<Written>,
  rule: string,
  compiler: RuleCompiler,
): { settings: Emit; emit: Emit; calls: Call[]; mutateDigest: boolean } {
  const { diagnostics } = compiler;
  const { mutateDigest = true, verifyDigest = true, attestations = [], validate } = source.value;
  warnOfCredentials(source.child('imageRegistryCredentials'), diagnostics);
  const setsAt = (list: Source<AttestorSet[] | undefined>): Call[] =>
    (list.value ?? []).flatMap((_, i) => checkSet(list.child(i), diagnostics));
  const keys = [
    ...checkKey(source.child('key'), diagnostics),
    ...setsAt(source.child('attestors')),
    ...attestations.flatMap((_, i) => setsAt(source.child('attestations', i, 'attestors'))),
  ];
  const verification = verificationIn(source, diagnostics);
  const settings = compileFields(verification, source, diagnostics);
  const conditionsOf = (i: number): Emit[] =>
    (attestations[i]?.conditions ?? []).flatMap(
      (_, j) => compileConditions(source.child('attestations', i, 'conditions', j), compiler) ?? [],
    );
  const wording = compileWording(rule, source.child('validate', 'message'), diagnostics);
  const emit = emitRecord({
    settings,
    mutateDigest,
    verifyDigest,
    conditions: emitList(attestations.map((_, i) => emitList(conditionsOf(i)))),
    deny: validate?.deny && compileChecks(source.child('validate'), wording, 0, compiler),
  });
  const verifies = verification.attestors.length + attestations.length > 0;
  return { settings, emit, mutateDigest, calls: verifies ? ['signatures', ...keys] : [] };
}

/** With the older keys rewritten as attestors. */
function verificationIn(source: Source<Written>, diagnostics: Diagnostics): ImageVerification {
  const { imageReferences = [], skipImageReferences, attestors = [], attestations = [] } = source.value;
  const { image, key, issuer, subject, roots, additionalExtensions, annotations, repository } = source.value;
  if (!image && imageReferences.length === 0)
    diagnostics.error(source.at(), 'this names no images', 'add imageReferences');
  const keyless = { issuer, subject, roots, additionalExtensions };
  const older: AttestorSet[] = key || issuer ? [{ entries: [key ? { keys: { publicKeys: key } } : { keyless }] }] : [];
  const verification = {
    imageReferences: image ? [...imageReferences, image] : imageReferences,
    skipImageReferences,
    annotations,
    repository,
    attestors: attestations.length > 0 ? attestors : [...attestors, ...older],
    attestations: attestations.map(({ name, predicateType, type = predicateType, attestors: own = [] }, i) => {
      const at = source.at('attestations', i);
      if (!type) diagnostics.error(at, 'this attestation lacks the key "type"');
      if (own.length + older.length > 0) return { name, type, attestors: [...own, ...older] };
      diagnostics.warn(
        at,
        'anyone who can get a certificate can make this attestation',
        'give it attestors of its own',
      );
      return { name, type, attestors: [{ entries: [{ keyless: { ctlog: { ignoreSCT: true } } }] }] };
    }),
  };
  // Without the keys that are undefined, which a template would turn into null.
  return JSON.parse(JSON.stringify(verification));
}

function checkSet(set: Source, diagnostics: Diagnostics): Call[] {
  if (!checkSchema<AttestorSet>(set, SET, diagnostics)) return [];
  return set.value.entries.flatMap((_, i) => checkAttestor(set.child('entries', i), diagnostics));
}

function checkAttestor(entry: Source<AttestorEntry>, diagnostics: Diagnostics): Call[] {
  const [kind, another] = (['keys', 'certificates', 'keyless', 'attestor'] as const).filter((key) => entry.value[key]);
  if (!kind || another) {
    diagnostics.error(entry.at(), 'an attestor has exactly one of keys, certificates, keyless and attestor');
    return [];
  }
  if (kind === 'attestor') return checkSet(entry.child(kind), diagnostics);
  const source =
    entry.child<NonNullable<AttestorEntry['keys'] & AttestorEntry['certificates'] & AttestorEntry['keyless']>>(kind);
  const { rekor, publicKeys, kms, cert, certChain, additionalExtensions = {} } = source.value;
  checkLog(source.child('rekor', 'url'), Boolean(rekor?.pubkey || rekor?.ignoreTlog), diagnostics);
  for (const path of [['roots'], ['certChain'], ['ctlog', 'tsaCertChain']])
    checkChain(source.child(...path), diagnostics);
  if (kind === 'keyless') checkIdentity(source, diagnostics);
  else if ('secret' in source.value && !publicKeys) refuseSecretKey(source.atKey('secret'), diagnostics);
  else if (!(publicKeys || kms || cert || certChain)) diagnostics.error(source.at(), 'this gives no key');
  if (kms?.includes('{{'))
    diagnostics.error(source.at('kms'), "a key in KMS can have no variable, since the functions' role must name it");
  for (const name of Object.keys(additionalExtensions)) {
    if (EXTENSIONS.includes(name) || /^1\.3\.6\.1\.4\.1\.57264\.1\.[1-6]$/.test(name)) continue;
    diagnostics.error(
      source.atKey('additionalExtensions', name),
      `unknown extension "${name}"`,
      didYouMean(name, EXTENSIONS),
    );
  }
  return ['publicKeys', 'kms', 'cert'].flatMap((key) =>
    source.child(key).value ? checkKey(source.child(key), diagnostics) : [],
  );
}

function compileExtractors(source: Source, diagnostics: Diagnostics): Emit | undefined {
  if (source.value === undefined || !checkSchema<Extractors>(source, EXTRACTORS, diagnostics)) return undefined;
  const byKind = Object.entries(source.value).map(([kind, extractors]) => {
    const compiled = extractors.map(({ path, value = '' }, i) =>
      emitRecord({
        steps: [...path.split('/'), value].map((step) => step.trim()).filter(Boolean),
        transform: compileQuery(source.child(kind, i, 'jmesPath'), diagnostics),
      }),
    );
    return emitList([kind, emitList(compiled)]);
  });
  return (module) => `Object.fromEntries(${emitList(byKind)(module)})`;
}
