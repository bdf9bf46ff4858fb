import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import { verbsOf } from '../../../lib/cluster/scoped.ts';
import type { StateNeed } from '../../../lib/cluster/state.ts';
import { UserError } from '../../input/diagnostics.ts';
import { replaceFile } from '../../input/replace-file.ts';
import { toYaml } from '../../input/to-yaml.ts';

/** Writes all objects of the kinds that are read, or nothing. Gives their number. */
export async function writeSnapshot(
  client: KubernetesClient,
  needs: readonly StateNeed[],
  file: string,
): Promise<number> {
  const read = needs.filter((need) => verbsOf(need).some((verb) => verb !== 'create'));
  const types = new Map(read.map((need) => [`${need.apiVersion} ${need.kind}`, need]));
  const items: object[] = [];
  try {
    for (const { apiVersion, kind, resource } of types.values()) {
      // Left in, the version would make each snapshot differ from the last.
      for (const object of await client.list({ apiVersion, kind, resource }))
        items.push({ ...object, metadata: { ...object.metadata, resourceVersion: undefined } });
    }
  } catch (error) {
    throw new UserError((error as Error).message, 'a snapshot needs the right to list those kinds in all namespaces');
  }
  replaceFile(file, toYaml([{ apiVersion: 'v1', kind: 'List', items }]), types.has('v1 Secret') ? 0o600 : undefined);
  return items.length;
}
