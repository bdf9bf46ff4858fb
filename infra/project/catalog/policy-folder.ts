import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { DeclaredException } from '../../../lib/fleet/definition.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { filesRead, isManifestFile, listFiles } from '../../input/files.ts';
import type { Source } from '../../input/source.ts';
import { readObjects } from '../../input/yaml.ts';
import { knownKinds } from '../../kubernetes/known-kinds.ts';
import { builtInPolicies } from '../../languages/built-in/index.ts';
import type { CatalogPolicy, CustomAuthorizer, LoadContext, Loaded } from '../../languages/language.ts';
import { isSettings } from '../../languages/migration.ts';
import { sortDocuments } from './documents.ts';
import type { Doubt } from './fixtures.ts';
import { findFixtures } from './fixtures.ts';
import { LANGUAGES } from './languages.ts';
import { checkNames, confinedTo, joinByName, loadVariants } from './variants.ts';

export interface PolicyFolder {
  /** The project's own policies and the built-ins, by name. */
  catalog: Map<string, CatalogPolicy>;
  authorizers: CustomAuthorizer[];
  exceptions: DeclaredException[];
  crds: unknown[];
  inputs: string[];
}

export function isTestFile(path: string): boolean {
  return /\.(test|spec)\.\w+$/i.test(path);
}

export function policyFiles(projectDir: string): string[] {
  const folder = join(projectDir, 'policies');
  return existsSync(folder) ? listFiles(folder) : [];
}

/** The files under policies/ that are neither tests nor their fixtures. `onDoubt` hears of each that may be either. */
export function policySourceFiles(projectDir: string, onDoubt: (doubt: Doubt) => void = () => {}): string[] {
  const files = policyFiles(projectDir).filter((path) => !isTestFile(path));
  const { paths, doubts } = findFixtures(projectDir, files);
  doubts.forEach(onDoubt);
  return files.filter((path) => !paths.has(path));
}

export interface LoadOptions {
  /** It only runs tests, so a file that may be a fixture is left out with a warning. */
  isForTests?: boolean;
  /** The policies are not narrowed by what their engines' webhooks spared, as in those engines' own audits. */
  withoutSettings?: boolean;
}

export async function readPolicyFolder(
  projectDir: string,
  clusters: readonly string[],
  diagnostics: Diagnostics,
  { isForTests, withoutSettings }: LoadOptions = {},
): Promise<PolicyFolder> {
  const context = { projectDir, diagnostics };
  const paths = policySourceFiles(projectDir, ({ path, ...doubt }) =>
    diagnostics.add({ severity: isForTests ? 'warning' : 'error', at: { file: relative(projectDir, path) }, ...doubt }),
  );
  const code: Loaded[] = [];
  for (const language of LANGUAGES.filter((each) => 'claimsFile' in each)) {
    code.push(await language.loadFiles(paths.filter(language.claimsFile), context));
  }
  // A JSON file that a policy imports is its data, and no Kubernetes object.
  const imported = new Set(code.flatMap(({ inputs }) => inputs ?? []));
  const sources = paths
    .filter((path) => isManifestFile(path) && !imported.has(path))
    .flatMap((path) => readObjects(path, projectDir, diagnostics))
    .filter(({ value }) => !(withoutSettings && isSettings(value)));
  const documents = await loadSources(sources, context, clusters);
  const loaded = [...code, ...documents.loaded];
  for (const path of paths.filter((path) => /\.rego$/i.test(path) && !loaded.some(({ embeds }) => embeds?.(path)))) {
    const help = 'put it in a ConstraintTemplate, or move it out of policies/';
    diagnostics.error({ file: relative(projectDir, path), line: 1 }, 'cannot run Rego on its own', help);
  }
  for (const { policies } of documents.loaded) checkNames(policies, diagnostics);
  // Two engines may each have a policy of one name.
  const own = [
    ...code.flatMap(({ policies }) => policies),
    ...joinByName(documents.loaded.flatMap(({ policies }) => policies)),
  ];
  checkNames(own, diagnostics);
  const inputs = loaded.flatMap((each) => each.inputs ?? []);
  // A bundler reads these itself, and `--watch` must follow them too.
  for (const path of inputs) if (!path.includes('node_modules')) filesRead.add(path);
  return {
    catalog: catalogOf(own, clusters),
    authorizers: loaded.flatMap(({ authorizers }) => authorizers ?? []),
    exceptions: loaded.flatMap(({ exceptions }) => exceptions ?? []),
    crds: documents.crds,
    inputs,
  };
}

/** A project's own policy wins, so that a new built-in never breaks a project that already uses its name. */
function catalogOf(own: readonly CatalogPolicy[], clusters: readonly string[]): Map<string, CatalogPolicy> {
  const catalog = new Map(builtInPolicies().map((policy) => [policy.name, policy]));
  for (const policy of own) {
    // The other policies rely on what runs first, whoever wrote it.
    const isFirst = catalog.get(policy.name)?.instances[0]?.order === 'first';
    if (isFirst) for (const instance of policy.instances) instance.order = 'first';
    const builtIn = catalog.get(policy.name);
    const others = clusters.filter((name) => policy.instances.every((each) => each.clusters?.includes(name) === false));
    const elsewhere = builtIn && others.length > 0 ? [confinedTo(builtIn, others)] : [];
    catalog.set(policy.name, joinByName([policy, ...elsewhere])[0] as CatalogPolicy);
  }
  return catalog;
}

/** Hands each document to its language. Without `clusters`, every document holds, whichever clusters it is for. */
export async function loadSources(
  sources: readonly Source[],
  context: LoadContext,
  clusters?: readonly string[],
): Promise<{ loaded: Loaded[]; crds: unknown[] }> {
  const { diagnostics } = context;
  if (sources.length === 0) return { loaded: [], crds: [] };
  const { claimed, crds, others } = sortDocuments(
    sources,
    LANGUAGES.filter((each) => 'kinds' in each),
    diagnostics,
  );
  const kinds = knownKinds(crds, diagnostics);
  const loaded: Loaded[] = [];
  for (const [language, documents] of claimed) {
    loaded.push(await loadVariants(language, documents, { ...context, kinds, objects: others }, clusters));
  }
  for (const other of others.filter(({ value }) => !loaded.some(({ uses }) => uses?.(value)))) {
    diagnostics.warn(
      other.at('kind'),
      `this ${other.value.kind} is not used: it is no policy, and no policy has it as its paramKind`,
    );
  }
  return { loaded, crds: crds.map(({ value }) => value) };
}
