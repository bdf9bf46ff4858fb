// Written by scripts/generate-run-time.ts. Do not edit.

export {};
declare module '../../codegen/run-time.generated.ts' {
export interface RunTime {
  'lib/languages/gatekeeper/cel-engine': typeof import('../../../lib/languages/gatekeeper/cel-engine.ts');
  'lib/languages/gatekeeper/constraint': typeof import('../../../lib/languages/gatekeeper/constraint.ts');
  'lib/languages/gatekeeper/expansion': typeof import('../../../lib/languages/gatekeeper/expansion.ts');
  'lib/languages/gatekeeper/inventory': typeof import('../../../lib/languages/gatekeeper/inventory.ts');
  'lib/languages/gatekeeper/location': typeof import('../../../lib/languages/gatekeeper/location.ts');
  'lib/languages/gatekeeper/match': typeof import('../../../lib/languages/gatekeeper/match.ts');
  'lib/languages/gatekeeper/mutator': typeof import('../../../lib/languages/gatekeeper/mutator.ts');
  'lib/languages/gatekeeper/rego-engine': typeof import('../../../lib/languages/gatekeeper/rego-engine.ts');
}
}
