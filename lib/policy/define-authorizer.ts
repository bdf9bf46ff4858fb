import type { StateNeed } from '../cluster/state.ts';
import { cloneJson, isRecord } from '../json/json.ts';
import type { AccessRequest } from '../kubernetes/access-request.ts';
import { type Authorizer, type AuthorizerContext, NO_OPINION, type Opinion } from './authorizer.ts';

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
