import { storable } from '../../admission/confidential.ts';
import type { PolicyResult } from '../../admission/decision.ts';
import type { Enforcement } from '../../fleet/definition.ts';
import { imageOf } from '../../fleet/excepted-findings.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { Violation } from '../../policy/policy.ts';
import { describeObject, nameOf, type ObjectName } from '../offline/object-name.ts';

/** What one policy has against one workload, or one object that has no owner. */
export interface Finding {
  policy: string;
  /** What the policy does once the cluster is at deny. */
  action: Enforcement;
  exception?: string;
  workload: ObjectName;
  /** The workload itself, and what it made, as far as they are at fault. */
  objects: string[];
  /** Those of the workload itself if it has any, since that is what to edit. Otherwise those of its first object. */
  violations: Pick<Violation, 'field' | 'message'>[];
  /** Some of the objects have names that their successors will not have. */
  generatedNames: boolean;
  /** The checks that found all of it, and the images of the containers that all of it is about, where there are such. */
  checks?: string[];
  images?: string[];
}

export function isRefused({ action, exception }: Finding): boolean {
  return action === 'deny' && exception === undefined;
}

type Gathered = Map<string, Omit<Finding, 'objects'> & { objects: Set<string> }>;

/** What a scan has found so far, as JSON. */
export type SavedFindings = Record<'found' | 'foreseen', [key: string, Finding][]>;

/** Holds results only in their storable form, so no output of a scan can show more. */
export class Findings {
  readonly #found: Gathered;
  readonly #foreseen: Gathered;

  constructor({ found, foreseen }: SavedFindings = { found: [], foreseen: [] }) {
    const restore = (saved: SavedFindings['found']): Gathered =>
      new Map(saved.map(([key, finding]) => [key, { ...finding, objects: new Set(finding.objects) }]));
    this.#found = restore(found);
    this.#foreseen = restore(foreseen);
  }

  /** For an admitted workload whose Pods would be refused. It counts only where no Pod of it has shown that. */
  foresee(request: AdmissionRequest, workload: ObjectName, result: PolicyResult): void {
    const violations = storable(result).violations.map((violation) => ({
      ...violation,
      message: `its Pods would be refused: ${violation.message}`,
    }));
    this.#gather(this.#foreseen, request, workload, { ...result, violations });
  }

  add(request: AdmissionRequest, workload: ObjectName, result: PolicyResult): void {
    this.#gather(this.#found, request, workload, storable(result));
  }

  #gather(gathered: Gathered, request: AdmissionRequest, workload: ObjectName, result: PolicyResult): void {
    const { object } = request;
    const { policy, action, exception, binding } = result;
    const own = describeObject(nameOf(object));
    const owner = describeObject(workload);
    const key = keyOf(workload, result);
    const known = gathered.get(key);
    const finding = known ?? {
      policy,
      action,
      exception,
      workload,
      objects: new Set(),
      violations: [],
      generatedNames: false,
      checks: [],
      images: [],
    };
    gathered.set(key, finding);
    if (!known || own === owner) {
      // A policy may be listed twice, and an object be read in two versions.
      const all = [...(finding.objects.has(own) ? finding.violations : []), ...result.violations];
      finding.violations = [
        ...new Map(all.map(({ field, message }) => [`${field} ${message}`, { field, message }])).values(),
      ];
    }
    finding.objects.add(own);
    finding.checks = unionOf(
      finding.checks,
      result.violations.map(({ check, error }) => (error === undefined ? (check ?? binding) : undefined)),
    );
    finding.images = unionOf(
      finding.images,
      result.violations.map((violation) => imageOf(violation, request)),
    );
    finding.generatedNames ||= own !== owner || Boolean(object.metadata.generateName);
  }

  /** By policy, then namespace. */
  sorted(): Finding[] {
    return listOf(new Map([...this.#foreseen, ...this.#found]))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, finding]) => finding);
  }

  save(): SavedFindings {
    return { found: listOf(this.#found), foreseen: listOf(this.#foreseen) };
  }
}

function listOf(gathered: Gathered): SavedFindings['found'] {
  return [...gathered].map(([key, finding]) => [key, { ...finding, objects: [...finding.objects] }]);
}

function keyOf(workload: ObjectName, { policy, action, exception }: PolicyResult): string {
  return JSON.stringify([policy, action, exception ?? '', workload.namespace ?? '', describeObject(workload)]);
}

/** Undefined from the first time that a value is missing. */
function unionOf(known: string[] | undefined, added: readonly (string | undefined)[]): string[] | undefined {
  return known && !added.includes(undefined) ? [...new Set([...known, ...(added as string[])])].sort() : undefined;
}
