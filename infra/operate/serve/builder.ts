// The program that `attemptBuild` starts. It builds the project once, sends the result, and exits.

import { type Diagnostic, diagnosticsOf } from '../../input/diagnostics.ts';
import { filesRead } from '../../input/files.ts';
import { namedDeparting } from '../../project/departing-clusters.ts';
import { buildHandlers } from '../../project/handlers.ts';
import { loadProject } from '../../project/load.ts';
import { inStage } from '../../project/narrow.ts';
import { buildIdOf } from '../../project/project-module.ts';
import { findStage } from '../../project/stages.ts';
import type { Attempt, BuildSettings } from './build.ts';

async function build({ projectDir, stage }: BuildSettings): Promise<Omit<Attempt, 'filesRead'>> {
  let warnings: readonly Diagnostic[] = [];
  try {
    const whole = await loadProject(projectDir);
    warnings = whole.warnings;
    const project =
      stage === undefined ? whole : inStage(whole, findStage(whole.fleet.value, stage), namedDeparting() ?? []);
    const { buildId, code } = await buildHandlers(project, buildIdOf(whole));
    const open = project.fleet.value.clusters.find(({ credentials }) => !credentials?.length);
    return { build: { buildId, code, dir: project.dir, openCluster: open?.name }, diagnostics: warnings };
  } catch (error) {
    const diagnostics = diagnosticsOf(error);
    if (!diagnostics) throw error;
    return { diagnostics: [...warnings, ...diagnostics] };
  }
}

const attempt: Attempt = { ...(await build(JSON.parse(process.argv[2] as string))), filesRead: [...filesRead] };
// It exits outright, since a policy may have left a timer running.
process.send?.(attempt, () => process.exit());
