// Kyverno's autogen: the copies of a Pod rule for the workloads that make Pods.

import { isRecord } from '../../../../lib/json/json.ts';
import { WORKLOADS, workloadCalled } from '../../../../lib/kubernetes/pod-spec.ts';
import { isCondition, readKey } from '../../../../lib/languages/kyverno/rules/anchors.ts';
import type { Changes, ResourceFilters, RuleSpec } from './documents.ts';
import { filtersIn, parseKind } from './matching.ts';

const ANNOTATION = 'pod-policies.kyverno.io/autogen-controllers';
const CONTROLLERS = WORKLOADS.map(({ kind }) => kind);

const kindsIn = (filters: ResourceFilters | undefined): string[] =>
  filtersIn(filters).flatMap(({ resources }) => resources?.kinds ?? []);
const hasPod = (kinds: readonly string[] = []): boolean => kinds.some((kind) => parseKind(kind).kind === 'Pod');

export function hasJsonPatch({ patchesJson6902, foreach }: Changes = {}): boolean {
  return Boolean(patchesJson6902) || Boolean(foreach?.some((loop) => hasJsonPatch(loop ?? {})));
}

/** The kinds that a policy's Pod rules are copied to. One rule can rule that out for all. */
export function controllersFor(
  rules: readonly RuleSpec[],
  annotations: Readonly<Record<string, unknown>> = {},
): string[] {
  const descriptions = rules
    .flatMap(({ match, exclude }) => [match, exclude].flatMap(filtersIn))
    .flatMap(({ resources }) => resources ?? []);
  const isPlain = descriptions.every(({ name, names, selector, annotations: wanted, kinds = [] }) => {
    return !name && !names?.length && !selector && !wanted && !(kinds.length > 1 && hasPod(kinds));
  });
  const isNeeded = descriptions.some(({ kinds }) =>
    kinds?.some((kind) => kind === 'Pod' || CONTROLLERS.includes(kind)),
  );
  if (!isPlain || !isNeeded || rules.some(({ generate, mutate }) => generate || hasJsonPatch(mutate))) return [];
  const listed = String(annotations[ANNOTATION] ?? 'all')
    .split(',')
    .map((kind) => kind.trim());
  return listed.includes('all') ? CONTROLLERS : listed.filter((kind) => !['none', 'Pod', ''].includes(kind));
}

export function generatedRules(rule: RuleSpec, controllers: readonly string[]): RuleSpec[] {
  const excluded = kindsIn(rule.exclude);
  if (!hasPod(kindsIn(rule.match)) || (excluded.length > 0 && !hasPod(excluded)) || rule.mutate?.targets?.length)
    return [];
  const copies = [
    { prefix: 'autogen', path: 'spec.template', kinds: controllers.filter((kind) => kind !== 'CronJob') },
    {
      prefix: 'autogen-cronjob',
      path: 'spec.jobTemplate.spec.template',
      kinds: controllers.filter((kind) => kind === 'CronJob'),
    },
  ];
  return copies
    .filter(({ kinds }) => kinds.length > 0)
    .map(({ prefix, path, kinds }) => ({
      ...copyFor(rule, path, kinds.map(qualified)),
      name: `${prefix}-${rule.name}`.slice(0, 63),
    }));
}

function qualified(kind: string): string {
  const group = workloadCalled(kind)?.group;
  return group === undefined ? kind : `${group && `${group}/`}v1/${kind}`;
}

function copyFor(rule: RuleSpec, path: string, kinds: string[]): RuleSpec {
  const copy = withTexts(rule, (text) => readingTemplate(text, path, rule.validate?.cel ? '' : 'request.')) as RuleSpec;
  const nestChanges = (changes: Changes | undefined): void => {
    if (changes?.patchStrategicMerge) changes.patchStrategicMerge = nested(changes.patchStrategicMerge, path, true);
    for (const loop of changes?.foreach ?? []) {
      // Kyverno's copy of a loop has no order.
      delete loop?.order;
      nestChanges(loop);
    }
  };
  const { validate, mutate, match, exclude } = copy;
  if (validate?.pattern) validate.pattern = nested(validate.pattern, path);
  if (validate?.anyPattern) validate.anyPattern = validate.anyPattern.map((pattern) => nested(pattern, path));
  nestChanges(mutate);
  for (const filters of [match, exclude]) {
    // Kyverno's copy for CronJobs takes over every filter of a list, whichever kinds that named.
    const takesAll = path !== 'spec.template' && Boolean(filters?.any?.length || filters?.all?.length);
    for (const filter of filtersIn(filters))
      if (takesAll || hasPod(filter.resources?.kinds))
        filter.resources = Object.assign(filter.resources ?? {}, { kinds });
  }
  // The rule itself already judges the other kinds that it names.
  if (match.any)
    match.any = match.any.filter(({ resources }) => !resources?.kinds?.length || resources.kinds === kinds);
  return copy;
}

const POD_FIELD = /(?<=(?:object|oldObject)\.)(?:spec|metadata(?!(?:\.\??"?|\[\??['"])namespace\b))/g;

/** An expression that reads the template where it read the Pod. A template has no namespace, so that stays the workload's. */
export function readingTemplate(text: string, path: string, prefix = ''): string {
  return text.replace(POD_FIELD, (field, at: number) =>
    ['object.', 'oldObject.'].some((name) => text.endsWith(prefix + name, at)) ? `${path}.${field}` : field,
  );
}

/** A Pod's pattern or patch, for the template at `path`. What it asks of the namespace is asked of the workload. */
function nested(pattern: unknown, path: string, isPatch = false): unknown {
  const nest = (inner: unknown): object =>
    path.split('.').reduceRight((value, key) => ({ [key]: value }), inner as object);
  const named = (holder: unknown, name: string): string | undefined =>
    isRecord(holder) ? Object.keys(holder).find((written) => readKey(written).key === name) : undefined;
  const outer = named(pattern, 'metadata');
  const { [outer as string]: metadata, ...others } = pattern as Record<string, Record<string, unknown>>;
  const inner = outer && named(metadata, 'namespace');
  if (!outer || !inner) return nest(pattern);
  const condition = [outer, inner].map((written) => readKey(written).sign).find(isCondition);
  if (isPatch && condition === undefined) return nest(pattern);
  const { [inner]: namespace, ...rest } = metadata as Record<string, unknown>;
  // A condition at the top is tried before all else.
  const own = condition === '' && !isPatch ? { '(metadata)': { namespace } } : { [outer]: { [inner]: namespace } };
  return { ...own, ...nest({ ...others, ...(Object.keys(rest).length > 0 && { [outer]: rest }) }) };
}

/** A copy, with each key and text rewritten. */
export function withTexts(value: unknown, rewrite: (text: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => withTexts(item, rewrite));
  if (!isRecord(value)) return typeof value === 'string' ? rewrite(value) : value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [rewrite(key), withTexts(member, rewrite)]));
}
