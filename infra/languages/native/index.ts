// ValidatingAdmissionPolicy and MutatingAdmissionPolicy, with their bindings.

import type { KubernetesObject, Unstructured } from '../../../lib/kubernetes/types.ts';
import type { ParamSource } from '../../../lib/languages/native/params.ts';
import type { Match } from '../../../lib/policy/match.ts';
import type { JsonSchema, Reinvocation } from '../../../lib/policy/policy.ts';
import { type Emit, emitCallOf, emitLoader, emitOwn } from '../../codegen/module-writer.ts';
import { type Diagnostics, didYouMean } from '../../input/diagnostics.ts';
import { checkSchema } from '../../input/schema.ts';
import type { Source } from '../../input/source.ts';
import type { BindingSpec, Document, PolicySpec } from '../../kubernetes/admission-policy.ts';
import type {
  CatalogPolicy,
  DocumentContext,
  DocumentLanguage,
  Loaded,
  PolicyDocument,
  PolicyInstance,
} from '../language.ts';
import type { Importer } from '../migration.ts';
import { essenceOf } from '../migration.ts';
import { matchOfResources, narrowedBy, paramQuery, paramReads, paramSourceOf, strongestAction } from './bindings.ts';
import { catalogPolicyOf, emitTraits, NO_PARAM_KIND } from './catalog.ts';
import { checkVersion, dropNulls, SCHEMAS } from './documents.ts';
import { API_SERVER, type CompiledLogic, compileLogic } from './logic.ts';
import { nativePrefilter } from './prefilter.ts';
import { emitSchemas, mutatedBy, warnOfUnknownSchemas } from './schemas.ts';

const importer: Importer = {
  // One that has an owner was made by another engine from a policy of its own, and `export` labels what it writes.
  roleOf: ({ kind, metadata }) =>
    metadata.ownerReferences?.length || metadata.labels?.['app.kubernetes.io/managed-by'] === 'pratique'
      ? undefined
      : kind.endsWith('Binding')
        ? 'part'
        : 'policy',
  essenceOf: (object) => essenceOf(object),
  paramsOf(binding, all) {
    const { policyName, paramRef } = (binding.spec ?? {}) as BindingSpec;
    const isBound = ({ kind, metadata }: Unstructured): boolean =>
      `${kind}Binding` === binding.kind && metadata.name === policyName;
    return paramQuery((all.find(isBound)?.spec as PolicySpec | undefined)?.paramKind, paramRef);
  },
};

type PolicySource = Source<Document<PolicySpec>>;
type BindingSource = Source<Document<BindingSpec>>;

export const native: DocumentLanguage = {
  kinds: { 'admissionregistration.k8s.io': Object.keys(SCHEMAS) },
  loadDocuments,
  importer,
};

function loadDocuments(documents: readonly Source<PolicyDocument>[], context: DocumentContext): Loaded {
  const { kinds, diagnostics } = context;
  const policies: PolicySource[] = [];
  const bindings: BindingSource[] = [];
  /** The names of policies whose faults are already reported. */
  const broken = new Set<unknown>();
  for (const source of documents) {
    const { kind, metadata } = source.value as Partial<KubernetesObject> & PolicyDocument;
    const list: Source[] = kind.endsWith('Binding') ? bindings : policies;
    dropNulls(source.value);
    if (checkVersion(source, diagnostics) && checkSchema(source, SCHEMAS[kind] as JsonSchema, diagnostics))
      list.push(source);
    else broken.add(metadata?.name);
  }
  reportStrayBindings(policies, bindings, broken, diagnostics);
  const schemas = emitSchemas(
    policies.flatMap(({ value }) => mutatedBy(value.spec)),
    kinds,
  );
  const paramKinds = policies.flatMap(({ value }) => value.spec.paramKind ?? []);
  return {
    policies: policies.map((source) =>
      loadPolicy(
        source,
        bindings.filter(({ value }) => binds(value, source.value)),
        schemas,
        context,
      ),
    ),
    uses: ({ apiVersion, kind }) =>
      broken.size > 0 || paramKinds.some((type) => type.kind === kind && type.apiVersion === apiVersion),
  };
}

