// What the expressions of a policy may refer to, with the types that the API server gives it.

import type { ExportOf } from '../../codegen/run-time.ts';
import type { Environment, Variable } from '../cel/environment.ts';
import { PATCHES } from '../cel/library.ts';
import { DYN, parseType, type Type, typeCalled } from '../cel/types.ts';

const STRUCTS: Record<string, Record<string, string>> = {
  'kubernetes.AdmissionRequest': {
    'kind requestKind': 'kubernetes.GroupVersionKind',
    'resource requestResource': 'kubernetes.GroupVersionResource',
    'subResource requestSubResource name namespace operation': 'string',
    userInfo: 'kubernetes.UserInfo',
    dryRun: 'bool',
    options: 'dyn',
  },
  'kubernetes.GroupVersionKind': { 'group version kind': 'string' },
  'kubernetes.GroupVersionResource': { 'group version resource': 'string' },
  'kubernetes.UserInfo': { 'username uid': 'string', groups: 'list(string)', extra: 'map(string, list(string))' },
  'kubernetes.Namespace': {
    metadata: 'kubernetes.NamespaceMetadata',
    spec: 'kubernetes.NamespaceSpec',
    status: 'kubernetes.NamespaceStatus',
  },
  'kubernetes.NamespaceMetadata': {
    'name generateName namespace UID resourceVersion': 'string',
    'labels annotations': 'map(string, string)',
    'creationTimestamp deletionTimestamp': 'timestamp',
    'deletionGracePeriodSeconds generation': 'int',
    finalizers: 'list(string)',
  },
  'kubernetes.NamespaceSpec': { finalizers: 'list(string)' },
  'kubernetes.NamespaceStatus': { conditions: 'list(kubernetes.NamespaceCondition)', phase: 'string' },
  'kubernetes.NamespaceCondition': { 'status type message reason': 'string', lastTransitionTime: 'timestamp' },
};

/** Where in a policy an expression stands. */
export type ExpressionRole = 'variable' | 'condition' | 'validation' | 'message' | 'annotation' | 'mutation';

export interface PolicyFacts {
  mutating: boolean;
  hasParams: boolean;
  /** Those declared so far, in order. */
  variables: ReadonlyMap<string, Type>;
}

let requestStructs: [string, Map<string, Type>][] | undefined;

/** The request and its objects, and the policy's own variables where `declared` gives them. */
export function requestEnvironment(
  declared: PolicyFacts['variables'] | undefined,
): Environment & { variables: Map<string, Variable> } {
  const variables = new Map<string, Variable>([
    ['object', { type: DYN }],
    ['oldObject', { type: DYN }],
    ['request', { type: typeCalled('kubernetes.AdmissionRequest') }],
    ['namespaceObject', { type: typeCalled('kubernetes.Namespace') }],
  ]);
  if (declared) variables.set('variables', { type: typeCalled('variables') });
  for (const [index, [name, type]] of [...(declared ?? [])].entries()) {
    variables.set(`variables.${name}`, { type, read: () => `s.variable(${index})` });
  }
  requestStructs ??= Object.entries(STRUCTS).map(([name, groups]) => [
    name,
    new Map(
      Object.entries(groups).flatMap(([names, type]) => names.split(' ').map((field) => [field, parseType(type)])),
    ),
  ]);
  return { variables, structs: new Map([...requestStructs, ['variables', declared ?? new Map()]]) };
}

export function environmentFor(role: ExpressionRole, facts: PolicyFacts): Environment {
  // The API server tests match conditions without the namespace and the variables.
  const { variables, structs } = requestEnvironment(role === 'condition' ? undefined : facts.variables);
  if (role === 'condition')
    variables.set('namespaceObject', { type: typeCalled('kubernetes.Namespace'), read: () => 'null' });
  if (facts.hasParams) variables.set('params', { type: DYN });
  if (role !== 'message') {
    const reading = (name: ExportOf<'lib/languages/cel/authorizer'>, stage: string): Variable => ({
      type: typeCalled(`kubernetes.authorization.${stage}`),
      read: (module) => `${module.own('lib/languages/cel/authorizer', name)}(s)`,
    });
    variables.set('authorizer', reading('authorizerOf', 'Authorizer'));
    variables.set('authorizer.requestResource', reading('requestResourceOf', 'ResourceCheck'));
  }
  return { variables, structs, libraries: role === 'mutation' ? [PATCHES] : [], adviseOn };
}

function adviseOn(name: string): string | undefined {
  if (name === 'params') return 'the policy has no paramKind';
  if (name === 'variables') return 'a match condition cannot use them';
  return name === 'authorizer' ? 'a messageExpression cannot use it' : adviseOnPatches(name);
}

export function adviseOnPatches(name: string): string | undefined {
  return /^(Object|JSONPatch|jsonpatch)\b/.test(name) ? "it exists only in a mutation's own expression" : undefined;
}

/** The API server keeps of a variable's type only what JSON could hold. */
export function declaredType(type: Type): Type {
  if (type.name === 'list' || type.name === 'map') return { ...type, params: type.params.map(declaredType) };
  return /^(bool|bytes|double|u?int|null_type|string|google\.protobuf\.\w+)$/.test(type.name) ? type : DYN;
}
