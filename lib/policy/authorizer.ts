import type { StateNeed } from '../cluster/state.ts';
import type { AccessRequest } from '../kubernetes/access-request.ts';
import type { LabelSelector } from '../kubernetes/selector.ts';
import type { Context } from './policy.ts';

export type AccessVerdict = 'allow' | 'deny' | 'no-opinion';

export interface Opinion {
  verdict: AccessVerdict;
  /** Shown to the requester. */
  reason?: string;
  /** What decided, such as a binding or a line. For the log. */
  rule?: string;
}

export type AuthorizerContext = Pick<Context, 'cluster' | 'state' | 'now' | 'signal'>;

export interface Authorizer {
  /** The kinds that it gets from `context.state`. */
  reads?: readonly StateNeed[];
  canDeny?: boolean;
  /** What a thrown error or a missed deadline means. NoOpinion unless given. */
  failurePolicy?: 'NoOpinion' | 'Deny';
  authorize(request: AccessRequest, context: AuthorizerContext): Opinion | Promise<Opinion>;
}

/** One entry of the fleet file's `authorizers`. */
export interface ChainLink {
  name: string;
  clusterSelector?: LabelSelector;
  /** Under audit a denial is logged and the chain goes on. */
  enforcement?: 'audit' | 'deny';
  authorizer: Authorizer;
}

export const NO_OPINION: Opinion = { verdict: 'no-opinion' };

export function abstain(reason: string): Opinion {
  return { verdict: 'no-opinion', reason };
}
