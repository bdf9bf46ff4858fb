// The exceptions as a report shows them: the project's, and those that only a scan or the log still names.

import type { DeclaredException } from '../../../lib/fleet/definition.ts';
import { holdsIn, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { matchesGlob } from '../../../lib/support/glob.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { declaredExceptions } from '../../project/declared-exceptions.ts';
import type { Project } from '../../project/project.ts';
import type { Audience } from './audience.ts';
import type { ExceptionData, ExceptionScope, ReportData, StoredFinding } from './model/data.ts';

type Seen = Pick<ReportData, 'clusters' | 'findings' | 'requests'>;

/** The first to expire is first. */
export function exceptionData(seen: Seen, project: Project | undefined, audience?: Audience): ExceptionData[] {
  const used = policiesByException(seen);
  const all = new Map<string, ExceptionData>(
    [...used].map(([name, policies]) => [name, { name, policies: [...policies] }]),
  );
  const shown = new Set(seen.clusters.map(({ name }) => name));
  const namespaces = [...new Set([...seen.findings, ...seen.requests].flatMap(({ namespace }) => namespace ?? []))];
  for (const exception of declaredExceptions(project)) {
    const { name, owner, reason, expires, users, names, checks, images, namespaces: patterns } = exception;
    const holding = (project?.fleet.value.clusters ?? [])
      .filter((each) => holdsIn(exception, each))
      .map((each) => each.name);
    const whole: ExceptionData = {
      name,
      policies: policiesOf(exception),
      scope: {
        clusters: (exception.clusters ?? exception.clusterSelector) && holding.filter((each) => shown.has(each)),
        namespaces: patterns,
        users,
        workloads: exception.workloads?.map(describeWorkload),
        names,
        checks,
        images,
      },
      holdsIn: patterns && namespaces.filter((namespace) => matchesAny(patterns, namespace)),
      owner,
      reason,
      expires,
    };
    const part = audience ? partFor(audience, whole, exception, holding, seen.findings) : whole;
    if (used.has(name) || !audience || part.scope?.namespaces?.length) all.set(name, part);
  }
  const endOf = ({ expires }: ExceptionData): number => (expires ? Date.parse(expires) : Number.MAX_SAFE_INTEGER);
  return [...all.values()].sort((a, b) => endOf(a) - endOf(b) || (a.name < b.name ? -1 : 1));
}

function policiesByException({ findings, requests }: Seen): Map<string, Set<string>> {
  const used = new Map<string, Set<string>>();
  const note = (name: string, policy: string): unknown => remembered(used, name, () => new Set<string>()).add(policy);
  for (const { policy, exception, formerException } of findings) {
    const name = exception ?? formerException;
    if (name !== undefined) note(name, policy);
  }
  for (const { marks } of requests) {
    for (const { policy, exceptions = [] } of marks) for (const name of exceptions) note(name, policy);
  }
  return used;
}

/** One that others share may name their workloads, images and users, and its reason may speak of them. */
function partFor(
  audience: Audience,
  whole: ExceptionData,
  { name, namespaces: patterns }: DeclaredException,
  clusters: readonly string[],
  findings: readonly StoredFinding[],
): ExceptionData {
  const isOwn = (namespace: string): boolean => clusters.some((cluster) => audience.includes(cluster, namespace));
  const known = [...clusters.flatMap((cluster) => audience.namespacesIn(cluster) ?? []), ...(whole.holdsIn ?? [])];
  const isOthers = (pattern: string): boolean => clusters.some((cluster) => audience.isOthers(cluster, pattern));
  if (patterns?.every((pattern) => isOwn(pattern) && !isOthers(pattern))) return whole;
  const namespaces = patterns && [
    ...new Set([...patterns, ...known].filter((each) => isOwn(each) && matchesAny(patterns, each))),
  ];
  const excused = findings.filter(({ exception, formerException }) => (exception ?? formerException) === name);
  const { users, workloads, names, images, ...rest } = whole.scope as ExceptionScope;
  const scope = {
    ...rest,
    namespaces,
    users: users?.filter((user) => {
      const [, home] = /^system:serviceaccount:([^:]+):/.exec(user) ?? [];
      return home === undefined || isOwn(home);
    }),
    workloads: workloads?.filter((workload) => excused.some((finding) => describeWorkload(finding) === workload)),
    names: names?.filter((each) => excused.some((finding) => finding.name === each)),
    images: images && [],
    isShared: true,
  };
  return { ...whole, scope, reason: undefined };
}

function describeWorkload({ kind, name }: { kind: string; name: string }): string {
  return `${kind} ${name}`;
}

function matchesAny(patterns: readonly string[], namespace: string): boolean {
  return patterns.some((pattern) => matchesGlob(pattern, namespace));
}
