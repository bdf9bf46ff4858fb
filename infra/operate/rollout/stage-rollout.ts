// One stage's way through a rollout. Every step may be taken again, so a new run needs only the checkpoints.

import type { Credential } from '../../../lib/fleet/definition.ts';
import { layoutsIn } from '../../../lib/installation/applied.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { Stage } from '../../project/fleet-schema.ts';
import { failureOf, sideBySide } from '../../terminal/side-by-side.ts';
import type { Checkpoint, StageOrigin } from '../installation/checkpoint.ts';
import { Regressions } from './regressions.ts';
import type { Stacks } from './stacks.ts';
import { Undecided, type WatchSettings, watchLog } from './watch.ts';

export interface StageResult {
  result: 'rolled out' | 'unchanged' | 'rolled back' | 'undecided';
  /** Why it was rolled back, or is undecided. */
  reasons: string[];
  /** What the user must still revert, where a GitOps tool applies the objects. */
  revert?: string[];
}

/** One cluster, as far as a rollout acts on it. */
export interface Member {
  name: string;
  cluster?: { prefilter?: boolean };
  readCheckpoint(): Promise<Checkpoint | undefined>;
  writeCheckpoint(checkpoint: Checkpoint): Promise<void>;
  removeCheckpoint(): Promise<void>;
  ownObjects(): Promise<KubernetesObject[]>;
  /** The newest build of the endpoint, where that can be known. */
  runningBuild(stack: StackDescription): Promise<string | undefined>;
  /** Waits until the new build answers. */
  awaitBuild(stack: StackDescription, isFirst: boolean): Promise<void>;
  /** Throws if the cluster's calls do not get through. Gives whether one was made, and so is in the log. */
  probe(stack: StackDescription): Promise<boolean>;
}

/** How a stage's clusters come by their objects. */
export interface Delivery<M extends Member> {
  /** How long `deliver` may wait for others. */
  waitMs: number;
  /** Before the deploy. */
  prepare?(member: M): Promise<void>;
  /** Ends once every cluster holds its new objects, and gives whether any had others. */
  deliver(members: readonly M[], stack: StackDescription, stage: Stage): Promise<boolean>;
  /** Once the stage is found good. */
  finish?(member: M, stack: StackDescription): Promise<void>;
  /** Before the stack goes back. Gives what is left for the user to revert. */
  takeBack(member: M, earlier: readonly KubernetesObject[]): Promise<string | undefined>;
  /** After the stack has gone back. */
  finishTakingBack?(member: M, earlier: readonly KubernetesObject[]): Promise<void>;
}

export interface StageSettings<M extends Member> extends WatchSettings {
  stacks: Stacks;
  delivery: Delivery<M>;
  buildId: string;
  /** Of every cluster in the fleet file. */
  credentials: Record<string, readonly Credential[]>;
  findDeparting(stack: StackDescription): Promise<string[]>;
  lock: { readonly loss: string | undefined };
}

/** For the deploy, the applies and a late log. Past it, the endpoint stops asking the baseline. */
const SLACK_MS = 1_800_000;

export class StageRollout<M extends Member> {
  readonly #settings: StageSettings<M>;
  readonly #stage: Stage;
  readonly #members: readonly M[];
  readonly #earlier = new Map<M, KubernetesObject[]>();
  #stack: StackDescription = {};

  constructor(settings: StageSettings<M>, stage: Stage, members: readonly M[]) {
    this.#settings = settings;
    this.#stage = stage;
    this.#members = members;
  }

