import { hasStatus } from '../../cluster/answers.ts';
import type { KubernetesClient } from '../../cluster/client.ts';
import type { Namespace } from '../../kubernetes/types.ts';
import { didYouMean } from '../../support/did-you-mean.ts';
import { messageOf } from '../../support/errors.ts';

const NAMESPACES = { apiVersion: 'v1', kind: 'Namespace' };

/** Nothing at all could be judged. */
export class CannotScan extends Error {
  readonly help: string | undefined;

  constructor(message: string, help?: string) {
    super(message);
    this.help = help;
  }
}

/** By name. For a user who may not list them, it holds at most `wanted`. What needs other labels is then missed, and says so. */
export async function listNamespaces(client: KubernetesClient, wanted?: string): Promise<Map<string, Namespace>> {
  const namespaces = new Map<string, Namespace>();
  try {
    for (const object of await client.list(NAMESPACES)) namespaces.set(object.metadata.name ?? '', object as Namespace);
  } catch (error) {
    if (!hasStatus(error, 403)) throw new CannotScan(messageOf(error));
    // The roles view and edit allow this much.
    const own = wanted && (await client.get(NAMESPACES, { name: wanted }).catch(() => undefined));
    return own ? namespaces.set(wanted, own as Namespace) : namespaces;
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
