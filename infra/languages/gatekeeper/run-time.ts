// The modules that compiled Gatekeeper policies may call.

import type { Under } from '../../codegen/run-time.ts';

interface Modules {
  'cel-engine': typeof import('../../../lib/languages/gatekeeper/cel-engine.ts');
  constraint: typeof import('../../../lib/languages/gatekeeper/constraint.ts');
  expansion: typeof import('../../../lib/languages/gatekeeper/expansion.ts');
  inventory: typeof import('../../../lib/languages/gatekeeper/inventory.ts');
  mutator: typeof import('../../../lib/languages/gatekeeper/mutator.ts');
  'rego-engine': typeof import('../../../lib/languages/gatekeeper/rego-engine.ts');
}

declare module '../../codegen/run-time.ts' {
  interface RunTime extends Under<'lib/languages/gatekeeper', Modules> {}
}
