// The modules that compiled JMESPath may call.

import type { Under } from '../../codegen/run-time.ts';

interface Modules {
  arithmetic: typeof import('../../../lib/languages/jmespath/arithmetic.ts');
  certificates: typeof import('../../../lib/languages/jmespath/certificates.ts');
  collections: typeof import('../../../lib/languages/jmespath/collections.ts');
  images: typeof import('../../../lib/languages/jmespath/images.ts');
  operators: typeof import('../../../lib/languages/jmespath/operators.ts');
  random: typeof import('../../../lib/languages/jmespath/random.ts');
  regex: typeof import('../../../lib/languages/jmespath/regex.ts');
  strings: typeof import('../../../lib/languages/jmespath/strings.ts');
  time: typeof import('../../../lib/languages/jmespath/time.ts');
  versions: typeof import('../../../lib/languages/jmespath/versions.ts');
  yaml: typeof import('../../../lib/languages/jmespath/yaml.ts');
}

declare module '../../codegen/run-time.ts' {
  interface RunTime extends Under<'lib/languages/jmespath', Modules> {}
}
