// The functions of JMESPath and those that Kyverno adds, and where in lib/languages/jmespath each one is.

import { type Emit, emitListed } from '../../codegen/module-writer.ts';
import { type CamelCase, camelCase, type Exporting, each } from '../../codegen/run-time.ts';

export interface Signature {
  /** Each as `argument` takes it, or `expression` for one that is written with `&`. */
  params: string[];
  variadic: boolean;
  /** Its file in lib/languages/jmespath. */
  module: string;
  emit: Emit;
}

export const FUNCTIONS: ReadonlyMap<string, Signature> = readSignatures({
  operators: ['type(any) = typeOf', 'to_string(any) = toText'],
  collections: [
    'length(string|array|object)',
    'contains(array|string, any)',
    ...each('keys values', (name) => `${name}(object)`),
    'map(expression, array)',
    'to_array(any)',
    'not_null(any...)',
    'merge(object...)',
    'reverse(array|string)',
    ...each('sort min max', (name) => [`${name}(numbers|strings)`, `${name}_by(array, expression)`]),
    'label_match(object, object)',
    'lookup(object|array, string|number)',
    'items(object|array, string, string)',
    'object_from_lists(array, array)',
  ],
  strings: [
    ...each('starts_with ends_with compare equal_fold trim trim_prefix split', (name) => `${name}(string, string)`),
    ...each('to_upper to_lower to_boolean base64_encode base64_decode', (name) => `${name}(string)`),
    ...each('sha256 sha1 md5 path_canonicalize parse_json', (name) => `${name}(string)`),
    'join(string, strings)',
    'replace(string, string, string, number)',
    'replace_all(string, string, string)',
    'truncate(string, number)',
    'pattern_match(string, string|number)',
    'to_number(any)',
  ],
  regex: [
    'regex_match(string, string|number)',
    ...each('all all_literal', (name) => `regex_replace_${name}(string, string|number, string|number)`),
  ],
  arithmetic: [
    ...each('add subtract multiply divide modulo', (name) => `${name}(any, any)`),
    ...each('abs ceil floor', (name) => `${name}(number)`),
    'sum(array)',
    'avg(numbers)',
    'round(number, number)',
  ],
  time: [
    ...each('time_now time_now_utc', (name) => `${name}() = timeNow`),
    ...each('utc to_cron', (name) => `time_${name}(string)`),
    ...each('add parse diff before after truncate', (name) => `time_${name}(string, string)`),
    ...each('since between', (name) => `time_${name}(string, string, string)`),
  ],
  yaml: ['parse_yaml(string)'],
  versions: ['semver_compare(string, string)'],
  random: ['random(string)'],
  images: ['image_normalize(string)'],
  certificates: ['x509_decode(string)'],
});

/** Kyverno's functions that cannot run here, and why. */
export const LACKING: ReadonlyMap<string, string> = new Map([
  ['is_external_url', 'it looks up a host that the request chooses: test the URL with regex_match'],
]);

type ExportIn<Text> = Text extends `${string} = ${infer Named}`
  ? Named
  : Text extends `${infer Name}(${string}`
    ? CamelCase<Name>
    : Text;

/** Each is `name(params)[ = export]`, under its module. The export is the name in camel case unless given. */
function readSignatures<const Table extends Record<string, readonly string[]>>(
  table: Table &
    NoInfer<{
      [File in keyof Table & string]: Exporting<`lib/languages/jmespath/${File}`, ExportIn<Table[File][number]>>;
    }>,
): Map<string, Signature> {
  const signatures = new Map<string, Signature>();
  for (const [file, texts] of Object.entries<readonly string[]>(table)) {
    for (const text of texts) {
      const [, name = '', params, dots, named] = /^(\w+)\((.*?)(\.\.\.)?\)(?: = (\w+))?$/.exec(text) ?? [];
      const emit = emitListed(`lib/languages/jmespath/${file}`, named ?? camelCase(name));
      signatures.set(name, { params: params ? params.split(', ') : [], variadic: Boolean(dots), module: file, emit });
    }
  }
  return signatures;
}
