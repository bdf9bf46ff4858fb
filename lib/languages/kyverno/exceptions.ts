// What the PolicyExceptions of both API groups have in common.

import type { RuleContext } from './variables.ts';

/** Where and until when an exception holds. */
export interface Validity {
  name: string;
  /** In milliseconds since 1970. */
  expires?: number;
  clusters?: readonly string[];
}

/** A test names its own exceptions, and runs in no cluster. */
export function isValid({ expires, clusters }: Validity, context: RuleContext): boolean {
  const isHere = !clusters || context.givenValues !== undefined || clusters.includes(context.cluster.name);
  return isHere && (expires === undefined || context.now.getTime() < expires);
}
