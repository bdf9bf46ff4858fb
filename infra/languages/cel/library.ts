// The functions of Kubernetes 1.34's CEL environment, and where in lib/languages/cel each one is.

import { formatNames } from '../../../lib/languages/cel/formats.ts';
import { type Emit, emitListed } from '../../codegen/module-writer.ts';
import { type Exporting, each } from '../../codegen/run-time.ts';
import { parseType, parseTypes, type Type } from './types.ts';

export interface Overload {
  name: string;
  /** Called as `first.name(...rest)`. */
  member: boolean;
  params: Type[];
  result: Type;
  /** Writes the function of the run time, which has the name `export` there. */
  emit: Emit;
  export: string;
  /** Takes any values, errors too. Others are called only with arguments of their declared types. */
  dynamic: boolean;
}

/** `[receiver ]name(params): result[ = export]`. A `!` after the module's name makes its functions dynamic. */
type Signatures = Record<string, readonly string[]>;

/** The export that `readOverload` finds in a signature. */
type ExportIn<Signature> = Signature extends `${string} = ${infer Named}`
  ? Named
  : Signature extends `${infer First} ${infer Rest}`
    ? NameIn<First extends `${string}${',' | ':'}` ? First : Rest>
    : Signature;
type NameIn<Call> = Call extends `${infer Name}(${string}`
  ? NameIn<Name>
  : Call extends `${string}.${infer Name}`
    ? NameIn<Name>
    : Call;

type Checked<Folder extends string, Table extends Signatures> = {
  [Key in keyof Table & string]: Exporting<
    `${Folder}/${Key extends `${infer File}!` ? File : Key}`,
    ExportIn<Table[Key][number]>
  >;
};

/** Gives overloads by function name, such as `size` or `sets.contains`. */
export type Library = () => ReadonlyMap<string, Overload[]>;

const NUMBERS = 'int uint double';
const ORDERED = `${NUMBERS} bool string bytes timestamp duration` as const;
const QUANTITY = 'kubernetes.Quantity';
const SEMVER = 'kubernetes.Semver';
const AUTHZ = 'kubernetes.authorization';

const ordering = <T extends string>(type: T) => [
  `${type} compareTo(${type}): int` as const,
  ...each('isLessThan isGreaterThan', (name) => `${type} ${name}(${type}): bool`),
];

