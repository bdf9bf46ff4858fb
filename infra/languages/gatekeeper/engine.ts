// What `cutover` must know of a running Gatekeeper: its audit, and how to remove it.

import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { matchesGlob } from '../../../lib/support/glob.ts';
import type { Engine, Origin, Step, StoredVerdicts } from '../migration.ts';
import { type EngineWebhook, webhooksIn } from '../native/webhook-scope.ts';
import { actionsAt } from './constraint.ts';
import { CONSTRAINTS, type ConfigSpec, type ConstraintSpec } from './documents.ts';

interface Audited extends Unstructured {
  spec?: ConstraintSpec;
  status?: {
    totalViolations?: number;
    violations?: { group?: string; version?: string; kind: string; namespace?: string; name: string }[];
  };
}

export const WEBHOOKS = { validating: 'validation.gatekeeper.sh', mutating: 'mutation.gatekeeper.sh' };

export const engine: Engine = { name: 'Gatekeeper', verdictsIn, removalIn };

export async function ownWebhooksIn(origin: Origin): Promise<EngineWebhook[]> {
  return (await webhooksIn(origin)).filter(({ name, phase }) => name === WEBHOOKS[phase]);
}

async function verdictsIn(origin: Origin): Promise<StoredVerdicts | undefined> {
  const constraints = (await origin.list(CONSTRAINTS, 'any')) as Audited[];
  const isAudited = ({ spec = {}, status }: Audited): boolean =>
    status?.totalViolations !== undefined && actionsAt('audit.gatekeeper.sh', spec).length > 0;
  // A status lists only the first few violations.
  const isWhole = (each: Audited): boolean =>
    isAudited(each) && (each.status?.violations?.length ?? 0) >= (each.status?.totalViolations as number);
  const results = constraints.flatMap(({ metadata, status }) =>
    (status?.violations ?? []).map(({ group, version = 'v1', kind, namespace, name }) => ({
      policy: metadata.name as string,
      object: { apiVersion: group ? `${group}/${version}` : version, kind, namespace, name },
      fails: true,
    })),
  );
  if (results.length === 0 && !constraints.some(isAudited)) return undefined;
  const names = constraints.map(({ metadata }) => metadata.name as string);
  const configs = await origin.list('config.gatekeeper.sh', ['Config']);
  const excluded = configs
    .flatMap(({ spec }) => (spec as ConfigSpec | undefined)?.match ?? [])
    .flatMap(({ excludedNamespaces = [] }) => excludedNamespaces);
  return {
    results,
    complete: names.filter((name) => constraints.every((each) => each.metadata.name !== name || isWhole(each))),
    isBlindIn: (namespace) => excluded.some((pattern) => matchesGlob(pattern, namespace)),
  };
}

/** Its webhook that guards the `ignore` label fails closed, so with no Pods behind it no Namespace could be written. */
async function removalIn(origin: Origin, _cluster: string, context: string): Promise<Step[]> {
  const webhooks = await ownWebhooksIn(origin);
  const home = webhooks.find(({ clientConfig }) => clientConfig?.service)?.clientConfig?.service?.namespace;
  const configurations = [
    ...new Set(webhooks.map(({ phase, configuration }) => `${phase}webhookconfiguration/${configuration}`)),
  ];
  const unhooking = {
    text: 'Suspend any GitOps tool that manages Gatekeeper, and delete its webhook configurations while it still answers.',
    commands: [['kubectl', '--context', context, 'delete', ...configurations]],
  };
  return [
    ...(configurations.length > 0 ? [unhooking] : []),
    {
      text: 'Uninstall it, by the name of your release, and delete its CRDs. Its templates, constraints and mutators go with them, and nothing else does.',
      commands: [
        ['helm', '--kube-context', context, '-n', home ?? 'gatekeeper-system', 'uninstall', 'gatekeeper'],
        ['kubectl', '--context', context, 'delete', 'crd', '-l', 'gatekeeper.sh/system=yes'],
      ],
    },
  ];
}
