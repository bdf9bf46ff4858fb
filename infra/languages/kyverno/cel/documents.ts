// The YAML of Kyverno's ValidatingPolicy and MutatingPolicy: its types, and the schemas that check it.

import type { JsonSchema } from '../../../../lib/policy/policy.ts';
import { anyMapping, anyText, flag, mapping, texts } from '../../../input/schema-parts.ts';
import type { Action, PolicySpec } from '../../../kubernetes/admission-policy.ts';
import {
  actions,
  auditAnnotations,
  documentWith,
  mutatingKeys,
  policyKeys,
  validatingKeys,
} from '../../native/documents.ts';

export interface CelPolicySpec extends PolicySpec {
  validationActions?: Action[];
  autogen?: { podControllers?: { controllers?: string[] } };
  targetMatchConstraints?: object;
  evaluation?: {
    mode?: string;
    admission?: { enabled?: boolean };
    mutateExisting?: { enabled?: boolean };
    useServerSideApply?: boolean;
  };
}

export const KYVERNO_CONTROLLERS = ['daemonsets', 'deployments', 'replicasets', 'statefulsets', 'jobs', 'cronjobs'];

export const toggle = mapping({ enabled: flag });

const ownKeys = {
  // Kyverno takes any name, and `variables['a-b']` reads it.
  variables: policyKeys.matchConditions,
  webhookConfiguration: anyMapping,
  autogen: mapping({
    podControllers: mapping({ controllers: texts }),
    validatingAdmissionPolicy: toggle,
    mutatingAdmissionPolicy: toggle,
  }),
  evaluation: mapping({
    mode: anyText,
    admission: toggle,
    background: toggle,
    mutateExisting: toggle,
    skipBackgroundRequests: flag,
    useServerSideApply: flag,
  }),
};

const targetKeys = { targetMatchConstraints: anyMapping, targetMatchConditions: policyKeys.matchConditions };

/** The schema of a ValidatingPolicy, with these further keys. */
export function validatingWith(keys: Record<string, JsonSchema>): JsonSchema {
  return documentWith({ ...validatingKeys, ...ownKeys, validationActions: actions, ...keys }, ['matchConstraints']);
}

export const VALIDATING = validatingWith({});
export const MUTATING = documentWith({ ...mutatingKeys, ...ownKeys, ...targetKeys, auditAnnotations }, [
  'matchConstraints',
  'mutations',
]);

export const CEL_GROUP = 'policies.kyverno.io';

export function runsAtAdmission({ evaluation }: CelPolicySpec): boolean {
  return evaluation?.admission?.enabled !== false;
}
