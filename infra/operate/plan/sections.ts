// A plan as people read it: each change once, with the clusters that share it. Text and Markdown are views of this.

import { describeObject } from '../../../lib/background/offline/object-name.ts';
import { stringifyJson } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { describeRemark } from '../../offline/lines.ts';
import { plural } from '../../terminal/words.ts';
import type { ChangeKind, ObjectChange } from './object-changes.ts';
import type { ClusterPlan, Plan } from './plan.ts';

export interface Item {
  subject: string;
  details: string[];
}

export interface Section {
  title: string;
  isBad: boolean;
  groups: { clusters: string; items: Item[] }[];
}

const objects =
  (kind: ChangeKind) =>
  (plan: ClusterPlan): Item[] =>
    byWorkload(plan[kind]);
const plain = (subject: string): Item => ({ subject, details: [] });

const SECTIONS: [title: string, isBad: boolean, itemsOf: (plan: ClusterPlan) => Item[]][] = [
  ['Newly refused', true, objects('newlyDenied')],
  ['Allowed, but their Pods are newly refused', true, objects('podsNewlyDenied')],
  ['Newly allowed', false, objects('newlyAllowed')],
  ['Mutated differently', false, objects('mutatedDifferently')],
  ['In force only after the apply', false, ({ waitsForApply }) => (waitsForApply ? [plain(waitsForApply)] : [])],
  [
    'Exceptions that end',
    false,
    ({ endingExceptions }) =>
      endingExceptions.map(({ name, policies, owner, expires }) =>
        plain(
          `${name}, for ${policies.join(', ')}${owner ? `, owned by ${owner}` : ''}${expires ? `, now ends ${expires}` : ''}`,
        ),
      ),
  ],
  ['Not spared by the prefilter', false, ({ alwaysCalls = [] }) => alwaysCalls.map(plain)],
  ['Not evaluated', true, (plan) => [...plan.errors.map(plain), ...byWorkload(plan.unevaluated)]],
];

export function sectionsOf({ clusters }: Plan): Section[] {
  return SECTIONS.flatMap(([title, isBad, itemsOf]) => {
    const sharers = new Map<string, { item: Item; names: Set<string> }>();
    for (const plan of clusters) {
      for (const item of itemsOf(plan))
        remembered(sharers, JSON.stringify(item), () => ({ item, names: new Set<string>() })).names.add(plan.name);
    }
    const groups = new Map<string, Item[]>();
    for (const { item, names } of sharers.values())
      remembered(groups, listOf([...names], clusters), (): Item[] => []).push(item);
    return groups.size > 0
      ? { title, isBad, groups: [...groups].map(([names, items]) => ({ clusters: names, items })) }
      : [];
  });
}

/** Whole sentences, in which only cluster names come from the user. */
export function conclusionsOf({ clusters, removedClusters }: Plan): string[] {
  const where = (test: (plan: ClusterPlan) => boolean): string =>
    listOf(
      clusters.filter(test).map(({ name }) => name),
      clusters,
    );
  const added = where(({ added }) => added);
  const toApply = where(({ configurationChanged }) => configurationChanged);
  const total = (count: (plan: ClusterPlan) => number): number => clusters.reduce((sum, plan) => sum + count(plan), 0);
  const judged = total((plan) => plan.judged);
  const refused = total((plan) => plan.newlyDenied.length + plan.podsNewlyDenied.length);
  return [
    added && `New in the fleet: ${added}.`,
    removedClusters.length > 0 &&
      `No longer in the fleet: ${removedClusters.join(', ')}. Switch each off before the deploy, or its calls will get 401.`,
    toApply ? `Configurations to apply: ${toApply}.` : 'No configuration needs to be applied.',
    judged > 0
      ? `${plural(judged, 'object')} compared in ${plural(clusters.length, 'cluster')}: ${refused || 'none'} newly refused.`
      : 'No objects were compared: give -f or --live, or a snapshot as state.',
  ].filter((line) => typeof line === 'string' && line !== '') as string[];
}

function listOf(names: readonly string[], all: readonly unknown[]): string {
  return names.length > 3 && names.length === all.length ? `all ${names.length} clusters` : names.join(', ');
}

/** The details are the workload's own if it has any, since that is what to edit. */
function byWorkload(changes: readonly ObjectChange[]): Item[] {
  const shown = new Map<string, ObjectChange>();
  for (const change of changes) {
    const subject = describeObject(change.workload);
    if (!shown.has(subject) || describeObject(change) === subject) shown.set(subject, change);
  }
  return [...shown].map(([subject, { file, line, findings = [], patch = [], errors = [] }]) => ({
    subject: file ? `${subject} at ${file}:${line}` : subject,
    details: [
      ...findings.map(describeRemark),
      ...patch.map((step) => `${step.op} ${step.path}${'value' in step ? `: ${stringifyJson(step.value)}` : ''}`),
      ...errors,
    ],
  }));
}
