// One rollout at a time. The lock is a Lease in each cluster, which no webhook is ever sent.

import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../../../lib/cluster/answers.ts';
import { MANAGED_BY, ownNamespaceIn, ROLLOUT } from '../../../lib/installation/names.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';
import { asAdminError, type Connected } from '../installation/own-objects.ts';

interface Lease extends KubernetesObject {
  spec?: { holderIdentity?: string; leaseDurationSeconds?: number; renewTime?: string };
}

const LEASES = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
const LAPSE_MS = 20_000;

export class Lock {
  readonly #holder = `${hostname()} ${randomUUID().slice(0, 8)}`;
  readonly #lapseMs: number;
  readonly #held = new Set<Connected>();
  readonly #renewing = new Map<Connected, Promise<void>>();
  readonly #timer: NodeJS.Timeout;
  #lostIn: string | undefined;

  constructor(lapseMs: number = LAPSE_MS) {
    this.#lapseMs = lapseMs;
    this.#timer = setInterval(() => {
      for (const member of this.#held) if (!this.#renewing.has(member)) this.#renewing.set(member, this.#renew(member));
    }, lapseMs / 7).unref();
  }

  /** Throws if another rollout is running. That one has died shows in its not renewing, so no two clocks are compared. */
  async take(members: readonly Connected[], say: (line: string) => void): Promise<void> {
    const seen = await Promise.all(members.map((member) => read(member).catch(asAdminError)));
    const other = seen.find(Boolean)?.spec?.holderIdentity;
    if (other) say(`waiting up to ${this.#lapseMs / 1000} s to see whether the rollout on ${other} is still running`);
    for (const end = Date.now() + this.#lapseMs; seen.some(Boolean) && Date.now() < end; ) {
      await sleep(this.#lapseMs / 10);
      const now = await Promise.all(members.map((member, index) => seen[index] && read(member).catch(asAdminError)));
      for (const [index, lease] of now.entries()) {
        if (lease && lease.metadata.resourceVersion !== seen[index]?.metadata.resourceVersion) throw busy(lease);
        seen[index] = lease;
      }
    }
    // In the order of their names, so that of two rollouts that start together one wins.
    for (const member of members.toSorted((a, b) => (a.cluster.name < b.cluster.name ? -1 : 1))) {
      await this.#write(member, seen[members.indexOf(member)]).catch((error) =>
        hasStatus(error, 409) ? Promise.reject(busy(undefined)) : asAdminError(error),
      );
      this.#held.add(member);
    }
  }

  /** Why this rollout may no longer act, if another has taken it for dead. */
  get loss(): string | undefined {
    return this.#lostIn && `another rollout has taken the lock in ${this.#lostIn}`;
  }

  async release(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(this.#renewing.values());
    const releases = [...this.#held].map(async (member) => {
      const lease = await read(member);
      if (lease?.spec?.holderIdentity === this.#holder) await member.client.delete(LEASES, lease.metadata);
    });
    this.#held.clear();
    // One that stays lapses by itself.
    await Promise.allSettled(releases);
  }

  async #renew(member: Connected): Promise<void> {
    try {
      const lease = await read(member);
      if (lease?.spec?.holderIdentity === this.#holder) await this.#write(member, lease);
      else this.#lostIn = member.cluster.name;
    } catch {
      // The next renewal tries again, and sees whether the lock was taken meanwhile.
    }
    this.#renewing.delete(member);
  }

  #write(member: Connected, stored: Lease | undefined): Promise<unknown> {
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: this.#holder, leaseDurationSeconds: Math.ceil(this.#lapseMs / 1000), renewTime };
    const lease: Lease = { ...LEASES, metadata: stored?.metadata ?? placeIn(member), spec };
    return stored ? member.client.update(lease) : member.client.create(LEASES, lease);
  }
}

function placeIn({ cluster }: Connected): KubernetesObject['metadata'] {
  return { name: ROLLOUT, namespace: ownNamespaceIn(cluster), labels: MANAGED_BY };
}

function read(member: Connected): Promise<Lease | undefined> {
  return member.client.get(LEASES, placeIn(member));
}

function busy(lease: Lease | undefined): UserError {
  const holder = lease?.spec?.holderIdentity;
  return new UserError(
    `another rollout is running${holder ? `, on ${holder}` : ''}`,
    'nothing was changed: wait for it to end',
  );
}
