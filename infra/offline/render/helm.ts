// A chart's objects, each of which points into the template that made it.

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Document } from 'yaml';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { parseLeniently } from '../../../lib/kubernetes/yaml-syntax.ts';
import { once, remembered } from '../../../lib/support/remembered.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { locateIn, type Source, sourceOf } from '../../input/source.ts';
import { parseObjects, positionsIn } from '../../input/yaml.ts';
import { outputOf } from './program.ts';

export interface HelmSettings {
  namespace: string;
  release?: string;
  values?: readonly string[];
}

export const CHART_FILE = 'Chart.yaml';

export function renderChart(dir: string, settings: HelmSettings, diagnostics: Diagnostics): Source[] {
  const { namespace, release, values = [] } = settings;
  const chartFile = join(dir, CHART_FILE);
  const flags = [
    `--namespace=${namespace}`,
    ...values.map((file) => `--values=${file}`),
    '--include-crds',
    '--skip-tests',
  ];
  const output = outputOf(
    [['helm', 'template', ...flags, '--', ...(release ? [release] : []), resolve(dir)]],
    chartFile,
  );
  const lines = output.split('\n');
  const earlier = new Map<string, number>();
  const templates = new Map<string, Template>();
  return parseObjects(output, `the output of ${dir}`, diagnostics).map(({ value, at }) => {
    // Helm writes the template above each document, under the chart's name and not its folder's.
    const comment = lines.findLast((line, index) => index < (at().line ?? 0) && line.startsWith('# Source: '));
    const file = join(dir, comment?.trim().replace(/^[^/]*\//, '') ?? CHART_FILE);
    // A dependency may be packed.
    if (!existsSync(file)) return sourceOf(value, () => ({ file: chartFile, line: 1 }));
    const { kind } = value as KubernetesObject;
    const turn = earlier.get(`${kind} ${file}`) ?? 0;
    earlier.set(`${kind} ${file}`, turn + 1);
    const locator = once(() => {
      const { text, documents } = remembered(templates, file, () => readTemplate(file));
      const ofKind = documents.filter((document) => document.get('kind') === kind);
      const document = ofKind[turn] ?? ofKind.at(-1) ?? documents[0];
      return document ? locateIn(document, text, positionsIn(text, file)) : () => ({ file, line: 1 });
    });
    return sourceOf(value, (path, part) => locator()(path, part));
  });
}

interface Template {
  text: string;
  documents: Document[];
}

/** Without its actions, most of a template is YAML. What is left is read as far as it goes, with each line in its place. */
function readTemplate(file: string): Template {
  const text = readText(file)
    .replace(/\{\{[\s\S]*?\}\}/g, (action) => action.replace(/[^\r\n]/g, '\0'))
    .replace(/^[\0 \t]+$/gm, (line) => ' '.repeat(line.length))
    .replaceAll('\0', 'x');
  return { text, documents: parseLeniently(text) };
}
