// The modules that compiled Kyverno policies may call.

import { type Emit, emitCallOf, emitListed } from '../../../codegen/module-writer.ts';
import type { Under } from '../../../codegen/run-time.ts';

interface Modules {
  'cel/functions': typeof import('../../../../lib/languages/kyverno/cel/functions.ts');
  'cel/math': typeof import('../../../../lib/languages/kyverno/cel/math.ts');
  'cel/mutating': typeof import('../../../../lib/languages/kyverno/cel/mutating.ts');
  'cel/resources': typeof import('../../../../lib/languages/kyverno/cel/resources.ts');
  'cel/scope': typeof import('../../../../lib/languages/kyverno/cel/scope.ts');
  'cel/utilities': typeof import('../../../../lib/languages/kyverno/cel/utilities.ts');
  'cel/validating': typeof import('../../../../lib/languages/kyverno/cel/validating.ts');
  'cel/yaml': typeof import('../../../../lib/languages/kyverno/cel/yaml.ts');
  'generation/policy': typeof import('../../../../lib/languages/kyverno/generation/policy.ts');
  'generation/rule': typeof import('../../../../lib/languages/kyverno/generation/rule.ts');
  'images/data': typeof import('../../../../lib/languages/kyverno/images/data.ts');
  'images/policy': typeof import('../../../../lib/languages/kyverno/images/policy.ts');
  'images/rule': typeof import('../../../../lib/languages/kyverno/images/rule.ts');
  'rules/cel': typeof import('../../../../lib/languages/kyverno/rules/cel.ts');
  'rules/checks': typeof import('../../../../lib/languages/kyverno/rules/checks.ts');
  'rules/context-entries': typeof import('../../../../lib/languages/kyverno/rules/context-entries.ts');
  'rules/json-patch': typeof import('../../../../lib/languages/kyverno/rules/json-patch.ts');
  'rules/mutating': typeof import('../../../../lib/languages/kyverno/rules/mutating.ts');
  'rules/operators': typeof import('../../../../lib/languages/kyverno/rules/operators.ts');
  'rules/pod-security': typeof import('../../../../lib/languages/kyverno/rules/pod-security.ts');
  'rules/strategic-merge': typeof import('../../../../lib/languages/kyverno/rules/strategic-merge.ts');
  'rules/validating': typeof import('../../../../lib/languages/kyverno/rules/validating.ts');
  variables: typeof import('../../../../lib/languages/kyverno/variables.ts');
}

interface PodSecurityChecks {
  baseline: typeof import('../../../../lib/policies/pod-security/baseline.ts');
  check: typeof import('../../../../lib/policies/pod-security/check.ts');
  restricted: typeof import('../../../../lib/policies/pod-security/restricted.ts');
}

declare module '../../../codegen/run-time.ts' {
  interface RunTime
    extends Under<'lib/languages/kyverno', Modules>,
      Under<'lib/policies/pod-security', PodSecurityChecks> {}
}

/** An export of one of them, as in `rules/checks.denyCheck`. */
export type RunTimeName = { [File in keyof Modules]: `${File}.${keyof Modules[File] & string}` }[keyof Modules];

export function emitCall(name: RunTimeName, ...args: (Emit | undefined)[]): Emit {
  const [file, exported = ''] = name.split('.');
  return emitCallOf(emitListed(`lib/languages/kyverno/${file}`, exported), ...args);
}
