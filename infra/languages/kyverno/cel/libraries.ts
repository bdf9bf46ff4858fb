// The libraries that Kyverno adds to CEL.

import { ACCESS_REVIEWS } from '../../../../lib/cluster/scoped.ts';
import type { StateNeed } from '../../../../lib/cluster/state.ts';
import type { KindInfo } from '../../../../lib/kubernetes/registry/kinds.ts';
import type { Needs } from '../../../../lib/policy/needs.ts';
import { each } from '../../../codegen/run-time.ts';
import { defineLibrary, type Library } from '../../cel/library.ts';
import { CompileError, type Expr } from '../../cel/syntax.ts';
import { findKind } from '../../native/schemas.ts';
import type { Globals } from '../common/index.ts';
import { NAME_THE_PLURAL, typeOfResource } from '../common/index.ts';

/** A call, with its receiver first among the arguments. */
interface CallSite {
  /** The export that it runs, such as `get`. */
  export: string;
  args: Expr[];
  at: number;
  kinds: readonly KindInfo[];
  globals?: Globals;
  /** What an expression stands for, through any of the policy's variables. */
  resolve(expr: Expr): Expr;
}

interface CelLibrary {
  functions: Library;
  /** The functions of a namespaced policy, where they differ. */
  namespaced?: Library;
  /** A name whose value is a Handle of the type `kyverno.NAME_library`, for functions that need the review. */
  handle?: string;
  /** What a call of one of its functions needs. May throw a CompileError. */
  needsOf?(site: CallSite): Partial<Needs>;
}

/** Releases before 1.18 had no prefix. */
const prefixed = <Prefix extends string, Text extends string>(
  prefix: Prefix,
  ...signatures: Text[]
): (Text | `${Prefix}.${Text}`)[] => signatures.flatMap((text) => [text, `${prefix}.${text}` as const]);

function resourceFunctions(namespace: ', string' | ''): Library {
  return defineLibrary('lib/languages/kyverno', {
    // A name belongs to one library, so those of `globalContext` stand here.
    'cel/globals': each('Get get', (name) => [
      `kyverno.globalContext_library ${name}(string): dyn = getGlobal`,
      `kyverno.globalContext_library ${name}(string, string): dyn = getGlobal`,
    ]),
    'cel/resources': [
      ...each('ToGVR toGVR', (name) => `kyverno.resource_library ${name}(string, string): kyverno.gvr = toGvr`),
      ...each('string,string kyverno.gvr', (type) => [
        ...each('Get get', (name) => `kyverno.resource_library ${name}(${type}${namespace}, string): dyn = get`),
        ...each('List list', (name) => [
          `kyverno.resource_library ${name}(${type}${namespace}): dyn = list`,
          `kyverno.resource_library ${name}(${type}${namespace}, map(string, dyn)): dyn = list`,
        ]),
      ]),
      ...(namespace
        ? each('Post post', (name) => [
            `kyverno.resource_library ${name}(string, string, dyn): dyn = post`,
            `kyverno.resource_library ${name}(string, string, string, dyn): dyn = post`,
          ])
        : []),
    ],
  });
}

