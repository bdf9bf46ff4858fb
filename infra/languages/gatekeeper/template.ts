// A ConstraintTemplate's code, as the Engine that its constraints share.

import type { StateNeed } from '../../../lib/cluster/state.ts';
import type { Operation } from '../../../lib/kubernetes/request.ts';
import type { FailurePolicy } from '../../../lib/policy/policy.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import { emitCallOf, emitOwn, emitRecord, emitShared } from '../../codegen/module-writer.ts';
import { checkSchema } from '../../input/schema.ts';
import { type Source, sourceOf } from '../../input/source.ts';
import type { PolicySpec } from '../../kubernetes/admission-policy.ts';
import { unknown } from '../../prefilter/predicate.ts';
import { DYN } from '../cel/types.ts';
import type { DocumentContext } from '../language.ts';
import { requestEnvironment } from '../native/environments.ts';
import { API_SERVER, compileLogic, type Dialect, NAMESPACE_OBJECT, namespaceReads } from '../native/logic.ts';
import { doubtOfLogic } from '../native/prefilter.ts';
import { compileRego } from '../rego/index.ts';
import { holdsText } from '../rego/plan.ts';
import { requiredTypes, type Settings, SYNC_ANNOTATION } from './config.ts';
import { CEL_SOURCE, REGO_SOURCE, type RegoSource, type TemplateSpec, type Written } from './documents.ts';
import { canReach, dataReads } from './inventory-reads.ts';
import type { CodeDoubt } from './prefilter.ts';
import { regoDoubt } from './prefilter.ts';
import { WRITES } from './rules.ts';

export interface Template {
  source: Written<TemplateSpec>;
  operations: readonly Operation[];
  /** Undefined when its faults have been reported. */
  code: Code | undefined;
}

interface Code {
  language: 'Rego' | 'CEL';
  /** Writes the Engine. */
  emit: Emit;
  doubt: CodeDoubt;
  reads: StateNeed[];
  failurePolicy: FailurePolicy;
  /** Gatekeeper has the API server run it too, as a ValidatingAdmissionPolicy. */
  runsNatively?: boolean;
}

