// The modules that compiled CEL may call.

import type { Under } from '../../codegen/run-time.ts';

interface Modules {
  access: typeof import('../../../lib/languages/cel/access.ts');
  arithmetic: typeof import('../../../lib/languages/cel/arithmetic.ts');
  authorizer: typeof import('../../../lib/languages/cel/authorizer.ts');
  compare: typeof import('../../../lib/languages/cel/compare.ts');
  construct: typeof import('../../../lib/languages/cel/construct.ts');
  conversions: typeof import('../../../lib/languages/cel/conversions.ts');
  formats: typeof import('../../../lib/languages/cel/formats.ts');
  interpolation: typeof import('../../../lib/languages/cel/interpolation.ts');
  lists: typeof import('../../../lib/languages/cel/lists.ts');
  macros: typeof import('../../../lib/languages/cel/macros.ts');
  meter: typeof import('../../../lib/languages/cel/meter.ts');
  network: typeof import('../../../lib/languages/cel/network.ts');
  optionals: typeof import('../../../lib/languages/cel/optionals.ts');
  quantities: typeof import('../../../lib/languages/cel/quantities.ts');
  regex: typeof import('../../../lib/languages/cel/regex.ts');
  semver: typeof import('../../../lib/languages/cel/semver.ts');
  strings: typeof import('../../../lib/languages/cel/strings.ts');
  time: typeof import('../../../lib/languages/cel/time.ts');
  urls: typeof import('../../../lib/languages/cel/urls.ts');
  values: typeof import('../../../lib/languages/cel/values.ts');
}

declare module '../../codegen/run-time.ts' {
  interface RunTime extends Under<'lib/languages/cel', Modules> {}
}
