import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { FleetFile, Stage } from '../../project/fleet-schema.ts';
import { lastStage } from '../../project/stages.ts';
import { type CloudWatchQuery, readCloudWatch } from '../report/sources.ts';
import { jsonIn, outputOf, relay, type Stacks } from './stacks.ts';

type LogPlace = Pick<CloudWatchQuery, 'logGroups' | 'region'>;

const SERVICE_FILES = ['yml', 'yaml', 'json', 'js', 'cjs', 'mjs', 'ts'].map((ending) => `serverless.${ending}`);

/** Stages on AWS, through the project's own Serverless. */
export class ServerlessStacks implements Stacks {
  readonly #serviceDir: string;
  readonly #program: string;
  readonly #last: Stage;
  readonly #logs = new Map<Stage, LogPlace>();

  constructor(projectDir: string, fleet: Pick<FleetFile, 'stages'>, program?: string) {
    const service = findUpwards(projectDir, SERVICE_FILES);
    if (!service)
      throw new UserError(`no serverless.yml in ${projectDir} or above it`, 'run "pratique init", or give --driver');
    this.#serviceDir = dirname(service);
    this.#program = program ?? findUpwards(this.#serviceDir, ['node_modules/.bin/serverless']) ?? 'serverless';
    this.#last = lastStage(fleet);
  }

  async describe(stage: Stage): Promise<StackDescription> {
    const { logGroups, region, ...stack } = await jsonIn<StackDescription & LogPlace>(
      this.#run(stage, ['pratique-stack']),
      'serverless',
    );
    this.#logs.set(stage, { logGroups, region });
    return stack;
  }

  deploy(stage: Stage, departing: readonly string[]): Promise<void> {
    return relay(this.#run(stage, ['deploy'], departing));
  }

  rollBack(stage: Stage, release: string): Promise<void> {
    return relay(this.#run(stage, ['rollback', '--timestamp', release]));
  }

  async *log(stage: Stage, since: number, until: number): AsyncGenerator<string> {
    if (!this.#logs.has(stage)) await this.describe(stage);
    yield* readCloudWatch({ ...(this.#logs.get(stage) as LogPlace), since, until });
  }

  #run(stage: Stage, args: readonly string[], departing?: readonly string[]): AsyncIterable<string> {
    const choice = stage === this.#last ? [] : ['--stage', stage.name];
    return outputOf([this.#program, ...args, ...choice], this.#serviceDir, departing);
  }
}

function findUpwards(dir: string, names: readonly string[]): string | undefined {
  const found = names.map((name) => join(dir, name)).find((path) => existsSync(path));
  return found ?? (dirname(dir) === dir ? undefined : findUpwards(dirname(dir), names));
}
