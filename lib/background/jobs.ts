// What the reconcile function's queue carries. A job names things and users, and holds nothing of an object.

import type { Strength } from '../fleet/credentials.ts';
import { isRecord } from '../json/json.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { isNamespaceRequest } from '../kubernetes/rule.ts';
import type { Creator } from './generation/creator.ts';
import { creatorIn, isCreator } from './generation/creator.ts';
import { annotationOf, readReference, TRIGGER, writeReference } from './generation/marks.ts';
import type { Cursor } from './generation/pass.ts';
import type { ScanStep } from './scheduled-scan.ts';

export type Job =
  | { cluster: string; task: 'generate'; resume?: Cursor }
  | { cluster: string; task: 'hint'; trigger: string; creator?: Creator }
  | { cluster: string; task: 'scan'; resume?: ScanStep };

export type HintJob = Extract<Job, { task: 'hint' }>;

/** In the URL of the webhook entries that only send hints. The first is for triggers, the second for what they made. */
export const HINT_SCOPES = { trigger: 's0.trigger', generated: 's0.generated' };

/** The trigger that is worth another look after this request. Anyone with a URL token can make one up. */
function hintedTrigger(request: AdmissionRequest, isGenerated: boolean): string | undefined {
  const { resource, object, oldObject, dryRun } = request;
  if (dryRun) return undefined;
  const name = request.name || object?.metadata?.name || oldObject?.metadata?.name || '';
  const namespace = isNamespaceRequest(request) ? undefined : request.namespace;
  const text = isGenerated
    ? oldObject?.metadata && annotationOf(oldObject, TRIGGER)
    : writeReference({ ...resource, namespace, name });
  return typeof text === 'string' && readReference(text) ? text : undefined;
}

/** Who made the trigger is passed on only from a strong caller, so a URL token can make nobody a creator. */
export function hintJob(
  cluster: string,
  request: AdmissionRequest,
  isGenerated: boolean,
  strength: Strength,
): HintJob | undefined {
  const trigger = hintedTrigger(request, isGenerated);
  const creator = strength === 'strong' && !isGenerated ? creatorIn(request) : undefined;
  return trigger === undefined ? undefined : { cluster, task: 'hint', trigger, creator };
}

export function readJob(text: string): Job | undefined {
  try {
    const job: unknown = JSON.parse(text);
    if (!isRecord(job) || typeof job.cluster !== 'string') return undefined;
    const isKnown = job.task === 'hint' ? readReference(job.trigger) : job.task === 'generate' || job.task === 'scan';
    return isKnown && (job.creator === undefined || isCreator(job.creator)) ? (job as Job) : undefined;
  } catch {
    return undefined;
  }
}
