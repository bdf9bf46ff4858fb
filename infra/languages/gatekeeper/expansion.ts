import type { StateNeed } from '../../../lib/cluster/state.ts';
import { workloadCalled } from '../../../lib/kubernetes/pod-spec.ts';
import { allOfSelectors } from '../../../lib/kubernetes/selector.ts';
import type { Template } from '../../../lib/languages/gatekeeper/expansion.ts';
import { appliesTo, matchesKind } from '../../../lib/languages/gatekeeper/match.ts';
import type { Mutator } from '../../../lib/languages/gatekeeper/mutator.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { NAMESPACE_OBJECT } from '../native/logic.ts';
import type { Action, ExpansionSpec, Written } from './documents.ts';

/** An ExpansionTemplate, with those that make what it applies to. */
export interface Expansion {
  templates: [Template, ...Template[]];
  action: Action | '' | undefined;
  makesPods: boolean;
  reads: StateNeed[];
}

const isPod = ({ group, kind }: Template['generatedGVK']): boolean => group === '' && kind === 'Pod';

/**
 * Whether the Pod has had all its mutations when it is made. The engine applies those that are in force to the
 * template of one of Kubernetes' own workloads, but knows no other kind, and no mutator that is only for generated objects.
 */
function isPreviewed(chain: readonly [Template, ...Template[]]): boolean {
  const [{ generatedGVK, mutators }] = chain;
  const isOfWorkloads = ({ groups, kinds }: Template['applyTo'][number]): boolean =>
    kinds.every((kind) => groups.includes(workloadCalled(kind)?.group as string));
  return (
    isPod(generatedGVK) &&
    mutators.every(({ match }) => match.source !== 'Generated') &&
    chain.every(({ applyTo }) => applyTo.every(isOfWorkloads))
  );
}

/** Its mutators are left only a template that has not changed, which is worth no read of the Namespace. */
function asPreviewed(template: Template): Template {
  const mutators = template.mutators.map((each) => ({
    ...each,
    match: { ...each.match, namespaceSelector: undefined },
  }));
  return { ...template, mutators, previewed: true };
}

export function loadExpansions(
  sources: readonly Written<ExpansionSpec>[],
  mutators: readonly Mutator[],
  diagnostics: Diagnostics,
): Expansion[] {
  const templates = sources.map(({ value: { metadata, spec } }): Template => {
    const { applyTo, templateSource, generatedGVK } = spec;
    const own = mutators.filter(
      ({ match, applyTo: types }) =>
        match.source !== 'Original' &&
        matchesKind(match, generatedGVK.group, generatedGVK.kind) &&
        (types?.some((entry) => appliesTo(entry, generatedGVK)) ?? true),
    );
    return { name: metadata.name, applyTo, templateSource, generatedGVK, mutators: own };
  });
  return sources.flatMap((source, index) => {
    const last = templates[index] as Template;
    const before = new Set<Template>();
    const gather = ({ applyTo }: Template): void => {
      for (const other of templates) {
        if (before.has(other) || !applyTo.some((entry) => appliesTo(entry, other.generatedGVK))) continue;
        before.add(other);
        gather(other);
      }
    };
    gather(last);
    if (before.has(last)) {
      diagnostics.error(
        source.at('spec', 'generatedGVK'),
        'this expansion would never end, since it applies to what it leads to',
      );
      return [];
    }
    const chain = [last, ...before] as const;
    const [first, ...others] = isPreviewed(chain) ? [asPreviewed(last), ...before] : chain;
    const selects = [first, ...others].some((each) =>
      each.mutators.some(({ match }) => allOfSelectors(match.namespaceSelector)),
    );
    return {
      templates: [first, ...others],
      action: source.value.spec.enforcementAction,
      makesPods: isPod(last.generatedGVK),
      reads: selects ? [NAMESPACE_OBJECT] : [],
    };
  });
}
