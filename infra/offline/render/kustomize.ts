// A kustomization's objects, each field of which points at the resource or patch that set it.

import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getOwn, isRecord } from '../../../lib/json/json.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { Diagnostics, type Position } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { type Path, type Source, sourceOf } from '../../input/source.ts';
import { parseObjects } from '../../input/yaml.ts';
import { outputOf } from './program.ts';

export interface Kustomization {
  dir: string;
  file: string;
  isComponent: boolean;
  /** The absolute paths of the local files and folders that it takes in, at any depth. */
  includes: string[];
  /** The objects and patches in those files. Of two that set a field, the first wins. */
  inputs: Source<KubernetesObject>[];
}

const NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** It is read only to find places. Whatever is wrong with it, Kustomize reports. */
export function readKustomization(dir: string, parents: readonly string[] = []): Kustomization | undefined {
  const file = NAMES.map((name) => join(dir, name)).find((path) => existsSync(path));
  if (!file || parents.includes(resolve(dir))) return undefined;
  const value = objectsIn(file)[0]?.value;
  const listed = (key: string): string[] =>
    [isRecord(value) ? value[key] : []]
      .flat()
      .map((item) => (isRecord(item) ? item.path : item))
      .filter((path) => typeof path === 'string')
      .map((path) => join(dir, path))
      .filter((path) => existsSync(path));
  const patches = [...listed('patchesStrategicMerge'), ...listed('patches'), ...listed('components')].reverse();
  const parts = [...patches, ...listed('resources'), ...listed('bases')].map((path) => {
    const inner = statSync(path).isDirectory()
      ? readKustomization(path, [...parents, resolve(dir)])
      : { includes: [], inputs: objectsIn(path).filter(isNamed) };
    return { includes: [resolve(path), ...(inner?.includes ?? [])], inputs: inner?.inputs ?? [] };
  });
  return {
    dir,
    file,
    isComponent: isRecord(value) && value.kind === 'Component',
    includes: parts.flatMap(({ includes }) => includes),
    inputs: parts.flatMap(({ inputs }) => inputs),
  };
}

function objectsIn(file: string): Source[] {
  return parseObjects(readText(file), file, new Diagnostics());
}

function isNamed(source: Source): source is Source<KubernetesObject> {
  return typeof (source.value as Partial<KubernetesObject>).metadata?.name === 'string';
}

export function renderKustomization({ dir, file, inputs }: Kustomization, diagnostics: Diagnostics): Source[] {
  const commands = [
    ['kustomize', 'build', resolve(dir)],
    ['kubectl', 'kustomize', resolve(dir)],
  ];
  return parseObjects(outputOf(commands, file), `the output of ${dir}`, diagnostics).map(({ value }) =>
    sourceOf(value, (path) => locate(value as KubernetesObject, path, inputs) ?? { file, line: 1 }),
  );
}

function locate(object: KubernetesObject, path: Path, inputs: Kustomization['inputs']): Position | undefined {
  // An overlay may have put something before and after the name.
  const lengthOf = ({ value }: Source<KubernetesObject>): number => value.metadata.name?.length ?? 0;
  const alike = inputs.filter(
    ({ value }) => value.kind === object.kind && object.metadata?.name?.includes(value.metadata.name ?? ''),
  );
  const longest = Math.max(...alike.map(lengthOf));
  const places = alike
    .filter((input) => lengthOf(input) === longest)
    .map((input) => ({ input, own: pathIn(input.value, object, path) }));
  const deepest = places.filter(({ own }) => own.length === Math.max(...places.map((place) => place.own.length)));
  // A field that nothing sets belongs in the resource, and not in a patch.
  const place = path.length > 0 && deepest[0]?.own.length === path.length ? deepest[0] : deepest.at(-1);
  return place?.input.at(...place.own);
}

/** As much of a path in the rendered object as this input has. The items of a list are merged by name. */
function pathIn(input: unknown, rendered: unknown, [step, ...rest]: Path): Path {
  if (step === undefined || typeof input !== 'object') return [];
  const memberOf = (node: unknown, key: string | number): unknown =>
    getOwn(node as Record<string, unknown>, String(key));
  const next = memberOf(rendered, step);
  const name = memberOf(next, 'name');
  const own =
    Array.isArray(input) && name !== undefined ? input.findIndex((item) => memberOf(item, 'name') === name) : step;
  const member = memberOf(input, own);
  return member === undefined ? [] : [own, ...pathIn(member, next, rest)];
}
