import { isSecret } from '../admission/confidential.ts';
import { ScopedState } from '../cluster/scoped.ts';
import type { StateSource } from '../cluster/state.ts';
import type { Cluster } from '../fleet/definition.ts';
import { type AccessRequest, asStreamCreation } from '../kubernetes/access-request.ts';
import { matchesSelector } from '../kubernetes/selector.ts';
import type { AccessVerdict, Authorizer, AuthorizerContext, ChainLink, Opinion } from '../policy/authorizer.ts';
import type { Deadline } from '../support/deadline.ts';
import { messageOf, summarizeError } from '../support/errors.ts';
import { isSystemTraffic, STATE_READER } from './system.ts';

/** What one authorizer said. */
export interface Step extends Opinion {
  authorizer: string;
  /** Why a denial did not end the chain. */
  waived?: 'audit' | 'system';
  /** Set when it threw or was cut off. `message` is what the asker may be told. */
  failure?: { thrown: unknown; message: string };
}

export interface AccessDecision {
  verdict: AccessVerdict;
  /** Unless the verdict is no opinion, the last one decided. */
  steps: Step[];
}

export interface Setting {
  cluster: Pick<Cluster, 'name' | 'labels'>;
  source: StateSource | undefined;
  now: Date;
  deadline: Deadline;
}

/** The first allow or deny ends the chain. Never throws. */
export async function decideAccess(
  chain: readonly ChainLink[],
  request: AccessRequest,
  setting: Setting,
): Promise<AccessDecision> {
  const steps: Step[] = [];
  // Answering the reader could need a read, which the API server would ask about in turn.
  if (request.user === STATE_READER) return { verdict: 'no-opinion', steps };
  for (const { name, clusterSelector, enforcement, authorizer } of chain) {
    if (!matchesSelector(clusterSelector, setting.cluster.labels)) continue;
    const step: Step = { authorizer: name, ...(await consult(authorizer, request, setting)) };
    steps.push(step);
    if (step.verdict === 'deny' && isSystemTraffic(request)) step.waived = 'system';
    else if (step.verdict === 'deny' && enforcement === 'audit') step.waived = 'audit';
    else if (step.verdict !== 'no-opinion') return { verdict: step.verdict, steps };
  }
  return { verdict: 'no-opinion', steps };
}

async function consult(
  authorizer: Authorizer,
  request: AccessRequest,
  { source, cluster, now, deadline }: Setting,
): Promise<Omit<Step, 'authorizer'>> {
  // Its signal is made on first use, which most authorizers never come to.
  const controller = new AbortController();
  const context: AuthorizerContext = {
    cluster: { name: cluster.name, labels: { ...cluster.labels } },
    now: new Date(now),
    get signal() {
      return controller.signal;
    },
    get state() {
      return new ScopedState(source, authorizer.reads ?? [], controller.signal);
    },
  };
  const ask = (question: AccessRequest): Opinion | Promise<Opinion> => {
    const opinion = authorizer.authorize(question, context);
    return opinion instanceof Promise ? deadline.wait(opinion, () => controller.abort()) : opinion;
  };
  try {
    const opinion = await ask(request);
    // A rule against creating a stream must hold for a websocket too.
    const creation = authorizer.canDeny && opinion.verdict !== 'deny' && asStreamCreation(request);
    const second = creation ? await ask(creation) : opinion;
    return second.verdict === 'deny' ? second : opinion;
  } catch (thrown) {
    const failure = { thrown, message: authorizer.reads?.some(isSecret) ? summarizeError(thrown) : messageOf(thrown) };
    if (authorizer.failurePolicy !== 'Deny') return { verdict: 'no-opinion', failure };
    return { verdict: 'deny', reason: 'an access rule could not be evaluated', failure };
  }
}
