import { Fleet } from '../../lib/fleet/fleet.ts';
import type { ImageSource } from '../../lib/images/source.ts';
import { type ImagePolicy, withImages } from '../../lib/policy/with-images.ts';

/** The same fleet, with its image policies asking another source. That is made only if there is such a policy. */
export function withImageSource(fleet: Fleet, make: () => ImageSource): Fleet {
  const { policies } = fleet.definition;
  if (!policies.some(({ policy }) => asksRegistries(policy))) return fleet;
  const source = make();
  const redirected = policies.map((configured) =>
    asksRegistries(configured.policy) ? { ...configured, policy: withImages(configured.policy, source) } : configured,
  );
  return new Fleet({ ...fleet.definition, policies: redirected });
}

function asksRegistries({ bare }: ImagePolicy): boolean {
  return bare !== undefined;
}
