import { defineValidation, getOwn, type KubernetesObject } from '../index.ts';
import { keys, labelKey, list, name } from './parts/params.ts';
import { statusWrites } from './parts/status.ts';
import { newViolations } from './parts/updates.ts';

interface Params {
  labels: string[];
  values: Record<string, string[]>;
}

export default defineValidation<KubernetesObject, Params>({
  name: 'required-labels',
  description: 'Requires labels, and optionally limits their values.',
  match: { apiGroups: [''], resources: ['pods'] },
  anyKind: true,
  relatedRules: statusWrites,
  workloads: true,
  paramsSchema: keys({
    labels: list(labelKey, 'The labels that must have a value.', ['app.kubernetes.io/name']),
    values: {
      type: 'object',
      description: 'By label, the values that it may have.',
      propertyNames: labelKey,
      additionalProperties: { type: 'array', items: name, minItems: 1 },
      default: {},
    },
  }),
  validate(request, { params }) {
    // The object of an eviction or a scale is not the one that carries the labels.
    if (request.subResource && (request.operation !== 'UPDATE' || request.kind.kind === 'Scale')) return [];
    return newViolations(request, function* ({ metadata: { labels } }) {
      for (const key of new Set([...params.labels, ...Object.keys(params.values)])) {
        const value = getOwn(labels, key);
        const allowed = getOwn(params.values, key);
        const field = `metadata.labels[${key}]`;
        if (!value) {
          const fix = allowed ? `set it to ${allowed.join(' or ')}` : 'add it, with a value';
          if (params.labels.includes(key)) yield { field, message: `the label "${key}" is required; ${fix}` };
        } else if (allowed && !allowed.includes(value)) {
          yield { field, message: `${JSON.stringify(value)} is not allowed; use ${allowed.join(' or ')}` };
        }
      }
    });
  },
});
