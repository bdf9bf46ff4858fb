// The page's first question: which clusters can move to deny?

import type { ClusterFigures } from '../model/figures.ts';
import { READINESSES, type Readiness } from '../model/readiness.ts';
import { count } from '../model/words.ts';
import { badge, box, button, type Child, element, note, type Tone } from './dom.ts';
import { openPlace, type View } from './view.ts';

export const TONES: Record<Readiness, Tone> = {
  enforcing: 'done',
  ready: 'good',
  'not ready': 'bad',
  unknown: 'unknown',
};

export function readiness({ clusters, data, filters }: View): Child {
  const departed =
    data.departed.length > 0 && note(`Left out, since the fleet file no longer has them: ${data.departed.join(', ')}.`);
  if (clusters.length === 0)
    return [element('h2', { class: 'headline' }, 'No cluster matches these filters'), departed];
  const having = (wanted: Readiness): ClusterFigures[] => clusters.filter((each) => each.readiness === wanted);
  const shown = READINESSES.filter((each) => having(each).length > 0);
  const waiting = clusters.length - having('enforcing').length;
  const enforcing = having('enforcing').length;
  const headline =
    waiting === 0
      ? `${clusters.length === 1 ? 'The' : 'Every'} cluster is enforcing`
      : `${count(having('ready').length)} of ${count(waiting, 'cluster')} can move to deny${enforcing > 0 ? `, and ${count(enforcing)} more ${enforcing === 1 ? 'is' : 'are'} enforcing` : ''}`;
  const part = [filters.policy, filters.namespace ?? data.audience].filter(Boolean).join(' in ');
  const basis = [
    part && `This speaks only of ${part}. Something else may still be in the way.`,
    !data.hasScans && 'No scan was read, so it says nothing of objects that nobody wrote to.',
    !data.log && 'No log was read, so it says nothing of updates, deletions or short-lived objects.',
  ];
  return [
    element('h2', { class: 'headline' }, headline),
    element(
      'div',
      { class: 'shares', 'aria-hidden': 'true' },
      shown.map((each) => element('i', { class: `fill ${TONES[each]}`, style: `flex: ${having(each).length}` })),
    ),
    box(
      'groups',
      shown.map((each) => group(each, having(each))),
    ),
    basis.some(Boolean) && note(basis.filter(Boolean).join(' ')),
    departed,
  ];
}

function group(name: Readiness, clusters: readonly ClusterFigures[]): HTMLElement {
  const items = clusters.map(({ cluster, why }) =>
    element(
      'li',
      {},
      button(cluster.name, () => openPlace({ cluster: cluster.name }), { class: 'link' }),
      why.length > 0 && note(why.join('; ')),
    ),
  );
  return element(
    'div',
    { 'data-readiness': name },
    element('h3', {}, badge(TONES[name], `${count(clusters.length)} ${name}`)),
    element('ul', {}, items),
  );
}
