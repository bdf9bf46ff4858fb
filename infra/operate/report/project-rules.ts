// What today's project makes of yesterday's scans and log lines. Where it does not know a cluster, they stand as they are.

import type { RecordedFinding } from '../../../lib/background/scan-record.ts';
import type { DeclaredException } from '../../../lib/fleet/definition.ts';
import { holdsIn, isExpired, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { matchesGlob } from '../../../lib/support/glob.ts';
import { appliesTo } from '../../project/configured-policies.ts';
import { declaredExceptions } from '../../project/declared-exceptions.ts';
import type { Project } from '../../project/project.ts';

interface Excused {
  cluster: string;
  policy: string;
  namespace?: string;
  finding?: RecordedFinding;
}

export interface ProjectRules {
  /** Whether the policy's own enforcement lets it deny there. The log shows its action only as the cluster capped it. */
  mayDeny(cluster: string, policy: string): boolean;
  /** False once the exception has expired, was removed, or was narrowed to something else. */
  stillExcuses(exception: string, excused: Excused): boolean;
}

export function rulesOf(project: Project | undefined, now: Date): ProjectRules {
  const policies = project?.policies ?? [];
  const denies = ({ settings }: (typeof policies)[number]): boolean => (settings.enforcement ?? 'deny') === 'deny';
  const lenient = new Set(policies.filter((each) => !denies(each)).map(({ policy }) => policy.name));
  const clusters = new Map(project?.fleet.value.clusters.map((cluster) => [cluster.name, cluster]));
  const exceptions = new Map(declaredExceptions(project).map((exception) => [exception.name, exception]));
  return {
    mayDeny(clusterName, name) {
      const cluster = clusters.get(clusterName);
      if (!cluster || !lenient.has(name)) return true;
      const inForce = policies.filter((each) => each.policy.name === name && appliesTo(each, cluster));
      return inForce.length === 0 || inForce.some(denies);
    },
    stillExcuses(name, excused) {
      const cluster = clusters.get(excused.cluster);
      const exception = exceptions.get(name);
      if (!cluster) return true;
      return (
        exception !== undefined &&
        !isExpired(exception, now) &&
        holdsIn(exception, cluster) &&
        mayCover(exception, excused)
      );
    },
  };
}

function mayCover(exception: DeclaredException, { policy, namespace, finding }: Excused): boolean {
  const { namespaces, workloads = [], names } = exception;
  if (!policiesOf(exception).includes(policy)) return false;
  if (namespaces && !(namespace && namespaces.some((pattern) => matchesGlob(pattern, namespace)))) return false;
  if (!finding) return true;
  // A finding names the topmost owner, and an exception may name something that this has made.
  const { kind, name } = finding.workload;
  const ofKind = workloads.filter((workload) => workload.kind === kind);
  if (ofKind.length > 0 && !ofKind.some((workload) => workload.name === name)) return false;
  return !names || finding.generatedNames || names.includes(name);
}
