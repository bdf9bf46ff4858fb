// The labels that Kyverno puts on what it generates.

import { getOwn } from '../../../json/json.ts';
import type { KubernetesObject } from '../../../kubernetes/types.ts';
import type { Generation, Predecessor } from '../../../policy/generation.ts';

const PREFIX = 'generate.kyverno.io/';
const MANAGED_BY = 'app.kubernetes.io/managed-by';

export const POLICY_LABEL = `${PREFIX}policy-name`;

/** `rules` is undefined for a kind of policy that has none. */
export function predecessorOf(
  { name, home = '' }: Pick<Generation, 'name' | 'home'>,
  rules?: () => string[],
): Predecessor {
  const label = ({ metadata }: KubernetesObject, key: string): string => getOwn(metadata.labels, PREFIX + key) ?? '';
  return {
    labels: { [POLICY_LABEL]: name },
    madeFor(object, { kind, metadata }) {
      const uid = label(object, 'trigger-uid');
      // Releases before 1.11 wrote the trigger's name, and no uid.
      const isTriggers = uid
        ? uid === metadata.uid
        : label(object, 'trigger-name') === metadata.name?.slice(0, 63) &&
          label(object, 'trigger-kind') === kind &&
          label(object, 'trigger-namespace') === (metadata.namespace ?? '');
      return (
        isTriggers &&
        label(object, 'policy-name') === name &&
        label(object, 'policy-namespace') === home &&
        (rules?.().includes(label(object, 'rule-name')) ?? true)
      );
    },
    marksOn: ({ metadata: { labels = {} } }) =>
      Object.keys(labels).filter((key) => key.startsWith(PREFIX) || (key === MANAGED_BY && labels[key] === 'kyverno')),
  };
}
