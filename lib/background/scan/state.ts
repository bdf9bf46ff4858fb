import { hasStatus } from '../../cluster/answers.ts';
import type { KubernetesClient } from '../../cluster/client.ts';
import { LiveState } from '../../cluster/live.ts';
import type { StateSource } from '../../cluster/state.ts';
import { messageOf, SummarizedError } from '../../support/errors.ts';

const WHOLE_SCAN_SECONDS = 3600;

/**
 * The cluster as the user sees it. It cannot create, and reads each thing once, whatever a policy says of `fresh`.
 * A read that the user has no right to is noted in `forbidden`, if that is given, and is then no gap.
 */
export function scanState(client: KubernetesClient, gaps: Set<string>, forbidden?: string[]): StateSource {
  const live = new LiveState(client, WHOLE_SCAN_SECONDS);
  const noteGap = (error: unknown): never => {
    if (forbidden && hasStatus(error, 403)) forbidden.push(error.summary);
    else gaps.add(`a policy ${error instanceof SummarizedError ? error.summary : messageOf(error)}`);
    throw error;
  };
  return {
    get: (query, signal) => live.get({ ...query, fresh: false }, signal).catch(noteGap),
    list: (query, signal) => live.list({ ...query, fresh: false }, signal).catch(noteGap),
    checkAccess: (question, signal) => live.checkAccess(question, signal).catch(noteGap),
  };
}
