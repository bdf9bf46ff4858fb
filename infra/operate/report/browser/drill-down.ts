// What lies behind one cell, row or column of the map, or one exception.

import { standingOf } from '../model/counts.ts';
import { DAY_MS, EXPIRING_DAYS, proposedName, type ReportData, type StoredFinding } from '../model/data.ts';
import { count, dayOf, formatMinute } from '../model/words.ts';
import { badge, box, button, type Child, element, facts, note, table } from './dom.ts';
import { downloadCsv } from './download.ts';
import { expiryBadge } from './exceptions.ts';
import { lacksNamespaces, type View, WORDS } from './view.ts';

const PAGE_SIZE = 50;
const RANKS = { deny: 0, warn: 1, audit: 2, excepted: 3 };

/** `view` is already narrowed to the place. Paper has no button for more, so it gets the whole list. */
export function drillDown(view: View, close: () => void, isOnPaper: boolean): Child {
  const { data, clusters, filters, source } = view;
  const link = data.policies.find(({ name }) => name === filters.policy)?.link;
  const where = [filters.cluster ?? count(clusters.length, 'cluster'), filters.namespace].filter(Boolean).join(' / ');
  const title = filters.exception === undefined ? (filters.policy ?? 'All policies') : `Exception ${filters.exception}`;
  const findings = view.findings.toSorted((a, b) => RANKS[standingOf(a)] - RANKS[standingOf(b)]);
  const isException = filters.exception !== undefined;
  return [
    element(
      'header',
      { class: 'heading' },
      element('div', {}, note(where), element('h2', { id: 'drill-title' }, title)),
      box(
        'actions',
        button('Export CSV', () => downloadCsv(view)),
        button('Close', close, { autofocus: true }),
      ),
    ),
    link?.startsWith('http') && note(element('a', { href: link, rel: 'noreferrer' }, 'About this policy')),
    data.log && requests(view, source === 'requests' || isException),
    (source === 'scans' || (isException && data.hasScans)) && [
      element('h3', {}, `${count(findings.length, 'finding')} in stored objects`),
      doubt(view),
      list(findings, view, isOnPaper ? findings.length : PAGE_SIZE),
    ],
  ];
}

function requests(view: View, withRows: boolean): Child {
  const { decisions, denied, flagged, excepted, unjudged } = view.requests;
  const title = element('h3', {}, 'Requests in the log');
  if (lacksNamespaces(view)) return [title, note('The log has too many namespaces to keep apart.')];
  if (decisions === 0) return [title, note('The log has none.')];
  const rows = (withRows ? view.requestRows : []).map((row) => [
    [row.cluster, note(row.namespace)],
    row.result,
    [row.policies.join(', '), row.exceptions.length > 0 && note(`under ${row.exceptions.join(', ')}`)],
    row.count,
  ]);
  const totals = ['judged', 'denied', 'flagged', 'excepted', 'no verdict'];
  return [
    title,
    table('Requests in the log', totals, [[decisions, denied, flagged, excepted, unjudged]]),
    rows.length > 0 && table('Requests by place', ['cluster and namespace', 'result', 'policies', 'requests'], rows),
  ];
}

function doubt({ clusters }: View): Child {
  const [first, ...others] = clusters.map(({ cluster }) => cluster.scan).filter(({ status }) => status !== 'complete');
  if (!first) return undefined;
  const text =
    others.length > 0
      ? `${others.length + 1} clusters have no complete, recent scan.`
      : `Scan: ${first.status}. ${first.causes.join(' ')}`;
  return note(badge('unknown', 'There may be more'), ' ', text);
}

function list(findings: readonly StoredFinding[], view: View, pageSize: number): Child {
  const items = element('ol', { class: 'findings' });
  const rest = note();
  const showMore = (): HTMLElement | undefined => {
    const start = items.childElementCount;
    const added = findings.slice(start, start + pageSize).map((finding) => card(finding, view));
    for (const item of added) items.append(item);
    more.hidden = rest.hidden = items.childElementCount === findings.length;
    rest.textContent = `These are the first ${count(items.childElementCount)} of ${count(findings.length)}.`;
    return added[0];
  };
  const more = button('Show more', () => showMore()?.focus());
  showMore();
  return [items, rest, more];
}

function card(finding: StoredFinding, view: View): HTMLElement {
  const { cluster, policy, action, kind, name, namespace, objectCount, violations, owner, exception } = finding;
  const verdict =
    exception !== undefined
      ? badge('quiet', 'excepted')
      : action === 'deny'
        ? badge('bad', WORDS.scans.deny)
        : badge('warn', action);
  const about = facts({
    Cluster: cluster,
    Namespace: namespace ?? 'none',
    Policy: policy,
    Owner: owner ?? 'not named',
    'First seen': formatMinute(finding.firstSeen),
    'Last seen': formatMinute(finding.lastSeen),
  });
  const title = element('h4', {}, element('span', {}, `${kind} `), element('bdi', {}, name));
  if (objectCount > 1) title.append(element('span', {}, `, ${count(objectCount, 'object')}`));
  return element(
    'li',
    { tabindex: -1 },
    box('heading', title, verdict),
    violations.map(({ field, message }) =>
      element('p', { class: 'violation' }, field && element('code', {}, field), element('bdi', {}, message)),
    ),
    about,
    excuse(finding, view),
    exception === undefined && proposal(finding, view.data),
  );
}

function excuse({ exception, formerException }: StoredFinding, view: View): Child {
  const known = view.exceptions.find(({ name }) => name === (exception ?? formerException));
  if (!known) return undefined;
  const name = element('strong', {}, known.name);
  if (exception === undefined) {
    const ends = { expired: ` expired on ${known.expires}.`, removed: ' was removed.' };
    const isOver = known.status === 'expired' || known.status === 'removed';
    return note('Its exception ', name, isOver ? ends[known.status as keyof typeof ends] : ' no longer covers it.');
  }
  const expiry = known.expires && [` until ${known.expires} `, expiryBadge(known)];
  return note('Covered by ', name, expiry, known.reason && ` ${known.reason}`);
}

function proposal(finding: StoredFinding, data: ReportData): Child {
  const { cluster, policy, namespace, kind, name, cover } = finding;
  if (!cover) return note('It has no namespace, so an exception must name it and the users who write it.');
  const exception = {
    name: proposedName(finding).name,
    policy,
    clusters: [cluster],
    namespaces: [namespace],
    workloads: cover.by === 'workloads' ? [{ kind, name }] : undefined,
    names: cover.by === 'names' ? [name] : undefined,
    checks: cover.checks,
    images: cover.images,
    reason: `Found by pratique scan: ${name}`,
    expires: dayOf(Date.parse(data.time) + EXPIRING_DAYS * DAY_MS),
  };
  // JSON is YAML, and its quotes keep a name from becoming a key.
  const lines = Object.entries(exception).flatMap(([key, value]) => (value ? `${key}: ${JSON.stringify(value)}` : []));
  return element(
    'details',
    {},
    element('summary', {}, 'The exception that would cover it'),
    element('pre', {}, `- ${lines.join('\n  ')}`),
    note('Add it under exceptions in fleet.yaml, with an owner and your own reason.'),
  );
}
