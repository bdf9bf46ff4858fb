import type { StateNeed } from '../cluster/state.ts';
import { cloneJson, isRecord } from '../json/json.ts';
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

// biome-ignore lint/suspicious/noConfusingVoidType: a function with no opinion need not return
type Answer = Opinion | void;

export interface AuthorizerDefinition {
  /** What `{ type: TypeScript, name }` in the fleet file's `authorizers` refers to. */
  name: string;
  description?: string;
  /** The kinds that it gets from `context.state`. */
  reads?: readonly StateNeed[];
  /** What a thrown error or a missed deadline means. Deny unless given. */
  failurePolicy?: Authorizer['failurePolicy'];
  /** Returning nothing is no opinion. */
  authorize(request: AccessRequest, context: AuthorizerContext): Answer | Promise<Answer>;
}

export interface DefinedAuthorizer extends Authorizer {
  phase: 'authorize';
  name: string;
  /** The build checks it, since bundling does not check types. */
  definition: object;
}

export function defineAuthorizer(definition: AuthorizerDefinition): DefinedAuthorizer {
  const { name, reads = [], failurePolicy = 'Deny' } = definition;
  return {
    phase: 'authorize',
    name,
    reads,
    failurePolicy,
    canDeny: true,
    definition,
    authorize(request, context) {
      // A copy, so that an edit cannot change who the next authorizer sees.
      const answer = definition.authorize(cloneJson(request), context);
      return answer instanceof Promise ? answer.then(toOpinion) : toOpinion(answer);
    },
  };
}

/** Anything else throws, so that `return false` is never taken for no opinion. */
function toOpinion(answer: unknown): Opinion {
  if (answer === undefined) return NO_OPINION;
  const { verdict, reason, rule } = isRecord(answer) ? answer : ({} as Record<string, unknown>);
  if (verdict !== 'allow' && verdict !== 'deny' && verdict !== 'no-opinion') {
    throw new TypeError('authorize must return nothing, or an object whose verdict is allow, deny or no-opinion');
  }
  return { verdict, ...(typeof reason === 'string' && { reason }), ...(typeof rule === 'string' && { rule }) };
}
