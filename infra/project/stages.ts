// The fleet file's `stages`. Each is one stack, which serves only its own clusters.

import { type Diagnostics, didYouMean, UserError } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import type { ClusterEntry, Endpoint, FleetFile, Stage } from './fleet-schema.ts';

/** A project without stages is one stage, which has no name. */
const ONLY_STAGE: Stage = Object.freeze({ name: '' });

/** In rollout order. */
export function stagesOf({ stages }: Pick<FleetFile, 'stages'>): readonly Stage[] {
  return stages?.length ? stages : [ONLY_STAGE];
}

export function lastStage(fleet: Pick<FleetFile, 'stages'>): Stage {
  return stagesOf(fleet).at(-1) as Stage;
}

export function stageOf(fleet: FleetFile, cluster: Pick<ClusterEntry, 'stage'>): Stage {
  return fleet.stages?.find(({ name }) => name === cluster.stage) ?? lastStage(fleet);
}

export function findStage({ stages = [] }: Pick<FleetFile, 'stages'>, name: string): Stage {
  const found = stages.find((stage) => stage.name === name);
  if (found) return found;
  throw new UserError(`no stage named ${JSON.stringify(name)}`, adviseOnStage(name, stages));
}

/** The last stage is the stack that the project had before it had stages, so the top-level address is its own. */
export function endpointOf(fleet: FleetFile, stage: Stage): Endpoint {
  const { throttle, maxRoutes, alarmTopicArn, vpc, caFile } = fleet.endpoint ?? {};
  return {
    ...(stage === lastStage(fleet) ? fleet.endpoint : { throttle, maxRoutes, alarmTopicArn, vpc, caFile }),
    ...stage.endpoint,
  };
}

export function checkStages(fleet: Source<FleetFile>, diagnostics: Diagnostics): void {
  const { stages = [], clusters } = fleet.value;
  clusters.forEach(({ stage }, index) => {
    if (stage === undefined || stages.some(({ name }) => name === stage)) return;
    diagnostics.error(fleet.at('clusters', index, 'stage'), `no stage named "${stage}"`, adviseOnStage(stage, stages));
  });
  const owners = new Map<string, string>();
  stages.forEach((stage, index) => {
    const { domain, mutualTls, url } = endpointOf(fleet.value, stage);
    for (const address of [domain, mutualTls?.domain, url]) {
      const owner = address && owners.get(address);
      if (owner && owner !== stage.name) {
        const message = `stages "${owner}" and "${stage.name}" both have the address ${address}`;
        diagnostics.error(fleet.at('stages', index, 'endpoint'), message, 'each stack needs its own');
      }
      if (address) owners.set(address, stage.name);
    }
  });
}

function adviseOnStage(typed: string, stages: readonly Stage[]): string {
  const names = stages.map(({ name }) => name);
  if (names.length === 0) return 'fleet.yaml has no "stages"';
  return didYouMean(typed, names) ?? `the stages are ${names.join(', ')}`;
}
