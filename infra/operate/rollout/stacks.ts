import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import type { RolloutFacts } from '../../deploy/builds/rollout-facts.ts';
import { ROLLOUT_VARIABLE } from '../../deploy/builds/rollout-facts.ts';
import { UserError } from '../../input/diagnostics.ts';
import { DEPARTING_VARIABLE } from '../../project/departing-clusters.ts';
import type { Stage } from '../../project/fleet-schema.ts';
import { shellLine } from '../../terminal/shell.ts';

/** Where the stages run. Each call may be made again after an interruption. */
export interface Stacks {
  describe(stage: Stage): Promise<StackDescription>;
  /** Resolves once the new build answers. `departing` are clusters of other stages that it must serve too. */
  deploy(stage: Stage, departing: readonly string[], facts: RolloutFacts): Promise<void>;
  rollBack(stage: Stage, release: string, facts: RolloutFacts): Promise<void>;
  /** Lines of the decision log. It may give more than the time asked for. */
  log(stage: Stage, since: number, until: number): AsyncIterable<string>;
  /** How many calls ended with no line in the log: those that timed out, crashed or were throttled. */
  crashes?(stage: Stage, since: number): Promise<number>;
  /** Throws unless `log` and `crashes` may be read. */
  checkAccess?(stage: Stage): Promise<void>;
}

/** Those of one region. */
export interface RegionStacks extends Stacks {
  remove(stage: Stage): Promise<void>;
}

/** Tells a driver which of a stage's regions is meant. */
const REGION_VARIABLE = 'PRATIQUE_REGION';

/** Stages that a program of the user's runs, such as `pratique serve` behind a load balancer. */
export class DrivenStacks implements RegionStacks {
  readonly #program: string;
  readonly #cwd: string;
  readonly #region: string | undefined;

  constructor(program: string, cwd: string, region?: string) {
    this.#program = program;
    this.#cwd = cwd;
    this.#region = region;
  }

  describe({ name }: Stage): Promise<StackDescription> {
    return jsonIn(this.#run(['describe', name]), this.#program);
  }

  deploy({ name }: Stage, departing: readonly string[], facts: RolloutFacts): Promise<void> {
    return relay(this.#run(['deploy', name], variablesFor(departing, facts)));
  }

  rollBack({ name }: Stage, release: string, facts: RolloutFacts): Promise<void> {
    return relay(this.#run(['rollback', name, release], variablesFor(undefined, facts)));
  }

  remove({ name }: Stage): Promise<void> {
    return relay(this.#run(['remove', name]));
  }

  log({ name }: Stage, since: number): AsyncIterable<string> {
    return this.#run(['log', name, new Date(since).toISOString()]);
  }

  #run(args: readonly string[], variables: NodeJS.ProcessEnv = variablesFor()): AsyncIterable<string> {
    return outputOf([this.#program, ...args], this.#cwd, { ...variables, [REGION_VARIABLE]: this.#region });
  }
}

/** What is not given is unset, so that none is taken from the user's own environment. */
export function variablesFor(departing?: readonly string[], facts?: RolloutFacts): NodeJS.ProcessEnv {
  return { [DEPARTING_VARIABLE]: departing?.join(','), [ROLLOUT_VARIABLE]: JSON.stringify(facts) };
}

/** The lines that a program prints, with no shell in between. Its standard error is ours. */
export async function* outputOf(
  words: readonly string[],
  cwd: string,
  variables: NodeJS.ProcessEnv = {},
): AsyncGenerator<string> {
  const [program = '', ...args] = words;
  const env = { ...process.env, ...variables };
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(child, 'close').then(
    ([code]) => code !== 0 && `${shellLine(words)} failed`,
    (error: NodeJS.ErrnoException) => `cannot run ${program}: ${error.code}`,
  );
  yield* createInterface({ input: child.stdout });
  const failure = await ended;
  if (failure) throw new UserError(failure);
}

export async function relay(lines: AsyncIterable<string>): Promise<void> {
  for await (const line of lines) console.error(line);
}

/** From the first line that starts an object, since a tool may print a notice before it. */
export async function jsonIn<T>(lines: AsyncIterable<string>, program: string): Promise<T> {
  const printed: string[] = [];
  try {
    for await (const line of lines) printed.push(line);
    return JSON.parse(printed.slice(printed.findIndex((line) => line.startsWith('{'))).join('\n'));
  } catch (error) {
    // Serverless prints its errors there.
    for (const line of printed) console.error(line);
    throw error instanceof UserError
      ? error
      : new UserError(`${program} printed no JSON object that describes the stage`);
  }
}
