// With a pack, a policy that needs what is not at hand does not run. It is named, and fails nothing.

import type { Cluster } from '../../../lib/fleet/definition.ts';
import { Fleet } from '../../../lib/fleet/fleet.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import { changesCluster, takesLiveState } from '../../../lib/policy/needs.ts';
import type { Policy } from '../../../lib/policy/policy.ts';

export interface Unjudged {
  policy: string;
  /** The rule or binding, where the policy has several. */
  binding?: string;
  needs: keyof typeof LACKS;
  /** Validations may have refused what it would have corrected. */
  mutates: boolean;
}

const LACKS = {
  registry: 'it needs a registry',
  cluster: "it asks the cluster's authorizers",
  state: "it reads the cluster's objects: give --state FILE",
  namespace: "it needs the namespace's labels: add the Namespace to the input, or give --state FILE",
};

export function describeUnjudged({ policy, binding, needs }: Unjudged): string {
  return `[${policy}] ${binding && binding !== policy ? `${binding}: ` : ''}${LACKS[needs]}`;
}

/** A fleet in which such policies find and change nothing. */
export class PartialFleet {
  readonly fleet: Fleet;
  readonly #hasState: boolean;
  #met: Unjudged[] = [];

  constructor({ definition }: Fleet, hasState: boolean) {
    this.#hasState = hasState;
    const policies = definition.policies.map(({ policy, settings }) => ({ policy: this.#standIn(policy), settings }));
    this.fleet = new Fleet({ ...definition, policies });
  }

  /** All that are in force there. */
  unjudgedIn(cluster: Cluster): Unjudged[] {
    const policies = PHASES.flatMap((phase) => this.fleet.plan(cluster, phase).policies);
    return policies.flatMap(({ policy }) => this.#lackOf(policy) ?? []);
  }

  mutates(name: string, binding: string | undefined): boolean {
    const { policies } = this.fleet.definition;
    return policies.some(
      ({ policy }) => policy.phase === 'mutate' && policy.name === name && policy.binding === binding,
    );
  }

  /** Those that would have run since the last call. */
  takeMet(): Unjudged[] {
    return this.#met.splice(0);
  }

  #lackOf({ name, binding, phase, calls, reads }: Policy): Unjudged | undefined {
    const lack = (needs: Unjudged['needs']): Unjudged => ({
      policy: name,
      binding,
      needs,
      mutates: phase === 'mutate',
    });
    if (calls?.length) return lack('registry');
    if (reads.some((need) => takesLiveState(need) && !changesCluster(need))) return lack('cluster');
    return reads.length > 0 && !this.#hasState ? lack('state') : undefined;
  }

  #standIn(policy: Policy): Policy {
    const lack = this.#lackOf(policy);
    if (!lack) return policy;
    const giving = <T>(result: T): T => {
      this.#met.push(lack);
      return result;
    };
    return policy.phase === 'validate'
      ? { ...policy, validate: () => giving([]) }
      : { ...policy, mutate: ({ object }) => giving(object) };
  }
}

export function distinct(all: readonly Unjudged[]): Unjudged[] {
  return [...new Map(all.map((each) => [describeUnjudged(each), each])).values()];
}
