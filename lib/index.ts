// The public API for policy authors. Built-ins are written with nothing else.

export type { ClusterState, ListQuery, ObjectQuery, StateNeed } from './cluster/state.ts';
export type { Attestation, ImageConfig, Images, Signer, Trust, Verification } from './images/images.ts';
export { equalJson, getOwn } from './json/json.ts';
export type { AccessRequest } from './kubernetes/access-request.ts';
export type { ImageReference } from './kubernetes/image.ts';
export { parseImage, pathUnder } from './kubernetes/image.ts';
export { LABEL_KEY_PATTERN, toLabelValue } from './kubernetes/labels.ts';
export type { ContainerVisit } from './kubernetes/pod-spec.ts';
export { containersOf } from './kubernetes/pod-spec.ts';
export type { Quantity } from './kubernetes/quantity.ts';
export { compareQuantities, parseQuantity } from './kubernetes/quantity.ts';
export type { AdmissionRequest, Operation, UserInfo } from './kubernetes/request.ts';
export type { Rule } from './kubernetes/rule.ts';
export type { LabelSelector } from './kubernetes/selector.ts';
export { matchesSelector } from './kubernetes/selector.ts';
export type * from './kubernetes/types.ts';
export type { AuthorizerContext, Opinion } from './policy/authorizer.ts';
export type { MatchInput, MutationDefinition, ValidationDefinition } from './policy/define.ts';
export { defineMutation, defineValidation } from './policy/define.ts';
export type { AuthorizerDefinition } from './policy/define-authorizer.ts';
export { defineAuthorizer } from './policy/define-authorizer.ts';
export type { GenerationContext, GenerationDefinition } from './policy/generation.ts';
export { defineGeneration } from './policy/generation.ts';
export type { Context, JsonSchema, Policy, Violation } from './policy/policy.ts';
export { Refusal } from './policy/policy.ts';
