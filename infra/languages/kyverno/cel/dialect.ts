// What the expressions of Kyverno's CEL policies may refer to.

import type { KindInfo } from '../../../../lib/kubernetes/registry/kinds.ts';
import type { Needs } from '../../../../lib/policy/needs.ts';
import type { Emit, Writable } from '../../../codegen/module-writer.ts';
import { emitList, emitOwn } from '../../../codegen/module-writer.ts';
import type { Environment, Variable } from '../../cel/environment.ts';
import { PATCHES } from '../../cel/library.ts';
import { parse } from '../../cel/parse.ts';
import { dottedName, type Expr } from '../../cel/syntax.ts';
import { DYN, parseType, typeCalled } from '../../cel/types.ts';
import { adviseOnPatches, type PolicyFacts, requestEnvironment } from '../../native/environments.ts';
import { type Dialect, namespaceReads } from '../../native/logic.ts';
import type { Globals } from '../common/index.ts';
import { typeOnly } from '../common/index.ts';
import type { CelPolicySpec } from './documents.ts';
import { CEL_LIBRARIES, LACKING } from './libraries.ts';

export interface CelSurroundings {
  kinds: readonly KindInfo[];
  /** A namespaced policy's own namespace. */
  home: string | undefined;
  globals?: Globals;
  /** Is given what the calls of libraries need. */
  needs: Partial<Needs>[];
  /** Further fields of the Logic. */
  fields: Record<string, Writable>;
}

export function celDialect(
  spec: Pick<CelPolicySpec, 'evaluation' | 'variables'>,
  surroundings: CelSurroundings,
): Dialect {
  const { home, needs, fields, globals: known = [] } = surroundings;
  const globals: Emit = (module) => {
    const read = [...known].filter(([, entry]) => needs.includes(entry.needs));
    return `new Map(${emitList(read.map(([name, { emit }]) => emitList([name, emit])))(module)})`;
  };
  const types: Emit = (module) => module.data(needs.flatMap(({ reads = [] }) => reads).map(typeOnly));
  return {
    environment: (_, facts) => environmentOf(spec, facts, surroundings),
    readsOf: namespaceReads,
    merger: emitOwn(
      'lib/languages/native/apply-configuration',
      spec.evaluation?.useServerSideApply ? 'applyServerSide' : 'applyDespiteDuplicates',
    ),
    fields: { anyMessage: true, home, types, globals: surroundings.globals?.size ? globals : undefined, ...fields },
  };
}

const REQUEST = 'kubernetes.AdmissionRequest';

function environmentOf(
  spec: Pick<CelPolicySpec, 'variables'>,
  facts: PolicyFacts,
  { kinds, home, needs, globals }: CelSurroundings,
): Environment {
  const { variables, structs = [] } = requestEnvironment(facts.variables);
  variables.set('exceptions', { type: typeCalled('kyverno.exceptions') });
  const request = new Map(new Map(structs).get(REQUEST)).set('object', DYN).set('oldObject', DYN);
  const lists = new Map(['allowedImages', 'allowedValues'].map((field) => [field, parseType('list(string)')]));
  for (const name of CEL_LIBRARIES.flatMap(({ handle }) => handle ?? [])) variables.set(name, handleOf(name));
  const libraries = CEL_LIBRARIES.map((library) => (home && library.namespaced) || library.functions);
  // A variable can name only earlier ones, so this ends.
  const resolve = (expr: Expr, before = facts.variables.size): Expr => {
    const index = spec.variables?.findIndex(({ name }) => `variables.${name}` === dottedName(expr)) ?? -1;
    return index >= 0 && index < before ? resolve(parse(spec.variables?.[index]?.expression as string), index) : expr;
  };
  return {
    variables,
    structs: new Map([...structs, [REQUEST, request], ['kyverno.exceptions', lists]]),
    libraries: [...(facts.mutating ? [PATCHES] : []), ...libraries],
    bindings: true,
    lenient: true,
    adviseOn: (name) => LACKING.find(([pattern]) => pattern.test(name))?.[1] ?? adviseOnPatches(name),
    onCall(overload, args, at) {
      const library =
        CEL_LIBRARIES[libraries.findIndex((functions) => functions().get(overload.name)?.includes(overload))];
      if (library?.needsOf)
        needs.push(
          library.needsOf({ export: overload.export, args, at, kinds, globals, resolve: (expr) => resolve(expr) }),
        );
    },
  };
}

/** The variable through which a library's functions reach the review. */
export function handleOf(library: string): Variable {
  const type = `kyverno.${library}_library`;
  return {
    type: typeCalled(type),
    read: (module) => `new ${module.own('lib/languages/kyverno/cel/scope', 'Handle')}("${type}",s)`,
  };
}
