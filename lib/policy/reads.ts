// Expressions are synchronous. One that needs something from the cluster stops, and runs again once that has come.

import type { ClusterState } from '../cluster/state.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import type { Context } from './policy.ts';

class Waiting {
  constructor(readonly done: Promise<unknown>) {}
}

/** What one policy has read from the cluster for one request. */
export class Reads {
  #answers: Map<string, unknown> | undefined;

  constructor(readonly context: Context) {}

  /** Only for code that runs under `settle`. */
  demand<T>(key: string, read: (state: ClusterState) => Promise<T>): T {
    this.#answers ??= new Map();
    const answers = this.#answers;
    if (answers.has(key)) return answers.get(key) as T;
    throw new Waiting(read(this.context.state).then((answer) => answers.set(key, answer)));
  }

  /** The request's Namespace, by its name. */
  namespace(name: string): KubernetesObject | undefined {
    return this.demand('namespace', (state) => state.get({ apiVersion: 'v1', kind: 'Namespace', name }));
  }
}

/** Gives a promise only if `run` reads the cluster. It may be called several times, so its effects must come last. */
export function settle<T>(run: () => T): T | Promise<T> {
  try {
    return run();
  } catch (thrown) {
    if (thrown instanceof Waiting) return thrown.done.then(() => settle(run));
    throw thrown;
  }
}
