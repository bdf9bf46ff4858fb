import type { StateSource } from '../cluster/state.ts';
import { freezeJson } from '../json/json.ts';
import type { Policy } from '../policy/policy.ts';
import { remembered } from '../support/remembered.ts';
import { type Cluster, cappedEnforcement, type FleetDefinition, type PolicyWithSettings } from './definition.ts';
import { holdsIn, policiesOf } from './exceptions.ts';
import { withForgedOwners } from './forged-owners.ts';
import { type Phase, Plan, type PlannedPolicy } from './plan.ts';
import { applySettings } from './settings.ts';

const NO_PARAMS = Object.freeze({});

/** Resolves a cluster when it first calls, so that a cold start does not grow with the fleet. */
export class Fleet {
  readonly definition: FleetDefinition;
  readonly #clusters: ReadonlyMap<string, Cluster>;
  readonly #plans = { mutate: new Map<Cluster, Plan>(), validate: new Map<Cluster, Plan>() };
  readonly #applied = new Map<PolicyWithSettings, Policy>();
  readonly #states = new Map<Cluster, StateSource | undefined>();

  constructor(definition: FleetDefinition) {
    this.definition = definition;
    this.#clusters = new Map(definition.clusters.map((cluster) => [cluster.name, cluster]));
  }

  cluster(name: string): Cluster | undefined {
    return this.#clusters.get(name);
  }

  plan(cluster: Cluster, phase: Phase): Plan {
    return remembered(this.#plans[phase], cluster, () => {
      const policies = this.definition.policies.filter(
        ({ policy, settings }) => policy.phase === phase && holdsIn(settings, cluster),
      );
      const inCluster = this.definition.exceptions.filter((exception) => holdsIn(exception, cluster));
      const planned = policies.map((configured): PlannedPolicy => {
        const policy = remembered(this.#applied, configured, () =>
          applySettings(configured.policy, configured.settings),
        );
        const exceptions = inCluster.filter((exception) => policiesOf(exception).includes(policy.name));
        return {
          policy: exceptions.length > 0 ? withForgedOwners(policy, exceptions) : policy,
          settings: configured.settings,
          params: freezeJson(configured.settings.params ?? NO_PARAMS),
          action: cappedEnforcement(configured.settings, cluster),
          exceptions,
        };
      });
      return new Plan(freezeJson(cluster), phase, planned);
    });
  }

  state(cluster: Cluster): StateSource | undefined {
    return remembered(this.#states, cluster, () => this.definition.states.get(cluster.name)?.());
  }
}
