import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import type { RolloutFacts } from '../../deploy/builds/rollout-facts.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { FleetFile, Stage } from '../../project/fleet-schema.ts';
import { lastStage } from '../../project/stages.ts';
import { readCloudWatch } from '../report/sources.ts';
import type { FunctionsPlace } from './crashes.ts';
import { countCrashes } from './crashes.ts';
import type { RegionStacks } from './stacks.ts';
import { jsonIn, outputOf, relay, variablesFor } from './stacks.ts';

const SERVICE_FILES = ['yml', 'yaml', 'json', 'js', 'cjs', 'mjs', 'ts'].map((ending) => `serverless.${ending}`);

/** Stages on AWS, through the project's own Serverless. */
export class ServerlessStacks implements RegionStacks {
  readonly #serviceDir: string;
  readonly #program: string;
  readonly #last: Stage;
  readonly #region: string | undefined;
  readonly #places = new Map<Stage, FunctionsPlace>();
  readonly #isDeployed = new Set<Stage>();

  constructor(projectDir: string, fleet: Pick<FleetFile, 'stages'>, region?: string, program?: string) {
    const service = findUpwards(projectDir, SERVICE_FILES);
    if (!service)
      throw new UserError(`no serverless.yml in ${projectDir} or above it`, 'run "pratique init", or give --driver');
    this.#serviceDir = dirname(service);
    this.#program = program ?? findUpwards(this.#serviceDir, ['node_modules/.bin/serverless']) ?? 'serverless';
    this.#last = lastStage(fleet);
    this.#region = region;
  }

  async describe(stage: Stage): Promise<StackDescription> {
    const { functions, region, profile, ...stack } = await jsonIn<StackDescription & FunctionsPlace>(
      this.#run(stage, ['pratique-stack']),
      'serverless',
    );
    this.#places.set(stage, { functions, region, profile });
    if (stack.release) this.#isDeployed.add(stage);
    return stack;
  }

  deploy(stage: Stage, departing: readonly string[], facts: RolloutFacts): Promise<void> {
    return relay(this.#run(stage, ['deploy'], departing, facts));
  }

  /** The plugin takes the newest credentials from the stack. */
  rollBack(stage: Stage, release: string): Promise<void> {
    return relay(this.#run(stage, ['rollback', '--timestamp', release]));
  }

  remove(stage: Stage): Promise<void> {
    return relay(this.#run(stage, ['remove']));
  }

  async *log(stage: Stage, since: number, until: number): AsyncGenerator<string> {
    const { functions, region, profile } = await this.#placeOf(stage);
    const logGroups = functions.map((name) => `/aws/lambda/${name}`);
    yield* readCloudWatch({ logGroups, region, profile, since, until, mayBeMissing: !this.#isDeployed.has(stage) });
  }

  async crashes(stage: Stage, since: number): Promise<number> {
    return countCrashes(await this.#placeOf(stage), since);
  }

  async checkAccess(stage: Stage): Promise<void> {
    const now = Date.now();
    for await (const _ of this.log(stage, now, now));
    await this.crashes(stage, now - 120_000);
  }

  async #placeOf(stage: Stage): Promise<FunctionsPlace> {
    if (!this.#places.has(stage)) await this.describe(stage);
    return this.#places.get(stage) as FunctionsPlace;
  }

  #run(
    stage: Stage,
    args: readonly string[],
    departing?: readonly string[],
    facts?: RolloutFacts,
  ): AsyncIterable<string> {
    const region = this.#region ? ['--region', this.#region] : [];
    const choice = stage === this.#last ? [] : ['--stage', stage.name];
    return outputOf([this.#program, ...args, ...choice, ...region], this.#serviceDir, variablesFor(departing, facts));
  }
}

function findUpwards(dir: string, names: readonly string[]): string | undefined {
  const found = names.map((name) => join(dir, name)).find((path) => existsSync(path));
  return found ?? (dirname(dir) === dir ? undefined : findUpwards(dirname(dir), names));
}
