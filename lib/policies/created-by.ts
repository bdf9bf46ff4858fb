import { defineMutation, getOwn, type KubernetesObject, type ObjectMeta, toLabelValue } from '../index.ts';
import { keys, labelKey } from './parts/params.ts';
import { statusWrites } from './parts/status.ts';

interface Params {
  label: string;
  annotation: string;
}

export default defineMutation<KubernetesObject, Params>({
  name: 'created-by',
  description: 'Records who created an object, and keeps that record from being changed.',
  match: { apiGroups: [''], resources: ['pods'], operations: ['CREATE', 'UPDATE'] },
  anyKind: true,
  relatedRules: statusWrites,
  reinvocation: 'IfNeeded',
  paramsSchema: keys({
    label: { ...labelKey, description: 'The label for the creator, as a valid label value.', default: 'users' },
    annotation: { ...labelKey, description: 'The annotation for the exact name.', default: 'pratique/created-by' },
  }),
  mutate({ operation, subResource, object, oldObject, userInfo }, { params: { label, annotation } }) {
    if (operation === 'CREATE' && !subResource) {
      put(object.metadata, 'labels', label, toLabelValue(userInfo.username));
      put(object.metadata, 'annotations', annotation, userInfo.username);
    } else if (operation === 'UPDATE' && oldObject) {
      put(object.metadata, 'labels', label, getOwn(oldObject.metadata.labels, label));
      put(object.metadata, 'annotations', annotation, getOwn(oldObject.metadata.annotations, annotation));
    }
  },
});

/** With no value, the key is removed: an object older than this policy cannot be claimed later. */
function put(metadata: ObjectMeta, map: 'labels' | 'annotations', key: string, value: string | undefined): void {
  if (value === undefined) delete metadata[map]?.[key];
  else metadata[map] = { ...metadata[map], [key]: value };
}
