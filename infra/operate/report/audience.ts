// Whose namespaces a report is about.

import type { ScanRecord } from '../../../lib/background/scan-record.ts';
import { getOwn } from '../../../lib/json/json.ts';
import { isLabel } from '../../../lib/kubernetes/labels.ts';
import type { Labels } from '../../../lib/kubernetes/selector.ts';
import { matchesGlob } from '../../../lib/support/glob.ts';
import { UserError } from '../../input/diagnostics.ts';
import { isNamespace } from '../../kubernetes/special-kinds.ts';
import type { Project } from '../../project/project.ts';

/** By cluster, then by namespace. A cluster whose namespaces are not known is absent. */
export type NamespaceLabels = ReadonlyMap<string, ReadonlyMap<string, Labels>>;

export interface Audience {
  title: string;
  includes(cluster: string, namespace: string | undefined): boolean;
  /** Whether a namespace, or a pattern of them, may stand for one that is someone else's. */
  isOthers(cluster: string, pattern: string): boolean;
  /** Those of its namespaces that are known by name. Undefined where it cannot be told which are its own. */
  namespacesIn(cluster: string): string[] | undefined;
  /** False for a cluster in which it is known to have nothing. */
  mayBeIn(cluster: string): boolean;
}

/** The name of the report for all that no value of the label claims. No label value starts like this. */
export const UNLABELLED = '_unlabelled';

/** From each cluster's last scan, or else from its snapshot. */
export function namespaceLabelsOf(records: readonly ScanRecord[], project: Project | undefined): NamespaceLabels {
  const known = new Map<string, Map<string, Labels>>();
  for (const { name } of project?.fleet.value.clusters ?? []) {
    const namespaces = project?.states.get(name)?.snapshot?.().filter(isNamespace) ?? [];
    const labels = namespaces.map(({ metadata }) => [metadata.name ?? '', metadata.labels ?? {}] as const);
    if (labels.length > 0) known.set(name, new Map(labels));
  }
  for (const { cluster, namespaces } of records) {
    if (namespaces) known.set(cluster, new Map(Object.entries(namespaces)));
  }
  return known;
}

export function audienceOfPatterns(patterns: readonly string[], labels: NamespaceLabels): Audience {
  const matches = (namespace: string | undefined): boolean =>
    Boolean(namespace) && patterns.some((pattern) => matchesGlob(pattern, namespace as string));
  const named = patterns.filter((pattern) => !pattern.includes('*'));
  return {
    title: patterns.join(', '),
    includes: (_, namespace) => matches(namespace),
    isOthers: (_, pattern) => !matches(pattern),
    namespacesIn: (cluster) => [...named, ...[...(labels.get(cluster)?.keys() ?? [])].filter(matches)],
    mayBeIn: () => true,
  };
}

/** By the label's value, which is fit for a file's name. One name may be one team's here and another's there. */
export function audiencesOfLabel(key: string, labels: NamespaceLabels): Map<string, Audience> {
  const valueIn = (own: Labels | undefined): string => {
    const value = getOwn<string>(own ?? {}, key);
    return value && isLabel(key, [value]) ? value : UNLABELLED;
  };
  const values = new Set([...labels.values()].flatMap((namespaces) => [...namespaces.values()].map(valueIn)));
  values.delete(UNLABELLED);
  if (values.size === 0) {
    throw new UserError(
      `no namespace is known to have the label ${JSON.stringify(key)}`,
      'labels come from the scan records, or from a snapshot in the project; scan again if the records are old',
    );
  }
  const audienceOf = (value: string): Audience => {
    const includes = (cluster: string, namespace = ''): boolean =>
      valueIn(labels.get(cluster)?.get(namespace)) === value;
    const namespacesIn = (cluster: string): string[] | undefined => {
      const all = labels.get(cluster);
      if (!all) return value === UNLABELLED ? [] : undefined;
      return [...all.keys()].filter((namespace) => includes(cluster, namespace));
    };
    return {
      title: value === UNLABELLED ? `what has no label ${key}` : `${key}=${value}`,
      includes,
      isOthers: (cluster, pattern) =>
        pattern.includes('*') || (labels.get(cluster)?.has(pattern) !== false && !includes(cluster, pattern)),
      namespacesIn,
      mayBeIn: (cluster) => value === UNLABELLED || namespacesIn(cluster)?.length !== 0,
    };
  };
  return new Map([...[...values].sort(), UNLABELLED].map((value) => [value, audienceOf(value)]));
}
