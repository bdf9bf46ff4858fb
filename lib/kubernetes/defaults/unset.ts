// Where the API server's JSON differs from what the table of kinds implies. Keys name its shapes.

import { getOwn, type Json } from '../../json/json.ts';
import { SCALARS } from '../scalars.ts';
import type { StructShape } from '../shape.ts';

/** Optional fields that are written even when unset, and what is written. A required field needs no entry. */
const WRITTEN_WHEN_UNSET: Record<string, Record<string, Json>> = {
  'apps.v1.ControllerRevision': { data: null },
  'autoscaling.v2.HorizontalPodAutoscalerStatus': { currentMetrics: null },
  'core.v1.AzureFilePersistentVolumeSource': { secretNamespace: null },
  'core.v1.Event': { firstTimestamp: null, lastTimestamp: null, eventTime: null },
  'core.v1.EventSeries': { lastObservedTime: null },
  'core.v1.GRPCAction': { service: '' },
  'core.v1.ProjectedVolumeSource': { sources: null },
  'core.v1.ResourceFieldSelector': { divisor: '0' },
  'core.v1.ScaleIOPersistentVolumeSource': { secretRef: null },
  'core.v1.ScaleIOVolumeSource': { secretRef: null },
  'core.v1.TypedLocalObjectReference': { apiGroup: null },
  'core.v1.TypedObjectReference': { apiGroup: null },
  'apiextensions.v1.CustomResourceDefinitionStatus': { conditions: null, storedVersions: null },
  'discovery.v1.EndpointSlice': { ports: null },
  'events.v1.Event': { deprecatedFirstTimestamp: null, deprecatedLastTimestamp: null },
  'flowcontrol.v1.ResourcePolicyRule': { namespaces: null },
  'rbac.v1.ClusterRole': { rules: null },
  'rbac.v1.Role': { rules: null },
  'resource.v1.DeviceClaim': { requests: null },
  'resource.v1.ResourceSliceSpec': { devices: null },
  'storage.v1.CSINodeDriver': { topologyKeys: null },
};

/** Undefined for a field that is left out when it is unset or empty. */
export function writtenWhenUnset(
  { fields, required, omitEmpty }: StructShape,
  name: string,
  key: string,
): Json | undefined {
  const listed = getOwn(WRITTEN_WHEN_UNSET[name], key);
  if (listed !== undefined || !required?.includes(key) || omitEmpty?.includes(key)) return listed;
  // Plain text and numbers have their zero among the shape's defaults, so what is left is mostly a nil.
  return fields[key] === 'quantity' || fields[key] === 'int-or-string' ? SCALARS[fields[key]].zero : null;
}
