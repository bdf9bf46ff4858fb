import type { DeclaredException } from '../../lib/fleet/definition.ts';
import type { Diagnostic } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import type { CatalogPolicy } from '../languages/language.ts';
import type { LoadedAuthorizers } from './authorization/index.ts';
import type { ConfiguredPolicy } from './configured-policies.ts';
import type { FleetFile } from './fleet-schema.ts';
import type { Registries } from './registries.ts';
import type { LoadedState } from './state/index.ts';

/** A folder with fleet.yaml and policies/, read and checked. */
export interface Project {
  dir: string;
  fleet: Source<FleetFile>;
  catalog: ReadonlyMap<string, CatalogPolicy>;
  /** Those that judge requests. */
  policies: readonly ConfiguredPolicy[];
  /** Those that act between requests. */
  generations: readonly ConfiguredPolicy[];
  cleanups: readonly ConfiguredPolicy[];
  /** The exceptions under policies/. One name may come several times, for different clusters. */
  policyExceptions: readonly DeclaredException[];
  /** The CustomResourceDefinitions under policies/. */
  crds: readonly unknown[];
  /** By cluster name. */
  states: ReadonlyMap<string, LoadedState>;
  registries: Registries;
  authorizers: LoadedAuthorizers;
  /** The TypeScript files and all that they import. */
  codeFiles: readonly string[];
  warnings: readonly Diagnostic[];
}

export const FUNCTIONS = ['mutate', 'validate', 'authorize'] as const;
export type FunctionName = (typeof FUNCTIONS)[number];
