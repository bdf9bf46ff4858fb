import { setTimeout as sleep } from 'node:timers/promises';
import { allWebhooks, readApplied } from '../../../lib/installation/applied.ts';
import { isConfiguration } from '../../../lib/installation/names.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import { layoutOf } from '../../deploy/edits/layout.ts';
import { describeEdit, unsafeUnderS1 } from '../../deploy/edits/unsafe-edits.ts';
import { readerObjectsFor } from '../../deploy/manifests/reader-role.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { Stage } from '../../project/fleet-schema.ts';
import { failureOf, sideBySide } from '../../terminal/side-by-side.ts';
import { plural } from '../../terminal/words.ts';
import { applyTo, probe, wantedObjects } from '../apply/apply.ts';
import { deployedBuild } from '../apply/status.ts';
import type { Diagnosis } from '../installation/diagnosis.ts';
import { isFailure } from '../installation/diagnosis.ts';
import type { Installation } from '../installation/installation.ts';
import { examine } from '../installation/installation.ts';
import { portable, pruneObjects, putObjects, readOwnObjects, restoreObjects } from '../installation/own-objects.ts';
import { type Checkpoint, readCheckpoint, removeCheckpoint, type StageOrigin, writeCheckpoint } from './checkpoint.ts';
import { addressOptions, findDeparting, type Member, type RolloutSettings } from './members.ts';
import { rightsOfBoth } from './rights.ts';
import { Signals } from './signals.ts';

export interface StageResult {
  result: 'rolled out' | 'unchanged' | 'rolled back';
  /** Why it was rolled back. */
  reasons: string[];
}

const MIN_BASELINE_MS = 15 * 60_000;
const MAX_POLL_MS = 15_000;
const BUILD_WAIT_MS = 60_000;

/** One stage's way through a rollout. Every step may be taken again, so a new run needs only the checkpoints. */
export class StageRollout {
  readonly #settings: RolloutSettings;
  readonly #stage: Stage;
  readonly #members: readonly Member[];
  readonly #earlier = new Map<Member, KubernetesObject[]>();
  #stack: StackDescription = {};
  /** When this run's deploy ended. Until then the log may be that of an earlier try. */
  #deployedAt = 0;

  constructor(settings: RolloutSettings, stage: Stage, members: readonly Member[]) {
    this.#settings = settings;
    this.#stage = stage;
    this.#members = members;
  }

