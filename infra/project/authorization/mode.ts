import type { StateNeed } from '../../../lib/cluster/state.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import type { ExportOf, FileIn } from '../../codegen/run-time.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import type { CustomAuthorizer } from '../../languages/language.ts';
import { firstFew } from '../../terminal/words.ts';

export interface LoadContext {
  projectDir: string;
  diagnostics: Diagnostics;
  /** For a mode, only those that its entry selects. */
  clusters: readonly (Cluster & { state?: object })[];
  custom: readonly CustomAuthorizer[];
}

export interface LoadedMode {
  /** Writes an expression for the Authorizer. */
  emit: Emit;
  reads?: readonly StateNeed[];
  iamStatements?: object[];
}

/** One `type` of entry in the fleet file's `authorizers`. */
export interface Mode<Entry = never> {
  /** Its own keys, beside `type`, `name` and `clusterSelector`. */
  keys?: Record<string, JsonSchema>;
  required?: string[];
  canDeny?: boolean;
  /** Returns undefined after reporting an error. */
  load(entry: Source<Entry>, context: LoadContext): LoadedMode | undefined;
}

/** An Emit that calls an export of a module in lib/authorization with plain data. */
export function callOf<File extends FileIn<'lib/authorization'>>(
  file: File,
  factory: ExportOf<`lib/authorization/${File}`>,
  ...data: unknown[]
): Emit {
  return (module) =>
    `${module.own(`lib/authorization/${file}`, factory)}(${data.map((value) => module.data(value)).join(', ')})`;
}

/** The selected clusters that have no `state`, in words. Empty for none. */
export function clustersWithoutState({ clusters }: LoadContext): string {
  return firstFew(clusters.filter(({ state }) => !state).map(({ name }) => name));
}
