// How the fleet stands, in a sentence and four figures.

import type { PageCluster } from './data.ts';
import { badge, box, type Child, count, element, legend, note, type Tone } from './dom.ts';
import { exceptionsIn, expiryOf } from './exceptions.ts';
import { hasErrors, isKnown, openIn, sum, totalIn, type View, WORDS } from './view.ts';

export function standing(view: View): Child {
  const { clusters, source, data } = view;
  if (clusters.length === 0) return element('h2', { class: 'headline' }, 'No cluster matches these filters');
  const words = WORDS[source];
  const total = sum(clusters.map((cluster) => totalIn(view, cluster)));
  const tones = clusters.map((cluster) => toneOf(view, cluster));
  const having = (tone: Tone): number => tones.filter((each) => each === tone).length;
  const shares: [Tone, string][] = [
    ['good', 'clean'],
    ['warn', 'with warnings only'],
    ['bad', source === 'scans' ? 'with refusals' : 'with denials'],
    ['unknown', 'unknown'],
  ];
  const shown = shares.filter(([tone]) => having(tone) > 0);
  const expiring = exceptionsIn(view).filter((exception) => expiryOf(exception, data) === 'expiring').length;
  const unseen = clusters.filter((cluster) => !isKnown(view, cluster)).length;
  const unguarded = clusters.filter(({ scan }) => ['stale', 'missing'].includes(scan.webhooks?.state ?? '')).length;
  const doubts = [
    unseen > 0 && `${count(unseen, 'cluster')} with no ${source === 'scans' ? 'complete, recent scan' : 'review'}`,
    unguarded > 0 && `${count(unguarded, 'cluster')} with a stale or missing webhook configuration`,
  ].filter(Boolean);
  const verb = having('good') === 1 ? 'has' : 'have';
  return [
    element(
      'h2',
      { class: 'headline' },
      `${count(having('good'))} of ${count(clusters.length, 'cluster')} ${verb} no open ${words.noun}`,
    ),
    element(
      'div',
      { class: 'shares', 'aria-hidden': 'true' },
      shown.map(([tone]) => element('i', { class: `fill ${tone}`, style: `flex: ${having(tone)}` })),
    ),
    legend(shown.map(([tone, text]) => badge(tone, `${count(having(tone))} ${text}`))),
    box(
      'figures',
      figure(total.deny, words.deny),
      figure(total.warn + total.audit, words.flagged),
      figure(total.excepted, 'under an exception'),
      data.hasProject && figure(expiring, `${expiring === 1 ? 'exception' : 'exceptions'} expiring`),
    ),
    doubts.length > 0 && note(element('strong', {}, 'Needs attention: '), `${doubts.join(', and ')}.`),
  ];
}

function toneOf(view: View, cluster: PageCluster): Tone {
  const total = totalIn(view, cluster);
  if (view.source === 'scans' && cluster.scan.status === 'unknown') return 'unknown';
  if (total.deny > 0) return 'bad';
  if (!isKnown(view, cluster)) return 'unknown';
  if (openIn(total) > 0) return 'warn';
  return hasErrors(view, cluster, view.policy) ? 'unknown' : 'good';
}

function figure(value: number, label: string): HTMLElement {
  return element('p', {}, element('b', {}, count(value)), label);
}
