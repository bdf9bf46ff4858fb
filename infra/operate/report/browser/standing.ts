// What was found, in a sentence and four figures.

import { openIn } from '../model/counts.ts';
import { count } from '../model/words.ts';
import { box, type Child, element, note } from './dom.ts';
import { lacksNamespaces, type View, WORDS } from './view.ts';

export function standing(view: View): Child {
  const { clusters, source, data, found, requests, filters } = view;
  if (clusters.length === 0) return undefined;
  const isStored = source === 'scans';
  if (!isStored && lacksNamespaces(view)) {
    return note(
      'The log has too many namespaces to keep apart here. "pratique report -n" counts those that it is given.',
    );
  }
  const headline = isStored
    ? `${count(openIn(found), 'open finding')} in ${count(clusters.filter((each) => openIn(each.found) > 0).length)} of ${count(clusters.length, 'cluster')}`
    : `${count(requests.denied)} of ${count(requests.decisions, 'request')} denied`;
  const expiring = view.exceptions.filter(({ status }) => status === 'expiring').length;
  const reopened = view.exceptions.reduce((total, each) => total + each.reopened, 0);
  const unseen = clusters.filter(({ cluster }) => cluster.scan.status !== 'complete').length;
  const unjudged = clusters.filter((each) => (isStored ? each.foundBy : each.requestsBy).size === 0).length;
  const doubts = [
    isStored && unseen > 0 && `${count(unseen, 'cluster')} with no complete, recent scan`,
    (filters.policy !== undefined || !isStored) &&
      unjudged > 0 &&
      `${count(unjudged, 'cluster')} in which ${filters.policy === undefined ? 'nothing was' : `${filters.policy} was not`} evaluated`,
    !isStored && requests.unjudged > 0 && `${count(requests.unjudged, 'request')} on which a policy failed`,
  ].filter(Boolean);
  return [
    element('h2', { class: 'summary' }, headline),
    box(
      'figures',
      figure(isStored ? found.deny : requests.denied, WORDS[source].deny),
      figure(isStored ? found.warn + found.audit : requests.flagged, WORDS[source].flagged),
      figure(isStored ? found.excepted : requests.excepted, 'under an exception'),
      data.hasProject && figure(expiring, `${expiring === 1 ? 'exception' : 'exceptions'} expiring`),
    ),
    isStored && reopened > 0 && note(`The open ones include ${count(reopened)} whose exception has ended.`),
    doubts.length > 0 && note(element('strong', {}, 'There may be more: '), `${doubts.join(', and ')}.`),
  ];
}

function figure(value: number, label: string): HTMLElement {
  return element('p', {}, element('b', {}, count(value)), label);
}
