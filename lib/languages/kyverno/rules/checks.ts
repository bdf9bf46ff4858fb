// What a validate rule does with `pattern`, `anyPattern`, `deny` and `foreach`.

import { isRecord, type Json } from '../../../json/json.ts';
import { attempt, EvaluationError } from '../../jmespath/meter.ts';
import type { Result } from '../../jmespath/operators.ts';
import type { Verdict } from '../review.ts';
import type { ContextEntry, Template, Variables } from '../variables.ts';
import { type Conditions, conditionsMet } from './conditions.ts';
import { asContainer, compilePattern, isSkip, type Matcher, type Mismatch, Walk } from './patterns.ts';

/** A Pod Security control that a rule or an exception turns off. */
export interface Waiver {
  controlName: string;
  /** Without any, it waives what is set on the Pod. */
  images?: string[];
  restrictedField?: string;
  values?: string[];
}

export interface Subject {
  /** What a pattern is matched against: the object, or the element of a foreach. Null on DELETE. */
  value: Json;
  /** Containers to pass over, since their findings are already known. */
  spared?: ReadonlySet<Json>;
  /** The Pod Security controls that exceptions waive. */
  waivers?: readonly Waiver[];
}

/** Throws an EvaluationError, which counts under the policy's `failurePolicy`. */
export type Check = (variables: Variables, subject: Subject) => Verdict;

interface Wording {
  rule: string;
  message?: Template<string>;
}

function sentence({ message }: Wording, variables: Variables): string {
  const text = message?.(variables);
  return `validation error: ${text ? `${text}${text.endsWith('.') ? '' : '.'} ` : ''}`;
}

/** A pattern with no variables is the same value each time, and is compiled once. */
function matcherFor(pattern: Template): Template<Matcher> {
  let last: { value: Json; matcher: Matcher } | undefined;
  return (variables) => {
    const value = pattern(variables);
    if (last?.value !== value) last = { value, matcher: compilePattern(value) };
    return last.matcher;
  };
}

export function patternCheck(wording: Wording, pattern: Template): Check {
  const matcher = matcherFor(pattern);
  return (variables, { value, spared }) => {
    if (value === null) return 'none';
    const walk = new Walk(spared);
    const mismatch = matcher(variables)(value, walk);
    if (!mismatch || isSkip(mismatch)) return mismatch ? 'skip' : 'pass';
    const message = `${sentence(wording, variables)}rule ${wording.rule} failed at path ${mismatch.path}`;
    if (mismatch.kind === 'forbidden' || !walk.missedAnchor) return [{ message, container: mismatch.container }];
    throw new EvaluationError(`rule ${wording.rule} failed where the key of an anchor is missing`, message);
  };
}

export function anyPatternCheck(wording: Wording, patterns: readonly Template[]): Check {
  const matchers = patterns.map(matcherFor);
  return (variables, { value, spared }) => {
    if (value === null) return 'none';
    const mismatches: Mismatch[] = [];
    for (const match of matchers.map((matcher) => matcher(variables))) {
      const mismatch = match(value, new Walk(spared));
      if (!mismatch) return 'pass';
      mismatches.push(mismatch);
    }
    const lines = mismatches.flatMap((each, i) =>
      isSkip(each) ? [] : `rule ${wording.rule}[${i}] failed at path ${each.path}`,
    );
    if (lines.length === 0) return 'skip';
    return [
      {
        message: sentence(wording, variables) + lines.join(' '),
        container: mismatches.find((each) => each.container)?.container,
      },
    ];
  };
}

export function denyCheck({ rule, message }: Wording, conditions: Conditions | undefined): Check {
  return (variables) => {
    const met = conditionsMet(conditions, variables);
    if (!met) return 'pass';
    const text = [message, ...met.map((condition) => condition.message)]
      .flatMap((part) => part?.(variables) || [])
      .join('; ');
    return [{ message: text ? `${text} (rule ${rule})` : `validation error: rule ${rule} failed` }];
  };
}

/** What the loops of validations and mutations share. */
export interface Loop {
  /** Undefined where a key is missing. */
  list: Template<Result>;
  /** How many loops are around it. */
  depth: number;
  context?: readonly ContextEntry[];
  preconditions?: Conditions;
}

interface CheckedLoop extends Loop {
  elementScope?: boolean;
  check: Check;
}

export function foreachCheck(loops: readonly CheckedLoop[]): Check {
  return (variables, subject) => {
    let applied = false;
    let listError: EvaluationError | undefined;
    for (const loop of loops) {
      const list = attempt(() => loop.list(variables) ?? null);
      if (list instanceof EvaluationError) {
        listError = list;
        continue;
      }
      for (const [index, element] of (Array.isArray(list) ? list : [list]).entries()) {
        if (element === null || subject.spared?.has(element)) continue;
        const verdict = checkElement(loop, element, variables.withElement(element, index, loop.depth), subject);
        if (typeof verdict !== 'string') return verdict;
        applied ||= verdict === 'pass';
      }
    }
    if (!applied && listError) throw listError;
    return applied ? 'pass' : 'none';
  };
}

function checkElement(loop: CheckedLoop, element: Json, outer: Variables, subject: Subject): Verdict {
  if (loop.elementScope && !isRecord(element)) throw new EvaluationError('elementScope needs elements that are maps');
  const variables = outer.withEntries(loop.context);
  // Kyverno passes over an element whose preconditions cannot be worked out.
  const met = loop.preconditions ? attempt(() => conditionsMet(loop.preconditions, variables)) : true;
  if (!met || met instanceof EvaluationError) return 'skip';
  const verdict = loop.check(
    variables,
    (loop.elementScope ?? isRecord(element)) ? { ...subject, value: element } : subject,
  );
  if (typeof verdict === 'string') return verdict;
  return verdict.map(({ message, container }) => ({
    message: `validation failure: ${message}`,
    container: container ?? asContainer(element),
  }));
}

/** A message whose variables cannot be filled in is given as it was written, since the verdict stands. */
export function messageOr(written: string, message: Template<string>): Template<string> {
  return (variables) => {
    const text = attempt(() => message(variables));
    return text instanceof EvaluationError ? written : text;
  };
}
