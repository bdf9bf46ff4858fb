// Written by scripts/generate-run-time.ts. Do not edit.

export {};
declare module '../../codegen/run-time.generated.ts' {
export interface RunTime {
  'lib/languages/cel/access': typeof import('../../../lib/languages/cel/access.ts');
  'lib/languages/cel/arithmetic': typeof import('../../../lib/languages/cel/arithmetic.ts');
  'lib/languages/cel/authorizer': typeof import('../../../lib/languages/cel/authorizer.ts');
  'lib/languages/cel/compare': typeof import('../../../lib/languages/cel/compare.ts');
  'lib/languages/cel/construct': typeof import('../../../lib/languages/cel/construct.ts');
  'lib/languages/cel/conversions': typeof import('../../../lib/languages/cel/conversions.ts');
  'lib/languages/cel/formats': typeof import('../../../lib/languages/cel/formats.ts');
  'lib/languages/cel/interpolation': typeof import('../../../lib/languages/cel/interpolation.ts');
  'lib/languages/cel/lists': typeof import('../../../lib/languages/cel/lists.ts');
  'lib/languages/cel/macros': typeof import('../../../lib/languages/cel/macros.ts');
  'lib/languages/cel/meter': typeof import('../../../lib/languages/cel/meter.ts');
  'lib/languages/cel/network': typeof import('../../../lib/languages/cel/network.ts');
  'lib/languages/cel/optionals': typeof import('../../../lib/languages/cel/optionals.ts');
  'lib/languages/cel/program': typeof import('../../../lib/languages/cel/program.ts');
  'lib/languages/cel/quantities': typeof import('../../../lib/languages/cel/quantities.ts');
  'lib/languages/cel/regex-work': typeof import('../../../lib/languages/cel/regex-work.ts');
  'lib/languages/cel/regex': typeof import('../../../lib/languages/cel/regex.ts');
  'lib/languages/cel/semver': typeof import('../../../lib/languages/cel/semver.ts');
  'lib/languages/cel/strings': typeof import('../../../lib/languages/cel/strings.ts');
  'lib/languages/cel/time': typeof import('../../../lib/languages/cel/time.ts');
  'lib/languages/cel/urls': typeof import('../../../lib/languages/cel/urls.ts');
  'lib/languages/cel/values': typeof import('../../../lib/languages/cel/values.ts');
}
}
