// The program that `attemptBuild` starts. It builds the project once, sends the result, and exits.

import { buildProject } from '../../deploy/builds/build.ts';
import { filesOf } from '../../deploy/builds/files.ts';
import { type Diagnostic, diagnosticsOf } from '../../input/diagnostics.ts';
import { filesRead } from '../../input/files.ts';
import { namedDeparting } from '../../project/departing-clusters.ts';
import { loadProject } from '../../project/load.ts';
import { inStage } from '../../project/narrow.ts';
import { FUNCTIONS } from '../../project/project.ts';
import { buildIdOf } from '../../project/project-module.ts';
import { findStage } from '../../project/stages.ts';
import type { Attempt, BuildSettings } from './build.ts';
import { deployLocally } from './kept-builds.ts';
import { endWith } from './watchdog.ts';

async function build({ projectDir, stage }: BuildSettings): Promise<Omit<Attempt, 'filesRead'>> {
  let warnings: readonly Diagnostic[] = [];
  try {
    const whole = await loadProject(projectDir);
    warnings = whole.warnings;
    const project =
      stage === undefined ? whole : inStage(whole, findStage(whole.fleet.value, stage), namedDeparting() ?? []);
    const { build: built } = await buildProject(project, buildIdOf(whole));
    const { deployment, warnings: notes } = deployLocally(project.dir, stage, built);
    const files = Object.assign({}, ...FUNCTIONS.map((name) => filesOf(deployment, name)));
    const open = project.fleet.value.clusters.find(({ credentials }) => !credentials?.length);
    return {
      build: { buildId: built.id, files, dir: project.dir, openCluster: open?.name },
      diagnostics: [...warnings, ...notes.map((message) => ({ severity: 'warning' as const, message }))],
    };
  } catch (error) {
    const diagnostics = diagnosticsOf(error);
    if (!diagnostics) throw error;
    return { diagnostics: [...warnings, ...diagnostics] };
  }
}

endWith(Number(process.argv[3]));
const attempt: Attempt = { ...(await build(JSON.parse(process.argv[2] as string))), filesRead: [...filesRead] };
// It exits outright, since a policy may have left a timer running.
process.send?.(attempt, () => process.exit());
