import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import type { TargetOptions } from '../../deploy/manifests/target.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { ClusterEntry, Stage } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { addressesOf } from '../../project/regions.ts';
import { endpointOf, stageOf } from '../../project/stages.ts';
import { probe } from '../apply/apply.ts';
import { type Checkpoint, readCheckpoint, removeCheckpoint, writeCheckpoint } from '../installation/checkpoint.ts';
import { type Diagnosis, isFailure } from '../installation/diagnosis.ts';
import { callEndpoint } from '../installation/endpoint.ts';
import { examine, type Installation } from '../installation/installation.ts';
import { portable, readOwnObjects } from '../installation/own-objects.ts';
import { probeCluster } from '../installation/probe.ts';
import { deployedBuild, regionsWithoutBuild } from '../installation/regions.ts';
import type { Member } from './stage-rollout.ts';

export interface RolloutContext {
  project: Project;
  fleet: Fleet;
  kubeconfig?: string;
  caFile?: string;
  /** Only this one is deployed, and the clusters are pointed at it. */
  region?: string;
  say(line: string): void;
}

const BUILD_WAIT_MS = 60_000;

/** A stack's own URL counts only where the fleet file gives the stage no address. */
export function addressOptions(
  { project, caFile, region }: RolloutContext,
  stage: Stage,
  { url }: StackDescription,
): TargetOptions {
  const endpoint = endpointOf(project.fleet.value, stage);
  const isNamed = endpoint.url || endpoint.domain || addressesOf(project.fleet.value, stage).length > 0;
  return { url: isNamed ? undefined : url, caFile, region: stage.regions && region };
}

/** A real cluster in a rollout. */
export class ClusterMember implements Member {
  readonly name: string;
  readonly cluster: ClusterEntry;
  readonly client: KubernetesClient;
  readonly #rollout: RolloutContext;
  readonly #context: string;

  constructor(rollout: RolloutContext, cluster: ClusterEntry, client: KubernetesClient, context: string) {
    this.name = cluster.name;
    this.cluster = cluster;
    this.client = client;
    this.#rollout = rollout;
    this.#context = context;
  }

  readCheckpoint(): Promise<Checkpoint | undefined> {
    return readCheckpoint(this);
  }

  writeCheckpoint(checkpoint: Checkpoint): Promise<void> {
    return writeCheckpoint(this, checkpoint);
  }

  removeCheckpoint(): Promise<void> {
    return removeCheckpoint(this);
  }

  async ownObjects(): Promise<KubernetesObject[]> {
    return (await readOwnObjects(this)).map(portable);
  }

  async runningBuild(stack: StackDescription): Promise<string | undefined> {
    const installation = await this.examine(stack);
    return (await deployedBuild(installation)) ?? (await probeCluster(installation)).build;
  }

  /** An earlier build may answer for a moment after a deploy, and a new stack's name may take as long to resolve. */
  async awaitBuild(stack: StackDescription, isFirst: boolean): Promise<void> {
    const installation = await this.examine(stack);
    for (const end = Date.now() + BUILD_WAIT_MS; ; await sleep(2000)) {
      const build = await deployedBuild(installation);
      const isLate = Date.now() > end;
      // Where this machine cannot ask, the probe is the judge.
      const isThere = build === installation.buildId || (!build && (isLate || !isFirst));
      const lacking = isThere
        ? !installation.region && (await regionsWithoutBuild(installation))
        : `${installation.target.baseUrl} runs build ${build}`;
      if (!lacking) return;
      if (isLate) throw new UserError(`the new build does not answer everywhere: ${lacking}`);
    }
  }

  async probe(stack: StackDescription): Promise<boolean> {
    const installation = await this.examine(stack);
    const checks = await probe(installation, false);
    this.demandHealth(checks);
    // A call that is turned away is logged too.
    const isProbed = checks.some(({ subject, status }) => subject === 'probe' && status === 'ok');
    return isProbed || (await callEndpoint(installation, '/validate/-'))?.status === 401;
  }

  demandHealth(checks: readonly Diagnosis[]): void {
    const failure = checks.find(isFailure);
    if (failure) throw new UserError(failure.message, failure.fix);
    for (const { status, message } of checks)
      if (status === 'warn') this.#rollout.say(`warning: ${this.name}: ${message}`);
  }

  examine(stack: StackDescription): Promise<Installation> {
    const { project, fleet, kubeconfig } = this.#rollout;
    const { cluster, client } = this;
    const address = addressOptions(this.#rollout, stageOf(project.fleet.value, cluster), stack);
    return examine({ project, fleet, cluster, client, options: { ...address, kubeconfig, context: this.#context } });
  }
}
