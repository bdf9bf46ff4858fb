// A plan as people read it: each change once, with the clusters that share it.

import { truncate } from '../../../lib/admission/messages.ts';
import { describeObject } from '../../../lib/background/offline/object-name.ts';
import { stringifyJson } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { describeRemark } from '../../offline/lines.ts';
import { paint, printable } from '../../terminal/output.ts';
import { plural } from '../../terminal/words.ts';
import type { ClusterPlan, Plan } from './plan.ts';
import type { ChangeKind, ObjectChange } from './verdicts.ts';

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
  ['Unsafe between deploy and apply', true, ({ unsafeEdits }) => unsafeEdits.map(plain)],
  ['Newly refused', true, objects('newlyDenied')],
  ['Allowed, but their Pods are newly refused', true, objects('podsNewlyDenied')],
  ['Newly allowed', false, objects('newlyAllowed')],
  ['Mutated differently', false, objects('mutatedDifferently')],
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
  ['Not evaluated', true, (plan) => [...plan.errors.map(plain), ...byWorkload(plan.unevaluated)]],
];

function sectionsOf({ clusters }: Plan): Section[] {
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
function conclusionsOf({ clusters, removedClusters }: Plan): string[] {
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

/** GitHub takes a comment of 65,536 characters. */
const MAX_MARKDOWN_LENGTH = 50_000;
const MAX_DETAILS = 5;
const MAX_LINE_LENGTH = 600;

export const PLAN_FORMATS = { text: asText, json: (plan: Plan): string => stringifyJson(plan), markdown: asMarkdown };

function asText(plan: Plan): string {
  const sections = sectionsOf(plan).flatMap(({ title, isBad, groups }) =>
    groups.flatMap(({ clusters, items }) => [
      paint(isBad ? 'red' : 'bold', `${title}, in ${clusters}:`),
      ...items.flatMap(({ subject, details }) => [
        `  ${printable(subject)}`,
        ...details.map((line) => `    ${printable(line)}`),
      ]),
      '',
    ]),
  );
  return [...sections, ...conclusionsOf(plan)].join('\n');
}

function asMarkdown(plan: Plan): string {
  const lines = [
    `## Pratique plan against ${code(plan.against)}`,
    '',
    ...conclusionsOf(plan).map((line) => `- ${line.replaceAll('_', '\\_')}`),
  ];
  let room = MAX_MARKDOWN_LENGTH;
  let omitted = 0;
  for (const { title, groups } of sectionsOf(plan)) {
    lines.push('', `### ${title}`);
    for (const { clusters, items } of groups) {
      const heading = ['', `In ${clusters.replaceAll('_', '\\_')}:`, ''];
      for (const [index, item] of items.entries()) {
        const text = [...(index === 0 ? heading : []), ...bullets(item)].join('\n');
        room -= text.length;
        if (room < 0) omitted++;
        else lines.push(text);
      }
    }
  }
  return [
    ...lines,
    ...(omitted > 0 ? ['', `${omitted} more are left out. \`pratique plan\` lists them all.`] : []),
  ].join('\n');
}

function bullets({ subject, details }: Item): string[] {
  const more = details.length > MAX_DETAILS ? [`  - and ${details.length - MAX_DETAILS} more`] : [];
  return [`- ${code(subject)}`, ...details.slice(0, MAX_DETAILS).map((line) => `  - ${code(line)}`), ...more];
}

/** Users' text as a code span, in which it can make no link, mention or HTML. */
function code(text: string): string {
  const line = truncate(printable(text), MAX_LINE_LENGTH);
  const fence = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}