export const CEL_LIBRARIES: readonly CelLibrary[] = [
  { functions: defineLibrary('lib/languages/cel', { 'optionals!': ['dyn orValue(dyn): dyn = contentOf'] }) },
  {
    functions: defineLibrary('lib/languages/kyverno', {
      'cel/functions': [
        'base64.encode(bytes): string',
        'base64.decode(string): bytes',
        ...each('image parseImageReference', (name) => `${name}(string): kyverno.image = image`),
        'isImage(string): bool',
        ...each('registry repository identifier tag digest', (name) => `kyverno.image ${name}(): string`),
        'kyverno.image containsDigest(): bool',
        ...prefixed('user', 'parseServiceAccount(string): map(string, string)'),
      ],
      'cel/yaml': ['yaml.parse(string): dyn'],
      'cel/math': [
        ...each('greatest least', (name) =>
          Array.from({ length: 12 }, (_, more) => `math.${name}(dyn${', dyn'.repeat(more)}): dyn = ${name}` as const),
        ),
        ...each('ceil floor trunc round', (name) => `math.${name}(double): double`),
        'math.round(double, int): double',
        'math.isNaN(double): bool = isNan',
        'math.isInf(double): bool',
        'math.isFinite(double): bool = hasLimit',
        ...each('int uint double', (type) => [
          `math.abs(${type}): ${type}`,
          `math.sign(${type}): ${type}`,
          `math.sqrt(${type}): double`,
        ]),
        ...each('int uint', (type) => [
          ...each('And Or Xor', (name) => `math.bit${name}(${type}, ${type}): ${type}`),
          ...each('Left Right', (name) => `math.bitShift${name}(${type}, int): ${type}`),
          `math.bitNot(${type}): ${type}`,
        ]),
      ],
      'cel/utilities': [
        ...prefixed('hash', ...each('sha256 sha1 md5', (name) => `${name}(string): string`)),
        ...prefixed('random', 'random(): string', 'random(string): string'),
        ...prefixed('transform', 'listObjToMap(list(dyn), list(dyn), string, string): map(string, dyn)'),
        'json.unmarshal(string): dyn',
        'json.marshal(dyn): string',
        'x509.decode(string): dyn = decodeCertificate',
        ...each(' ,int', (count) => `regex.replace(string, string, string${count}): string`),
        'regex.extract(string, string): optional(string)',
        'regex.extractAll(string, string): list(string)',
      ],
    }),
  },
  {
    handle: 'time',
    functions: defineLibrary('lib/languages/kyverno', {
      'cel/utilities': [
        'kyverno.time_library now(): timestamp',
        'time.toCron(timestamp): string',
        'time.truncate(timestamp, duration): timestamp',
      ],
    }),
  },
  {
    handle: 'resource',
    functions: resourceFunctions(', string'),
    namespaced: resourceFunctions(''),
    needsOf: (site) => (site.export === 'getGlobal' ? globalNeeds(site) : resourceNeeds(site)),
  },
  { handle: 'globalContext', functions: defineLibrary('lib/languages/kyverno', {}) },
  {
    handle: 'image',
    functions: defineLibrary('lib/languages/kyverno', {
      'images/data': each(
        'GetMetadata getMetadata',
        (name) => `kyverno.image_library ${name}(string): dyn = getMetadata`,
      ),
    }),
    needsOf: () => ({ calls: ['registries'] }),
  },
];

/** By a pattern for the name: the way out. */
export const LACKING: [RegExp, string][] = [
  [
    /^(http|gzip|compress|decompress|proto)\b/i,
    "that is one of Kyverno's own CEL libraries, which Pratique lacks: write this policy in TypeScript",
  ],
];

/** The reader role is made at build time, so the kind must be written out. */
function resourceNeeds({ export: verb, args, at, kinds, resolve }: CallSite): Partial<Needs> {
  if (verb === 'toGvr') return {};
  const first = resolve(args[1] as Expr);
  const isGvr = first.kind === 'call' && /^[Tt]oGVR$/.test(first.name);
  const [apiVersion, name] = (isGvr ? first.args : args.slice(1, 3))
    .map(resolve)
    .map((arg) => (arg.kind === 'literal' ? String(arg.value) : undefined));
  if (!apiVersion || !name)
    throw new CompileError(
      at,
      'the kind that this reads must be known at build time',
      'write its apiVersion and resource as literals',
    );
  if (verb === 'post') {
    if (apiVersion === ACCESS_REVIEWS.apiVersion && name === 'subjectaccessreviews')
      return { reads: [{ ...ACCESS_REVIEWS, purpose: 'resource.Post' }] };
    throw new CompileError(at, 'cannot run this Post', 'a policy can post a SubjectAccessReview, and nothing else');
  }
  const resource = findKind(kinds, apiVersion, name)?.resource;
  const type = isGvr ? { apiVersion, kind: name, resource } : typeOfResource(apiVersion, name, kinds);
  if (!type) throw new CompileError(at, `${apiVersion} has no resource "${name}"`, NAME_THE_PLURAL);
  const need: StateNeed = {
    ...type,
    verbs: [verb as 'get' | 'list'],
    purpose: verb === 'get' ? 'resource.Get' : 'resource.List',
  };
  return { reads: [need] };
}

function globalNeeds({ args, at, globals, resolve }: CallSite): Partial<Needs> {
  const parts = args
    .slice(1)
    .map(resolve)
    .map((arg) => (arg.kind === 'literal' ? String(arg.value) : '?'));
  const name = parts.filter(Boolean).join('.');
  const entry = globals?.get(name);
  if (entry) return entry.needs;
  const help = 'put it under policies/, and name it and its projection with literals';
  throw new CompileError(at, `no GlobalContextEntry that can run is named "${name}"`, help);
}
