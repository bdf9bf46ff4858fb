// ExpansionTemplate: a constraint on Pods, say, also judges the Pod that a Deployment would make.

import { equalJson, getOwn, isRecord } from '../../json/json.ts';
import type { AdmissionRequest, GroupVersionKind } from '../../kubernetes/request.ts';
import { type LabelSelector, matchesSelector } from '../../kubernetes/selector.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { ValidatingPolicy, Violation } from '../../policy/policy.ts';
import { Reads, settle } from '../../policy/reads.ts';
import { changesTemplate, workloadOf } from '../../policy/workloads.ts';
import { SummarizedError } from '../../support/errors.ts';
import { type ApplyTo, appliesTo } from './match.ts';
import { applyMutator, type Mutator } from './mutator.ts';

export interface Template {
  name: string;
  applyTo: ApplyTo[];
  templateSource: string;
  generatedGVK: GroupVersionKind;
  /** Those for what it makes, in order. */
  mutators: Mutator[];
  /** The engine applies those of them that are in force to a template that is new or changed. */
  previewed?: boolean;
}

/** What `templates[0]` makes is judged. The others lead to it. */
export function onGenerated(policy: ValidatingPolicy, load: () => Template[]): ValidatingPolicy {
  let templates: Template[] | undefined;
  const validate: ValidatingPolicy['validate'] = (request, context) => {
    templates ??= load();
    const workload = workloadOf(request);
    const isMutated = workload && changesTemplate(request, workload);
    const all = templates.map((each) => (each.previewed && isMutated ? { ...each, mutators: [] } : each));
    const reads = new Reads(context);
    const inNamespace: InNamespace = (selector) =>
      !selector || !request.namespace || matchesSelector(selector, reads.namespace(request.namespace)?.metadata.labels);
    const prefixed = (found: Violation[][]): Violation[] =>
      found.flat().map((violation) => ({ ...violation, message: `[Implied by ${all[0]?.name}] ${violation.message}` }));
    const judge = (generated: AdmissionRequest[]): Violation[] | Promise<Violation[]> => {
      const found = generated.map((each) => policy.validate(each, context));
      return found.some((each) => each instanceof Promise)
        ? Promise.all(found).then(prefixed)
        : prefixed(found as Violation[][]);
    };
    const generated = settle(() => expand(request, all, inNamespace));
    return generated instanceof Promise ? generated.then(judge) : judge(generated);
  };
  return { ...policy, validate };
}

type InNamespace = (selector: LabelSelector | undefined) => boolean;

function expand(
  request: AdmissionRequest,
  templates: readonly Template[],
  inNamespace: InNamespace,
): AdmissionRequest[] {
  return templates.flatMap((template) => {
    if (!template.applyTo.some((entry) => appliesTo(entry, request.kind))) return [];
    const { namespace, operation } = request;
    const mutators = template.mutators.filter(({ match }) => inNamespace(match.namespaceSelector));
    const object = mutated(generate(request, template), mutators, request);
    // As in Gatekeeper, it has no requester and no resource, and on an update no old object.
    const generated = {
      uid: '',
      kind: template.generatedGVK,
      resource: { group: '', version: '', resource: '' },
      name: object.metadata.name,
      namespace,
      operation,
      userInfo: {},
      ...(operation === 'DELETE' ? { object: null, oldObject: object } : { object }),
    } as AdmissionRequest;
    return template === templates[0] ? generated : expand(generated, templates, inNamespace);
  });
}

function generate(
  { object, oldObject, namespace }: AdmissionRequest,
  { templateSource, generatedGVK }: Template,
): KubernetesObject {
  const parent = (object ?? oldObject) as KubernetesObject;
  const source = templateSource
    .split('.')
    .reduce<unknown>((node, key) => (isRecord(node) ? getOwn(node, key) : undefined), parent);
  if (!isRecord(source)) throw new SummarizedError(`could not find source field "${templateSource}"`);
  const { group, version, kind } = generatedGVK;
  const metadata = {
    ...(source.metadata as KubernetesObject['metadata']),
    name: `${parent.metadata?.name ?? ''}-${kind}`.toLowerCase(),
  };
  if (namespace) metadata.namespace = namespace;
  const owner = { apiVersion: parent.apiVersion, kind: parent.kind, name: parent.metadata?.name ?? '', uid: '' };
  const owners = Array.isArray(metadata.ownerReferences) ? metadata.ownerReferences : [];
  const isOwned = owners.some(
    (each) => each?.apiVersion === owner.apiVersion && each.kind === owner.kind && each.name === owner.name,
  );
  if (owner.name && !isOwned) metadata.ownerReferences = [...owners, owner];
  return { ...source, apiVersion: group ? `${group}/${version}` : version, kind, metadata };
}

function mutated(
  original: KubernetesObject,
  mutators: readonly Mutator[],
  request: AdmissionRequest,
): KubernetesObject {
  let object = original;
  for (let round = 0; round <= mutators.length; round++) {
    const before = object;
    for (const mutator of mutators) object = applyMutator(mutator, object, request, ['CREATE', 'UPDATE']);
    if (equalJson(object, before)) return object;
  }
  throw new SummarizedError('the mutations of a generated object do not converge');
}