export const KUBERNETES: Library = defineLibrary('lib/languages/cel', {
  'access!': [
    '_[_](list(A), int): A = index',
    '_[_](map(K, V), K): V = index',
    '_[_](optional(list(A)), int): optional(A) = index',
    '_[_](optional(map(K, V)), K): optional(V) = index',
    '_[?_](list(A), int): optional(A) = optionalIndex',
    '_[?_](map(K, V), K): optional(V) = optionalIndex',
    '_[?_](optional(list(A)), int): optional(A) = optionalIndex',
    '_[?_](optional(map(K, V)), K): optional(V) = optionalIndex',
  ],
  'compare!': [
    '!_(bool): bool = not',
    '_&&_(bool, bool): bool = unsettled',
    '_||_(bool, bool): bool = unsettled',
    '_?_:_(bool, A, A): A = unsettled',
    '_==_(A, A): bool = equals',
    '_!=_(A, A): bool = differs',
    '@in(A, list(A)): bool = isInList',
    '@in(K, map(K, V)): bool = isIn',
    ...each(ORDERED, (a) =>
      each(NUMBERS.includes(a) ? NUMBERS : a, (b) => [
        `_<_(${a}, ${b}): bool = less`,
        `_<=_(${a}, ${b}): bool = atMost`,
        `_>_(${a}, ${b}): bool = greater`,
        `_>=_(${a}, ${b}): bool = atLeast`,
      ]),
    ),
  ],
  'arithmetic!': [
    '_+_(string, string): string = concatenate',
    ...each(`${NUMBERS} bytes list(A) duration`, (type) => `_+_(${type}, ${type}): ${type} = add`),
    '_+_(timestamp, duration): timestamp = add',
    '_+_(duration, timestamp): timestamp = add',
    ...each(`${NUMBERS} duration`, (type) => `_-_(${type}, ${type}): ${type} = subtract`),
    '_-_(timestamp, duration): timestamp = subtract',
    '_-_(timestamp, timestamp): duration = subtract',
    ...each(NUMBERS, (type) => [
      `_*_(${type}, ${type}): ${type} = multiply`,
      `_/_(${type}, ${type}): ${type} = divide`,
    ]),
    ...each('int uint', (type) => `_%_(${type}, ${type}): ${type} = remainder`),
    ...each('int double', (type) => `-_(${type}): ${type} = negate`),
  ],
  'conversions!': [
    ...each('string bytes list(A) map(K,V)', (type) => [`size(${type}): int`, `${type} size(): int`]),
    'type(A): type',
    'dyn(A): dyn',
    ...each(`${NUMBERS} string timestamp duration`, (type) => `int(${type}): int`),
    ...each(`${NUMBERS} string`, (type) => [`uint(${type}): uint`, `double(${type}): double`]),
    ...each('bool string', (type) => `bool(${type}): bool`),
    ...each('bytes string', (type) => `bytes(${type}): bytes`),
    ...each(`${ORDERED} net.IP net.CIDR`, (type) => `string(${type}): string`),
  ],
  'time!': each('timestamp duration', (name) => each(`${name} string int`, (type) => `${name}(${type}): ${name}`)),
  time: [
    ...each('FullYear Month DayOfYear DayOfMonth Date DayOfWeek Hours Minutes Seconds Milliseconds', (part) => [
      `timestamp get${part}(): int`,
      `timestamp get${part}(string): int`,
    ]),
    ...each('Hours Minutes Seconds Milliseconds', (part) => `duration get${part}(): int`),
  ],
  'optionals!': ['optional(A) or(optional(A)): optional(A) = unlessNone', 'optional(A) orValue(A): A = contentOf'],
  optionals: [
    'optional.none(): optional(A)',
    ...each('of ofNonZeroValue', (name) => `optional.${name}(A): optional(A)`),
    'optional(A) value(): A',
    'optional(A) hasValue(): bool',
    ...each('first last', (name) => `list(A) ${name}(): optional(A)`),
    'optional.unwrap(list(optional(A))): list(A)',
    'list(optional(A)) unwrapOpt(): list(A) = unwrap',
  ],
  strings: [
    ...each('contains startsWith endsWith', (name) => `string ${name}(string): bool`),
    'string charAt(int): string',
    ...each('indexOf lastIndexOf', (name) => [`string ${name}(string): int`, `string ${name}(string, int): int`]),
    ...each('lowerAscii upperAscii trim', (name) => `string ${name}(): string`),
    ...each(' ,int', (more) => [
      `string replace(string, string${more}): string`,
      `string split(string${more}): list(string)`,
    ]),
    ...each('int int,int', (params) => `string substring(${params}): string`),
    ...each(' string', (params) => `list(string) join(${params}): string`),
    'strings.quote(string): string',
  ],
  interpolation: ['string format(list(dyn)): string'],
  regex: [
    'matches(string, string): bool',
    'string matches(string): bool',
    'string find(string): string',
    ...each('string string,int', (params) => `string findAll(${params}): list(string)`),
  ],
  lists: [
    ...each('indexOf lastIndexOf', (name) => `list(A) ${name}(A): int`),
    ...each(ORDERED, (type) => [
      `list(${type}) isSorted(): bool`,
      `list(${type}) min(): ${type}`,
      `list(${type}) max(): ${type}`,
      `list(${type}) sort(): list(${type})`,
    ]),
    'list(int) sum(): int',
    'list(uint) sum(): uint = sumUints',
    'list(double) sum(): double = sumDoubles',
    'list(duration) sum(): duration = sumDurations',
    'sets.contains(list(A), list(A)): bool = containsAll',
    ...each('equivalent intersects', (name) => `sets.${name}(list(A), list(A)): bool`),
    'lists.range(int): list(int)',
    'list(A) slice(int, int): list(A)',
    ...each('reverse distinct', (name) => `list(A) ${name}(): list(A)`),
    'list(list(A)) flatten(): list(A)',
    'list(dyn) flatten(int): list(dyn)',
  ],
  quantities: [
    `quantity(string): ${QUANTITY}`,
    'isQuantity(string): bool',
    `sign(${QUANTITY}): int`,
    `${QUANTITY} asInteger(): int`,
    `${QUANTITY} isInteger(): bool`,
    `${QUANTITY} asApproximateFloat(): double`,
    ...each('add sub', (name) => each(`${QUANTITY} int`, (type) => `${QUANTITY} ${name}(${type}): ${QUANTITY}`)),
    ...ordering(QUANTITY),
  ],
  semver: [
    ...each('string string,bool', (params) => [`semver(${params}): ${SEMVER}`, `isSemver(${params}): bool`]),
    ...each('major minor patch', (name) => `${SEMVER} ${name}(): int`),
    ...ordering(SEMVER),
  ],
  urls: [
    'url(string): kubernetes.URL',
    'isURL(string): bool',
    ...each('Scheme Host Hostname Port EscapedPath', (part) => `kubernetes.URL get${part}(): string`),
    'kubernetes.URL getQuery(): map(string, list(string))',
  ],
  network: [
    'ip(string): net.IP',
    'cidr(string): net.CIDR',
    ...each('isIP isCIDR ip.isCanonical', (name) => `${name}(string): bool`),
    'net.IP family(): int',
    ...each('Unspecified Loopback LinkLocalMulticast LinkLocalUnicast GlobalUnicast', (is) => `net.IP is${is}(): bool`),
    ...each('IP CIDR', (kind) => each(`string net.${kind}`, (type) => `net.CIDR contains${kind}(${type}): bool`)),
    'net.CIDR ip(): net.IP = addressOf',
    'net.CIDR masked(): net.CIDR',
    'net.CIDR prefixLength(): int',
  ],
  formats: [
    ...formatNames().map((name) => `format.${name}(): kubernetes.NamedFormat = formatCalled` as const),
    'format.named(string): optional(kubernetes.NamedFormat)',
    'kubernetes.NamedFormat validate(string): optional(list(string))',
  ],
  authorizer: [
    `${AUTHZ}.Authorizer path(string): ${AUTHZ}.PathCheck`,
    `${AUTHZ}.Authorizer group(string): ${AUTHZ}.GroupCheck`,
    `${AUTHZ}.Authorizer serviceAccount(string, string): ${AUTHZ}.Authorizer`,
    `${AUTHZ}.GroupCheck resource(string): ${AUTHZ}.ResourceCheck`,
    ...each(
      'subresource namespace name fieldSelector labelSelector',
      (name) => `${AUTHZ}.ResourceCheck ${name}(string): ${AUTHZ}.ResourceCheck`,
    ),
    ...each('PathCheck ResourceCheck', (stage) => `${AUTHZ}.${stage} check(string): ${AUTHZ}.Decision`),
    ...each('allowed errored', (name) => `${AUTHZ}.Decision ${name}(): bool`),
    ...each('reason error', (name) => `${AUTHZ}.Decision ${name}(): string`),
  ],
});

