import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { Diagnostics } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import { loadAuthorizers } from './authorization/index.ts';
import { checkBackground } from './background.ts';
import type { LoadOptions } from './catalog/policy-folder.ts';
import { readPolicyFolder } from './catalog/policy-folder.ts';
import { checkCoherence, checkRegistryCallers } from './coherence.ts';
import { configurePolicies } from './configured-policies.ts';
import { readFleetFile } from './fleet-file.ts';
import type { FleetFile } from './fleet-schema.ts';
import type { Project } from './project.ts';
import { Registries } from './registries.ts';
import { type LoadedState, loadState } from './state/index.ts';

/** Throws a UserError with everything that is wrong. */
export async function loadProject(folder: string, options?: LoadOptions): Promise<Project> {
  // The bundler reports real paths.
  const dir = existsSync(folder) ? realpathSync(folder) : resolve(folder);
  const diagnostics = new Diagnostics();
  const fleet = readFleetFile(dir, diagnostics);
  const names = fleet.value.clusters.map(({ name }) => name);
  const {
    catalog,
    exceptions,
    crds,
    authorizers: custom,
    inputs,
  } = await readPolicyFolder(dir, names, diagnostics, options);
  // A policy that failed to load would come up again as an unknown name.
  if (diagnostics.all.some(({ severity, at }) => severity === 'error' && at?.file !== fleet.at().file))
    diagnostics.throwIfErrors();

  const { clusters } = fleet.value;
  const registries = new Registries(fleet.child('registries'), dir, diagnostics);
  const expectRegistry = registries.expect.bind(registries);
  const policies = configurePolicies(fleet, catalog, { projectDir: dir, diagnostics, clusters, expectRegistry });
  const project: Project = {
    dir,
    fleet,
    catalog,
    crds,
    policies: policies.filter(({ instance }) => ['mutate', 'validate'].includes(instance.traits.phase)),
    generations: policies.filter(({ instance }) => instance.traits.phase === 'generate'),
    cleanups: policies.filter(({ instance }) => instance.traits.phase === 'cleanup'),
    policyExceptions: exceptions,
    registries,
    states: loadStates(fleet, dir, diagnostics),
    authorizers: loadAuthorizers(fleet.child('authorizers'), { projectDir: dir, diagnostics, clusters, custom }),
    codeFiles: inputs,
    warnings: diagnostics.all,
  };
  checkCoherence(project, diagnostics);
  checkBackground(project, diagnostics);
  checkRegistryCallers(project, diagnostics);
  diagnostics.throwIfErrors();
  return project;
}

function loadStates(fleet: Source<FleetFile>, dir: string, diagnostics: Diagnostics): Map<string, LoadedState> {
  const states = new Map<string, LoadedState>();
  // Many clusters may name one snapshot.
  const bySettings = new Map<string, LoadedState>();
  fleet.value.clusters.forEach(({ name, state }, index) => {
    if (!state) return;
    const key = JSON.stringify(state);
    const loaded = bySettings.get(key) ?? loadState(fleet.child('clusters', index, 'state'), dir, diagnostics);
    bySettings.set(key, loaded);
    states.set(name, loaded);
  });
  return states;
}
