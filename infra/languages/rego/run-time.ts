// The modules that compiled Rego may call.

import type { Under } from '../../codegen/run-time.ts';

interface Modules {
  'built-ins/collections': typeof import('../../../lib/languages/rego/built-ins/collections.ts');
  'built-ins/encodings': typeof import('../../../lib/languages/rego/built-ins/encodings.ts');
  'built-ins/glob': typeof import('../../../lib/languages/rego/built-ins/glob.ts');
  'built-ins/hashes': typeof import('../../../lib/languages/rego/built-ins/hashes.ts');
  'built-ins/json': typeof import('../../../lib/languages/rego/built-ins/json.ts');
  'built-ins/json-paths': typeof import('../../../lib/languages/rego/built-ins/json-paths.ts');
  'built-ins/network': typeof import('../../../lib/languages/rego/built-ins/network.ts');
  'built-ins/numbers': typeof import('../../../lib/languages/rego/built-ins/numbers.ts');
  'built-ins/objects': typeof import('../../../lib/languages/rego/built-ins/objects.ts');
  'built-ins/regex': typeof import('../../../lib/languages/rego/built-ins/regex.ts');
  'built-ins/semver': typeof import('../../../lib/languages/rego/built-ins/semver.ts');
  'built-ins/sprintf': typeof import('../../../lib/languages/rego/built-ins/sprintf.ts');
  'built-ins/strings': typeof import('../../../lib/languages/rego/built-ins/strings.ts');
  'built-ins/time': typeof import('../../../lib/languages/rego/built-ins/time.ts');
  'built-ins/types': typeof import('../../../lib/languages/rego/built-ins/types.ts');
  'built-ins/units': typeof import('../../../lib/languages/rego/built-ins/units.ts');
  'built-ins/uri': typeof import('../../../lib/languages/rego/built-ins/uri.ts');
  'built-ins/yaml': typeof import('../../../lib/languages/rego/built-ins/yaml.ts');
  decimal: typeof import('../../../lib/languages/rego/decimal.ts');
  join: typeof import('../../../lib/languages/rego/join.ts');
  meter: typeof import('../../../lib/languages/rego/meter.ts');
  statements: typeof import('../../../lib/languages/rego/statements.ts');
  values: typeof import('../../../lib/languages/rego/values.ts');
}

declare module '../../codegen/run-time.ts' {
  interface RunTime extends Under<'lib/languages/rego', Modules> {}
}
