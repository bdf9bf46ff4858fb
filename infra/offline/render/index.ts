// For `check --render`: the objects that a repository would deploy, whether it has charts, kustomizations or plain files.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isRecord } from '../../../lib/json/json.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { isManifestFile } from '../../input/files.ts';
import type { Source } from '../../input/source.ts';
import { manifestsOf, readDocuments } from '../manifests.ts';
import { CHART_FILE, type HelmSettings, renderChart } from './helm.ts';
import { type Kustomization, readKustomization, renderKustomization } from './kustomize.ts';

export type RenderSettings = HelmSettings;

interface Input {
  path: string;
  /** The user named it, so it is judged whatever else takes it in. */
  isNamed: boolean;
  isChart?: boolean;
  kustomization?: Kustomization;
}

export function renderManifests(
  paths: readonly string[],
  settings: RenderSettings,
  diagnostics: Diagnostics,
): Source<KubernetesObject>[] {
  const inputs = paths.flatMap((path) => inputsUnder(path, true));
  // A base may lack what its overlays add, so it is judged only as a part of them.
  const included = new Set(inputs.flatMap(({ kustomization }) => kustomization?.includes ?? []));
  const read = ({ path, isNamed, isChart, kustomization }: Input): Source[] => {
    if (!isNamed && (included.has(resolve(path)) || kustomization?.isComponent)) return [];
    if (kustomization) return renderKustomization(kustomization, diagnostics);
    if (isChart) return renderChart(path, settings, diagnostics);
    // Values and the settings of other tools lie among manifests.
    return readDocuments(path, diagnostics).filter(
      ({ value }) => isNamed || (isRecord(value) && (value.apiVersion || value.kind)),
    );
  };
  return inputs.flatMap((input) => manifestsOf(() => read(input), diagnostics));
}

function inputsUnder(path: string, isNamed: boolean): Input[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
    return isNamed || isManifestFile(path) ? [{ path, isNamed }] : [];
  const kustomization = readKustomization(path);
  if (kustomization) return [{ path, isNamed, kustomization }, ...overlaysUnder(path)];
  if (existsSync(join(path, CHART_FILE))) return [{ path, isNamed, isChart: true }];
  return childrenOf(path).flatMap((child) => inputsUnder(child, false));
}

/** A base may keep its overlays in its own folder. */
function overlaysUnder(path: string): Input[] {
  const inner = childrenOf(path).flatMap((child) => inputsUnder(child, false));
  return inner.filter(({ kustomization }) => kustomization);
}

function childrenOf(path: string): string[] {
  return readdirSync(path)
    .filter((name) => !name.startsWith('.') && name !== 'node_modules')
    .sort()
    .map((name) => join(path, name));
}
