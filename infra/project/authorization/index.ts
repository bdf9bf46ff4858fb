import type { StateNeed } from '../../../lib/cluster/state.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import { matchesSelector } from '../../../lib/kubernetes/selector.ts';
import type { ChainLink } from '../../../lib/policy/authorizer.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import { having, labelSelector, listOf, mapping, text, when } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { abacMode } from './abac.ts';
import { alwaysAllowMode, alwaysDenyMode } from './always.ts';
import { denyMode } from './deny.ts';
import type { LoadContext, LoadedMode, Mode } from './mode.ts';
import { nodeMode } from './node.ts';
import { rbacMode } from './rbac.ts';
import { typescriptMode, warnOfUnplaced } from './typescript.ts';
import { webhookMode } from './webhook.ts';

const MODES = {
  Deny: denyMode,
  Node: nodeMode,
  RBAC: rbacMode,
  ABAC: abacMode,
  Webhook: webhookMode,
  TypeScript: typescriptMode,
  AlwaysAllow: alwaysAllowMode,
  AlwaysDeny: alwaysDenyMode,
} satisfies Record<string, Mode>;

type Entry = Partial<Omit<ChainLink, 'authorizer'>> & { type: keyof typeof MODES };

export interface LoadedLink extends LoadedMode, Omit<ChainLink, 'authorizer'> {
  type: Entry['type'];
  canDeny: boolean;
}

export interface LoadedAuthorizers {
  /** Writes an expression for the list of ChainLinks. */
  emit: Emit;
  /** In the order of what `emit` writes. */
  links: readonly LoadedLink[];
  chainOf(cluster: Cluster): LoadedLink[];
  needs(cluster: Cluster): StateNeed[];
  iamStatements: object[];
}

export const authorizersSchema: JsonSchema = listOf({
  ...having({ type: { enum: Object.keys(MODES) } }),
  allOf: Object.entries<Mode>(MODES).map(([type, { keys, required }]) =>
    when(
      having({ type: { const: type } }),
      mapping({ type: {}, name: text, clusterSelector: labelSelector, ...keys }, required),
    ),
  ),
});

/** `entries` has passed `authorizersSchema`. */
export function loadAuthorizers(entries: Source<unknown[] | undefined>, context: LoadContext): LoadedAuthorizers {
  const all = (entries.value ?? []) as Entry[];
  const links = all.flatMap(({ type, name, clusterSelector, enforcement }, index): LoadedLink[] => {
    const clusters = context.clusters.filter(({ labels }) => matchesSelector(clusterSelector, labels));
    if (clusters.length === 0) context.diagnostics.warn(entries.at(index), 'this authorizer applies to no cluster');
    const mode: Mode = MODES[type];
    const loaded = mode.load(entries.child<never>(index), { ...context, clusters });
    if (!loaded) return [];
    const isOnlyOne = all.filter((other) => other.type === type).length === 1;
    const shownAs = name ?? (isOnlyOne ? type : `${type}[${index}]`);
    return [{ ...loaded, type, name: shownAs, clusterSelector, enforcement, canDeny: mode.canDeny ?? false }];
  });
  warnOfUnplaced(all, context);
  const chainOf = ({ labels }: Cluster): LoadedLink[] =>
    links.filter(({ clusterSelector }) => matchesSelector(clusterSelector, labels));
  const withState = new Set(context.clusters.filter(({ state }) => state).map(({ name }) => name));
  return {
    emit(module) {
      const written = links.map(
        ({ name, clusterSelector, enforcement, emit }) =>
          `{ ...${module.data({ name, clusterSelector, enforcement })}, authorizer: ${emit(module)} }`,
      );
      return `[${written.join(', ')}]`;
    },
    links,
    chainOf,
    // Each mode has said what a cluster without state means for it.
    needs: (cluster) => (withState.has(cluster.name) ? chainOf(cluster).flatMap(({ reads }) => reads ?? []) : []),
    iamStatements: links.flatMap(({ iamStatements }) => iamStatements ?? []),
  };
}