export const PATCHES: Library = defineLibrary('lib/languages/cel', {
  strings: ['jsonpatch.escapeKey(string): string'],
});

/** `folder` holds the modules that the signatures are listed under. They are read on first use. */
export function defineLibrary<Folder extends string, const Table extends Signatures>(
  folder: Folder,
  signatures: Table & NoInfer<Checked<Folder, Table>>,
): Library {
  let functions: Map<string, Overload[]> | undefined;
  return () => {
    if (functions) return functions;
    functions = new Map();
    for (const [module, texts] of Object.entries<readonly string[]>(signatures)) {
      for (const overload of texts.map((signature) => readOverload(signature, `${folder}/${module}`))) {
        functions.set(overload.name, [...(functions.get(overload.name) ?? []), overload]);
      }
    }
    return functions;
  };
}

function readOverload(signature: string, module: string): Overload {
  const [, receiver, name = '', params, result = '', named] =
    /^(?:([\w.]+(?:\([\w(),]+\))?) )?([^ (]+)\((.*)\): (.+?)(?: = (\w+))?$/.exec(signature) ?? [];
  const exported = named ?? name.slice(name.lastIndexOf('.') + 1);
  return {
    name,
    member: receiver !== undefined,
    params: parseTypes(`${receiver ?? ''} ,${params}`),
    result: parseType(result),
    emit: emitListed(module.replace('!', ''), exported),
    export: exported,
    dynamic: module.endsWith('!'),
  };
}
