import type { KubernetesObject } from '../../lib/kubernetes/types.ts';
import { type Diagnostics, UserError } from '../input/diagnostics.ts';
import { isManifestFile, listFiles, readText } from '../input/files.ts';
import { checkSchema } from '../input/schema.ts';
import { manifestSchema } from '../input/schema-parts.ts';
import type { Source } from '../input/source.ts';
import { parseObjects } from '../input/yaml.ts';

/** The objects in these files, in the manifests of these folders, and for `-` on standard input, in order. */
export function readManifests(paths: readonly string[], diagnostics: Diagnostics): Source<KubernetesObject>[] {
  const files = paths.flatMap((path) => listFiles(path).filter((file) => file === path || isManifestFile(file)));
  return files.flatMap((file) => manifestsOf(() => readDocuments(file, diagnostics), diagnostics));
}

/** What `read` gives, as far as it is Kubernetes objects. A failure is reported, and stops no other input. */
export function manifestsOf(read: () => Source[], diagnostics: Diagnostics): Source<KubernetesObject>[] {
  try {
    return read().filter((source) => isObject(source, diagnostics));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const diagnostic of error.diagnostics) diagnostics.add(diagnostic);
    return [];
  }
}

export function readDocuments(file: string, diagnostics: Diagnostics): Source[] {
  const name = file === '-' ? '<stdin>' : file;
  const text = readText(file === '-' ? 0 : file, name);
  if (/^\s*\{\{-? /m.test(text) && /(^|[\\/])templates[\\/]/.test(file)) {
    const help = 'check its output: helm template CHART | pratique check -f -, or give check the chart and --render';
    throw new UserError('this is a Helm template', help, { file });
  }
  return parseObjects(text, name, diagnostics);
}

function isObject(source: Source, diagnostics: Diagnostics): source is Source<KubernetesObject> {
  if (/(^|[\\/])kustomization\.ya?ml$/.test(source.at().file)) {
    diagnostics.error(
      source.at(),
      'this is an input of Kustomize',
      'check its output: kubectl kustomize DIR | pratique check -f -, or give check the folder and --render',
    );
    return false;
  }
  return checkSchema(source, manifestSchema, diagnostics, 'the object');
}
