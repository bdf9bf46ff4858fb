// The values of a rule, with their `{{ }}` variables evaluated on terms.

import { stringifyJson } from '../../../../lib/json/json.ts';
import { always, chain, holds, isDefined, only, sequence, untranslated } from '../../../prefilter/cases.ts';
import { and, has, is, isSet, not, or, type Predicate, TRUE, truth, unknown } from '../../../prefilter/predicate.ts';
import { type Scene, withRequest } from '../../../prefilter/scene.ts';
import { call, constant, NUMBER, opaque, STRING } from '../../../prefilter/terms.ts';
import { HOLE } from '../../jmespath/parse.ts';
import { evaluateQuery, isPlainTerm, type JmesResult, type JmesValue } from '../../jmespath/prefilter.ts';
import type { ContextEntry } from '../rules/documents.ts';
import { cutHoles, loneHole } from '../rules/templates.ts';

export interface Variables {
  scene: Scene;
  /** The context entries and the elements of loops. */
  names: ReadonlyMap<string, () => JmesResult>;
}

/** In braces, `request.object` is the old object on DELETE. */
export function query(text: string, { scene, names }: Variables, inBraces: boolean, current?: JmesValue): JmesResult {
  const { request } =
    inBraces && scene.operation === 'DELETE' ? withRequest(scene, { object: scene.oldObject }) : scene;
  const variable = (name: string): JmesResult =>
    names.get(name)?.() ?? (name === 'request' ? always(request) : untranslated(`the variable ${name}`));
  return evaluateQuery(text, variable, current);
}

/** A missing key is an error. */
export const found = (result: JmesResult): JmesResult =>
  chain(result, (value) => only(isPlainTerm(value) ? has(value) : TRUE, value));

export const isWritten = (value: unknown): boolean => !/\{\{|\$\(/.test(stringifyJson(value ?? null));

export function valueIn(written: unknown, variables: Variables): JmesResult {
  if (isWritten(written)) return always(constant(written ?? null));
  if (Array.isArray(written)) {
    const members = written.map((member) => valueIn(member, variables));
    return only(
      and(...members.map(isDefined)),
      sequence((test) => or(...members.map((member) => holds(member, test)))),
    );
  }
  if (typeof written !== 'string' || /\$\(|\{\{\s*@\s*\}\}/.test(written))
    return untranslated('a reference or a computed map');
  const { text, holes } = cutHoles(written);
  const hole = (index: number): JmesResult => found(query(holes[index] ?? '', variables, true));
  const lone = loneHole(text);
  if (lone !== undefined) return hole(lone);
  const pieces = text
    .split(HOLE)
    .flatMap((piece, i) => (i % 2 === 1 ? [hole(Number(piece))] : piece ? [always(constant(piece))] : []));
  return pieces.reduce((left, right) =>
    chain(left, (a) =>
      chain(right, (b) =>
        isPlainTerm(a) && isPlainTerm(b) ? only(and(is(a, STRING), is(b, STRING)), call('concat', a, b)) : [],
      ),
    ),
  );
}

/** All the variables of a pattern or a patch are filled in before any of it is used. */
export function canFill(written: unknown, variables: Variables): Predicate {
  if (isWritten(written)) return TRUE;
  if (typeof written === 'string') return isDefined(valueIn(written, variables));
  const entries = Object.entries(written as object);
  if (entries.some(([key]) => !isWritten(key))) return unknown('a variable in a key');
  return and(...entries.map(([, member]) => canFill(member, variables)));
}

export function withEntries(variables: Variables, entries: readonly ContextEntry[] = []): Variables {
  return entries.reduce((outer, entry) => {
    const { variable } = entry as { variable?: { value?: unknown; jmesPath?: string; default?: unknown } };
    const load = (): JmesResult => {
      if (!variable || !isWritten(variable.jmesPath) || !isWritten(variable.default))
        return untranslated(`the context entry ${entry.name}`);
      const { value, jmesPath } = variable;
      const start = value === undefined ? always(undefined) : valueIn(value, outer);
      const result = chain<JmesValue | undefined, JmesValue>(start, (current) =>
        jmesPath ? query(jmesPath.trim(), outer, false, current) : current ? always(current) : [],
      );
      const fallback = value === undefined ? (variable.default ?? undefined) : undefined;
      return chain(result, (each) => {
        const isThere = isPlainTerm(each) ? isSet(each) : TRUE;
        return [...only(isThere, each), ...only(and(not(isThere), truth(fallback !== undefined)), constant(fallback))];
      });
    };
    return { scene: outer.scene, names: new Map(outer.names).set(entry.name, load) };
  }, variables);
}

/** `depth` counts the loops around this one. */
export function withElement(variables: Variables, element: JmesValue, depth: number): Variables {
  const names = new Map(variables.names);
  for (const suffix of ['', depth]) {
    names.set(`element${suffix}`, () => always(element));
    names.set(`elementIndex${suffix}`, () => always(opaque({ what: 'the index of an element' }, NUMBER)));
  }
  return { ...variables, names };
}
