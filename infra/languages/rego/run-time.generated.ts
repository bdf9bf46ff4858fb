// Written by scripts/generate-run-time.ts. Do not edit.

export {};
declare module '../../codegen/run-time.generated.ts' {
export interface RunTime {
  'lib/languages/rego/built-ins/collections': typeof import('../../../lib/languages/rego/built-ins/collections.ts');
  'lib/languages/rego/built-ins/encodings': typeof import('../../../lib/languages/rego/built-ins/encodings.ts');
  'lib/languages/rego/built-ins/glob': typeof import('../../../lib/languages/rego/built-ins/glob.ts');
  'lib/languages/rego/built-ins/hashes': typeof import('../../../lib/languages/rego/built-ins/hashes.ts');
  'lib/languages/rego/built-ins/json-paths': typeof import('../../../lib/languages/rego/built-ins/json-paths.ts');
  'lib/languages/rego/built-ins/json': typeof import('../../../lib/languages/rego/built-ins/json.ts');
  'lib/languages/rego/built-ins/network': typeof import('../../../lib/languages/rego/built-ins/network.ts');
  'lib/languages/rego/built-ins/numbers': typeof import('../../../lib/languages/rego/built-ins/numbers.ts');
  'lib/languages/rego/built-ins/objects': typeof import('../../../lib/languages/rego/built-ins/objects.ts');
  'lib/languages/rego/built-ins/regex': typeof import('../../../lib/languages/rego/built-ins/regex.ts');
  'lib/languages/rego/built-ins/semver': typeof import('../../../lib/languages/rego/built-ins/semver.ts');
  'lib/languages/rego/built-ins/sprintf': typeof import('../../../lib/languages/rego/built-ins/sprintf.ts');
  'lib/languages/rego/built-ins/strings': typeof import('../../../lib/languages/rego/built-ins/strings.ts');
  'lib/languages/rego/built-ins/time': typeof import('../../../lib/languages/rego/built-ins/time.ts');
  'lib/languages/rego/built-ins/types': typeof import('../../../lib/languages/rego/built-ins/types.ts');
  'lib/languages/rego/built-ins/units': typeof import('../../../lib/languages/rego/built-ins/units.ts');
  'lib/languages/rego/built-ins/uri': typeof import('../../../lib/languages/rego/built-ins/uri.ts');
  'lib/languages/rego/built-ins/yaml': typeof import('../../../lib/languages/rego/built-ins/yaml.ts');
  'lib/languages/rego/decimal': typeof import('../../../lib/languages/rego/decimal.ts');
  'lib/languages/rego/float': typeof import('../../../lib/languages/rego/float.ts');
  'lib/languages/rego/join': typeof import('../../../lib/languages/rego/join.ts');
  'lib/languages/rego/meter': typeof import('../../../lib/languages/rego/meter.ts');
  'lib/languages/rego/print': typeof import('../../../lib/languages/rego/print.ts');
  'lib/languages/rego/statements': typeof import('../../../lib/languages/rego/statements.ts');
  'lib/languages/rego/values': typeof import('../../../lib/languages/rego/values.ts');
}
}