  async run(): Promise<StageResult> {
    this.#stack = await this.#settings.stacks.describe(this.#stage);
    const departing = await findDeparting(this.#settings, this.#stage, this.#stack);
    const { origin, isResumed } = await this.#checkpoint();
    let isChanged: boolean;
    try {
      isChanged = (await this.#advance(departing)) || isResumed || this.#stack.release !== origin.release;
      if (isChanged) await this.#watch(origin);
    } catch (error) {
      const reasons =
        error instanceof UserError ? error.diagnostics.map(({ message }) => message) : [failureOf(error).message];
      await this.#rollBack(origin, reasons);
      return { result: 'rolled back', reasons };
    }
    await this.#each(async (member) => {
      const wanted = await wantedObjects(await this.#examine(member));
      await putObjects(
        member,
        wanted.filter((object) => !isConfiguration(object)),
      );
      await pruneObjects(member, await readOwnObjects(member), wanted);
      await removeCheckpoint(member);
    });
    return { result: isChanged ? 'rolled out' : 'unchanged', reasons: [] };
  }

  /** Records where to go back to, or takes that from a run that did not finish. */
  async #checkpoint(): Promise<{ origin: StageOrigin; isResumed: boolean }> {
    const { name: stage } = this.#stage;
    const { release } = this.#stack;
    const [first] = this.#members;
    const running = release && first ? await deployedBuild(await this.#examine(first)) : undefined;
    // If someone has deployed by other means since, it is older than what there is to go back to.
    const holds = (found: Checkpoint | undefined): found is Checkpoint =>
      found?.origin.stage === stage &&
      (!running || found.origin.release === release || found.origin.builds.includes(running));
    const found = await this.#each(readCheckpoint);
    const resumed = found.find(holds)?.origin;
    if (resumed) this.#say(`going on with the rollout of ${new Date(resumed.time).toISOString()}`);
    const base = resumed ?? { stage, release, time: Date.now(), builds: running ? [running] : [] };
    const origin = { ...base, builds: [...new Set([...base.builds, this.#settings.fleet.definition.buildId])] };
    await this.#each(async (member) => {
      const own = found[this.#members.indexOf(member)];
      const objects = holds(own) ? own.objects : (await readOwnObjects(member)).map(portable);
      this.#earlier.set(member, objects);
      await writeCheckpoint(member, { origin, objects });
    });
    return { origin, isResumed: resumed !== undefined };
  }

  /** Whether any cluster changed. */
  async #advance(departing: readonly string[]): Promise<boolean> {
    const { project, fleet, stacks } = this.#settings;
    const warnings = await this.#each(async (member) => {
      const { cluster, client } = member;
      await putObjects(member, rightsOfBoth(await readOwnObjects(member), readerObjectsFor(project, cluster)));
      const scopes = allWebhooks(await readApplied(client)).flatMap((webhook) => webhookAddress(webhook).scope ?? []);
      return scopes.some((scope) => scope.startsWith('s1.')) ? unsafeUnderS1(layoutOf(project, fleet, cluster)) : [];
    });
    for (const warning of new Set(warnings.flat().map(describeEdit))) this.#say(`warning: ${warning}`);

    this.#say(
      `deploying build ${fleet.definition.buildId}${departing.length > 0 ? `, also for ${departing.join(', ')}` : ''}`,
    );
    const isFirst = !this.#stack.release;
    await stacks.deploy(this.#stage, departing);
    this.#deployedAt = Date.now();
    this.#stack = await stacks.describe(this.#stage);

    this.#say(`applying to ${plural(this.#members.length, 'cluster')}`);
    const results = await this.#each(async (member) => {
      const installation = await this.#examine(member);
      await awaitBuild(installation, isFirst);
      const wanted = await wantedObjects(installation);
      const objects = [...rightsOfBoth(await readOwnObjects(member), wanted), ...wanted.filter(isConfiguration)];
      const { result, checks } = await applyTo(installation, objects);
      this.#demandHealth(member, checks);
      return result;
    });
    return results.includes('applied');
  }

  /** Throws when the log, or a last probe, shows trouble. */
  async #watch({ release, time }: StageOrigin): Promise<void> {
    const { stacks, watchMs, tolerance } = this.#settings;
    if (watchMs === 0) return;
    const read = (since: number, until: number): Promise<Signals> =>
      Signals.of(stacks.log(this.#stage, since, until), since, until);
    const end = Date.now() + watchMs;
    this.#say(`watching the decision log for ${watchMs / 1000} s`);
    const before = release ? await read(time - Math.max(watchMs, MIN_BASELINE_MS), time) : new Signals();
    for (;;) {
      const isLast = Date.now() >= end;
      const since = await read(this.#deployedAt, Date.now());
      const jumps = since.jumpsSince(before, tolerance);
      if (jumps.length > 0) throw new UserError(jumps.map((message) => ({ severity: 'error', message })));
      if (isLast) {
        this.#say(
          since.calls > 0
            ? `${plural(since.calls, 'call')}, and no jump in denials or errors`
            : 'warning: no call came in that time',
        );
        break;
      }
      await sleep(Math.max(0, Math.min(watchMs / 10, MAX_POLL_MS, end - Date.now())));
    }
    await this.#each(async (member) => this.#demandHealth(member, await probe(await this.#examine(member), false)));
  }

  /** The configurations go first, since the earlier build may not know a cluster or its token. Rights go last. */
  async #rollBack({ release }: StageOrigin, reasons: readonly string[]): Promise<void> {
    const { stacks } = this.#settings;
    for (const reason of reasons) this.#say(reason);
    this.#say('rolling back');
    const restore = (isWanted: (object: KubernetesObject) => boolean): Promise<unknown> =>
      this.#each((member) => restoreObjects(member, this.#earlier.get(member) ?? [], isWanted));
    // A cluster that is out of reach must not keep the bad build in force for the others.
    const unrestored = await restore(isConfiguration).then(
      () => undefined,
      (error: unknown) => error,
    );
    if (release && (await stacks.describe(this.#stage)).release !== release)
      await stacks.rollBack(this.#stage, release);
    if (unrestored) throw unrestored;
    await restore((object) => !isConfiguration(object));
    await this.#each(removeCheckpoint);
  }

  #demandHealth({ cluster }: Member, checks: readonly Diagnosis[]): void {
    const failure = checks.find(isFailure);
    if (failure) throw new UserError(failure.message, failure.fix);
    for (const { status, message } of checks) if (status === 'warn') this.#say(`warning: ${cluster.name}: ${message}`);
  }

  #examine({ cluster, client, context }: Member): Promise<Installation> {
    const { project, fleet, kubeconfig } = this.#settings;
    const options = { ...addressOptions(this.#settings, this.#stage, this.#stack), kubeconfig, context };
    return examine({ project, fleet, cluster, client, options });
  }

  /** Lets every cluster finish, and then throws if any failed. */
  async #each<T>(work: (member: Member) => Promise<T>): Promise<T[]> {
    const named = this.#members.map((member) => ({ name: member.cluster.name, member }));
    const outcomes = await sideBySide(named, undefined, ({ member }) => work(member));
    const failures = outcomes.flatMap(({ cluster: { name }, failure }) =>
      failure ? { severity: 'error' as const, message: `${name}: ${failure.message}`, help: failure.help } : [],
    );
    if (failures.length > 0) throw new UserError(failures);
    return outcomes.map(({ value }) => value as T);
  }

  #say(line: string): void {
    this.#settings.say(this.#stage.name ? `${this.#stage.name}: ${line}` : line);
  }
}

/** An earlier build may answer for a moment after a deploy, and a new stack's name may take as long to resolve. */
async function awaitBuild(installation: Installation, isFirst: boolean): Promise<void> {
  const { buildId, target } = installation;
  for (const end = Date.now() + BUILD_WAIT_MS; ; await sleep(2000)) {
    const build = await deployedBuild(installation);
    const isLate = Date.now() > end;
    // Where this machine cannot ask, the probe is the judge.
    if (build === buildId || (!build && (isLate || !isFirst))) return;
    if (isLate) throw new UserError(`${target.baseUrl} runs build ${build}, not the new one`);
  }
}
