import { describeObject, nameOf } from '../../../lib/background/offline/object-name.ts';
import type { UserInfo } from '../../../lib/kubernetes/request.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import { isNamespace } from '../../kubernetes/special-kinds.ts';
import { type Admission, admit } from '../admit.ts';
import type { OfflineCluster } from '../offline-cluster.ts';
import { distinct, type PartialFleet, type Unjudged } from './unjudged.ts';

export interface Checked extends Admission {
  source: Source<KubernetesObject>;
  /** Such as `deployment.apps/web (namespace shop)`. */
  title: string;
  /** With a pack: the policies that would have judged it, and could not. */
  unjudged?: Unjudged[];
}

export interface CheckSettings {
  offline: OfflineCluster;
  userInfo: UserInfo;
  namespace: string;
  /** An object that is among these is updated, and any other is created. */
  old: readonly Source<KubernetesObject>[];
  /** With a pack: the fleet that `offline` has. */
  partial?: PartialFleet;
  isThorough?: boolean;
}

/** In input order. Namespaces are judged first, so that their labels hold wherever they stand in the input. */
export async function checkObjects(
  sources: readonly Source<KubernetesObject>[],
  settings: CheckSettings,
  diagnostics: Diagnostics,
): Promise<Checked[]> {
  const { offline, userInfo, namespace, partial, isThorough } = settings;
  const identify = (object: KubernetesObject): string =>
    describeObject({
      ...nameOf({ ...object, metadata: object.metadata ?? {} }),
      namespace: object.metadata?.namespace || namespace,
    });
  const old = new Map(settings.old.map((source) => [identify(source.value), source]));
  const unused = new Set(old.values());

  const checked = new Map<Source, Checked>();
  const rank = ({ value }: Source<KubernetesObject>): number => (isNamespace(value) ? 0 : 1);
  for (const source of [...sources].sort((a, b) => rank(a) - rank(b))) {
    const previous = old.get(identify(source.value));
    if (previous) unused.delete(previous);
    const admission = await admit(
      {
        manifest: source.value,
        oldManifest: previous?.value,
        userInfo,
        namespace,
        isThorough,
        maySkip: partial !== undefined,
      },
      offline,
    );
    if (isNamespace(source.value)) offline.addNamespace(admission.after);
    const { name, generateName } = admission.before.metadata;
    checked.set(source, {
      ...admission,
      ...(partial && withUnjudged(admission, partial)),
      source,
      title: describeObject({ ...nameOf(admission.before), name: name ?? generateName ?? '' }),
    });
  }
  for (const source of unused)
    diagnostics.warn(source.at(), `no object in the input updates ${identify(source.value)}`);
  return sources.flatMap((source) => checked.get(source) ?? []);
}

function withUnjudged(
  { verdict, results, notes }: Admission,
  partial: PartialFleet,
): Pick<Checked, 'unjudged' | 'notes'> {
  const skipped = results
    .filter(({ outcome }) => outcome === 'skipped')
    .map(
      ({ policy, binding }): Unjudged => ({
        policy,
        binding,
        needs: 'namespace',
        mutates: partial.mutates(policy, binding),
      }),
    );
  const unjudged = distinct([...partial.takeMet(), ...skipped]);
  const doubts = unjudged
    .filter(({ mutates }) => mutates && verdict === 'denied')
    .map(({ policy }) => ({ path: [], message: `[${policy}] was not run, and may change this before it is judged` }));
  return { unjudged, notes: [...notes, ...doubts] };
}
