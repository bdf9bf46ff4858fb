import type { StateSource } from '../cluster/state.ts';
import type { Cluster } from '../fleet/definition.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { Selection } from '../fleet/plan.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { Labels } from '../kubernetes/selector.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import type { Deadline } from '../support/deadline.ts';

/** What the mutations would make of a request's object: one object for each way that it could turn out. */
export type Preview = (
  request: AdmissionRequest,
  evaluation: Evaluation,
  options?: { withDefaults: boolean },
) => Promise<KubernetesObject[]>;

/** All that differs between Lambda, `serve` and the offline commands. */
export interface Evaluation {
  fleet: Fleet;
  cluster: Cluster;
  selection: Selection;
  now: Date;
  deadline: Deadline;
  state: () => StateSource | undefined;
  /** Who asks. A weak caller learns nothing of cluster state, and only a strong one causes side effects. */
  caller: 'strong' | 'weak' | 'offline';
  /** Where they are known without the API server's help. */
  namespaceLabels?: Labels;
  /** The answer only informs another one, so there are no side effects. */
  isTrial?: boolean;
  /** Runs the mutations while validating. A bundle has it only when the project has mutations. */
  preview?: Preview;
  /** The limit that the review is past. Its objects are then missing, and every matching policy refuses it. */
  pastLimit?: string;
}
