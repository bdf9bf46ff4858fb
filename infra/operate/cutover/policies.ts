// Whether the project has all that the old engines hold in a cluster, in the same form and no weaker.

import { cappedEnforcement, ENFORCEMENTS, type Enforcement, failurePolicyOf } from '../../../lib/fleet/definition.ts';
import { inForceIn, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { excludedNamespaces } from '../../../lib/fleet/exclusions.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import type { PolicyInstance } from '../../languages/language.ts';
import { identityOf, loosens } from '../../languages/migration.ts';
import type { ClusterEntry, PolicyEntry } from '../../project/fleet-schema.ts';
import { firstFew } from '../../terminal/words.ts';
import type { Item } from '../import/assess.ts';
import type { Change, Comparison } from '../import/changes.ts';
import type { Held } from '../import/documents.ts';
import { importerOf } from '../import/gather.ts';
import { digestOfObject } from '../import/record.ts';
import { about, type Blocker, type Examined, type Findings } from './blocker.ts';

type Fault = Pick<Blocker, 'check' | 'why' | 'fix'>;

export function checkPolicies({ items, changes }: Comparison, { project, cluster }: Examined): Findings {
  const own = items.filter(({ importer }) => importer.engine);
  const faults = new Map<string, Blocker>();
  const note = (object: Unstructured, fault: Fault | undefined): void => {
    if (fault) faults.set(identityOf(object), { ...about(object), ...fault });
  };
  for (const item of own) {
    note(item.object, faultOf(item, changes.get(identityOf(item.object)), cluster));
    for (const copy of item.isTaken ? item.copies : [])
      note(copy, differenceOf(changes.get(identityOf(copy)) as Change, cluster));
  }
  for (const { type, object } of changes.values()) {
    if (type !== 'removed' || !loosens(importerOf(object)?.roleOf(object))) continue;
    note(object, {
      check: 'weaker',
      why: 'the cluster no longer has it, and the project still spares what it did',
      fix: importLine(cluster, '--update'),
    });
  }

  const names = own.flatMap(({ object, instances }) => (instances.length > 0 ? (object.metadata.name as string) : []));
  const frozen = own.filter(({ status }) => status === 'frozen').map(({ object }) => object.metadata.name as string);
  const exceptions = inForceIn(project.fleet.value.exceptions, cluster, new Date())
    .filter((exception) => policiesOf(exception).some((policy) => names.includes(policy)))
    .map(({ name }) => name);
  const notes = [
    names.length > 0 && `no policy is sent what is in ${excludedNamespaces(cluster).join(', ')}`,
    frozen.length > 0 && `these run on copies, and will not see a change in the cluster: ${firstFew(frozen)}`,
    exceptions.length > 0 && `these exceptions of fleet.yaml will then have effect: ${firstFew(exceptions)}`,
    names.length > 0 && failurePolicyOf(cluster) === 'Ignore' && 'it admits everything while the endpoint is down',
  ];
  return { blockers: [...faults.values()], notes: notes.filter((each) => each !== false) };
}

function importLine({ name }: ClusterEntry, ...flags: string[]): string {
  return `run "${['pratique import --cluster', name, ...flags].join(' ')}"`;
}

function faultOf(item: Item, change: Change | undefined, cluster: ClusterEntry): Fault | undefined {
  const { object, role, reason, omitted } = item;
  if (!change) {
    const fix = 'mend that and import it, or replace it with a policy of your own and then delete it from the cluster';
    return { check: 'missing', why: `it cannot be imported: ${reason}`, fix };
  }
  const { held } = change;
  const isInForce = held !== undefined && !held.isLeftOut;
  const difference = isInForce && differsOnlyInAction(object, held.object) ? undefined : differenceOf(change, cluster);
  if (difference && role === 'exception' && (change.type === 'added' || change.type === 'changed')) {
    const taking = importLine(cluster, '--update', '--exceptions-from', object.metadata.namespace ?? '');
    return { ...difference, fix: `if you trust it, ${taking}; else delete it from the cluster` };
  }
  if (difference) return difference;
  if (omitted) return { check: 'weaker', why: omitted, fix: 'mend that, or take it out of the old engine too' };
  return held && weaknessOf(item, held, cluster);
}

function differenceOf({ type, held }: Change, cluster: ClusterEntry): Fault | undefined {
  if (type === 'unchanged') return undefined;
  const byHand = 'undo your edit, or make the same one in the cluster';
  if (!held || held.isLeftOut) {
    const why = held ? 'its entries in fleet.yaml leave this cluster out' : 'the project lacks it';
    return { check: 'missing', why, fix: type === 'added' ? importLine(cluster) : byHand };
  }
  const fix = type === 'added' || type === 'changed' ? importLine(cluster, '--update') : byHand;
  return { check: 'differs', why: `${held.file} has it in another form`, fix };
}

function differsOnlyInAction(theirs: Unstructured, ours: Unstructured): boolean {
  const { entries } = importerOf(theirs) ?? {};
  const [a, b] = [theirs, ours].map((object) => {
    const settings = entries?.read(object);
    return settings && entries && digestOfObject(entries.write(object, { ...settings, enforcement: 'deny' }));
  });
  return a !== undefined && a === b;
}

/** A mutation is applied, and an object is generated, from `warn` on. */
function neededBy({ traits: { phase }, enforcement = 'deny' }: PolicyInstance): Enforcement {
  return phase === 'mutate' || phase === 'generate' ? 'warn' : enforcement;
}

function weaknessOf({ instances, importer }: Item, held: Held, cluster: ClusterEntry): Fault | undefined {
  const stated = importer.entries?.read(held.object);
  const isNarrow = ({
    namespaceSelector,
    objectSelector,
    match,
    workloads,
    params = {},
  }: Partial<PolicyEntry>): boolean =>
    Boolean(namespaceSelector ?? objectSelector ?? match) ||
    workloads === false ||
    (!stated && Object.keys(params as object).length > 0);
  const entries: Partial<PolicyEntry>[] =
    held.entries.length > 0 ? held.entries.filter((each) => !isNarrow(each)) : [{}];
  if (instances.length > 0 && entries.length === 0)
    return {
      check: 'weaker',
      why: 'its entry in fleet.yaml narrows it',
      fix: 'widen that entry, or narrow the policy in the cluster too',
    };
  const rank = (action: Enforcement): number => ENFORCEMENTS.indexOf(action);
  // Where an entry has set the action, the file's own is not known, and is then not counted on.
  const own = (instance: PolicyInstance): Enforcement | undefined =>
    !stated
      ? instance.enforcement
      : held.entries.some((each) => each.enforcement && isNarrow(each))
        ? 'audit'
        : stated.enforcement;
  for (const instance of instances) {
    const needed = neededBy(instance);
    const actions = entries.map(({ enforcement = own(instance) }) => cappedEnforcement({ enforcement }, cluster));
    if (actions.some((action) => rank(action) >= rank(needed))) continue;
    const fix =
      rank(cluster.enforcement) < rank(needed)
        ? `move the cluster to ${needed}`
        : `${importLine(cluster, '--update')}, or raise its enforcement`;
    return { check: 'weaker', why: `it needs ${needed} to do what it does now, and has ${actions[0]}`, fix };
  }
  return undefined;
}
