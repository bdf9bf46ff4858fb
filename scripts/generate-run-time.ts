// Lists the modules that generated code may import. Usage: npx tsx scripts/generate-run-time.ts

import { writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { listFiles } from '../infra/input/files.ts';

/** The starts of their paths. */
const PLACES = `functions/eks functions/registries functions/secrets lib/admission/preview lib/authorization/
  lib/background/scheduled-scan lib/cluster/client lib/cluster/live lib/cluster/snapshot lib/fleet/fleet lib/http/client
  lib/images/evidence lib/images/live lib/json/json lib/kubernetes/registry/index lib/languages/ lib/policies/pod-security/
  lib/policies/verify-images lib/policy/with-images lib/support/remembered`.split(/\s+/);

const paths = [...listFiles('functions'), ...listFiles('lib')]
  .map((path) => relative('.', path))
  .filter((path) => path.endsWith('.ts') && PLACES.some((place) => path.startsWith(place)));

/** A language adds its own modules to the table, so that the core names no engine. */
const homeOf = (path: string): string => `infra/${/^lib\/(languages\/(?!native)\w+)/.exec(path)?.[1] ?? 'codegen'}`;

for (const home of new Set(paths.map(homeOf))) {
  const own = paths.filter((path) => homeOf(path) === home);
  const lines = own.map((path) => `  '${path.replace(/\.ts$/, '')}': typeof import('${relative(home, path)}');\n`);
  const table = `export interface RunTime {\n${lines.join('')}}`;
  const added = `export {};\ndeclare module '../../codegen/run-time.generated.ts' {\n${table}\n}`;
  const heading = '// Written by scripts/generate-run-time.ts. Do not edit.';
  writeFileSync(`${home}/run-time.generated.ts`, `${heading}\n\n${home === 'infra/codegen' ? table : added}\n`);
}
