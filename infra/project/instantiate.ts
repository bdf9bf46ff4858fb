import type { Cleanups } from '../../lib/background/cleanup/pass.ts';
import type { Generations } from '../../lib/background/generation/pass.ts';
import type { PolicyWithSettings } from '../../lib/fleet/definition.ts';
import { Fleet } from '../../lib/fleet/fleet.ts';
import { bundle } from '../codegen/bundle.ts';
import { importCode } from '../codegen/import-code.ts';
import { ModuleWriter } from '../codegen/module-writer.ts';
import { NAMESPACES } from '../kubernetes/special-kinds.ts';
import type { LoadedPolicy } from '../prefilter/doubts.ts';
import { emitCleanups, emitGenerations } from './background.ts';
import { withImageSource } from './image-source.ts';
import { policiesIn } from './needs.ts';
import { FUNCTIONS, type Project } from './project.ts';
import { buildIdOf, projectModule } from './project-module.ts';

export type ProjectModule = typeof import('pratique:project');

/** The project module in this process, for the commands that run the engine without HTTP. */
export async function instantiate(project: Project): Promise<ProjectModule> {
  // With no API server to apply namespace selectors, their labels come from state.
  const source = projectModule(project, FUNCTIONS, buildIdOf(project), [NAMESPACES]);
  const loaded = await importModule<ProjectModule>('project', source, project);
  const { definition } = loaded.fleet;
  const policies = policiesIn(project, FUNCTIONS).map(({ instance, policy, at }, index): LoadedPolicy => {
    return {
      ...(definition.policies[index] as PolicyWithSettings),
      prefilter: instance.prefilter,
      at: instance.at ?? policy.at ?? at,
    };
  });
  return {
    ...loaded,
    fleet: withImageSource(new Fleet({ ...definition, policies }), () => project.registries.asUser()),
  };
}

/** The project's generations in this process. */
export async function instantiateGenerations(project: Project): Promise<Generations> {
  const module = new ModuleWriter();
  const source = module.finish({ generations: emitGenerations(project, module) });
  return (await importModule<{ generations: Generations }>('generations', source, project)).generations;
}

/** The project's cleanups in this process. */
export async function instantiateCleanups(project: Project): Promise<Cleanups> {
  const module = new ModuleWriter();
  const source = module.finish({ cleanups: emitCleanups(project, module) });
  return (await importModule<{ cleanups: Cleanups }>('cleanups', source, project)).cleanups;
}

async function importModule<T>(name: string, source: string, { dir, codeFiles }: Project): Promise<T> {
  const { code, sourceMap } = await bundle({ projectDir: dir, projectModule: source, sourceMap: codeFiles.length > 0 });
  return importCode<T>(name, code, sourceMap);
}
