// What the PolicyExceptions of both API groups have in common.

import type { RuleContext } from './review.ts';

/** Where and until when an exception holds. */
export interface Validity {
  name: string;
  /** In milliseconds since 1970. */
  expires?: number;
  clusters?: readonly string[];
}

export function isValid({ expires, clusters }: Validity, context: RuleContext): boolean {
  const isHere = !clusters || context.matchesAnyCluster || clusters.includes(context.cluster.name);
  return isHere && (expires === undefined || context.now.getTime() < expires);
}