  async run(): Promise<StageResult> {
    const { stacks, delivery, buildId, findDeparting } = this.#settings;
    this.#stack = await stacks.describe(this.#stage);
    await stacks.checkAccess?.(this.#stage);
    const departing = await findDeparting(this.#stack);
    const { origin, isResumed } = await this.#checkpoint();
    if (origin.failure) {
      const ended = await this.#rollBack(origin, origin.failure);
      return origin.builds.at(-1) === buildId ? ended : this.run();
    }

    let isChanged = isResumed;
    let reasons: string[];
    try {
      await this.#deploy(origin, departing);
      const since = Date.now();
      this.#demandLock();
      if (await delivery.deliver(this.#members, this.#stack, this.#stage)) isChanged = true;
      isChanged ||= this.#stack.release !== origin.release;
      reasons = isChanged ? await this.#watch(origin, since) : [];
      this.#demandLock();
    } catch (error) {
      if (error instanceof Undecided) return { result: 'undecided', reasons: [error.message] };
      reasons =
        error instanceof UserError ? error.diagnostics.map(({ message }) => message) : [failureOf(error).message];
    }
    if (reasons.length > 0) return this.#rollBack(origin, reasons);
    await this.#each(async (member) => delivery.finish?.(member, this.#stack));
    await this.#each((member) => member.removeCheckpoint());
    return { result: isChanged ? 'rolled out' : 'unchanged', reasons: [] };
  }

  /** Records where to go back to, or takes that from a run that did not finish. */
  async #checkpoint(): Promise<{ origin: StageOrigin; isResumed: boolean }> {
    const { buildId, say } = this.#settings;
    const { name: stage } = this.#stage;
    const { release } = this.#stack;
    const running = release ? await this.#members[0]?.runningBuild(this.#stack) : undefined;
    const found = await this.#each((member) => member.readCheckpoint());
    const unfinished = found.flatMap((each) => (each?.origin.stage === stage ? each.origin : []));
    // If someone has deployed by other means since, it is older than what there is to go back to.
    const inForce = unfinished.filter((each) => !running || each.release === release || each.builds.includes(running));
    // Another build starts from what runs now, so that a failure goes back one release and never two.
    const resumed = inForce.find(({ failure }) => failure) ?? inForce.find(({ builds }) => builds.at(-1) === buildId);
    const [other] = resumed ? [resumed] : unfinished;
    if (other)
      say(`${resumed ? 'going on with' : 'starting over from'} the rollout of ${new Date(other.time).toISOString()}`);
    const origin = resumed ?? { stage, release, time: Date.now(), builds: [...(running ? [running] : []), buildId] };
    await this.#each(async (member) => {
      const own = found[this.#members.indexOf(member)];
      this.#earlier.set(member, own?.origin.time === origin.time ? own.objects : await member.ownObjects());
      await this.#record(member, origin);
    });
    return { origin, isResumed: resumed !== undefined };
  }

  async #deploy({ time }: StageOrigin, departing: readonly string[]): Promise<void> {
    const { stacks, delivery, buildId, watchMs, say } = this.#settings;
    const applied = await this.#each(async (member) => {
      await delivery.prepare?.(member);
      const earlier = layoutsIn(this.#earlier.get(member) ?? []);
      // One that held nothing before the rollout has no baseline, whatever an earlier try has given it.
      return [member.name, earlier.length > 0 ? [...earlier, ...layoutsIn(await member.ownObjects())] : []] as const;
    });
    say(`deploying build ${buildId}${departing.length > 0 ? `, also for ${departing.join(', ')}` : ''}`);
    const isFirst = !this.#stack.release;
    const watch = { since: time, until: Date.now() + delivery.waitMs + watchMs + SLACK_MS };
    this.#demandLock();
    await stacks.deploy(this.#stage, departing, {
      applied: Object.fromEntries(applied),
      watch: watchMs > 0 ? watch : undefined,
    });
    this.#stack = await stacks.describe(this.#stage);
    await this.#each((member) => member.awaitBuild(this.#stack, isFirst));
  }

  async #watch({ builds }: StageOrigin, since: number): Promise<string[]> {
    const { buildId, watchMs, say } = this.#settings;
    if (watchMs === 0) return [];
    say(`watching the decision log for ${watchMs / 1000} s`);
    const regressions = new Regressions(buildId, builds.length > 1 && builds[0] === buildId);
    const mark = async (): Promise<boolean> => (await this.#each((member) => member.probe(this.#stack))).includes(true);
    const arePrefiltered = this.#members.every(({ cluster }) => cluster?.prefilter);
    const reasons = await watchLog(this.#settings, this.#stage, since, regressions, mark, arePrefiltered);
    if (regressions.lacksBaseline)
      say('warning: no earlier build could be asked about some requests, so those count as new');
    return reasons;
  }

  /** The configurations go first, since they bring the earlier plan back at once where the layout has changed. */
  async #rollBack(origin: StageOrigin, reasons: string[]): Promise<StageResult> {
    const { stacks, delivery, credentials, lock, say } = this.#settings;
    if (lock.loss) return { result: 'undecided', reasons: [...reasons, lock.loss] };
    for (const reason of reasons) say(reason);
    say('rolling back');
    const earlier = (member: M): KubernetesObject[] => this.#earlier.get(member) ?? [];
    // A cluster that is out of reach must not keep the bad build in force for the others.
    const [takenBack] = await Promise.allSettled([
      this.#each(async (member) => {
        await this.#record(member, { ...origin, failure: reasons });
        return delivery.takeBack(member, earlier(member));
      }),
    ]);
    const { release } = origin;
    if (release && (await stacks.describe(this.#stage)).release !== release)
      await stacks.rollBack(this.#stage, release, { credentials });
    if (takenBack.status === 'rejected') throw takenBack.reason;
    await this.#each(async (member) => delivery.finishTakingBack?.(member, earlier(member)));
    await this.#each((member) => member.removeCheckpoint());
    const revert = takenBack.value.flatMap((each) => each ?? []);
    return { result: 'rolled back', reasons, ...(revert.length > 0 && { revert }) };
  }

  #record(member: M, origin: StageOrigin): Promise<void> {
    return member.writeCheckpoint({ origin, objects: this.#earlier.get(member) ?? [] });
  }

  #demandLock(): void {
    const { loss } = this.#settings.lock;
    if (loss) throw new Undecided(loss);
  }

  #each<T>(work: (member: M) => Promise<T>): Promise<T[]> {
    return onEach(this.#members, work);
  }
}

/** Lets every cluster finish, and then throws if any failed. */
export async function onEach<M extends Member, T>(
  members: readonly M[],
  work: (member: M) => Promise<T>,
): Promise<T[]> {
  const results = await sideBySide(members, undefined, work);
  const failures = results.flatMap(({ cluster: { name }, failure }) =>
    failure ? { severity: 'error' as const, message: `${name}: ${failure.message}`, help: failure.help } : [],
  );
  if (failures.length > 0) throw new UserError(failures);
  return results.map(({ value }) => value as T);
}
