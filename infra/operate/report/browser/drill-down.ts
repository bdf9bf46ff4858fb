// The findings of one cell, row or column of the map, by workload.

import { downloadFindings } from './csv.ts';
import type { PageCluster, PageData, PageFinding } from './data.ts';
import { formatMinute, REQUEST_COUNTS } from './data.ts';
import { badge, box, button, type Child, count, element, note, table } from './dom.ts';
import { expiryBadge } from './exceptions.ts';
import { fits, openPlace, type Place, type View, WORDS } from './view.ts';

const PAGE_SIZE = 50;
const RANKS = { deny: 0, warn: 1, audit: 2, excepted: 3 };

export function drillDown(view: View, place: Place): Child {
  const { data } = view;
  const cluster = place.cluster;
  const policy = place.policy ?? view.policy;
  const clusters = view.clusters.filter(({ name }) => fits(cluster, name));
  const rankOf = ({ action, exception }: PageFinding): number => RANKS[exception === undefined ? action : 'excepted'];
  const findings = view.findings
    .filter((finding) => fits(cluster, finding.cluster) && fits(policy, finding.policy))
    .sort((a, b) => rankOf(a) - rankOf(b));
  const link = data.policies.find(({ name }) => name === policy)?.link;
  const where = [cluster ?? count(clusters.length, 'cluster'), view.namespace].filter(Boolean).join(' / ');
  return [
    element(
      'header',
      { class: 'heading' },
      element('div', {}, note(where), element('h2', { id: 'drill-title' }, policy ?? 'All policies')),
      box(
        'actions',
        data.hasScans && button('Export CSV', () => downloadFindings(view, clusters, findings)),
        button('Close', () => openPlace(undefined), { autofocus: true }),
      ),
    ),
    link?.startsWith('http') && note(element('a', { href: link, rel: 'noreferrer' }, 'About this policy')),
    data.log && requests(clusters, policy),
    data.hasScans && [
      element('h3', {}, `${count(findings.length, 'finding')} in stored objects`),
      doubt(clusters),
      list(findings, data),
    ],
  ];
}

function requests(clusters: readonly PageCluster[], policy: string | undefined): Child {
  const all = clusters.flatMap((cluster) => cluster.requests).filter(({ name }) => fits(policy, name));
  const totals = REQUEST_COUNTS.map((key) => all.reduce((total, counts) => total + counts[key], 0));
  return [
    element('h3', {}, 'Requests in the log'),
    all.length > 0 ? table('Requests in the log', REQUEST_COUNTS, [totals]) : note('The log has none.'),
  ];
}

function doubt(clusters: readonly PageCluster[]): Child {
  const [first, ...others] = clusters.filter(({ scan }) => scan.status !== 'complete');
  if (!first) return undefined;
  const text =
    others.length > 0 ? `${others.length + 1} clusters have no complete, recent scan.` : first.scan.causes.join(' ');
  return note(badge('unknown', 'There may be more'), ' ', text);
}

function list(findings: readonly PageFinding[], data: PageData): Child {
  const items = element('ol', { class: 'findings' });
  const rest = note();
  const showMore = (): HTMLElement | undefined => {
    const start = items.childElementCount;
    const added = findings.slice(start, start + PAGE_SIZE).map((finding) => card(finding, data));
    items.append(...added);
    more.hidden = rest.hidden = items.childElementCount === findings.length;
    rest.textContent = `These are the first ${count(items.childElementCount)} of ${count(findings.length)}.`;
    return added[0];
  };
  const more = button('Show more', () => showMore()?.focus());
  showMore();
  return [items, rest, more];
}

function card(finding: PageFinding, data: PageData): HTMLElement {
  const { cluster, policy, action, kind, name, namespace, objectCount, violations, owner, exception } = finding;
  const verdict =
    exception !== undefined
      ? badge('quiet', 'excepted')
      : action === 'deny'
        ? badge('bad', WORDS.scans.deny)
        : badge('warn', action);
  const facts = Object.entries({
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
    element(
      'dl',
      {},
      facts.map(([term, value]) => element('div', {}, element('dt', {}, term), element('dd', {}, value))),
    ),
    exception === undefined ? proposal(finding, data) : excuse(exception, data),
  );
}

function excuse(name: string, data: PageData): Child {
  const known = data.exceptions.find((exception) => exception.name === name);
  const expiry = known?.expires && [` until ${known.expires} `, expiryBadge(known, data)];
  return note('Covered by ', element('strong', {}, name), expiry, known?.reason && ` ${known.reason}`);
}

function proposal({ cluster, policy, namespace, kind, name, cover }: PageFinding, data: PageData): Child {
  if (!cover) return note('It has no namespace, so an exception must name it and the users who write it.');
  const words = `${cluster} ${namespace} ${name} ${policy}`.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const exception = {
    name: words.join('-').slice(0, 63).replace(/-$/, ''),
    policy,
    clusters: [cluster],
    namespaces: [namespace],
    workloads: cover.by === 'workloads' ? [{ kind, name }] : undefined,
    names: cover.by === 'names' ? [name] : undefined,
    checks: cover.checks,
    images: cover.images,
    reason: `Found by pratique scan: ${name}`,
    expires: data.proposedExpiry,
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
