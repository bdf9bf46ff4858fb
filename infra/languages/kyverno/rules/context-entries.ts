// The entries of a rule's `context`.

import { isRecord } from '../../../../lib/json/json.ts';
import type { Writable } from '../../../codegen/module-writer.ts';
import { type Emit, emitList, emitRecord } from '../../../codegen/module-writer.ts';
import { didYouMean } from '../../../input/diagnostics.ts';
import { checkSchema } from '../../../input/schema.ts';
import { anyMapping, anyText, mapping, text } from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import { emitCall, warnOfCredentials } from '../common/index.ts';
import { apiCall } from './api-call.ts';
import { compileConditions, type RuleCompiler } from './compiler.ts';
import type { ContextEntry, Loop } from './documents.ts';
import { compileList, compileQuery, compileText, compileValue } from './templates.ts';

/** Checks what stands under the type's key, and writes the Template that loads it. Undefined once a fault is reported. */
type EntryType = (source: Source, compiler: RuleCompiler, name: string) => Emit | undefined;

const ENTRY_TYPES: Record<string, EntryType> = {
  variable,
  configMap,
  apiCall,
  imageRegistry,
  globalReference,
};

function compileContext(source: Source<ContextEntry[] | undefined>, compiler: RuleCompiler): Emit | undefined {
  const types = Object.keys(ENTRY_TYPES);
  const entries = source.value?.map(({ name, ...rest }, i) => {
    const [type = '', ...others] = Object.keys(rest);
    if (!types.includes(type) || others.length > 0) {
      compiler.diagnostics.error(
        source.at(i),
        `a context entry needs exactly one of ${types.join(', ')}`,
        didYouMean(type, types),
      );
    }
    const load = types.includes(type) ? ENTRY_TYPES[type]?.(source.child(i, type), compiler, name) : undefined;
    return emitRecord({ name, external: type !== 'variable', load });
  });
  return entries && emitList(entries);
}

/** The `context` and `preconditions` of a rule, a loop or a target. */
export function compileScope(source: Source, compiler: RuleCompiler): Record<string, Writable> {
  return {
    context: compileContext(source.child('context'), compiler),
    preconditions: compileConditions(source.child('preconditions'), compiler),
  };
}

/** The fields of a run-time Loop. */
export function compileLoop(source: Source<Loop>, depth: number, compiler: RuleCompiler): Record<string, Writable> {
  const list = compileList(source.child('list'), compiler.diagnostics);
  return { list, depth, ...compileScope(source, compiler) };
}

const VARIABLE = mapping({ value: {}, jmesPath: anyText, default: {} });

function variable(source: Source, { diagnostics }: RuleCompiler, name: string): Emit | undefined {
  if (!checkSchema<{ value?: unknown; jmesPath?: string; default?: unknown }>(source, VARIABLE, diagnostics))
    return undefined;
  const hasValue = source.value.value !== undefined;
  const fields = emitRecord({
    name,
    value: hasValue ? compileValue(source.child('value'), diagnostics) : undefined,
    [hasValue ? 'transform' : 'query']: compileQuery(source.child('jmesPath'), diagnostics, hasValue),
    fallback: 'default' in source.value ? compileValue(source.child('default'), diagnostics) : undefined,
  });
  return emitCall('rules/context-entries.variableEntry', fields);
}

const CONFIG_MAP = mapping({ name: text, namespace: anyText }, ['name']);

/** Looks under policies/ first, as a binding does for its params. */
function configMap(source: Source, compiler: RuleCompiler): Emit | undefined {
  const { diagnostics, objects, home, needs, used } = compiler;
  if (!checkSchema<{ name: string; namespace?: string }>(source, CONFIG_MAP, diagnostics)) return undefined;
  const name = source.value.name;
  const namespace = source.value.namespace || home || 'default';
  if (home && namespace !== home && !namespace.includes('{{')) {
    diagnostics.error(source.at('namespace'), `a Policy in ${home} can read only that namespace`);
  }
  const local = objects.find(({ value: { apiVersion, kind, metadata } }) => {
    return (
      apiVersion === 'v1' &&
      kind === 'ConfigMap' &&
      metadata.name === name &&
      (metadata.namespace || 'default') === namespace
    );
  })?.value;
  if (local) {
    used.add(local);
    return emitCall('variables.fixed', { data: (isRecord(local) && local.data) || null, metadata: local.metadata });
  }
  const purpose = `its context (policies/ has no ConfigMap "${namespace}/${name}")`;
  needs.push({ reads: [{ apiVersion: 'v1', kind: 'ConfigMap', verbs: ['get'], purpose }] });
  const place = ['name', 'namespace'].map((key) => compileText(source.child(key), diagnostics));
  return emitCall('rules/context-entries.configMapEntry', ...place, home);
}

const IMAGE_REGISTRY = mapping({ reference: text, jmesPath: anyText, imageRegistryCredentials: anyMapping }, [
  'reference',
]);

function imageRegistry(source: Source, { diagnostics, needs }: RuleCompiler): Emit | undefined {
  if (!checkSchema<{ jmesPath?: string }>(source, IMAGE_REGISTRY, diagnostics)) return undefined;
  warnOfCredentials(source.child('imageRegistryCredentials'), diagnostics);
  needs.push({ calls: ['registries'] });
  const transform = compileQuery(source.child('jmesPath'), diagnostics);
  return emitCall('images/data.imageRegistryEntry', compileText(source.child('reference'), diagnostics), transform);
}

const GLOBAL_REFERENCE = mapping({ name: text, jmesPath: anyText }, ['name']);

function globalReference(source: Source, { diagnostics, needs, globals }: RuleCompiler): Emit | undefined {
  if (!checkSchema<{ name: string }>(source, GLOBAL_REFERENCE, diagnostics)) return undefined;
  const { name } = source.value;
  const entry = globals.get(name);
  if (!entry) {
    const help = didYouMean(name, globals.keys()) ?? 'put it under policies/, and name it with no variable';
    diagnostics.error(source.at('name'), `no GlobalContextEntry that can run is named "${name}"`, help);
    return undefined;
  }
  needs.push(entry.needs);
  return emitCall(
    'rules/context-entries.apiCallEntry',
    entry.emit,
    compileQuery(source.child('jmesPath'), diagnostics),
  );
}
