// A policy that is spared the requests which its own engine was never sent, or passed over.

import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { Cleanup } from '../../policy/cleanup.ts';
import type { Generation } from '../../policy/generation.ts';
import { type Match, matchesObjectSelectors, narrowMatch } from '../../policy/match.ts';
import { selectsNamespace } from '../../policy/namespace-selection.ts';
import type { Needs } from '../../policy/needs.ts';
import type { Context, Policy } from '../../policy/policy.ts';
import { andThen } from '../../policy/workloads.ts';

export type Spares = (request: AdmissionRequest, context: Context) => boolean | Promise<boolean>;

export interface Narrowing extends Pick<Needs, 'reads'> {
  selectors: Pick<Match, 'namespaceSelector' | 'objectSelectors'>;
  tests: readonly Spares[];
}

function anyOf([first, ...rest]: readonly Spares[]): Spares | undefined {
  const others = first && anyOf(rest);
  if (!first || !others) return first;
  return (request, context) => andThen(first(request, context), (isSpared) => isSpared || others(request, context));
}

export function narrowed(policy: Policy, { selectors, tests, reads }: Narrowing): Policy {
  const traits = { match: narrowMatch(policy.match, selectors), reads: [...policy.reads, ...reads] };
  const spares = anyOf(tests);
  if (!spares) return { ...policy, ...traits };
  if (policy.phase === 'validate') {
    const validate: typeof policy.validate = (request, context) =>
      andThen(spares(request, context), (isSpared) => (isSpared ? [] : policy.validate(request, context)));
    return { ...policy, ...traits, validate };
  }
  const mutate: typeof policy.mutate = (request, context) =>
    andThen(spares(request, context), (isSpared) => (isSpared ? request.object : policy.mutate(request, context)));
  return { ...policy, ...traits, mutate };
}

/** A trigger that is spared gets nothing and loses nothing. */
export function narrowedGeneration(generation: Generation, { selectors, tests, reads }: Narrowing): Generation {
  const isUnselected: Spares = async (request, { state }) => {
    const { namespaceSelector } = selectors;
    if (!matchesObjectSelectors({ rules: [], ...selectors }, request)) return true;
    const known = selectsNamespace(namespaceSelector, request, undefined);
    if (known !== undefined) return !known;
    const namespace = await state.get({ apiVersion: 'v1', kind: 'Namespace', name: request.namespace as string });
    return !selectsNamespace(namespaceSelector, request, namespace?.metadata.labels ?? {});
  };
  const spares = anyOf([...tests, isUnselected]) as Spares;
  return {
    ...generation,
    reads: [...generation.reads, ...reads],
    generate: async (request, context) =>
      (await spares(request, context as Context)) ? { excepted: true } : generation.generate(request, context),
  };
}

export function narrowedCleanup(cleanup: Cleanup, { tests, reads }: Narrowing): Cleanup {
  const spares = anyOf(tests);
  return {
    ...cleanup,
    reads: [...cleanup.reads, ...reads],
    selects: async (request, context) =>
      !(await spares?.(request, context as Context)) && cleanup.selects(request, context),
  };
}
