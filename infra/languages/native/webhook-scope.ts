// What another engine's webhook was sent, as `import` reads it and as it then narrows that engine's policies.

import type { StateNeed } from '../../../lib/cluster/state.ts';
import { equalJson } from '../../../lib/json/json.ts';
import { allOfSelectors, type LabelSelector } from '../../../lib/kubernetes/selector.ts';
import { requirementsOf } from '../../../lib/kubernetes/selector-logic.ts';
import { narrowMatch } from '../../../lib/policy/match.ts';
import { type Emit, emitCallOf, emitList, emitOwn, emitRecord, emitShared } from '../../codegen/module-writer.ts';
import { type Diagnostics, formatPosition } from '../../input/diagnostics.ts';
import { labelSelector, mapping } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import type { PolicySpec } from '../../kubernetes/admission-policy.ts';
import { exactly, undecided, type Verdict } from '../../prefilter/cases.ts';
import { and, not, or, TRUE } from '../../prefilter/predicate.ts';
import type { Prefilter, Scene } from '../../prefilter/scene.ts';
import type { PolicyInstance } from '../language.ts';
import type { Origin } from '../migration.ts';
import { policyKeys } from './documents.ts';
import { API_SERVER, compileLogic } from './logic.ts';
import { meetsConditions } from './prefilter.ts';

export interface WebhookScope {
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  matchConditions?: PolicySpec['matchConditions'];
}

export interface WebhookScopes {
  validating?: WebhookScope;
  mutating?: WebhookScope;
}

export interface EngineWebhook extends WebhookScope {
  name: string;
  phase: keyof WebhookScopes;
  configuration: string;
  clientConfig?: { service?: { namespace?: string } };
}

const scope = mapping({
  namespaceSelector: labelSelector,
  objectSelector: labelSelector,
  matchConditions: policyKeys.matchConditions,
});

export const scopeKeys = { validating: scope, mutating: scope };

export async function webhooksIn(origin: Origin): Promise<EngineWebhook[]> {
  const kinds = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'];
  return (await origin.list('admissionregistration.k8s.io', kinds)).flatMap(({ kind, metadata, webhooks }) =>
    (Array.isArray(webhooks) ? (webhooks as EngineWebhook[]) : []).map((webhook) => ({
      ...webhook,
      phase: kind === kinds[0] ? ('validating' as const) : ('mutating' as const),
      configuration: metadata.name ?? '',
    })),
  );
}

/** What all of them ask, so that nothing which one of them is sent is spared. Undefined when that is nothing. */
export function commonScope(webhooks: readonly WebhookScope[]): WebhookScope | undefined {
  const common = <T>(pick: (webhook: WebhookScope) => readonly T[]): T[] => {
    const [first = [], ...others] = webhooks.map(pick);
    return first.filter((item) => others.every((list) => list.some((other) => equalJson(item, other))));
  };
  const selector = (key: 'namespaceSelector' | 'objectSelector'): LabelSelector | undefined =>
    allOfSelectors({ matchExpressions: common((webhook) => requirementsOf(webhook[key])) });
  const conditions = common(({ matchConditions }) => matchConditions ?? []);
  const parts = Object.entries({
    namespaceSelector: selector('namespaceSelector'),
    objectSelector: selector('objectSelector'),
    matchConditions: conditions.length > 0 ? conditions : undefined,
  }).filter(([, value]) => value);
  return parts.length > 0 ? Object.fromEntries(parts) : undefined;
}

/** A test of the engine's own. `emit` writes a Spares. */
export interface Filter {
  emit: Emit;
  reads: readonly StateNeed[];
  /** Whether a policy goes on to judge the request. Without it, only a read can fail. */
  admits?(scene: Scene): Verdict;
}

const NARROWERS = {
  mutate: 'narrowed',
  validate: 'narrowed',
  generate: 'narrowedGeneration',
  cleanup: 'narrowedCleanup',
} as const;

export type Narrow = (instance: PolicyInstance) => PolicyInstance;

/** `sources` are an engine's documents of settings, of which a cluster has at most one. */
export function narrowingBy<Spec extends WebhookScopes>(
  sources: readonly Source<{ spec: Spec }>[],
  diagnostics: Diagnostics,
  filtersOf: (spec: Spec) => Filter[] = () => [],
): Narrow {
  const [source, second] = sources;
  if (!source) return (instance) => instance;
  if (second) diagnostics.error(second.at(), `these settings are given at ${formatPosition(source.at())} already`);
  const { spec } = source.value;
  const filters = filtersOf(spec);
  const conditions = {
    validating: conditionsOf(source.child('spec', 'validating'), diagnostics),
    mutating: conditionsOf(source.child('spec', 'mutating'), diagnostics),
  };
  return (instance) => {
    const { phase, existing, label } = instance.traits;
    // A label is an object's own wish to go, which no filter holds back.
    if (label) return instance;
    const key = phase === 'mutate' ? 'mutating' : 'validating';
    const isRequest = phase === 'mutate' || phase === 'validate';
    // A cleanup, and what also covers older triggers, finds its objects with no webhook.
    const { namespaceSelector, objectSelector } = (!existing && phase !== 'cleanup' && spec[key]) || {};
    const tests = [...filters, ...(isRequest ? conditions[key] : [])];
    if (!namespaceSelector && !objectSelector && tests.length === 0) return instance;
    const selectors = { namespaceSelector, objectSelectors: objectSelector ? [objectSelector] : [] };
    const reads = tests.flatMap((test) => test.reads);
    const narrowing = emitShared(emitRecord({ selectors, reads, tests: emitList(tests.map(({ emit }) => emit)) }));
    const narrow = emitOwn('lib/languages/native/narrowed', NARROWERS[phase]);
    const { traits, configure } = instance;
    const match = isRequest ? narrowMatch(traits.match, selectors) : traits.match;
    return {
      ...instance,
      traits: { ...traits, match, reads: [...traits.reads, ...reads] },
      native: tests.length > 0 ? "its engine's settings spare some requests" : instance.native,
      emit: emitCallOf(narrow, instance.emit, narrowing),
      prefilter: behind(tests, instance.prefilter),
      configure:
        configure &&
        ((params, context) => {
          const configured = configure(params, context);
          return {
            ...configured,
            prefilter: behind(tests, configured.prefilter ?? instance.prefilter),
            emit: emitCallOf(narrow, configured.emit, narrowing),
          };
        }),
    };
  };
}

/** A filter that fails does so for the policy, whatever that would have said. */
function behind(filters: readonly Filter[], prefilter: Prefilter | undefined): Prefilter | undefined {
  const doubt: Prefilter['doubt'] = (scene, params) =>
    filters.reduceRight(
      (rest, { reads, admits }) => {
        const { yes, no } =
          reads.length > 0 ? undecided("its engine's settings read the cluster") : (admits?.(scene) ?? exactly(TRUE));
        return not(or(no, and(yes, not(rest))));
      },
      (prefilter as Prefilter).doubt(scene, params),
    );
  return prefilter && { ...prefilter, doubt };
}

function conditionsOf(scope: Source<WebhookScope | undefined>, diagnostics: Diagnostics): Filter[] {
  if (!scope.value?.matchConditions?.length) return [];
  const dialect = { ...API_SERVER, mayCheckNothing: true };
  const { emit, reads } = compileLogic(scope as Source<PolicySpec>, dialect, undefined, diagnostics);
  const test = emitCallOf(emitOwn('lib/languages/native/webhook-conditions', 'unlessConditions'), emit);
  return [{ emit: emitShared(test), reads, admits: (scene) => meetsConditions(scope.value as PolicySpec, scene) }];
}
