import { compareQuantities, containersOf, defineMutation, type JsonSchema, type Pod, parseQuantity } from '../index.ts';
import { keys } from './parts/params.ts';

type Amounts = Record<string, string | number>;

const quantity: JsonSchema = {
  type: ['string', 'number'],
  minimum: 0,
  pattern: '^(\\d+\\.?\\d*|\\.\\d+)([mkMGTPE]|[KMGTPE]i)?$',
  patternHelp: 'write a quantity as Kubernetes does, as in 100m or 128Mi',
};

function amounts(description: string, fallback: Amounts): JsonSchema {
  return {
    ...keys({ cpu: quantity, memory: quantity, 'ephemeral-storage': quantity }),
    description,
    default: fallback,
  };
}

export default defineMutation<Pod, { requests: Amounts; limits: Amounts }>({
  name: 'default-resources',
  description: 'Fills in the requests and limits that a container lacks.',
  match: { apiGroups: [''], resources: ['pods'] },
  reinvocation: 'IfNeeded',
  paramsSchema: keys({
    requests: amounts('The requests to fill in.', { cpu: '100m', memory: '128Mi' }),
    limits: amounts('The limits to fill in.', {}),
  }),
  mutate({ object: pod }, { params }) {
    const shared = pod.spec?.resources;
    // Defaults could add up to more than the Pod as a whole has, which would make it invalid.
    const isOpen = ([name]: [string, unknown]): boolean => !shared?.requests?.[name] && !shared?.limits?.[name];
    for (const { container, list } of containersOf(pod.spec)) {
      if (list === 'ephemeralContainers') continue;
      const fill = (part: 'requests' | 'limits', name: string, amount: string): void => {
        container.resources = { ...container.resources, [part]: { ...container.resources?.[part], [name]: amount } };
      };
      for (const [name, amount] of Object.entries(params.requests).filter(isOpen)) {
        const { requests, limits } = container.resources ?? {};
        if (requests?.[name] === undefined) fill('requests', name, limits?.[name] ?? String(amount));
      }
      for (const [name, amount] of Object.entries(params.limits).filter(isOpen)) {
        const { requests, limits } = container.resources ?? {};
        if (limits?.[name] === undefined) fill('limits', name, atLeast(requests?.[name], String(amount)));
      }
    }
  },
});

/** A limit below the request would make the Pod invalid. */
function atLeast(request: string | undefined, limit: string): string {
  const requested = parseQuantity(request ?? '0');
  const limited = parseQuantity(limit);
  return request && requested && limited && compareQuantities(requested, limited) > 0 ? request : limit;
}
