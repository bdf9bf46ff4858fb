// The exceptions, with the first to expire first, and what each excuses.

import { fits } from '../model/counts.ts';
import { EXPIRING_DAYS, type ExceptionScope } from '../model/data.ts';
import type { ExceptionFigures } from '../model/figures.ts';
import { count } from '../model/words.ts';
import { badge, box, button, type Child, element, facts, heading, note } from './dom.ts';
import { picker } from './filters.ts';
import { chosen, lacksNamespaces, openPlace, type View } from './view.ts';

const EXPIRIES = [
  ['expired', 'Expired'],
  ['removed', 'Removed'],
  ['expiring', `Within ${EXPIRING_DAYS} days`],
  ['later', 'Later'],
] as const;

export function expiryBadge({ status, daysLeft = 0 }: ExceptionFigures): Child {
  if (status === 'expired' || status === 'removed') return badge('bad', status);
  return status && badge(status === 'expiring' ? 'warn' : 'good', `${count(daysLeft, 'day')} left`);
}

export function exceptions(view: View): Child {
  const { data } = view;
  const shown = view.exceptions.filter(({ status }) => fits(chosen('expiry'), status));
  return [
    heading('Exceptions, by expiry', data.hasProject && picker('expiry', 'Expiry', EXPIRIES)),
    shown.length > 0
      ? element(
          'ul',
          { class: 'exceptions' },
          shown.map((exception) => card(exception, view)),
        )
      : note('There are none to show.'),
    !data.hasProject &&
      note('This page was made without the project, so it cannot tell what these excuse, or whether they still hold.'),
  ];
}

function card(exception: ExceptionFigures, view: View): HTMLElement {
  const { name, policies, owner, reason, expires, scope, findings, reopened, requests } = exception;
  const excused = [
    view.data.hasScans && count(findings, 'finding'),
    view.data.log && !lacksNamespaces(view) && count(requests, 'request'),
  ].filter(Boolean);
  const summary = `Excuses ${excused.join(' and ')}${reopened > 0 ? `; ${count(reopened, 'finding')} open again` : ''}`;
  return element(
    'li',
    {},
    box('heading', element('strong', {}, name), expiryBadge(exception)),
    reason && note(reason),
    facts({ Policies: policies.join(', '), ...(scope && scopeFacts(scope)), Owner: owner, Expires: expires }),
    scope?.isShared && note('It also holds in other namespaces, and what concerns only those is not shown.'),
    findings + reopened + requests > 0
      ? button(summary, () => openPlace({ exception: name }), { class: 'link' })
      : note(summary),
  );
}

/** What is not narrowed is said in so many words, so that a wide exception looks wide. */
function scopeFacts(scope: ExceptionScope): Record<string, Child> {
  const listed = (items: readonly string[] | undefined): string | undefined =>
    items && (items.join(', ') || 'not shown');
  const every = (noun: string): HTMLElement => element('mark', {}, `every ${noun}`);
  return {
    Clusters: scope.clusters ? scope.clusters.join(', ') || 'none' : every('cluster'),
    Namespaces: listed(scope.namespaces) ?? every('namespace'),
    Users: listed(scope.users),
    Workloads: listed(scope.workloads) ?? (!scope.names && every('workload')),
    Names: listed(scope.names),
    Checks: listed(scope.checks),
    Images: listed(scope.images),
  };
}