function binds({ kind, spec }: Document<BindingSpec>, policy: Document<PolicySpec>): boolean {
  return spec.policyName === policy.metadata.name && kind === `${policy.kind}Binding`;
}

function reportStrayBindings(
  policies: readonly PolicySource[],
  bindings: readonly BindingSource[],
  broken: ReadonlySet<unknown>,
  diagnostics: Diagnostics,
): void {
  const names = new Set<string>();
  for (const binding of bindings) {
    const { kind, metadata, spec } = binding.value;
    if (names.has(kind + metadata.name))
      diagnostics.error(binding.at('metadata', 'name'), `another binding is named "${metadata.name}"`);
    names.add(kind + metadata.name);
    if (broken.has(spec.policyName) || policies.some(({ value }) => binds(binding.value, value))) continue;
    const known = policies.flatMap(({ value }) => (kind === `${value.kind}Binding` ? value.metadata.name : []));
    const message = `no ${kind.replace('Binding', '')} named "${spec.policyName}"`;
    diagnostics.error(binding.at('spec', 'policyName'), message, didYouMean(spec.policyName, known));
  }
}

function loadPolicy(
  source: PolicySource,
  bindings: readonly BindingSource[],
  schemas: Emit,
  context: DocumentContext,
): CatalogPolicy {
  const { objects, kinds, diagnostics } = context;
  const document = source.value;
  const spec = source.child<PolicySpec>('spec');
  const { matchConstraints, paramKind } = spec.value;
  const own = matchOfResources(matchConstraints);
  warnOfUnknownSchemas(spec, context);
  const logic = compileLogic(spec, API_SERVER, schemas, diagnostics);
  const instances = bindings.map((binding) => {
    const match = narrowedBy(own, binding.value.spec.matchResources);
    if (match.rules.length === 0)
      diagnostics.warn(binding.at('spec', 'matchResources'), 'this binding matches nothing that its policy does');
    const reference = binding.child<NonNullable<BindingSpec['paramRef']>>('spec', 'paramRef');
    const params = paramKind && reference.value && paramSourceOf(paramKind, reference, objects, kinds, diagnostics);
    return { ...instanceOf(document, match, logic, binding.value, params), at: binding.at('metadata', 'name') };
  });
  return catalogPolicyOf(
    source,
    bindings.length > 0,
    bindings.length > 0 ? instances : [instanceOf(document, own, logic)],
  );
}

function instanceOf(
  { metadata, spec }: Document<PolicySpec>,
  match: Match,
  logic: CompiledLogic,
  binding?: Document<BindingSpec>,
  params?: ParamSource,
): PolicyInstance {
  const { mutations, failurePolicy = 'Fail', reinvocationPolicy = 'Never', paramKind } = spec;
  const traits = {
    phase: mutations ? ('mutate' as const) : ('validate' as const),
    match,
    reads: [...logic.reads, ...paramReads(params)],
  };
  const reinvocation: Reinvocation = reinvocationPolicy === 'IfNeeded' ? 'IfApplied' : 'Never';
  const shared = emitTraits(
    { ...traits, failurePolicy, ...(mutations && { reinvocation }) },
    metadata.name,
    binding?.metadata.name,
  );
  const make = mutations
    ? emitOwn('lib/languages/native/mutating', 'mutatingPolicy')
    : emitOwn('lib/languages/native/validating', 'validatingPolicy');
  return {
    traits: { ...traits, paramsSchema: paramKind ? undefined : NO_PARAM_KIND },
    enforcement: strongestAction(binding?.spec.validationActions),
    prefilter: nativePrefilter(spec, params),
    native: { spec, binding: binding?.metadata.name, paramRef: binding?.spec.paramRef, params, controllers: [] },
    emit: emitCallOf(make, shared, logic.emit, params && emitLoader(params)),
  };
}
