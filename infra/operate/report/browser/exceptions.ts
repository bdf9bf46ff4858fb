// The exceptions, with the first to expire first.

import type { PageData, PageException } from './data.ts';
import { DAY_MS } from './data.ts';
import { badge, type Child, count, element, heading, note, table } from './dom.ts';
import { picker } from './filters.ts';
import { chosen, fits, type View } from './view.ts';

function daysLeft({ expires = '' }: PageException, { time }: PageData): number {
  return (Date.parse(expires) - Date.parse(time)) / DAY_MS;
}

export function expiryOf(exception: PageException, data: PageData): 'expired' | 'expiring' | 'later' | undefined {
  if (exception.expires === undefined) return undefined;
  const days = daysLeft(exception, data);
  return days <= 0 ? 'expired' : days <= data.expiringDays ? 'expiring' : 'later';
}

export function expiryBadge(exception: PageException, data: PageData): Child {
  const expiry = expiryOf(exception, data);
  if (expiry === 'expired') return badge('bad', 'expired');
  const text = `${count(Math.ceil(daysLeft(exception, data)), 'day')} left`;
  return expiry && badge(expiry === 'expiring' ? 'warn' : 'good', text);
}

export function exceptionsIn({ data, clusters, policy, namespace }: View): PageException[] {
  const names = new Set(clusters.map(({ name }) => name));
  return data.exceptions.filter(
    (exception) =>
      (policy === undefined || exception.policies.includes(policy)) &&
      (namespace === undefined || (exception.namespaces?.includes(namespace) ?? true)) &&
      (exception.clusters?.some((name) => names.has(name)) ?? true),
  );
}

export function exceptions(view: View): Child {
  const { data } = view;
  const covered = new Map<string | undefined, number>();
  for (const { exception } of view.findings) covered.set(exception, (covered.get(exception) ?? 0) + 1);
  const rows = exceptionsIn(view)
    .filter((exception) => fits(chosen('expiry'), expiryOf(exception, data)))
    .map((exception) => {
      const { name, policies, owner, reason, expires, uses = 0 } = exception;
      return [
        [element('strong', {}, name), reason && note(reason)],
        policies.join(', '),
        owner,
        element('time', {}, expires),
        expiryBadge(exception, data),
        ...(data.hasScans ? [covered.get(name) ?? 0] : []),
        ...(data.log ? [uses] : []),
      ];
    });
  const counted = [...(data.hasScans ? ['findings'] : []), ...(data.log ? ['requests'] : [])];
  const expiries = [
    ['expired', 'Expired'],
    ['expiring', `Within ${data.expiringDays} days`],
    ['later', 'Later'],
  ] as const;
  return [
    heading('Exceptions, by expiry', data.hasProject && picker('expiry', 'Expiry', expiries)),
    rows.length > 0
      ? table('Exceptions', ['exception', 'policy', 'owner', 'expires', 'status', ...counted], rows)
      : note('There are none to show.'),
    !data.hasProject && note('This page was made without the project, which has their owners and dates.'),
  ];
}
