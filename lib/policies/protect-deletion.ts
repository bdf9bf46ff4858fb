import { defineValidation, getOwn, type KubernetesObject, type Rule } from '../index.ts';
import { keys, labelKey } from './parts/params.ts';

type Definition = KubernetesObject & { spec?: { group?: string; names?: { plural?: string } } };

const DEFINITIONS: Rule = {
  apiGroups: ['apiextensions.k8s.io'],
  apiVersions: ['*'],
  resources: ['customresourcedefinitions'],
  operations: ['DELETE'],
};

export default defineValidation<KubernetesObject, { label: string }>({
  name: 'protect-deletion',
  description: 'Refuses to delete an object that is labelled as protected.',
  match: { resources: ['*'], operations: ['DELETE'] },
  anyKind: true,
  // The API server removes the objects of a deleted CRD without asking any webhook about them.
  relatedRules: (rules) => (rules.some(mayGuardCustomResources) ? [DEFINITIONS] : []),
  paramsSchema: keys({
    label: {
      ...labelKey,
      description: 'The label that protects, unless it is "false".',
      default: 'pratique/protected',
    },
  }),
  *validate({ operation, resource, oldObject }, { params: { label }, rules }) {
    if (operation !== 'DELETE') return;
    const value = getOwn(oldObject?.metadata.labels, label);
    const field = `metadata.labels[${label}]`;
    const name = JSON.stringify(oldObject?.metadata.name);
    if (value === 'false') return;
    if (value !== undefined) yield { field, message: `${name} is protected from deletion; remove this label first` };
    else if (
      resource.resource === DEFINITIONS.resources[0] &&
      rules.some((rule) => guards(rule, oldObject as Definition))
    ) {
      yield {
        field,
        message: `deleting ${name} deletes all its objects, protected ones too; set this label to "false" first`,
      };
    }
  },
});

/** Custom resources are in groups that have a dot. */
function mayGuardCustomResources({ apiGroups }: Rule): boolean {
  return apiGroups.some((group) => group === '*' || group.includes('.'));
}

function guards({ apiGroups, resources }: Rule, { spec }: Definition): boolean {
  const lists = (patterns: readonly string[], value = ''): boolean =>
    patterns.includes('*') || patterns.includes(value);
  return (
    lists(apiGroups, spec?.group) &&
    lists(
      resources.map((pattern) => pattern.replace(/\/\*$/, '')),
      spec?.names?.plural,
    )
  );
}
