// Which of the fleet file's stages a run of Serverless is about.

import { join } from 'node:path';
import { isRecord } from '../../../lib/json/json.ts';
import { Diagnostics, UserError } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { parseDocuments } from '../../input/yaml.ts';
import { fleetFileName } from '../../project/fleet-file.ts';
import type { FleetFile, Stage } from '../../project/fleet-schema.ts';
import { findRegion } from '../../project/regions.ts';
import { findStage, lastStage } from '../../project/stages.ts';
import { readStack } from './deployed-stack.ts';
import type { CliOptions, Serverless } from './serverless.ts';

export interface StageChoice {
  /** For the `initialize` hook. Serverless reads its options again after it has made the plugins, so it cannot be sooner. */
  useStack(): Promise<void>;
  /** Only here does a wrong choice fail, so that the stack of a stage that has left the file can still be removed. */
  stageIn(fleet: FleetFile): Stage;
}

/**
 * Points Serverless at the stage's stack and region. The last stage's stack is the one that serverless.yml itself names,
 * so that a project keeps its stack when it adds stages.
 */
export function chooseStage(projectDir: string, serverless: Serverless, options: CliOptions): StageChoice {
  const usual = serverless.service.provider.stage;
  const asked = options.stage ?? options.s;
  const region = options.region ?? options.r;
  const stages = readStagesLeniently(projectDir);
  const isLast = asked === undefined || (asked === usual && !stages.some(({ name }) => name === asked));
  const stage = isLast ? stages.at(-1) : stages.find(({ name }) => name === asked);
  const regions = regionNamesIn(stage);
  const home = regions[0] ?? stage?.region;
  const own = region && regions.includes(region) ? region : home;
  if (typeof own === 'string') serverless.extendConfiguration(['provider', 'region'], own);

  const useUsualStage = (): void => {
    options.stage = usual;
    // Serverless has already named the functions after the stage that was asked for.
    const { service, functions } = serverless.service;
    for (const [key, settings] of Object.entries(functions))
      if (settings?.name === `${service}-${asked}-${key}`) settings.name = `${service}-${usual}-${key}`;
  };

  return {
    async useStack() {
      if (stage && stage === stages.at(-1) && !isLast) useUsualStage();
      if (regions.length > 0) serverless.service.provider.stackName = await stackNameIn(serverless, own === home);
    },
    stageIn(fleet) {
      if (!fleet.stages?.length) return lastStage(fleet);
      const chosen = isLast ? lastStage(fleet) : findStage(fleet, asked);
      if (chosen === lastStage(fleet) && fleet.stages.slice(0, -1).some(({ name }) => name === usual)) {
        const message = `the stage "${usual}" of serverless.yml names the stack of the last stage, and "${usual}" is not the last`;
        throw new UserError(message, 'rename that stage in fleet.yaml, or move it to the end');
      }
      if (region && chosen.region && region !== chosen.region) {
        throw new UserError(`stage "${chosen.name}" is in ${chosen.region}, not ${region}`, 'leave out --region');
      }
      if (region && chosen.regions) findRegion(chosen, region);
      return chosen;
    },
  };
}

/**
 * The region that a project began in has the plain name, and a later one has its own name added. A stack keeps its name
 * when the order of the regions changes.
 */
async function stackNameIn(serverless: Serverless, isHome: boolean): Promise<string> {
  const provider = serverless.getProvider('aws');
  const plain = provider.naming.getStackName();
  const regional = `${plain}-${provider.getRegion()}`;
  const [usual, other] = isHome ? [plain, regional] : [regional, plain];
  try {
    return (await readStack(provider, other)) ? other : usual;
  } catch (error) {
    if (['package', 'print'].includes(serverless.processedInput.commands[0] ?? '')) return usual;
    throw error;
  }
}

export function regionNamesIn(stage: Record<string, unknown> | undefined): string[] {
  const regions: unknown[] = Array.isArray(stage?.regions) ? stage.regions : [];
  return regions.map((region) => String(isRecord(region) ? region.name : region));
}

/** `rollback` and `remove` must find their stack even when the rest of the file is broken. */
export function readStagesLeniently(projectDir: string): Record<string, unknown>[] {
  try {
    const text = readText(join(projectDir, fleetFileName(projectDir)));
    const fleet = parseDocuments(text, '', new Diagnostics(), 'pratique')[0]?.value;
    return isRecord(fleet) && Array.isArray(fleet.stages) ? fleet.stages.filter(isRecord) : [];
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}
