// Writes an import into the project, so that it applies to its own cluster alone.

import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { toLabelValue } from '../../../lib/kubernetes/labels.ts';
import { matchesSelector } from '../../../lib/kubernetes/selector.ts';
import { toYaml } from '../../input/to-yaml.ts';
import { FleetEditor } from '../../project/edit-fleet.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { type Assessment, type Item, isTaken } from './assess.ts';

const CLUSTER_LABEL = 'pratique/cluster';
/** A policy whose reads a cluster cannot answer would fail the build, so its entry waits for this label. */
const STATE_LABEL = 'pratique/state';

/** The names of the policies that wait for the cluster to get state. */
export function waitingForState(items: readonly Item[], project: Project, cluster: ClusterEntry): Set<string> {
  const state = project.states.get(cluster.name);
  const waiting = items.filter(
    ({ status, needsLiveState }) => status === 'needs-state' && !(needsLiveState ? state?.live : state),
  );
  return new Set(waiting.flatMap(({ policy }) => policy?.name ?? []));
}

export function writeImport({ items, files }: Assessment, project: Project, cluster: ClusterEntry): void {
  const { clusters, policies: entries = [] } = project.fleet.value;
  const own = { [CLUSTER_LABEL]: toLabelValue(cluster.name) };
  const waiting = waitingForState(items, project, cluster);
  const editor = new FleetEditor(project.dir);
  const labels: Record<string, string> = {};
  const policies = new Map(
    items.filter(isTaken).flatMap((item) => (item.policy?.inForceUnlisted ? [[item.policy.name, item] as const] : [])),
  );
  for (const [name, { status, needsLiveState }] of policies) {
    const state = status === 'needs-state' && { [needsLiveState ? `${STATE_LABEL}-live` : STATE_LABEL]: 'true' };
    Object.assign(labels, own, !waiting.has(name) && state);
    const wanted = { ...own, ...state };
    const listed = entries.filter((entry) => entry.name === name);
    // One that the project already had, with no entry, is in force everywhere, and an entry would narrow it.
    const isInForce =
      listed.length === 0
        ? project.catalog.has(name)
        : listed.some(({ clusterSelector }) => matchesSelector(clusterSelector, { ...cluster.labels, ...wanted }));
    if (!isInForce) editor.addPolicy({ name, clusterSelector: { matchLabels: wanted } });
  }
  if (policies.size > 0) editor.setLabels(clusters.indexOf(cluster), { ...cluster.labels, ...labels });
  const written: string[] = [];
  try {
    for (const [file, object] of files) {
      const path = join(project.dir, file);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, toYaml([object]), { flag: 'wx' });
      written.push(path);
    }
    if (policies.size > 0) editor.save();
  } catch (error) {
    // With no entry, a policy would be in force in every cluster.
    for (const path of written) rmSync(path);
    throw error;
  }
}
