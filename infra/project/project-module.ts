import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StateNeed } from '../../lib/cluster/state.ts';
import { ModuleWriter } from '../codegen/module-writer.ts';
import { CODE_ROOT, VERSION } from '../codegen/own-files.ts';
import { emitBackground, emitCleanups, emitGenerations } from './background.ts';
import { callsIn, needsIn, policiesIn } from './needs.ts';
import { FUNCTIONS, type FunctionName, type Project } from './project.ts';

/** The source of the module that every way of running a project loads, with only what these functions need. */
export function projectModule(
  project: Project,
  functions: readonly FunctionName[],
  buildId: string,
  furtherNeeds: readonly StateNeed[] = [],
  furtherExports?: (module: ModuleWriter) => Record<string, string>,
): string {
  const module = new ModuleWriter();
  const { clusters, exceptions = [] } = project.fleet.value;
  const policies = policiesIn(project, functions);
  const calls = callsIn(project, functions);
  const images = calls.length > 0 && module.constant(project.registries.emit(module, calls));
  const emitted = policies.map(({ instance: { emit, traits } }) =>
    module.constant(
      traits.calls?.length
        ? `${module.own('lib/policy/with-images', 'withImages')}(${emit(module)}, ${images})`
        : emit(module),
    ),
  );
  const settings = module.constant(module.data(policies.map((configured) => configured.settings)));
  const states = clusters.flatMap((cluster) => {
    const state = project.states.get(cluster.name);
    const needs = state ? [...needsIn(project, cluster, functions).reads, ...furtherNeeds] : [];
    return state && needs.length > 0
      ? `[${module.data(cluster.name)}, ${module.constant(`() => ${state.emit(module, needs)}`)}]`
      : [];
  });
  const definition = `{
  buildId: ${module.data(buildId)},
  clusters: ${module.data(clusters.map(({ state: _, context: _context, ...cluster }) => ({ ...cluster, hasLiveState: project.states.get(cluster.name)?.live || undefined })))},
  policies: [${emitted.join(', ')}].map((policy, index) => ({ policy, settings: ${settings}[index] })),
  exceptions: ${module.data(policies.length > 0 ? exceptions : [])},
  customGroups: ${module.data(clusters.some(({ platform }) => platform) ? customGroupsOf(project) : undefined)},
  states: new Map([${states.join(', ')}]),
}`;
  const mutates = policies.some(({ instance }) => instance.traits.phase === 'mutate');
  return module.finish({
    fleet: `new ${module.own('lib/fleet/fleet', 'Fleet')}(${definition})`,
    ...(functions.includes('validate') && {
      preview: mutates ? module.own('lib/admission/preview', 'preview') : 'undefined',
    }),
    ...(functions.includes('authorize') && { authorizers: project.authorizers.emit(module) }),
    ...furtherExports?.(module),
  });
}

function customGroupsOf({ crds }: Project): string[] {
  return [...new Set((crds as { spec: { group: string } }[]).map(({ spec }) => spec.group))].sort();
}

/** Names what a project does. The same files give the same id in any folder and on any machine. */
export function buildIdOf(project: Project): string {
  const inText = (folder: string): string => JSON.stringify(join(folder, '/')).slice(1, -1);
  const background = (module: ModuleWriter): Record<string, string> =>
    project.generations.length + project.cleanups.length > 0 || project.fleet.value.background
      ? {
          generations: emitGenerations(project, module),
          cleanups: emitCleanups(project, module),
          background: emitBackground(project, module),
        }
      : {};
  const generated = projectModule(project, FUNCTIONS, VERSION, [], background)
    .replaceAll(inText(project.dir), '')
    .replaceAll(inText(CODE_ROOT), '')
    .replace(/\.c?[jt]s";$/gm, '');
  const hash = createHash('sha256').update(generated);
  for (const file of project.codeFiles) hash.update(readFileSync(file, 'utf8').replaceAll('\r\n', '\n'));
  return hash.digest('hex').slice(0, 12);
}
