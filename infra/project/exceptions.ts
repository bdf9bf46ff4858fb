// Checks the fleet file's exceptions. None may be scoped by something that the requester alone chooses.

import type { Exception } from '../../lib/fleet/definition.ts';
import { isExpired, policiesOf } from '../../lib/fleet/exceptions.ts';
import { WORKLOADS, workloadCalled } from '../../lib/kubernetes/pod-spec.ts';
import { allOfSelectors } from '../../lib/kubernetes/selector.ts';
import { type Diagnostics, didYouMean } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import type { CatalogPolicy } from '../languages/language.ts';
import type { FleetFile } from './fleet-schema.ts';

export function checkExceptions(fleet: Source<FleetFile>, diagnostics: Diagnostics): void {
  const clusterNames = fleet.value.clusters.map(({ name }) => name);
  fleet.value.exceptions?.forEach((exception, index) => {
    const source = fleet.child<Exception>('exceptions', index);
    const { name, clusters, expires } = exception;
    clusters?.forEach((cluster, position) => {
      if (!clusterNames.includes(cluster))
        diagnostics.error(
          source.at('clusters', position),
          `no cluster named ${JSON.stringify(cluster)}`,
          didYouMean(cluster, clusterNames),
        );
    });
    if (policiesOf(exception).length === 0)
      diagnostics.error(
        source.at(),
        `exception "${name}" lacks the key "policy"`,
        'give policy, or policies for several',
      );
    checkScope(source, diagnostics);
    // Date.parse moves 30 February into March.
    const day = expires.slice(0, 10);
    if (Number.isNaN(Date.parse(expires)) || !new Date(day).toISOString().startsWith(day)) {
      diagnostics.error(source.at('expires'), `${expires} is not a date`, 'the order is year, month, day');
    } else if (isExpired(exception, new Date())) {
      diagnostics.warn(source.at('expires'), `exception "${name}" has expired`, 'remove or renew it');
    }
  });
}

function checkScope(source: Source<Exception>, diagnostics: Diagnostics): void {
  const { name, clusters, clusterSelector, namespaces, names, users, workloads } = source.value;
  const isConfined = namespaces !== undefined && !namespaces.some((pattern) => /^\*+$/.test(pattern));
  const chosen = (['workloads', 'images'] as const).find((key) => source.value[key]);
  if (chosen && !isConfined) {
    const what = chosen === 'images' ? 'an image' : 'a name';
    diagnostics.error(
      source.atKey(chosen),
      `anyone can choose ${what}, so ${chosen} in any namespace would let anyone past the policy`,
      'add namespaces, other than "*"',
    );
  } else if (names && !isConfined && !users) {
    diagnostics.error(
      source.atKey('names'),
      'anyone can choose a name, so names alone would let anyone past the policy',
      'add namespaces or users',
    );
  } else if (!clusters && !allOfSelectors(clusterSelector) && !namespaces && !users) {
    diagnostics.error(source.at(), `exception "${name}" has no scope`, 'add clusters, namespaces or users');
  }
  for (const [key, values] of Object.entries({
    names,
    users,
    workloads: workloads?.map((workload) => workload.name),
  })) {
    if (values?.some((value) => value.includes('*')))
      diagnostics.warn(source.at(key), `${key} are compared exactly: "*" is no wildcard`);
  }
  workloads?.forEach(({ kind }, index) => {
    if (workloadCalled(kind) || kind === 'Pod') return;
    const message = `no controller of Kubernetes makes Pods from a ${kind}, so this covers only that object`;
    const kinds = WORKLOADS.map((workload) => workload.kind);
    diagnostics.warn(source.at('workloads', index, 'kind'), message, didYouMean(kind, kinds));
  });
}

/** That each exception names policies that are in force, and checks that they have. */
export function checkExceptedPolicies(
  fleet: Source<FleetFile>,
  catalog: ReadonlyMap<string, CatalogPolicy>,
  inForce: ReadonlySet<string>,
  diagnostics: Diagnostics,
): void {
  fleet.value.exceptions?.forEach((exception, index) => {
    const source = fleet.child('exceptions', index);
    for (const policy of policiesOf(exception)) {
      const at =
        policy === exception.policy
          ? source.at('policy')
          : source.at('policies', exception.policies?.indexOf(policy) ?? 0);
      if (!catalog.has(policy))
        diagnostics.error(at, `no policy named "${policy}"`, didYouMean(policy, catalog.keys()));
      else if (!inForce.has(policy)) diagnostics.warn(at, `"${policy}" is in force nowhere, so it needs no exception`);
    }
    const declared = policiesOf(exception).flatMap(
      (policy) => catalog.get(policy)?.instances.map(({ traits }) => traits.checks) ?? [],
    );
    if (declared.length === 0 || declared.includes(undefined)) return;
    const known = declared.flat() as string[];
    exception.checks?.forEach((check, position) => {
      if (!known.includes(check))
        diagnostics.error(
          source.at('checks', position),
          `no check named "${check}"`,
          didYouMean(check, known) ?? `the checks are ${known.join(', ')}`,
        );
    });
  });
}
