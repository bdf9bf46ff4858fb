// Writes a pack. It takes from the project only what judges a manifest: no credential, address, registry or state.

import { bundle } from '../../codegen/bundle.ts';
import { ownModule, VERSION } from '../../codegen/own-files.ts';
import type { ConfiguredPolicy } from '../../project/configured-policies.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import { withClusters } from '../../project/narrow.ts';
import type { Project } from '../../project/project.ts';
import { buildIdOf, projectModule } from '../../project/project-module.ts';
import { headerOf } from './format.ts';

export async function buildPack(project: Project): Promise<{ buildId: string; code: string }> {
  const buildId = buildIdOf(project);
  const clusters = project.fleet.value.clusters.map(publicPart);
  const stages = project.fleet.value.stages?.map(({ name }) => ({ name }));
  const bare = {
    ...withClusters(project, clusters),
    states: new Map(),
    policies: project.policies.map(withoutRegistries),
  };
  const source = projectModule(bare, ['mutate', 'validate'], buildId, [], (module) => ({
    main: `${module.import(ownModule('infra/cli/pack-program'), 'packProgram')}(fleet, ${module.data({ stages, crds: project.crds })})`,
  }));
  const { code } = await bundle({
    projectDir: project.dir,
    projectModule: source,
    minified: true,
    replacements: {
      // A pack stands alone, with no package around it and no compiler in it.
      'infra/codegen/own-files': `export const VERSION = ${JSON.stringify(VERSION)};`,
      'infra/project/load': 'export let loadProject;',
    },
  });
  return { buildId, code: headerOf(buildId) + code };
}

/** Key by key, so that nothing else that a cluster's entry may come to hold is published. */
function publicPart(cluster: ClusterEntry): ClusterEntry {
  const { name, enforcement, labels, stage, failurePolicy, platform, excludeNamespaces, sendSecrets, timeoutSeconds } =
    cluster;
  return { name, enforcement, labels, stage, failurePolicy, platform, excludeNamespaces, sendSecrets, timeoutSeconds };
}

/** The policy keeps its need, by which `check` knows not to run it, and is given no registry. */
function withoutRegistries(configured: ConfiguredPolicy): ConfiguredPolicy {
  const { traits, emit } = configured.instance;
  if (!traits.calls?.length) return configured;
  const instance: ConfiguredPolicy['instance'] = {
    ...configured.instance,
    traits: { ...traits, calls: undefined },
    emit: (module) => `{ ...${emit(module)}, calls: ['registries'] }`,
  };
  return { ...configured, instance };
}
