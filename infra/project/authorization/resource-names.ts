import { builtInKinds, type KindInfo } from '../../../lib/kubernetes/registry/kinds.ts';

/** A built-in resource by its plural, singular or short name, in lower case. With no `group`, the core group comes first. */
export function findResource(name: string, group: string): KindInfo | undefined {
  const named = builtInKinds().kinds.filter(
    ({ resource, kind, shortNames }) =>
      resource === name || shortNames?.includes(name) || (kind.toLowerCase() === name && !resource.includes('/')),
  );
  return named.find((found) => found.group === group) ?? (group ? undefined : named[0]);
}

/** For a name that kubectl would take but that no request carries. */
export function adviseOnResource(name: string): string | undefined {
  const plural = findResource(name.toLowerCase(), '')?.resource;
  return plural && plural !== name ? `requests carry the lower-case plural: write "${plural}"` : undefined;
}
