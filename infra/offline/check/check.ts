import { describeObject, nameOf } from '../../../lib/background/offline/object-name.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { type Diagnostics, UserError } from '../../input/diagnostics.ts';
import { isManifestFile, listFiles, readText } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import { manifestSchema } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { parseObjects } from '../../input/yaml.ts';
import { isNamespace } from '../../kubernetes/special-kinds.ts';
import { type Admission, admit, type Submission } from '../admit.ts';
import type { OfflineCluster } from '../offline-cluster.ts';

export interface Checked extends Admission {
  source: Source<KubernetesObject>;
  /** Such as `deployment.apps/web (namespace shop)`. */
  title: string;
}

interface CheckSettings extends Pick<Submission, 'userInfo' | 'namespace'> {
  offline: OfflineCluster;
  /** An object that is among these is updated, and any other is created. */
  old: readonly Source<KubernetesObject>[];
}

/** In input order. Namespaces are judged first, so that their labels hold wherever they stand in the input. */
export async function checkObjects(
  sources: readonly Source<KubernetesObject>[],
  settings: CheckSettings,
  diagnostics: Diagnostics,
): Promise<Checked[]> {
  const { offline, userInfo, namespace } = settings;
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
      { manifest: source.value, oldManifest: previous?.value, userInfo, namespace },
      offline,
    );
    if (isNamespace(source.value)) offline.addNamespace(admission.after);
    const { name, generateName } = admission.before.metadata;
    checked.set(source, {
      ...admission,
      source,
      title: describeObject({ ...nameOf(admission.before), name: name ?? generateName ?? '' }),
    });
  }
  for (const source of unused)
    diagnostics.warn(source.at(), `no object in the input updates ${identify(source.value)}`);
  return sources.flatMap((source) => checked.get(source) ?? []);
}

/** The objects in these files, in the manifests of these folders, and for `-` on standard input, in order. */
export function readManifests(paths: readonly string[], diagnostics: Diagnostics): Source<KubernetesObject>[] {
  const files = paths.flatMap((path) => listFiles(path).filter((file) => file === path || isManifestFile(file)));
  return files.flatMap((file) => readFile(file, diagnostics));
}

function readFile(file: string, diagnostics: Diagnostics): Source<KubernetesObject>[] {
  try {
    const name = file === '-' ? '<stdin>' : file;
    const text = readText(file === '-' ? 0 : file, name);
    if (/^\s*\{\{-? /m.test(text) && /(^|[\\/])templates[\\/]/.test(file)) {
      diagnostics.error(
        { file },
        'this is a Helm template',
        'check its output: helm template CHART | pratique check -f -',
      );
      return [];
    }
    return parseObjects(text, name, diagnostics).filter((source) => isObject(source, diagnostics));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const diagnostic of error.diagnostics) diagnostics.add(diagnostic);
    return [];
  }
}

function isObject(source: Source, diagnostics: Diagnostics): source is Source<KubernetesObject> {
  if (/(^|[\\/])kustomization\.ya?ml$/.test(source.at().file)) {
    diagnostics.error(
      source.at(),
      'this is an input of Kustomize',
      'check its output: kubectl kustomize DIR | pratique check -f -',
    );
    return false;
  }
  return checkSchema(source, manifestSchema, diagnostics, 'the object');
}
