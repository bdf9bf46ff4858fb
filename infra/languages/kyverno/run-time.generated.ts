// Written by scripts/generate-run-time.ts. Do not edit.

export {};
declare module '../../codegen/run-time.generated.ts' {
export interface RunTime {
  'lib/languages/kyverno/cel/autogen': typeof import('../../../lib/languages/kyverno/cel/autogen.ts');
  'lib/languages/kyverno/cel/functions': typeof import('../../../lib/languages/kyverno/cel/functions.ts');
  'lib/languages/kyverno/cel/globals': typeof import('../../../lib/languages/kyverno/cel/globals.ts');
  'lib/languages/kyverno/cel/math': typeof import('../../../lib/languages/kyverno/cel/math.ts');
  'lib/languages/kyverno/cel/mutating': typeof import('../../../lib/languages/kyverno/cel/mutating.ts');
  'lib/languages/kyverno/cel/resources': typeof import('../../../lib/languages/kyverno/cel/resources.ts');
  'lib/languages/kyverno/cel/scope': typeof import('../../../lib/languages/kyverno/cel/scope.ts');
  'lib/languages/kyverno/cel/utilities': typeof import('../../../lib/languages/kyverno/cel/utilities.ts');
  'lib/languages/kyverno/cel/validating': typeof import('../../../lib/languages/kyverno/cel/validating.ts');
  'lib/languages/kyverno/cel/yaml': typeof import('../../../lib/languages/kyverno/cel/yaml.ts');
  'lib/languages/kyverno/generation/cleanup': typeof import('../../../lib/languages/kyverno/generation/cleanup.ts');
  'lib/languages/kyverno/generation/policy': typeof import('../../../lib/languages/kyverno/generation/policy.ts');
  'lib/languages/kyverno/generation/predecessor': typeof import('../../../lib/languages/kyverno/generation/predecessor.ts');
  'lib/languages/kyverno/generation/rule': typeof import('../../../lib/languages/kyverno/generation/rule.ts');
  'lib/languages/kyverno/images/attestors': typeof import('../../../lib/languages/kyverno/images/attestors.ts');
  'lib/languages/kyverno/images/data': typeof import('../../../lib/languages/kyverno/images/data.ts');
  'lib/languages/kyverno/images/findings': typeof import('../../../lib/languages/kyverno/images/findings.ts');
  'lib/languages/kyverno/images/places': typeof import('../../../lib/languages/kyverno/images/places.ts');
  'lib/languages/kyverno/images/policy': typeof import('../../../lib/languages/kyverno/images/policy.ts');
  'lib/languages/kyverno/images/rule': typeof import('../../../lib/languages/kyverno/images/rule.ts');
  'lib/languages/kyverno/review': typeof import('../../../lib/languages/kyverno/review.ts');
  'lib/languages/kyverno/rules/anchors': typeof import('../../../lib/languages/kyverno/rules/anchors.ts');
  'lib/languages/kyverno/rules/cel': typeof import('../../../lib/languages/kyverno/rules/cel.ts');
  'lib/languages/kyverno/rules/checks': typeof import('../../../lib/languages/kyverno/rules/checks.ts');
  'lib/languages/kyverno/rules/computed-patch': typeof import('../../../lib/languages/kyverno/rules/computed-patch.ts');
  'lib/languages/kyverno/rules/conditions': typeof import('../../../lib/languages/kyverno/rules/conditions.ts');
  'lib/languages/kyverno/rules/context-entries': typeof import('../../../lib/languages/kyverno/rules/context-entries.ts');
  'lib/languages/kyverno/rules/filters': typeof import('../../../lib/languages/kyverno/rules/filters.ts');
  'lib/languages/kyverno/rules/json-patch': typeof import('../../../lib/languages/kyverno/rules/json-patch.ts');
  'lib/languages/kyverno/rules/matching': typeof import('../../../lib/languages/kyverno/rules/matching.ts');
  'lib/languages/kyverno/rules/mutating': typeof import('../../../lib/languages/kyverno/rules/mutating.ts');
  'lib/languages/kyverno/rules/operators': typeof import('../../../lib/languages/kyverno/rules/operators.ts');
  'lib/languages/kyverno/rules/overlay': typeof import('../../../lib/languages/kyverno/rules/overlay.ts');
  'lib/languages/kyverno/rules/patterns': typeof import('../../../lib/languages/kyverno/rules/patterns.ts');
  'lib/languages/kyverno/rules/pod-security': typeof import('../../../lib/languages/kyverno/rules/pod-security.ts');
  'lib/languages/kyverno/rules/roles': typeof import('../../../lib/languages/kyverno/rules/roles.ts');
  'lib/languages/kyverno/rules/rule': typeof import('../../../lib/languages/kyverno/rules/rule.ts');
  'lib/languages/kyverno/rules/scalar-patterns': typeof import('../../../lib/languages/kyverno/rules/scalar-patterns.ts');
  'lib/languages/kyverno/rules/strategic-merge': typeof import('../../../lib/languages/kyverno/rules/strategic-merge.ts');
  'lib/languages/kyverno/rules/validating': typeof import('../../../lib/languages/kyverno/rules/validating.ts');
  'lib/languages/kyverno/state': typeof import('../../../lib/languages/kyverno/state.ts');
  'lib/languages/kyverno/ttl': typeof import('../../../lib/languages/kyverno/ttl.ts');
  'lib/languages/kyverno/upkeep': typeof import('../../../lib/languages/kyverno/upkeep.ts');
  'lib/languages/kyverno/variables': typeof import('../../../lib/languages/kyverno/variables.ts');
}
}
