// A constraint: one instance for what users submit, and one for each ExpansionTemplate that makes what it matches.

import type { Enforcement } from '../../../lib/fleet/definition.ts';
import type { Constraint } from '../../../lib/languages/gatekeeper/constraint.ts';
import { matchesKind } from '../../../lib/languages/gatekeeper/match.ts';
import type { Match } from '../../../lib/policy/match.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { emitCallOf, emitLoader, emitOwn } from '../../codegen/module-writer.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { anyMapping } from '../../input/schema-parts.ts';
import { unknown } from '../../prefilter/predicate.ts';
import type { Prefilter } from '../../prefilter/scene.ts';
import type { DocumentContext, PolicyInstance } from '../language.ts';
import { emitTraits } from '../native/catalog.ts';
import { excluding, type Settings } from './config.ts';
import type { Action, ConstraintSpec, Written } from './documents.ts';
import type { Expansion } from './expansion.ts';
import { parametersOf } from './parameters.ts';
import { constraintPrefilter } from './prefilter.ts';
import { isConnection, matchesFor, rulesFor } from './rules.ts';
import type { Template } from './template.ts';

export const NO_PARAMS: JsonSchema = {
  type: 'object',
  maxProperties: 0,
  description: "they stand in the object's own spec.parameters",
};

/** Strongest first. */
export const ENFORCEMENTS: Record<Action, Enforcement> = { deny: 'deny', warn: 'warn', dryrun: 'audit' };

/** Its actions at one of Gatekeeper's enforcement points. */
export function actionsAt(
  point: string,
  { enforcementAction, scopedEnforcementActions = [] }: ConstraintSpec,
): Action[] {
  if (enforcementAction !== 'scoped') return [enforcementAction || 'deny'];
  return scopedEnforcementActions.flatMap(({ action, enforcementPoints }) =>
    enforcementPoints.some(({ name }) => name === point || name === '*') ? action : [],
  );
}

/** Undefined for one that neither Gatekeeper's webhook nor its native policy enforces. */
function enforcementOf(
  source: Written<ConstraintSpec>,
  { code }: Template,
  diagnostics: Diagnostics,
): Enforcement | undefined {
  const { spec } = source.value;
  const points = ['validation.gatekeeper.sh', ...(code?.runsNatively ? ['vap.k8s.io'] : [])];
  const actions = points.flatMap((point) => actionsAt(point, spec));
  if (spec.enforcementAction === 'scoped' && !spec.scopedEnforcementActions?.length)
    diagnostics.error(source.at('spec', 'enforcementAction'), '"scoped" needs scopedEnforcementActions');
  return Object.entries(ENFORCEMENTS).find(([action]) => actions.includes(action as Action))?.[1];
}

const EXPANDED: Prefilter = { doubt: () => unknown('an ExpansionTemplate') };

export interface Surroundings extends DocumentContext {
  settings: Settings;
  expansions: readonly Expansion[];
}

/** `label` tells it from a constraint of another kind that has its name. */
export function constraintInstances(
  source: Written<ConstraintSpec>,
  template: Template,
  label: string | undefined,
  context: Surroundings,
): PolicyInstance[] {
  const { settings, expansions, kinds, diagnostics } = context;
  const { apiVersion, kind, metadata, spec } = source.value;
  const { code, operations } = template;
  const criteria = excluding(spec.match, settings.excluded('webhook'));
  const parameters = parametersOf(source.child('spec', 'parameters'), template.source, diagnostics);
  const constraint: Constraint = {
    apiVersion,
    kind,
    metadata: { name: metadata.name, labels: metadata.labels },
    spec: { match: criteria, parameters },
  };
  const own = enforcementOf(source, template, diagnostics);
  if (!code) return [];

  const instance = (match: Match, part: string | undefined, expansion?: Expansion): PolicyInstance => {
    const traits = {
      phase: 'validate' as const,
      match,
      reads: [...code.reads, ...(expansion?.reads ?? [])],
      anyKind: !part,
    };
    const shared = { ...traits, failurePolicy: code.failurePolicy, judgesTemplates: expansion?.makesPods };
    const binding = [label, part].filter(Boolean).join('.') || undefined;
    const make = emitOwn('lib/languages/gatekeeper/constraint', 'constraintPolicy');
    const onGenerated = emitOwn('lib/languages/gatekeeper/expansion', 'onGenerated');
    const formWith = (given: unknown): Pick<PolicyInstance, 'emit' | 'prefilter'> => {
      const own = { ...constraint, spec: { ...constraint.spec, parameters: given } };
      const policy = emitCallOf(make, emitTraits(shared, metadata.name, binding), emitLoader(own), code.emit);
      return expansion
        ? { emit: emitCallOf(onGenerated, policy, emitLoader(expansion.templates)), prefilter: EXPANDED }
        : { emit: policy, prefilter: constraintPrefilter(own, code.doubt, code.language === 'CEL') };
    };
    return {
      traits: { ...traits, paramsSchema: anyMapping },
      enforcement: own ? (expansion?.action ? ENFORCEMENTS[expansion.action] : own) : 'audit',
      native:
        code.language === 'Rego'
          ? 'it is Rego, not CEL'
          : 'it is a Gatekeeper constraint, whose match a native policy lacks',
      ...formWith(parameters),
      configure(params, entry) {
        const isGiven = Object.keys(params.value as object).length > 0;
        return formWith(isGiven ? parametersOf(params.child(), template.source, entry.diagnostics) : parameters);
      },
    };
  };

  // One that names the options of an exec can mean nothing else.
  const connects = criteria.kinds?.some((entry) => entry.kinds?.some(isConnection)) && !operations.includes('CONNECT');
  const rules = rulesFor(criteria.kinds, connects ? [...operations, 'CONNECT'] : operations, kinds);
  const direct =
    criteria.source === 'Generated'
      ? []
      : matchesFor(rules, criteria).map((match, i) => instance(match, i > 0 ? 'namespaces' : undefined));
  const implied = expansions
    .filter(
      ({ templates: [{ generatedGVK }] }) =>
        criteria.source !== 'Original' && matchesKind(criteria, generatedGVK.group, generatedGVK.kind),
    )
    .map((expansion) => {
      const generators = expansion.templates.flatMap(({ applyTo }) =>
        applyTo.map(({ groups, kinds }) => ({ apiGroups: groups, kinds })),
      );
      const [match] = matchesFor(rulesFor(generators, operations, kinds), criteria);
      return instance(match as Match, expansion.templates[0].name, expansion);
    });
  if (direct.length + implied.length > 0) return [...direct, ...implied];
  diagnostics.warn(
    source.at('spec', 'match', 'source'),
    'this judges nothing, since no ExpansionTemplate makes what it matches',
  );
  return [instance({ rules: [] }, undefined)];
}
