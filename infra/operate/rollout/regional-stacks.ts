// A stage's stacks in all its regions, as one.

import { remembered } from '../../../lib/support/remembered.ts';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import type { RolloutFacts } from '../../deploy/builds/rollout-facts.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { Stage } from '../../project/fleet-schema.ts';
import { findRegion, regionsOf } from '../../project/regions.ts';
import { failureOf } from '../../terminal/side-by-side.ts';
import type { RegionStacks, Stacks } from './stacks.ts';

type Region = string | undefined;

export class RegionalStacks implements Stacks {
  readonly #make: (region: Region) => RegionStacks;
  readonly #only: string | undefined;
  readonly #byRegion = new Map<Region, RegionStacks>();

  /** `make` gets no region for a stage that has no `regions`. With `only`, the other regions are never called. */
  constructor(make: (region: Region) => RegionStacks, only?: string) {
    this.#make = make;
    this.#only = only;
  }

  /** The release names that of each region which has one, as in `eu-west-1=123&eu-central-1=456`. */
  async describe(stage: Stage): Promise<StackDescription> {
    if (!stage.regions) return this.#in(undefined).describe(stage);
    const all = await Promise.all(
      this.#regionsOf(stage).map(async (region) => ({ region, ...(await this.#in(region).describe(stage)) })),
    );
    const deployed = all.filter(({ release }) => release);
    const releases = new URLSearchParams(
      deployed.map(({ region, release }): [string, string] => [region as string, release as string]),
    );
    const isKnown = deployed.every(({ clusters }) => clusters);
    const clusters = isKnown ? [...new Set(deployed.flatMap((each) => each.clusters ?? []))] : undefined;
    return { release: String(releases) || undefined, url: all[0]?.url, clusters };
  }

  /** Home goes first, since its DNS record must become one of several before another can join it. */
  async deploy(stage: Stage, departing: readonly string[], facts: RolloutFacts): Promise<void> {
    for (const region of this.#regionsOf(stage)) await this.#in(region).deploy(stage, departing, facts);
  }

  /** In the other order. A region that the failed rollout added is removed, or it would go on taking calls. */
  async rollBack(stage: Stage, release: string, facts: RolloutFacts): Promise<void> {
    if (!stage.regions) return this.#in(undefined).rollBack(stage, release, facts);
    const earlier = new URLSearchParams(release);
    const failures: string[] = [];
    for (const region of this.#regionsOf(stage).reverse()) {
      try {
        const wanted = earlier.get(region as string);
        const { release: present } = await this.#in(region).describe(stage);
        if (present && present !== wanted)
          await (wanted ? this.#in(region).rollBack(stage, wanted, facts) : this.#in(region).remove(stage));
      } catch (error) {
        // One that is out of reach must not keep the bad build in the others.
        failures.push(`${region}: ${failureOf(error).message}`);
      }
    }
    if (failures.length > 0) throw new UserError(failures.map((message) => ({ severity: 'error', message })));
  }

  async *log(stage: Stage, since: number, until: number): AsyncGenerator<string> {
    for (const region of this.#regionsOf(stage)) yield* this.#in(region).log(stage, since, until);
  }

  async crashes(stage: Stage, since: number): Promise<number> {
    const counts = await Promise.all(
      this.#regionsOf(stage).map((region) => this.#in(region).crashes?.(stage, since) ?? 0),
    );
    return counts.reduce((total, count) => total + count);
  }

  async checkAccess(stage: Stage): Promise<void> {
    for (const region of this.#regionsOf(stage)) await this.#in(region).checkAccess?.(stage);
  }

  #regionsOf(stage: Stage): Region[] {
    if (!stage.regions) return [undefined];
    return (this.#only ? [findRegion(stage, this.#only)] : regionsOf(stage)).map(({ name }) => name);
  }

  #in(region: Region): RegionStacks {
    return remembered(this.#byRegion, region, () => this.#make(region));
  }
}
