import type { StateNeed } from '../cluster/state.ts';
import { isRecord } from '../json/json.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { completeRule, type Rule, type RuleInput } from '../kubernetes/rule.ts';
import { allOfSelectors, type LabelSelector } from '../kubernetes/selector.ts';
import type { KubernetesObject, Unstructured } from '../kubernetes/types.ts';
import type { Match } from './match.ts';
import type { Call } from './needs.ts';
import type {
  Context,
  FailurePolicy,
  JsonSchema,
  MutatingPolicy,
  Policy,
  ValidatingPolicy,
  Violation,
} from './policy.ts';
import { collectViolations } from './violations.ts';

interface Selectors {
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
}

/** One rule with optional selectors, or several rules. */
export type MatchInput = (RuleInput & Selectors) | readonly RuleInput[];

interface Definition
  extends Selectors,
    Pick<Policy, 'relatedRules' | 'checks'>,
    Pick<Match, 'missingNamespaces' | 'excludedNamespaceDeletes'> {
  name: string;
  description?: string;
  /** Whom to ask, and a page that explains the policy. A denial shows both. */
  owner?: string;
  link?: string;
  match: MatchInput;
  /** Fail unless given. */
  failurePolicy?: FailurePolicy;
  /** The kinds that the policy gets from `context.state`. */
  reads?: readonly StateNeed[];
  /** What it asks of `context.images`. */
  calls?: readonly Call[];
  /** A JSON Schema for the entry's `params`. The build checks them and fills in defaults. */
  paramsSchema?: JsonSchema;
  /** Works on any kind, so an entry's `match` replaces this one. */
  anyKind?: boolean;
  /**
   * In CEL, over `object`, `oldObject`, `request` and `params`: true only where the policy is certain to have nothing to
   * say. A cluster with `prefilter: true` then makes no call. `pratique test` holds it against the policy's cases.
   */
  skipWhen?: string;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function that finds nothing need not return
type Violations = Iterable<Violation> | AsyncIterable<Violation> | void;

export interface ValidationDefinition<T, Params> extends Definition {
  /** For a Pod policy: also judge the Pod templates of workloads. */
  workloads?: boolean;
  validate(request: AdmissionRequest<T>, context: Context<Params>): Violations | Promise<Violations>;
}

export interface MutationDefinition<T, Params> extends Definition {
  /** Never unless given. Choose IfNeeded when a second run changes nothing. */
  reinvocation?: 'Never' | 'IfNeeded';
  mutate(request: AdmissionRequest<T>, context: Context<Params>): unknown;
}

/** The build checks `definition`, since bundling does not check types. */
export interface Defined {
  definition: object;
}

export function defineValidation<T = Unstructured, Params = Record<string, unknown>>(
  definition: ValidationDefinition<T, Params>,
): ValidatingPolicy & Defined {
  return {
    ...traitsOf(definition, ['CREATE', 'UPDATE']),
    phase: 'validate',
    workloads: definition.workloads,
    validate: (request, context) =>
      collectViolations(definition.validate(request as AdmissionRequest<T>, context as Context<Params>)),
  };
}

export function defineMutation<T = Unstructured, Params = Record<string, unknown>>(
  definition: MutationDefinition<T, Params>,
): MutatingPolicy & Defined {
  return {
    ...traitsOf(definition, ['CREATE']),
    phase: 'mutate',
    reinvocation: definition.reinvocation ?? 'Never',
    mutate(request, context) {
      const returned = definition.mutate(request as AdmissionRequest<T>, context as Context<Params>);
      // An arrow function may return what it assigned, so only an object of the same kind is a replacement.
      const resultOf = (value: unknown): KubernetesObject =>
        isRecord(value) && value.kind === request.kind.kind && 'metadata' in value
          ? (value as Unstructured)
          : request.object;
      return returned instanceof Promise ? returned.then(resultOf) : resultOf(returned);
    },
  };
}

function traitsOf(
  definition: Definition,
  usualOperations: Rule['operations'],
): Omit<ValidatingPolicy, 'phase' | 'validate'> & Defined {
  const { name, failurePolicy = 'Fail', reads = [], calls, paramsSchema, anyKind, relatedRules, checks } = definition;
  const { missingNamespaces, excludedNamespaceDeletes } = definition;
  const match = { ...toMatch(definition, usualOperations), missingNamespaces, excludedNamespaceDeletes };
  return { name, match, failurePolicy, reads, calls, paramsSchema, anyKind, relatedRules, checks, definition };
}

/** Selectors may stand beside `match` or inside it. */
export function toMatch(input: Selectors & { match?: MatchInput }, usualOperations: Rule['operations']): Match {
  const rules: (RuleInput & Selectors)[] = [input.match ?? []].flat();
  const selectors = [input, ...rules];
  return {
    rules: rules.map((rule) => completeRule(rule, usualOperations)),
    namespaceSelector: allOfSelectors(...selectors.map((source) => source.namespaceSelector)),
    objectSelectors: selectors.flatMap((source) => source.objectSelector ?? []),
  };
}
