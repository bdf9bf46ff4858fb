// Whether a scan finds what the old engines' own audits found.

import type { PolicyResult } from '../../../lib/admission/decision.ts';
import { describeObject, nameOf } from '../../../lib/background/offline/object-name.ts';
import type { ScanSettings } from '../../../lib/background/scan/scan.ts';
import { Fleet } from '../../../lib/fleet/fleet.ts';
import { registryOf } from '../../../lib/kubernetes/registry/index.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import type { Engine, StoredVerdicts } from '../../languages/migration.ts';
import { plural } from '../../terminal/words.ts';
import type { Item } from '../import/assess.ts';
import { scanCluster } from '../scan/scan.ts';
import { about, type Blocker, type Examined, type Findings, unknown } from './blocker.ts';

interface Audit extends StoredVerdicts {
  engine: string;
  /** The names of its policies that validate. */
  policies: Set<string>;
  /** Of the objects that the scan has not come to. */
  byObject: Map<string, StoredVerdicts['results']>;
  seen: Set<string>;
}

/** `unnarrowed` is the project without the engines' settings, since their audits pay no heed to those. */
export async function checkVerdicts(
  examined: Examined,
  items: readonly Item[],
  unnarrowed: () => Promise<Fleet>,
): Promise<Findings> {
  const { project, cluster, client } = examined;
  const notes: string[] = [];
  const audits: Audit[] = [];
  for (const engine of new Set(items.flatMap(({ importer }) => importer.engine ?? []))) {
    const audit = await auditOf(engine, items, examined);
    if (audit) audits.push(audit);
    else notes.push(`${engine.name} keeps no results of an audit here, so none were compared`);
  }
  if (audits.length === 0) return { blockers: [], notes };

  // An audit judges an object as it is stored, with no mutation first.
  const { definition } = await unnarrowed();
  const fleet = new Fleet({
    ...definition,
    policies: definition.policies.filter(({ policy }) => policy.phase === 'validate'),
  });
  const blockers = new Map<string, Blocker>();
  const onJudged: ScanSettings['onJudged'] = (object, _requests, _labels, results) => {
    for (const blocker of audits.flatMap((audit) => disagreements(audit, object, results)))
      blockers.set(JSON.stringify(blocker), blocker);
  };
  const registry = registryOf(project.crds);
  const { gaps } = await scanCluster({ client, fleet, cluster, registry, now: new Date(), onProgress() {}, onJudged });
  for (const { engine, byObject } of audits) {
    const left = [...byObject.values()].filter((results) => results.some(({ fails }) => fails)).length;
    if (left > 0)
      notes.push(`${engine} objects to ${plural(left, 'object')} that a scan does not judge, being excluded or gone`);
  }
  return {
    blockers: [...blockers.values(), ...gaps.map((gap) => unknown(cluster, `the scan is incomplete: ${gap}`))],
    notes,
  };
}

async function auditOf(engine: Engine, items: readonly Item[], { origin }: Examined): Promise<Audit | undefined> {
  const stored = await engine.verdictsIn(origin);
  if (!stored) return undefined;
  const own = items.filter(({ importer }) => importer.engine === engine);
  const validating = own.filter(({ instances }) => instances.some(({ traits }) => traits.phase === 'validate'));
  const policies = new Set(validating.map(({ object }) => object.metadata.name as string));
  const byObject: Audit['byObject'] = new Map();
  for (const result of stored.results.filter(({ policy }) => policies.has(policy)))
    remembered(byObject, describeObject(result.object), (): StoredVerdicts['results'] => []).push(result);
  return { ...stored, engine: engine.name, policies, byObject, seen: new Set() };
}

function disagreements(audit: Audit, object: KubernetesObject, results: readonly PolicyResult[]): Blocker[] {
  const key = describeObject(nameOf(object));
  const { uid, namespace = object.kind === 'Namespace' ? object.metadata.name : undefined } = object.metadata;
  const stored = (audit.byObject.get(key) ?? []).filter((result) => (result.uid ?? uid) === uid);
  // An object may be listed in two versions.
  if (audit.seen.has(key)) return [];
  audit.seen.add(key);
  audit.byObject.delete(key);
  if (namespace && audit.isBlindIn?.(namespace)) return [];
  return [...audit.policies].flatMap((policy): Blocker[] => {
    const ours = results.filter((result) => result.policy === policy);
    const theirs = stored.filter((result) => result.policy === policy);
    const [found] = ours.flatMap(({ violations }) => violations);
    if (ours.some(({ exception, outcome }) => exception !== undefined || outcome === 'skipped')) return [];
    if (theirs.length === 0 && !audit.complete.includes(policy)) return [];
    if (theirs.some(({ fails }) => fails) === (found !== undefined)) return [];
    const why = found
      ? `${audit.engine} finds that it passes ${policy}, and a scan that it fails`
      : `${audit.engine} finds that it fails ${policy}, and a scan that it passes`;
    const fix = `if ${audit.engine}'s result is stale, let it audit again; else see why with "pratique check" on this object`;
    return [{ check: 'verdict', ...about(object), why, fix }];
  });
}
