// Gatekeeper's templates, constraints, mutators and settings.

import { availableParallelism } from 'node:os';
import pMap from 'p-map';
import { getOwn } from '../../../lib/json/json.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { type Diagnostics, didYouMean, formatPosition } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import type { Source } from '../../input/source.ts';
import type {
  CatalogPolicy,
  DocumentContext,
  DocumentLanguage,
  Loaded,
  PolicyDocument,
  PolicyInstance,
} from '../language.ts';
import { SETTINGS_GROUP } from '../migration.ts';
import { catalogPolicyOf } from '../native/catalog.ts';
import { checkVersion, dropNulls } from '../native/documents.ts';
import type { Narrow, WebhookScopes } from '../native/webhook-scope.ts';
import { narrowingBy } from '../native/webhook-scope.ts';
import { readSettings } from './config.ts';
import { constraintInstances } from './constraint.ts';
import {
  CONSTRAINT,
  CONSTRAINTS,
  type ConstraintSpec,
  type MutatorSpec,
  SCHEMAS,
  type TemplateSpec,
  type Written,
} from './documents.ts';
import { loadExpansions } from './expansion.ts';
import { importer } from './importer.ts';
import { loadMutator, mutatorInstances, reportConflicts } from './mutator.ts';
import { suites } from './suite.ts';
import { loadTemplate, PACKAGE, regoModulesOf, type Template } from './template.ts';

export const gatekeeper: DocumentLanguage = {
  kinds: {
    ...Object.fromEntries(Object.entries(SCHEMAS).map(([group, kinds]) => [group, Object.keys(kinds)])),
    [CONSTRAINTS]: 'any',
  },
  tests: suites,
  importer,
  loadDocuments,
};

function isWellFormed(source: Source<PolicyDocument>, diagnostics: Diagnostics): boolean {
  const document = source.value as PolicyDocument & { spec?: { parameters?: unknown } };
  const group = groupOf(document.apiVersion);
  if (!checkVersion(source, diagnostics)) return false;
  const parameters = group === CONSTRAINTS ? structuredClone(document.spec?.parameters) : undefined;
  dropNulls(document, ['value', 'fromList']);
  document.spec ??= {};
  if (parameters) document.spec.parameters = parameters;
  return checkSchema(source, getOwn(SCHEMAS[group], document.kind) ?? CONSTRAINT, diagnostics);
}

async function loadDocuments(documents: readonly Source<PolicyDocument>[], context: DocumentContext): Promise<Loaded> {
  const { diagnostics } = context;
  const sound = documents.filter((source) => isWellFormed(source, diagnostics));
  const inGroups = <Spec>(...groups: string[]): Written<Spec>[] =>
    sound.filter(({ value }) =>
      groups.some((group) => groupOf(value.apiVersion) === `${group}.gatekeeper.sh`),
    ) as Written<Spec>[];
  const settings = readSettings(inGroups('config', 'syncset'), context);
  const templates = await pMap(
    inGroups<TemplateSpec>('templates'),
    (source) => loadTemplate(source, settings, context),
    { concurrency: availableParallelism() },
  );
  const byKind = templatesByKind(templates, diagnostics);
  const mutators = inGroups<MutatorSpec>('mutations')
    .sort((a, b) => (`${a.value.kind} ${a.value.metadata.name}` < `${b.value.kind} ${b.value.metadata.name}` ? -1 : 1))
    .flatMap((source) => loadMutator(source, settings, diagnostics));
  reportConflicts(mutators, diagnostics);
  const expansions = loadExpansions(
    inGroups('expansion'),
    mutators.map(({ mutator }) => mutator),
    diagnostics,
  );

  const surroundings = { ...context, settings, expansions };
  const constraints = inGroups<ConstraintSpec>('constraints').flatMap((source): Part[] => {
    const { kind } = source.value;
    const template = byKind.get(kind);
    if (template) return [{ source, instances: (label) => constraintInstances(source, template, label, surroundings) }];
    // It may be that of a template whose faults are already reported.
    if (sound.length === documents.length) {
      diagnostics.error(
        source.at('kind'),
        `no ConstraintTemplate defines ${kind}`,
        didYouMean(kind, byKind.keys()) ?? 'put its template under policies/',
      );
    }
    return [];
  });
  const parts = [
    ...constraints,
    ...mutators.map(
      (each): Part => ({ source: each.source, instances: (label) => mutatorInstances(each, label, context) }),
    ),
  ];
  const packageOf = (text: unknown): string | undefined => PACKAGE.exec(String(text))?.[2];
  const packages = new Set(
    templates.flatMap(({ source }) => regoModulesOf(source).map(({ value }) => packageOf(value))),
  );
  // Teams keep a template's source, and OPA's tests of it, beside the template.
  const embeds = (path: string): boolean => /_test\.rego$/i.test(path) || packages.has(packageOf(readText(path, path)));
  const scopes = sound.filter(({ value }) => groupOf(value.apiVersion) === SETTINGS_GROUP) as Written<WebhookScopes>[];
  return { policies: byName(parts, narrowingBy(scopes, diagnostics), diagnostics), embeds };
}

function templatesByKind(templates: readonly Template[], diagnostics: Diagnostics): Map<string, Template> {
  const byKind = new Map<string, Template>();
  for (const template of templates) {
    const kind = template.source.child<string>('spec', 'crd', 'spec', 'names', 'kind');
    const other = byKind.get(kind.value)?.source;
    if (other)
      diagnostics.error(
        kind.at(),
        `another template defines ${kind.value}`,
        `remove this one, or the one at ${formatPosition(other.at())}`,
      );
    byKind.set(kind.value, template);
  }
  return byKind;
}

interface Part {
  source: Written<unknown>;
  instances(label: string | undefined): PolicyInstance[];
}

/** Objects of different kinds may share a name, and are then one policy. */
function byName(parts: readonly Part[], narrow: Narrow, diagnostics: Diagnostics): CatalogPolicy[] {
  const groups = new Map<string, Part[]>();
  for (const part of parts) {
    const { kind, metadata } = part.source.value;
    const group = remembered(groups, metadata.name, (): Part[] => []);
    const twin = group.find(({ source }) => source.value.kind === kind)?.source;
    if (!twin) group.push(part);
    else
      diagnostics.error(
        part.source.at('metadata', 'name'),
        `another ${kind} is named "${metadata.name}"`,
        `rename this one, or the one at ${formatPosition(twin.at('metadata', 'name'))}`,
      );
  }
  return [...groups.values()].map((group) => {
    const instances = group.flatMap(({ source, instances: under }) =>
      under(group.length > 1 ? source.value.kind : undefined).map((instance) =>
        narrow({ ...instance, at: source.at('metadata', 'name') }),
      ),
    );
    return catalogPolicyOf((group[0] as Part).source, true, instances);
  });
}
