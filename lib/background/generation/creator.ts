// Who created a trigger. A stored object does not tell, and nothing on it could be believed. So it comes from the API
// server's own review of that creation, and is tied to the uid, which no requester chooses.

import { isRecord } from '../../json/json.ts';
import type { AdmissionRequest, UserInfo } from '../../kubernetes/request.ts';

export interface Creator {
  /** Of the object. */
  uid: string;
  user: Pick<UserInfo, 'username' | 'groups'>;
}

/** A ledger must have room for thousands. */
const MAX_LENGTH = 4096;

/** Only for a review whose caller has proved to be the API server. */
export function creatorIn({ operation, subResource, object, userInfo }: AdmissionRequest): Creator | undefined {
  const creator = { uid: object?.metadata?.uid, user: { username: userInfo.username, groups: userInfo.groups } };
  const isCreation = operation === 'CREATE' && !subResource;
  return isCreation && isCreator(creator) && JSON.stringify(creator).length <= MAX_LENGTH ? creator : undefined;
}

export function isCreator(value: unknown): value is Creator {
  return (
    isRecord(value) && typeof value.uid === 'string' && isRecord(value.user) && typeof value.user.username === 'string'
  );
}
