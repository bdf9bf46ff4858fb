import { isLabel } from '../../lib/kubernetes/labels.ts';
import { type LabelSelector, matchesSelector } from '../../lib/kubernetes/selector.ts';
import { UserError } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import { parseSelectorText } from '../kubernetes/selector-text.ts';
import { findCluster } from './find-cluster.ts';
import type { ClusterEntry, FleetFile } from './fleet-schema.ts';
import { findStage, stageOf } from './stages.ts';

export interface ClusterChoice {
  cluster?: string;
  all?: boolean;
  /** As kubectl's `-l` takes it. */
  selector?: string;
  stage?: string;
}

/** Whether the choice is of a set of clusters. The form of a command's output follows this, and not the set's size. */
export function isFleetWide({ all, selector, stage }: ClusterChoice): boolean {
  return all === true || selector !== undefined || stage !== undefined;
}

/** In the order of the fleet file, and never none: work on no cluster would pass for a success. */
export function selectClusters(fleet: Source<FleetFile>, choice: ClusterChoice): ClusterEntry[] {
  if (!isFleetWide(choice) || fleet.value.clusters.length === 0) return [findCluster(fleet, choice.cluster)];
  const selector = choice.selector === undefined ? undefined : parseSelector(choice.selector);
  const stage = choice.stage === undefined ? undefined : findStage(fleet.value, choice.stage);
  const chosen = fleet.value.clusters.filter(
    (cluster) => matchesSelector(selector, cluster.labels) && (!stage || stageOf(fleet.value, cluster) === stage),
  );
  if (chosen.length > 0) return chosen;
  const conditions = [stage && `is in stage "${stage.name}"`, selector && `matches ${JSON.stringify(choice.selector)}`];
  throw new UserError(`no cluster ${conditions.filter(Boolean).join(' and ')}`, 'see their entries in fleet.yaml');
}

function parseSelector(text: string): LabelSelector {
  const matchExpressions = parseSelectorText(text);
  if (matchExpressions.every(({ key, values }) => isLabel(key, values))) return { matchExpressions };
  throw new UserError(
    `${JSON.stringify(text)} is not a label selector`,
    'write it as for kubectl: env=prod, env!=prod, "env in (a,b)", env or !env, with commas between',
  );
}
