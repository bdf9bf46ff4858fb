// Defaults that follow from other fields, by the name of their shape. Each edits a value whose parts are decoded.

import type { CustomResourceDefinition, CustomResourceDefinitionSpec } from '../api/apiextensions-v1.generated.ts';
import type { HorizontalPodAutoscalerBehavior } from '../api/autoscaling-v2.generated.ts';
import type { LimitRangeItem, NodeSpec, NodeStatus } from '../api/core-v1.generated.ts';
import type { FlowSchemaSpec, QueuingConfiguration } from '../api/flowcontrol-v1.generated.ts';
import type { NetworkPolicySpec } from '../api/networking-v1.generated.ts';
import type { RoleRef, Subject } from '../api/rbac-v1.generated.ts';
import { NAMESPACE_NAME_LABEL } from '../selector.ts';
import type { Defaulters } from '../shape.ts';
import type { Namespace, Secret } from '../types.ts';
import { POD_DEFAULTS } from './pods.ts';
import { SERVICE_DEFAULTS } from './services.ts';
import { WORKLOAD_DEFAULTS } from './workloads.ts';

const RBAC = 'rbac.authorization.k8s.io';

export function labelNamespace({ metadata }: Namespace): void {
  if (metadata.name) metadata.labels = { ...metadata.labels, [NAMESPACE_NAME_LABEL]: metadata.name };
}

function countDevices(request: { allocationMode: string; count?: number }): void {
  if (request.allocationMode === 'ExactCount') request.count ??= 1;
}

export const DERIVED_DEFAULTS: Defaulters = {
  ...POD_DEFAULTS,
  ...WORKLOAD_DEFAULTS,
  ...SERVICE_DEFAULTS,
  'core.v1.Namespace': labelNamespace,
  'core.v1.Secret'(secret: Secret) {
    if (!secret.stringData) return;
    const encoded = Object.entries(secret.stringData).map(([key, text]) => [key, Buffer.from(text).toString('base64')]);
    secret.data = { ...secret.data, ...Object.fromEntries(encoded) };
    delete secret.stringData;
  },
  'core.v1.LimitRangeItem'(item: LimitRangeItem) {
    if (item.type !== 'Container') return;
    if (item.max) item.default = { ...item.max, ...item.default };
    if (item.min || item.default) item.defaultRequest = { ...item.min, ...item.default, ...item.defaultRequest };
  },
  'core.v1.NodeSpec'(spec: NodeSpec) {
    if (spec.podCIDR && spec.podCIDR !== spec.podCIDRs?.[0]) spec.podCIDRs = [spec.podCIDR];
    if (spec.podCIDRs?.[0]) spec.podCIDR = spec.podCIDRs[0];
  },
  'core.v1.NodeStatus'(status: NodeStatus) {
    if (status.capacity) status.allocatable ??= { ...status.capacity };
  },
  'autoscaling.v2.HorizontalPodAutoscalerBehavior'(behavior: HorizontalPodAutoscalerBehavior) {
    const doubling = { type: 'Percent', value: 100, periodSeconds: 15 };
    const policies = [{ type: 'Pods', value: 4, periodSeconds: 15 }, { ...doubling }];
    behavior.scaleUp = { stabilizationWindowSeconds: 0, selectPolicy: 'Max', policies, ...behavior.scaleUp };
    behavior.scaleDown = { selectPolicy: 'Max', policies: [doubling], ...behavior.scaleDown };
  },
  'networking.v1.NetworkPolicySpec'(spec: NetworkPolicySpec) {
    spec.policyTypes ??= spec.egress ? ['Ingress', 'Egress'] : ['Ingress'];
  },
  'rbac.v1.RoleRef'(role: RoleRef) {
    role.apiGroup ||= RBAC;
  },
  'rbac.v1.Subject'(subject: Subject) {
    if (subject.kind === 'User' || subject.kind === 'Group') subject.apiGroup ??= RBAC;
  },
  'apiextensions.v1.CustomResourceDefinitionSpec'({ names }: CustomResourceDefinitionSpec) {
    if (!names.kind) return;
    names.singular ??= names.kind.toLowerCase();
    names.listKind ??= `${names.kind}List`;
  },
  'apiextensions.v1.CustomResourceDefinition'({ spec, status }: Required<CustomResourceDefinition>) {
    status.storedVersions ??= spec.versions?.filter(({ storage }) => storage).map(({ name }) => name);
  },
  'flowcontrol.v1.FlowSchemaSpec'(spec: FlowSchemaSpec) {
    spec.matchingPrecedence ||= 1000;
  },
  'flowcontrol.v1.QueuingConfiguration'(queuing: QueuingConfiguration) {
    queuing.queues ||= 64;
    queuing.handSize ||= 8;
    queuing.queueLengthLimit ||= 50;
  },
  'resource.v1.DeviceSubRequest': countDevices,
  'resource.v1.ExactDeviceRequest': countDevices,
};
