import { nestsDeeperThan } from '../json/json.ts';

/** The API server allows 10,000 levels, which overflow the stack of any recursive reader. Real objects stay under 100. */
export const MAX_NESTING = 512;

/** Lambda's limit for one event, which holds the review as a JSON string. */
export const MAX_EVENT_BYTES = 6 * 1024 * 1024;

/** In base64, with the rest of the response, this stays under Lambda's limit of 6,291,556 bytes. */
export const MAX_PATCH_BYTES = 4 * 1024 * 1024;

export function nestingViolation(request: object): string | undefined {
  // The request's own level does not count against the object.
  return nestsDeeperThan(request, MAX_NESTING + 1)
    ? `the object nests deeper than the limit of ${MAX_NESTING} levels`
    : undefined;
}
