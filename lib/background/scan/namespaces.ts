import { hasStatus } from '../../cluster/answers.ts';
import type { KubernetesClient } from '../../cluster/client.ts';
import type { Namespace } from '../../kubernetes/types.ts';
import { didYouMean } from '../../support/did-you-mean.ts';
import { messageOf } from '../../support/errors.ts';

/** Nothing at all could be judged. */
export class CannotScan extends Error {
  readonly help: string | undefined;

  constructor(message: string, help?: string) {
    super(message);
    this.help = help;
  }
}

/** By name. Empty for a user who may not list them: only what needs their labels is then missed, and says so. */
export async function listNamespaces(client: KubernetesClient, wanted?: string): Promise<Map<string, Namespace>> {
  const namespaces = new Map<string, Namespace>();
  try {
    for (const object of await client.list({ apiVersion: 'v1', kind: 'Namespace' }))
      namespaces.set(object.metadata.name ?? '', object as Namespace);
  } catch (error) {
    if (hasStatus(error, 403)) return namespaces;
    throw new CannotScan(messageOf(error));
  }
  // A misspelt name would make a scan of nothing, which passes.
  if (wanted && !namespaces.has(wanted)) {
    throw new CannotScan(
      `the cluster has no namespace ${JSON.stringify(wanted)}`,
      didYouMean(wanted, namespaces.keys()),
    );
  }
  return namespaces;
}
