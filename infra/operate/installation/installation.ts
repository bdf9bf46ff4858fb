import { relative } from 'node:path';
import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { Applied } from '../../../lib/installation/applied.ts';
import { allWebhooks, readApplied } from '../../../lib/installation/applied.ts';
import type { Target } from '../../../lib/installation/url.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { addressOf, targetFor } from '../../deploy/manifests/cluster-objects.ts';
import type { TargetOptions } from '../../deploy/manifests/target.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig/load.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { addressesOf } from '../../project/regions.ts';
import { stageOf } from '../../project/stages.ts';
import { shellLine } from '../../terminal/shell.ts';
import { asAdminError } from './own-objects.ts';
import { calledTarget } from './relay.ts';

/** One cluster, with what it has applied and the endpoint that it should call. */
export interface Installation {
  project: Project;
  fleet: Fleet;
  cluster: ClusterEntry;
  buildId: string;
  /** For its API server. */
  client: KubernetesClient;
  applied: Applied;
  /** What it calls now, through its relay if it has one. */
  called?: Target;
  /** The one that `target` is the own address of. */
  region?: string;
  /** Where the endpoint should be: as the options or the fleet file say, or else as the applied configurations do. */
  target: Target;
  /** For an endpoint that asks for a client certificate. */
  identity?: { cert: string; key: string };
  /** The command line that applies the right configurations. */
  reapply: string;
}

interface Examination extends Pick<Installation, 'project' | 'fleet' | 'cluster' | 'client'> {
  /** As the user gave them. */
  options: TargetOptions & KubeconfigOptions;
  /** Read from the cluster unless given. */
  applied?: Applied;
  /** A cluster that `apply --region` has pointed at one region is right to call that one. */
  keepsRegion?: boolean;
}

/** What a cluster has applied, and what it should have. */
export async function examine({
  project,
  fleet,
  cluster,
  client,
  options,
  keepsRegion,
  ...known
}: Examination): Promise<Installation> {
  const applied = known.applied ?? (await readApplied(client).catch(asAdminError));
  const called = await calledTarget(client, applied);
  const { value: file } = project.fleet;
  const pinned = addressesOf(file, stageOf(file, cluster)).find(({ url }) => url === called?.baseUrl)?.region;
  const region = options.region ?? (keepsRegion && !options.url && !options.service ? pinned : undefined);
  const target = targetFor(project, cluster, { ...options, region }, called);
  const reapply = reapplyCommand(project, cluster, target, options);
  return {
    project,
    fleet,
    cluster,
    buildId: fleet.definition.buildId,
    client,
    applied,
    called,
    region,
    target,
    reapply,
  };
}

/** A wrong context would put one cluster under the policies of another. */
export function refuseOtherCluster({
  project,
  cluster,
  applied,
}: Pick<Installation, 'project' | 'cluster' | 'applied'>): void {
  const names = allWebhooks(applied).map((webhook) => webhookAddress(webhook).cluster);
  const other = project.fleet.value.clusters.find(({ name }) => name !== cluster.name && names.includes(name));
  if (!other) return;
  throw new UserError(
    `its context leads to a cluster that has the configurations of "${other.name}"`,
    `correct the context or, if this is the right cluster, first run "pratique apply --off --cluster ${cluster.name}"`,
  );
}

function reapplyCommand(
  project: Project,
  cluster: ClusterEntry,
  target: Target,
  options: Examination['options'],
): string {
  const { caFile, kubeconfig, context } = options;
  const flags = (values: Record<string, string | undefined>): string[] =>
    Object.entries(values).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  const manifests = flags({
    project: relative(process.cwd(), project.dir),
    cluster: cluster.name,
    ...addressOf(target),
    'ca-file': caFile ?? (target.ca && 'CA_FILE'),
  });
  const apply = ['kubectl', ...flags({ kubeconfig, context }), 'apply', '-f', '-'];
  return `${shellLine(['pratique', 'manifests', ...manifests])} | ${shellLine(apply)}`;
}
