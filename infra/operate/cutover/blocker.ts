import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import type { ObjectMeta } from '../../../lib/kubernetes/types.ts';
import type { Origin } from '../../languages/migration.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';

/** One reason why a cluster's old engine must stay. `kind` and `name` are those of the object that it is about. */
export interface Blocker {
  check: 'missing' | 'differs' | 'weaker' | 'endpoint' | 'verdict' | 'not-adopted' | 'not-run' | 'unknown';
  kind: string;
  namespace?: string;
  name: string;
  why: string;
  fix: string;
}

/** What one check found. A note blocks nothing. */
export interface Findings {
  blockers: Blocker[];
  notes: string[];
}

export interface Examined {
  project: Project;
  cluster: ClusterEntry;
  client: KubernetesClient;
  origin: Origin;
}

export function about({
  kind,
  metadata,
}: {
  kind: string;
  metadata: ObjectMeta;
}): Pick<Blocker, 'kind' | 'namespace' | 'name'> {
  return { kind, namespace: metadata.namespace, name: metadata.name ?? '' };
}

/** Unknown is never counted as fine. */
export function unknown(
  { name }: ClusterEntry,
  why: string,
  fix = 'use a context that can read everything, and run this again',
): Blocker {
  return { check: 'unknown', kind: 'Cluster', name, why, fix };
}
