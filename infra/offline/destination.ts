import { servedAs } from '../../lib/kubernetes/registry/index.ts';
import { builtInKinds } from '../../lib/kubernetes/registry/kinds.ts';
import type { GroupVersionResource } from '../../lib/kubernetes/request.ts';
import { pluralOf, splitApiVersion } from '../../lib/kubernetes/resources.ts';
import { splitResource } from '../../lib/kubernetes/rule.ts';
import type { KubernetesObject } from '../../lib/kubernetes/types.ts';
import { didYouMean } from '../input/diagnostics.ts';

/** Where kubectl would send a manifest, which it learns from the cluster and we from what we know. */
export interface Destination {
  resource: GroupVersionResource;
  subResource?: string;
  namespaced: boolean;
  /** Says what was assumed, for a custom kind with no CRD. */
  guess?: string;
  /** Says why no cluster would take it. */
  problem?: string;
}

export function destinationOf(
  { apiVersion, kind }: KubernetesObject,
  named: string | undefined,
  crds: readonly unknown[],
): Destination {
  if (named) return namedDestination(named, apiVersion);
  const groupVersion = splitApiVersion(apiVersion);
  const known = servedAs(apiVersion, kind, crds);
  const resource = { ...groupVersion, resource: known?.resource ?? pluralOf({ kind }) };
  if (known) return { resource, namespaced: known.namespaced };

  const kinds = builtInKinds().kinds.filter((other) => !other.resource.includes('/'));
  // A custom resource's group always has a dot.
  if (groupVersion.group.includes('.') && !kinds.some(({ group }) => group === groupVersion.group)) {
    return {
      resource,
      namespaced: true,
      guess: `no CRD defines ${kind} here, so it was taken for the namespaced resource "${resource.resource}", with no defaults`,
    };
  }
  const served = kinds.find((other) => other.kind === kind);
  const advice = served
    ? `use ${served.apiVersion}`
    : didYouMean(
        kind,
        kinds.map((other) => other.kind),
      );
  return {
    resource,
    namespaced: true,
    problem: `Kubernetes serves no ${kind} in ${apiVersion}${advice ? `: ${advice}` : ''}`,
  };
}

function namedDestination(named: string, apiVersion: string): Destination {
  const [qualified, subResource] = splitResource(named);
  const [resource = '', ...labels] = qualified.split('.');
  const group = labels.join('.');
  const parent = builtInKinds().kinds.find((kind) => kind.resource === resource && kind.group === group);
  const { version } = splitApiVersion(parent?.apiVersion ?? apiVersion);
  const problem =
    parent || group.includes('.')
      ? undefined
      : `Kubernetes serves no resource "${qualified}": write it as in pods/exec or deployments.apps/scale`;
  return {
    resource: { group, version, resource },
    subResource: subResource || undefined,
    namespaced: parent?.namespaced ?? true,
    problem,
  };
}
