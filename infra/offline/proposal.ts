import { describeObject } from '../../lib/background/offline/object-name.ts';
import { type Finding, isRefused } from '../../lib/background/scan/findings.ts';
import type { ScanReport } from '../../lib/background/scan/scan.ts';
import type { Exception } from '../../lib/fleet/definition.ts';
import { parseImage } from '../../lib/kubernetes/image.ts';
import { workloadCalled } from '../../lib/kubernetes/pod-spec.ts';
import { groupOf } from '../../lib/kubernetes/resources.ts';
import { remembered } from '../../lib/support/remembered.ts';
import { toYaml } from '../input/to-yaml.ts';
import { printWarning } from '../terminal/output.ts';
import { firstFew } from '../terminal/words.ts';

export interface Proposal {
  exceptions: Exception[];
  /** Cluster-scoped objects: an exception takes a name only beside a namespace or a user. */
  uncovered: Finding[];
}

const MAX_NAME_LENGTH = 56;
const DAY_MS = 86_400_000;

type Scope = Pick<Exception, 'workloads' | 'names' | 'checks' | 'images'>;

/** Prints what can be pasted into the fleet file, or saved under exceptions/. `reports` are by cluster. */
export function printProposal(
  reports: readonly (readonly [string, Pick<ScanReport, 'findings'>])[],
  existing: readonly Exception[],
  days: number,
  command: 'scan' | 'check',
): void {
  const expires = new Date(Date.now() + days * DAY_MS).toISOString().slice(0, 10);
  const exceptions: Exception[] = [];
  const uncovered = reports.flatMap(([cluster, report]) => {
    // Each cluster's proposal sees the earlier ones, so that no name is used twice.
    const proposal = proposeExceptions(report, cluster, expires, [...existing, ...exceptions], command);
    exceptions.push(...proposal.exceptions);
    return proposal.uncovered;
  });
  process.stdout.write(toYaml([{ exceptions }]));
  for (const { policy, workload } of uncovered) {
    const message = `no exception proposed for ${describeObject(workload)} under ${policy}`;
    if (isOwnCheck(policy)) printWarning(`${message}, which no exception covers`);
    else
      printWarning(
        `${message}, since it has no namespace`,
        'fix it, or write one with its name and the users who write it',
      );
  }
}

/** Such as the limit on an object's size. No policy can have such a name. */
function isOwnCheck(policy: string): boolean {
  return policy.startsWith('pratique/');
}

/** Exceptions for all that is refused, each as narrow as will still cover what is made there again. */
export function proposeExceptions(
  report: Pick<ScanReport, 'findings'>,
  cluster: string,
  expires: string,
  existing: readonly Exception[],
  command = 'scan',
): Proposal {
  const groups = new Map<string, { policy: string; namespace: string; findings: Finding[] }>();
  const uncovered: Finding[] = [];
  for (const finding of report.findings.filter(isRefused)) {
    const { policy, workload } = finding;
    const namespace = homeOf(workload);
    const { workloads, names, ...rest } = scopeOf(finding);
    // Those that need the same checks and images share one.
    const key = JSON.stringify([policy, namespace, Boolean(workloads), Boolean(names), rest]);
    if (!namespace || isOwnCheck(policy)) uncovered.push(finding);
    else remembered(groups, key, () => ({ policy, namespace, findings: [] as Finding[] })).findings.push(finding);
  }

  const taken = new Set(existing.map(({ name }) => name));
  const exceptions = [...groups.values()].map(({ policy, namespace, findings }): Exception => {
    const scopes = findings.map(scopeOf);
    const [{ workloads, names, checks, images }] = scopes as [Scope];
    const allNames = [...new Set(findings.map(({ workload }) => workload.name))];
    return {
      name: freeName(`${cluster}-${namespace}-${policy}`, taken),
      policy,
      clusters: [cluster],
      namespaces: [namespace],
      workloads: workloads && scopes.flatMap((scope) => scope.workloads ?? []),
      names: names && allNames,
      checks,
      images,
      reason: `Found by pratique ${command}: ${firstFew(allNames)}`.trim(),
      expires,
    };
  });
  return { exceptions, uncovered };
}

/** A Namespace counts as being in itself. */
export function homeOf({ apiVersion, kind, name, namespace }: Finding['workload']): string | undefined {
  return apiVersion === 'v1' && kind === 'Namespace' ? name : namespace;
}

function scopeOf({ workload: { apiVersion, kind, name }, generatedNames, checks, images }: Finding): Scope {
  // With no tag, so that it holds for the next release of the image too.
  const repositories = images?.map(parseImage).map((image) => image && `${image.registry}/${image.repository}`);
  const findings = {
    checks,
    images: repositories?.includes(undefined) ? undefined : repositories && [...new Set(repositories as string[])],
  };
  const known = workloadCalled(kind);
  if (name && (known?.group === groupOf(apiVersion) || (kind === 'Pod' && !generatedNames)))
    return { workloads: [{ kind, name }], ...findings };
  // What an operator makes has a new name each time, and its owner reference could be anyone's forgery.
  return generatedNames ? findings : { names: [name], ...findings };
}

function freeName(wanted: string, taken: Set<string>): string {
  const stem = wanted
    .toLowerCase()
    .slice(0, MAX_NAME_LENGTH)
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/-$/, '');
  let name = stem;
  for (let suffix = 2; taken.has(name); suffix++) name = `${stem}-${suffix}`;
  taken.add(name);
  return name;
}
