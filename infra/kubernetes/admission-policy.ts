// The types of ValidatingAdmissionPolicy, MutatingAdmissionPolicy and their bindings.

import type { Rule } from '../../lib/kubernetes/rule.ts';
import type { LabelSelector } from '../../lib/kubernetes/selector.ts';
import type { Validation } from '../../lib/languages/native/scope.ts';
import type { FailurePolicy } from '../../lib/policy/policy.ts';

export interface MatchResources {
  resourceRules?: Rule[];
  excludeResourceRules?: Rule[];
  matchPolicy?: 'Exact' | 'Equivalent';
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
}

export type Action = 'Deny' | 'Warn' | 'Audit';

export interface NamedExpression {
  name: string;
  expression: string;
}

export interface PolicySpec {
  matchConstraints: MatchResources;
  paramKind?: { apiVersion: string; kind: string };
  failurePolicy?: FailurePolicy;
  matchConditions?: NamedExpression[];
  variables?: NamedExpression[];
  validations?: { expression: string; message?: string; messageExpression?: string; reason?: Validation['reason'] }[];
  auditAnnotations?: { key: string; valueExpression: string }[];
  mutations?: {
    patchType: 'JSONPatch' | 'ApplyConfiguration';
    jsonPatch?: { expression: string };
    applyConfiguration?: { expression: string };
  }[];
  reinvocationPolicy?: 'Never' | 'IfNeeded';
}

export interface BindingSpec {
  policyName: string;
  matchResources?: MatchResources;
  validationActions?: Action[];
  paramRef?: {
    name?: string;
    namespace?: string;
    selector?: LabelSelector;
    parameterNotFoundAction?: 'Allow' | 'Deny';
  };
}

export interface Document<Spec> {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string };
  spec: Spec;
}
