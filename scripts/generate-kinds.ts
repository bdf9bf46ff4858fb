// Writes lib/kubernetes/registry/kinds.generated.json from a real API server: node --import tsx scripts/generate-kinds.ts

import { writeFileSync } from 'node:fs';
import { shapeFromOpenApi, shapeNamed } from '../infra/kubernetes/openapi.ts';
import type { KindInfo } from '../lib/kubernetes/registry/kinds.ts';
import type { Shape, ShapeRef, Shapes, StructShape } from '../lib/kubernetes/shape.ts';
import { startControlPlane } from '../test/support/control-plane.ts';
import { markOmitted } from './probe-zeros.ts';
import { apiVersionOf, readPublished } from './published-schemas.ts';

const served: Omit<KindInfo, 'shape'>[] = [];

const plane = await startControlPlane({ flags: { 'disable-admission-plugins': 'ServiceAccount,Priority' } });

const { groupVersions, schemas } = await readPublished(plane);
for (const { path, group, version } of groupVersions) {
  for (const { name, kind, namespaced, shortNames, ...other } of (await plane.api('GET', `/${path}`)).body.resources) {
    const apiVersion = apiVersionOf(other.group ?? group, other.version ?? version);
    served.push({ apiVersion, kind, resource: name, group, namespaced, shortNames });
  }
}

const shapes: Shapes = {};

function named(name: string, atomic = false): ShapeRef {
  const ref = shapeNamed(name) as string;
  if (!ref.includes('.')) return ref as ShapeRef;
  if (!(ref in shapes)) {
    // Marked first, since some schemas hold themselves.
    shapes[ref] = 'any';
    shapes[ref] = shapeFromOpenApi(schemas[name] ?? {}, named) as Shape;
  }
  const struct = shapes[ref] as StructShape;
  return atomic && !struct.atomic ? { ...struct, atomic } : (ref as ShapeRef);
}

const kinds = served.flatMap((entry) => {
  const name = Object.keys(schemas).find((candidate) =>
    schemas[candidate]?.['x-kubernetes-group-version-kind']?.some(
      ({ group = '', version = '', kind }) => kind === entry.kind && apiVersionOf(group, version) === entry.apiVersion,
    ),
  );
  // The options of a CONNECT have no schema.
  return name ? [{ ...entry, shape: named(name) }] : [];
});

await markOmitted(plane, { kinds, shapes });
await plane.stop();

const lines = (items: string[]): string => `\n${items.join(',\n')}\n`;
const shapeLines = Object.keys(shapes)
  .sort()
  .map((name) => `${JSON.stringify(name)}:${JSON.stringify(shapes[name])}`);
writeFileSync(
  new URL('../lib/kubernetes/registry/kinds.generated.json', import.meta.url),
  `{"kinds":[${lines(kinds.map((kind) => JSON.stringify(kind)))}],"shapes":{${lines(shapeLines)}}}\n`,
);
