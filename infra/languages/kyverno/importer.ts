// What `import` must know of Kyverno's objects.

import type { Enforcement } from '../../../lib/fleet/definition.ts';
import { cloneJson, getOwn, isRecord } from '../../../lib/json/json.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import type { Action, Document } from '../../kubernetes/admission-policy.ts';
import { type EntrySettings, essenceOf, type Importer, type ParamQuery, type Role } from '../migration.ts';
import { paramQuery, strongestAction } from '../native/bindings.ts';
import { homeOf } from './common/index.ts';
import { engine } from './engine.ts';
import { type Checks, type ContextEntry, dropEmptyBlocks, type RulesSpec } from './rules/documents.ts';
import { SETTINGS_KIND, settingsIn } from './settings.ts';

type Spec = Partial<RulesSpec> & { validationActions?: Action[] };

const ROLES: Record<string, Role> = {
  PolicyException: 'exception',
  GlobalContextEntry: 'part',
  [SETTINGS_KIND]: 'setting',
};

const ACTIONS: Record<Enforcement, Action> = { audit: 'Audit', warn: 'Warn', deny: 'Deny' };

/** What the API server fills in, by where. */
const DEFAULTS = {
  spec: { admission: true, background: true, emitWarning: false, validationFailureAction: 'Audit' },
  rule: { skipBackgroundRequests: true },
  validate: { allowExistingViolations: true },
};

export const importer: Importer = {
  roleOf: ({ kind }) => getOwn(ROLES, kind) ?? 'policy',
  paramsOf(object) {
    const home = homeOf(object as unknown as Document<unknown>);
    // What runs between requests reads the cluster in any case.
    const rules = itemsOf(specOf(object).rules).filter(({ mutate }) => !mutate?.targets?.length);
    const queries = rules
      .filter(({ generate }) => !generate)
      .flatMap(({ context, validate, mutate }) => [
        ...configMapsIn({ context, foreach: [...itemsOf(validate?.foreach), ...itemsOf(mutate?.foreach)] }, home),
        ...paramQuery(validate?.cel?.paramKind, validate?.cel?.paramRef),
      ]);
    // A tenant's policy must not get a copy of what it could not read.
    return queries.filter(({ namespace }) => !home || namespace === home);
  },
  essenceOf(object) {
    const spec = specOf(object);
    dropDefaults(spec, DEFAULTS.spec);
    for (const rule of itemsOf(spec.rules)) {
      dropDefaults(rule, DEFAULTS.rule);
      dropDefaults(rule.validate, DEFAULTS.validate);
    }
    return essenceOf({ ...object, spec }, /^pod-policies\.kyverno\.io\/|^cleanup\.kyverno\.io\/ttl$/);
  },
  entries: { read: readAction, write: writeAction },
  settingsIn,
  engine,
};

/** A copy. */
function specOf({ spec }: Unstructured): Spec {
  const copy = isRecord(spec) ? cloneJson(spec) : {};
  dropEmptyBlocks({ spec: copy });
  return copy;
}

function dropDefaults(holder: unknown, defaults: object): void {
  if (!isRecord(holder)) return;
  for (const [key, value] of Object.entries(defaults)) if (holder[key] === value) delete holder[key];
}

/** An entry's enforcement would also hold back a mutation, and would undo an override. */
function readAction(object: Unstructured): EntrySettings | undefined {
  const spec = specOf(object);
  if (object.kind.endsWith('ValidatingPolicy') && !object.kind.includes('Image'))
    return { enforcement: strongestAction([spec.validationActions ?? []].flat()) };
  const rules = itemsOf(spec.rules);
  const isPlain = rules.every(
    ({ validate, mutate, generate, verifyImages }) =>
      isRecord(validate) && !validate.failureActionOverrides && !mutate && !generate && !verifyImages,
  );
  const actions = rules.map(({ validate }) => validate?.failureAction ?? spec.validationFailureAction);
  const [isEnforced, other] = new Set(actions.map((action) => /^enforce$/i.test(String(action))));
  if (!isPlain || spec.validationFailureActionOverrides || isEnforced === undefined || other !== undefined)
    return undefined;
  return { enforcement: isEnforced ? 'deny' : spec.emitWarning ? 'warn' : 'audit' };
}

function writeAction(object: Unstructured, { enforcement }: EntrySettings): Unstructured {
  const { validationFailureAction: _, emitWarning: _warning, ...spec } = specOf(object);
  if (!spec.rules) return { ...object, spec: { ...spec, validationActions: [ACTIONS[enforcement]] } };
  const failureAction = enforcement === 'deny' ? 'Enforce' : 'Audit';
  const rules = itemsOf(spec.rules).map((rule) => ({ ...rule, validate: { ...rule.validate, failureAction } }));
  return { ...object, spec: { ...spec, rules, ...(enforcement === 'warn' && { emitWarning: true }) } };
}

function configMapsIn(holder: { context?: ContextEntry[]; foreach?: Checks['foreach'] }, home?: string): ParamQuery[] {
  const own = itemsOf(holder.context).flatMap(({ configMap }): ParamQuery[] => {
    const { name, namespace } = (configMap ?? {}) as { name?: string; namespace?: string };
    const isFixed = name && !`${name}${namespace}`.includes('{{');
    return isFixed ? [{ apiVersion: 'v1', kind: 'ConfigMap', name, namespace: namespace || home || 'default' }] : [];
  });
  return [...own, ...itemsOf(holder.foreach).flatMap((loop) => configMapsIn(loop, home))];
}

/** No schema has seen the policy yet. */
function itemsOf<T>(list: readonly T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter((item): boolean => isRecord(item)) : [];
}
