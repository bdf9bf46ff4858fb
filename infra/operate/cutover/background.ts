// Whether what the old engine does between requests would go on without it.

import type { PassEvent } from '../../../lib/background/generation/event.ts';
import { type Generations, inForceIn, runPass } from '../../../lib/background/generation/pass.ts';
import { describeObject, nameOf } from '../../../lib/background/offline/object-name.ts';
import { preferred, typesJudgedBy } from '../../../lib/background/scan/judged-types.ts';
import { excludedNamespaces } from '../../../lib/fleet/exclusions.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import type { Engine } from '../../languages/migration.ts';
import { cleanupsIn, RUN_PASSES, unattendedIn } from '../../project/background.ts';
import { LANGUAGES } from '../../project/catalog/languages.ts';
import { plural } from '../../terminal/words.ts';
import type { Item } from '../import/assess.ts';
import { formatEvent } from '../reconcile/text.ts';
import { about, type Blocker, type Examined, type Findings, unknown } from './blocker.ts';

const ALL = ['*'] as const;

export async function checkBackground(
  examined: Examined,
  items: readonly Item[],
  generations: Generations,
): Promise<Findings> {
  const blockers = unattendedIn(examined.project, examined.cluster).map((name): Blocker => {
    const kind = items.find(({ object, instances }) => object.metadata.name === name && instances.length > 0)?.object
      .kind;
    return {
      check: 'not-run',
      kind: kind ?? 'Policy',
      name,
      why: 'nothing runs the passes in which it acts',
      fix: RUN_PASSES,
    };
  });
  blockers.push(...(await unadopted(examined, generations)));
  for (const language of LANGUAGES) {
    const deletesBy = 'importer' in language && language.importer?.engine?.deletesBy;
    if (deletesBy) blockers.push(...(await undeleted(deletesBy, examined)));
  }
  return { blockers, notes: [] };
}

async function unadopted({ client, cluster }: Examined, generations: Generations): Promise<Blocker[]> {
  const events: PassEvent[] = [];
  const pass = {
    client,
    generations,
    cluster,
    now: new Date(),
    dryRun: true,
    report: (event: PassEvent) => void events.push(event),
  };
  await runPass({ ...pass, adopts: true });
  const adoptable = new Set(
    events.flatMap(({ action, object }) => (action === 'adopt' && object ? describeObject(object) : [])),
  );
  const blockers = new Map<string, Blocker>();
  for (const own of (await inForceIn(pass)).values()) {
    // An older trigger's creator is not known, and what was made once needs nobody's care.
    if (own.generation.needsCreator && own.generation.repeats === 'once') continue;
    for (const object of await own.predecessorsObjects()) {
      if (await own.inventoryWith(object)) continue;
      const name = describeObject(nameOf(object));
      const fix = adoptable.has(name)
        ? `run "pratique reconcile --adopt --cluster ${cluster.name}", with the cluster at warn or deny`
        : 'the policy would not make it now: delete it, or take off the labels that say it was generated';
      blockers.set(name, {
        check: 'not-adopted',
        ...about(object),
        why: `it was generated for ${own.generation.name}, and is not adopted`,
        fix,
      });
    }
  }
  const errors = events.filter(({ action }) => action === 'error');
  return [
    ...blockers.values(),
    ...errors.map((event) => unknown(cluster, `a pass fails: ${formatEvent(event)}`, 'mend that')),
  ];
}

/** One for each kind that has the label, and that no cleanup lists. */
async function undeleted(
  { label, except, fix }: NonNullable<Engine['deletesBy']>,
  { project, cluster, client }: Examined,
): Promise<Blocker[]> {
  const listed = cleanupsIn(project, cluster).flatMap(
    ({ instance: { traits } }) => (traits.label === label && traits.writes) || [],
  );
  const gaps = new Set<string>();
  const served = await typesJudgedBy(
    client,
    [{ apiGroups: ALL, apiVersions: ALL, resources: ALL, operations: ALL }],
    gaps,
  );
  const blockers: Blocker[] = [];
  for (const type of preferred(served).filter(({ group }) => !except.includes(group))) {
    if (listed.some(({ apiVersion, kind }) => kind === type.kind && groupOf(apiVersion) === type.group)) continue;
    const all = await client.list({
      ...type,
      labelSelector: { matchExpressions: [{ key: label, operator: 'Exists' }] },
    });
    const objects = all.filter(({ metadata }) => !excludedNamespaces(cluster).includes(metadata.namespace ?? ''));
    const [first] = objects;
    const why = `nothing would act on the label ${label}, which is on ${plural(objects.length, 'object')} of this kind`;
    if (first)
      blockers.push({
        check: 'not-run',
        ...about(first),
        why,
        fix: fix(type.group ? `${type.apiVersion}/${type.kind}` : type.kind),
      });
  }
  return [...blockers, ...[...gaps].map((gap) => unknown(cluster, gap, 'mend or remove that API, and run this again'))];
}