/** Up to the name of the package, and that name. */
export const PACKAGE = /^((?:\s|#[^\n]*\n)*package\s+)((?:[\w.]|\["[^"]*"\])+)/;

function sourceFor(engine: string, template: Written<TemplateSpec>): Source | undefined {
  const target = template.child<TemplateSpec['targets'][0]>('spec', 'targets', 0);
  const index = target.value.code?.findIndex((code) => code.engine === engine) ?? -1;
  if (engine === 'Rego' && target.value.rego) return target;
  return index < 0 ? undefined : target.child('code', index, 'source');
}

export function regoModulesOf(template: Written<TemplateSpec>): Source<string>[] {
  const source = sourceFor('Rego', template) as Source<RegoSource> | undefined;
  const libs = Array.isArray(source?.value.libs) ? source.value.libs : [];
  return source ? [source.child<string>('rego'), ...libs.map((_, i) => source.child<string>('libs', i))] : [];
}

export async function loadTemplate(
  source: Written<TemplateSpec>,
  settings: Settings,
  context: DocumentContext,
): Promise<Template> {
  const { operations = [] } = source.value.spec.targets[0];
  const cel = sourceFor('K8sNativeValidation', source);
  const rego = sourceFor('Rego', source);
  if (!cel && !rego)
    context.diagnostics.error(source.at('spec', 'targets', 0), 'this template has no code', 'give it "rego" or "code"');
  return {
    source,
    operations:
      operations.length === 0
        ? WRITES
        : [...new Set(operations.flatMap((each) => (each === '*' ? WRITES : (each as Operation))))],
    // Of a template that has both, Gatekeeper runs only the CEL.
    code: cel ? celCode(cel, context) : rego && (await regoCode(rego, source, settings, context)),
  };
}

async function regoCode(
  source: Source,
  template: Written<TemplateSpec>,
  settings: Settings,
  context: DocumentContext,
): Promise<Code | undefined> {
  const { diagnostics } = context;
  const [target] = template.value.spec.targets;
  if (source.value !== target && !checkSchema(source, REGO_SOURCE, diagnostics)) return undefined;
  const [main, ...libs] = regoModulesOf(template) as [Source<string>, ...Source<string>[]];
  const strays = libs.filter(({ value }) => !/^lib[.[]/.test(PACKAGE.exec(value)?.[2] ?? 'lib.'));
  for (const stray of strays)
    diagnostics.error(
      stray.within(0),
      'the package of a library must be under "lib"',
      'write it as "package lib.name"',
    );
  const hasRule = /(^|[\s;])violation\b/.test(main.value);
  if (!hasRule) diagnostics.error(main.within(0), 'this Rego has no rule named "violation"');
  if (strays.length > 0 || !hasRule) return undefined;
  // Gatekeeper renames the package too, and takes annotations for comments.
  const texts = [main.value.replace(PACKAGE, '$1template'), ...libs.map(({ value }) => value)];
  const modules = texts.map((text) =>
    text.includes('rego.metadata') ? text : text.replace(/^(\s*#\s*)METADATA/gm, '$1metadata'),
  );
  const version = (source.value as RegoSource).version || 'v0';
  const compiled = await compileRego({ modules, version, entryPoint: 'template/violation' }, [main, ...libs], context);
  if (!compiled) return undefined;

  const reads = dataReads(compiled.plan).filter(({ path }) => path[0] !== 'lib' && path[0] !== 'template');
  for (const { at } of reads.filter(({ path }) => path[0] !== 'inventory')) {
    diagnostics.error(compiled.positionOf(at), 'a template can read only data.inventory and data.lib');
  }
  const offered = [...settings.synced, ...requiredTypes(template, settings, context)];
  const reached = offered.filter((type) => reads.some((read) => canReach(read, type)));
  const types = [...new Map(reached.map((type) => [`${type.apiVersion} ${type.kind}`, type])).values()];
  if (reads[0] && types.length === 0) {
    const help = `name the kinds in a Config, a SyncSet or the annotation ${SYNC_ANNOTATION}`;
    diagnostics.warn(
      compiled.positionOf(reads[0].at),
      'this reads data.inventory, which holds no kind that it asks for',
      help,
    );
  }
  const unsent = ['DELETE', 'CONNECT'].find(
    (name) => holdsText(compiled.plan, name) && holdsText(compiled.plan, 'operation'),
  );
  if (unsent && !target.operations?.length) {
    const help = 'list the operations that it is for under "operations" in its target';
    diagnostics.warn(
      template.at('spec', 'targets', 0),
      `this template mentions ${unsent}, and is sent only CREATE and UPDATE`,
      help,
    );
  }
  const readsNamespace = holdsText(compiled.plan, 'namespaceObject');
  const reader = emitCallOf(
    emitOwn('lib/languages/gatekeeper/inventory', 'inventoryOf'),
    types,
    settings.excluded('sync'),
  );
  const inventory = types.length > 0 ? emitShared(reader) : undefined;
  const engine = emitOwn('lib/languages/gatekeeper/rego-engine', 'regoEngine');
  return {
    language: 'Rego',
    doubt: readsNamespace ? () => unknown('namespaceObject') : regoDoubt(compiled.plan),
    failurePolicy: 'Fail',
    reads: [
      ...types.map(
        (type): StateNeed => ({ ...type, verbs: ['list'], purpose: `${type.kind} objects in data.inventory` }),
      ),
      ...(readsNamespace ? [NAMESPACE_OBJECT] : []),
    ],
    emit: emitShared(emitCallOf(engine, compiled.emit, emitRecord({ inventory, readsNamespace }))),
  };
}

const OWN_VARIABLES = [
  { name: 'anyObject', expression: 'object == null ? oldObject : object' },
  { name: 'params', expression: 'has(params.spec.parameters) ? params.spec.parameters : null' },
];

const DIALECT: Dialect = {
  ...API_SERVER,
  environment(_, facts) {
    const environment = requestEnvironment(facts.variables);
    environment.variables.set('params', { type: DYN });
    return {
      ...environment,
      adviseOn: (name) => (name === 'authorizer' ? 'Gatekeeper gives a template none' : undefined),
    };
  },
  readsOf: namespaceReads,
};

type CelSource = PolicySpec & { matchCondition?: PolicySpec['matchConditions']; generateVAP?: boolean };

function celCode(source: Source, { diagnostics }: DocumentContext): Code | undefined {
  if (!checkSchema<CelSource>(source, CEL_SOURCE, diagnostics)) return undefined;
  const {
    variables = [],
    matchCondition,
    matchConditions = matchCondition,
    validations,
    failurePolicy = 'Fail',
  } = source.value;
  const value = {
    variables: [...OWN_VARIABLES, ...variables],
    matchConditions,
    validations,
    failurePolicy,
  } as PolicySpec;
  const spec = sourceOf(value, ([key, index, ...rest], part) => {
    const own = key === 'matchConditions' && matchCondition ? 'matchCondition' : key;
    const path = [own, key === 'variables' ? Number(index) - OWN_VARIABLES.length : index, ...rest].filter(
      (step) => step !== undefined,
    );
    return typeof part === 'number' ? source.child(...path).within(part) : source.at(...path);
  });
  const { emit, reads } = compileLogic(spec, DIALECT, undefined, diagnostics);
  const engine = emitOwn('lib/languages/gatekeeper/cel-engine', 'celEngine');
  const doubt: CodeDoubt = (scene, constraint) => doubtOfLogic(value, scene, constraint);
  const runsNatively = source.value.generateVAP !== false;
  return { language: 'CEL', doubt, reads, failurePolicy, runsNatively, emit: emitShared(emitCallOf(engine, emit)) };
}
