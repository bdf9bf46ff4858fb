// Written by scripts/generate-run-time.ts. Do not edit.

export {};
declare module '../../codegen/run-time.generated.ts' {
export interface RunTime {
  'lib/languages/jmespath/amounts': typeof import('../../../lib/languages/jmespath/amounts.ts');
  'lib/languages/jmespath/arithmetic': typeof import('../../../lib/languages/jmespath/arithmetic.ts');
  'lib/languages/jmespath/certificates': typeof import('../../../lib/languages/jmespath/certificates.ts');
  'lib/languages/jmespath/collections': typeof import('../../../lib/languages/jmespath/collections.ts');
  'lib/languages/jmespath/images': typeof import('../../../lib/languages/jmespath/images.ts');
  'lib/languages/jmespath/meter': typeof import('../../../lib/languages/jmespath/meter.ts');
  'lib/languages/jmespath/operators': typeof import('../../../lib/languages/jmespath/operators.ts');
  'lib/languages/jmespath/random': typeof import('../../../lib/languages/jmespath/random.ts');
  'lib/languages/jmespath/regex': typeof import('../../../lib/languages/jmespath/regex.ts');
  'lib/languages/jmespath/strings': typeof import('../../../lib/languages/jmespath/strings.ts');
  'lib/languages/jmespath/time': typeof import('../../../lib/languages/jmespath/time.ts');
  'lib/languages/jmespath/versions': typeof import('../../../lib/languages/jmespath/versions.ts');
  'lib/languages/jmespath/wildcard': typeof import('../../../lib/languages/jmespath/wildcard.ts');
  'lib/languages/jmespath/yaml': typeof import('../../../lib/languages/jmespath/yaml.ts');
}
}
