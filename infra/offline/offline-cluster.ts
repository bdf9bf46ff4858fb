import type { JudgeInputs } from '../../lib/background/offline/judge.ts';
import { SnapshotState } from '../../lib/cluster/snapshot.ts';
import type { StateSource } from '../../lib/cluster/state.ts';
import { type Cluster, timeoutSecondsOf } from '../../lib/fleet/definition.ts';
import type { Fleet } from '../../lib/fleet/fleet.ts';
import { PHASES } from '../../lib/fleet/plan.ts';
import type { KubernetesObject } from '../../lib/kubernetes/types.ts';
import { messageOf } from '../../lib/support/errors.ts';
import { NAMESPACES } from '../kubernetes/special-kinds.ts';

type OfflineSettings = Pick<OfflineCluster, 'fleet' | 'cluster' | 'now' | 'crds'> & { state: StateSource | undefined };

/** The cluster as an offline command knows it: its state, and the Namespaces that the input brings. */
export class OfflineCluster {
  readonly fleet: Fleet;
  readonly cluster: Cluster;
  readonly now: Date;
  readonly crds: readonly unknown[];
  readonly #state: StateSource | undefined;
  readonly #namespaces = new Map<string | undefined, StateSource>();
  readonly #selectsNamespaces: boolean;

  constructor({ fleet, cluster, now, crds, state }: OfflineSettings) {
    this.fleet = fleet;
    this.cluster = cluster;
    this.now = now;
    this.crds = crds;
    this.#state = state;
    this.#selectsNamespaces = PHASES.some((phase) =>
      fleet.plan(cluster, phase).policies.some(({ policy }) => policy.match.namespaceSelector),
    );
  }

  addNamespace(namespace: KubernetesObject): void {
    this.#namespaces.set(namespace.metadata.name, new SnapshotState([namespace]));
  }

  /** `failedReads` fills as policies run. */
  async inputsFor(namespace: string | undefined): Promise<{ inputs: JudgeInputs; failedReads: Set<string> }> {
    const { fleet, cluster, now } = this;
    const failedReads = new Set<string>();
    const signal = AbortSignal.timeout(timeoutSecondsOf(cluster) * 1000);
    // Labels that cannot be read matter only to a policy that needs them, which is then skipped and reported.
    const found =
      namespace && this.#selectsNamespaces
        ? await this.#observed(new Set())
            .get({ ...NAMESPACES, name: namespace }, signal)
            .catch(() => undefined)
        : undefined;
    const namespaceLabels = found && (found.metadata.labels ?? {});
    return { inputs: { fleet, cluster, now, state: this.#observed(failedReads), namespaceLabels }, failedReads };
  }

  #observed(failedReads: Set<string>): StateSource {
    const read = async <T>(
      source: StateSource | undefined,
      ask: (source: StateSource) => Promise<T> | undefined,
    ): Promise<T> => {
      try {
        const answer = source && ask(source);
        if (!answer) throw new Error('this takes live state');
        return await answer;
      } catch (error) {
        failedReads.add(messageOf(error));
        throw error;
      }
    };
    return {
      get: (query, signal) =>
        read((query.kind === NAMESPACES.kind && this.#namespaces.get(query.name)) || this.#state, (source) =>
          source.get(query, signal),
        ),
      list: (query, signal) => read(this.#state, (source) => source.list(query, signal)),
      checkAccess: (question, signal) => read(this.#state, (source) => source.checkAccess?.(question, signal)),
    };
  }
}
