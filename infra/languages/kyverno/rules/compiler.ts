// What all types of rule share while they are compiled: their needs, their conditions and their context.

import type { Rule } from '../../../../lib/kubernetes/rule.ts';
import type { LabelSelector } from '../../../../lib/kubernetes/selector.ts';
import type { KubernetesObject } from '../../../../lib/kubernetes/types.ts';
import type { Filters } from '../../../../lib/languages/kyverno/rules/matching.ts';
import type { ActionChoice, ValidateRules } from '../../../../lib/languages/kyverno/rules/validating.ts';
import type { Needs } from '../../../../lib/policy/needs.ts';
import { type Emit, emitList, emitOwn, emitRecord } from '../../../codegen/module-writer.ts';
import type { ExportOf } from '../../../codegen/run-time.ts';
import { type Diagnostics, didYouMean } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import type { DocumentContext } from '../../language.ts';
import type { Globals } from '../common/index.ts';
import { emitCall } from '../common/index.ts';
import type { Condition, Conditions, RuleSpec } from './documents.ts';
import { compileText, compileValue } from './templates.ts';

/** What one rule is compiled in. */
export interface RuleCompiler extends DocumentContext {
  /** A namespaced policy's own namespace. */
  home: string | undefined;
  /** What the rule needs so far. */
  needs: Partial<Needs>[];
  /** The objects under policies/ that the policy has a use for. */
  used: Set<KubernetesObject>;
  globals: Globals;
}

/** What a rule does in one phase, once it matches and its preconditions hold. */
export interface RuleBody {
  phase: 'validate' | 'mutate' | 'generate';
  /** Writes a Check for a validation, a Change for a mutation, and a Work for what runs between requests. */
  emit: Emit;
  /** The operations that it can have anything to say about. */
  operations: Rule['operations'];
  /** Whether an update passes when the old object fails too, unless the rule says otherwise. */
  allowsExisting?: boolean;
  /** Where the rule has it elsewhere than under `validate`. */
  failureAction?: string;
  /** What this phase alone calls. */
  calls?: Needs['calls'];
  order?: 'last';
}

/** Gives nothing for a rule of another type. */
export type RuleType = (rule: Source<RuleSpec>, compiler: RuleCompiler) => RuleBody[];

export const OPERATORS: Record<string, ExportOf<'lib/languages/kyverno/rules/operators'>> = {
  Equals: 'equals',
  NotEquals: 'notEquals',
  Equal: 'equals',
  NotEqual: 'notEquals',
  In: 'isIn',
  NotIn: 'notIn',
  AnyIn: 'anyIn',
  AllIn: 'allIn',
  AnyNotIn: 'anyNotIn',
  AllNotIn: 'allNotIn',
  GreaterThan: 'greaterThan',
  DurationGreaterThan: 'durationGreaterThan',
  GreaterThanOrEquals: 'greaterThanOrEquals',
  DurationGreaterThanOrEquals: 'durationGreaterThanOrEquals',
  LessThan: 'lessThan',
  DurationLessThan: 'durationLessThan',
  LessThanOrEquals: 'lessThanOrEquals',
  DurationLessThanOrEquals: 'durationLessThanOrEquals',
};
export function compileConditions(source: Source<Conditions | undefined>, context: DocumentContext): Emit | undefined {
  const { value } = source;
  const compileAll = (list: Source<Condition[] | undefined>): Emit | undefined =>
    list.value && emitList(list.value.map((_, i) => compileCondition(list.child(i), context)));
  if (Array.isArray(value)) return emitRecord({ all: compileAll(source.child()) });
  return value && emitRecord({ any: compileAll(source.child('any')), all: compileAll(source.child('all')) });
}

function compileCondition(source: Source<Condition>, { diagnostics }: DocumentContext): Emit {
  const { operator } = source.value;
  const [, name] = Object.entries(OPERATORS).find(([known]) => known.toLowerCase() === operator.toLowerCase()) ?? [];
  if (!name)
    diagnostics.error(
      source.at('operator'),
      `unknown operator "${operator}"`,
      didYouMean(operator, Object.keys(OPERATORS)),
    );
  return emitRecord({
    key: compileValue(source.child('key'), diagnostics),
    operator: name && emitOwn('lib/languages/kyverno/rules/operators', name),
    value: compileValue(source.child('value'), diagnostics),
    message: compileMessage(source.child('message'), diagnostics),
  });
}

/** A fault in a message changes no verdict, so it is only a warning. */
export function compileMessage(source: Source<string>, diagnostics: Diagnostics): Emit | undefined {
  if (!source.value) return undefined;
  const lenient = Object.assign(Object.create(diagnostics), { error: diagnostics.warn }) as typeof diagnostics;
  const text = compileText(source, lenient);
  return (module) => {
    const code = text(module);
    if (code === 'undefined') return `()=>${module.data(source.value)}`;
    return source.value.includes('{{') ? emitCall('rules/checks.messageOr', source.value, () => code)(module) : code;
  };
}

/** One rule, or one of its autogen copies, in one phase. */
export interface CompiledRule {
  /** As the policy has it. */
  name: string;
  phase: RuleBody['phase'];
  autogen: boolean;
  order?: 'last';
  match: Filters;
  exclude?: Filters;
  requests: Rule[];
  actions: ActionChoice[];
  selectors: LabelSelector[];
  spec: RuleSpec;
  /** The `match` of each PolicyException that names it. */
  exceptions: Filters[];
  usesRoles: boolean;
  /** Under each of its actions, an update passes when the old object fails too. */
  allowsExisting: boolean;
  needs: Partial<Needs>[];
  emit(enforce: boolean): Emit;
}

/** Writes a function that gives the run time's Rules. */
export function emitRules(
  group: readonly CompiledRule[],
  settings: Omit<ValidateRules, 'rules' | 'admits'>,
  admits: Emit | undefined,
): Emit {
  const rules = emitRecord({ rules: emitList(group.map((rule) => rule.emit(settings.enforce))), ...settings, admits });
  return (module) => `()=>(${rules(module)})`;
}
