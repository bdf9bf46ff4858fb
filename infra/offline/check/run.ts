// The whole of `check`, once it has its policies from a project or from a pack.

import { nameOf } from '../../../lib/background/offline/object-name.ts';
import { groupsOf } from '../../../lib/background/offline/request.ts';
import { Findings } from '../../../lib/background/scan/findings.ts';
import { SnapshotState } from '../../../lib/cluster/snapshot.ts';
import type { StateSource } from '../../../lib/cluster/state.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import { type Diagnostic, Diagnostics, UserError } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import type { Source } from '../../input/source.ts';
import { isCrd, NAMESPACES } from '../../kubernetes/special-kinds.ts';
import { findClusterOrFirst } from '../../project/find-cluster.ts';
import type { ClusterEntry, FleetFile } from '../../project/fleet-schema.ts';
import { type ClusterChoice, isFleetWide, selectClusters } from '../../project/select-clusters.ts';
import { neededObjects, parseSnapshot } from '../../project/state/snapshot.ts';
import { printDiagnostics } from '../../terminal/output.ts';
import { labelledLine } from '../lines.ts';
import { readManifests } from '../manifests.ts';
import { OfflineCluster } from '../offline-cluster.ts';
import { printProposal } from '../proposal.ts';
import { type RenderSettings, renderManifests } from '../render/index.ts';
import { formatGithub, formatLines } from './annotations.ts';
import { type Checked, checkObjects } from './check.ts';
import { formatJson } from './json.ts';
import { formatJunit } from './junit.ts';
import { formatSarif } from './sarif.ts';
import { type CheckedByCluster, type Format, severalAsJson, severalAsOne, severalAsText } from './several.ts';
import { formatQuietly, formatText } from './text.ts';
import { describeUnjudged, distinct, PartialFleet, type Unjudged } from './unjudged.ts';

const FORMATS = {
  text: formatText,
  sarif: formatSarif,
  junit: formatJunit,
  lines: formatLines,
  github: formatGithub,
};

export interface CheckOptions extends ClusterChoice, RenderSettings {
  filename: string[];
  quiet?: boolean;
  output: keyof typeof FORMATS | 'json';
  as: string;
  asGroup?: string[];
  old?: string[];
  state?: string;
  render?: boolean;
  proposeExceptions?: boolean;
  expiresIn: number;
}

export interface CheckRules {
  fleet: Fleet;
  fleetFile: Source<FleetFile>;
  crds: readonly unknown[];
  /** It has no state and no registry. */
  isPack?: boolean;
}

export async function runCheck(rules: CheckRules, options: CheckOptions): Promise<'fine' | 'denied' | 'unevaluated'> {
  const { fleetFile, isPack } = rules;
  const { filename, namespace, proposeExceptions: isProposing } = options;
  const clusters = isFleetWide(options)
    ? selectClusters(fleetFile, options)
    : [findClusterOrFirst(fleetFile, options.cluster)];
  const diagnostics = new Diagnostics();
  const sources = options.render
    ? renderManifests(filename, options, diagnostics)
    : readManifests(filename, diagnostics);
  const old = readManifests(options.old ?? [], diagnostics);
  if (sources.length === 0 && diagnostics.all.length === 0) {
    throw new UserError(`no objects in ${filename.join(', ')}`, 'a folder is searched for .yaml, .yml and .json files');
  }

  const partial = isPack ? new PartialFleet(rules.fleet, options.state !== undefined) : undefined;
  const fleet = partial?.fleet ?? rules.fleet;
  const snapshot = options.state === undefined ? undefined : readState(options.state, fleet, clusters, diagnostics);
  const crds = [...sources.map(({ value }) => value).filter(isCrd), ...rules.crds];
  const userInfo = { username: options.as, groups: groupsOf(options.as, options.asGroup) };
  const now = new Date();
  const all = new Map<string, Checked[]>();
  // One after the other, since judging is work for the processor, and each review has a deadline.
  for (const entry of clusters) {
    // As for a scan, exceptions are proposed for the day that the cluster is at deny.
    const cluster = isProposing ? { ...entry, enforcement: 'deny' as const } : entry;
    const offline = new OfflineCluster({ fleet, cluster, now, crds, state: snapshot ?? fleet.state(cluster) });
    const settings = { offline, userInfo, namespace, old, partial, isThorough: isProposing };
    all.set(cluster.name, await checkObjects(sources, settings, diagnostics));
  }

  const checked = [...all.values()].flat();
  const unread = diagnostics.all.filter(({ severity }) => severity === 'error');
  const isDenied = checked.some(({ verdict }) => verdict === 'denied');
  const pack = partial && {
    build: fleet.definition.buildId,
    notJudged: distinct([
      ...clusters.flatMap((cluster) => partial.unjudgedIn(cluster)),
      ...checked.flatMap(({ unjudged = [] }) => unjudged),
    ]),
  };
  if (isProposing) propose(all, fleet, options.expiresIn, diagnostics);
  else {
    const output = formatAll(all, options, unread, pack);
    if (output) console.log(output);
  }
  if (pack) printPackNotes(pack, isDenied, options);
  printDiagnostics(options.quiet ? unread : diagnostics.all);
  if (unread.length > 0 || checked.some(({ gaps }) => gaps.length > 0)) return 'unevaluated';
  return isDenied ? 'denied' : 'fine';
}

function readState(
  file: string,
  fleet: Fleet,
  clusters: readonly ClusterEntry[],
  diagnostics: Diagnostics,
): StateSource {
  const own = new Diagnostics();
  const objects = parseSnapshot(readText(file), file, own);
  own.throwIfErrors();
  if (objects.length === 0) diagnostics.warn({ file }, 'it holds no object, so policies will find nothing');
  const planned = clusters.flatMap((cluster) => PHASES.flatMap((phase) => fleet.plan(cluster, phase).policies));
  return new SnapshotState(
    neededObjects(objects, [NAMESPACES, ...new Set(planned.flatMap(({ policy }) => policy.reads))]),
  );
}

interface PackNotes {
  build: string;
  notJudged: Unjudged[];
}

function formatAll(
  all: CheckedByCluster,
  options: CheckOptions,
  unread: readonly Diagnostic[],
  pack?: PackNotes,
): string {
  const { output, quiet } = options;
  const [cluster = '', checked = []] = [...all][0] ?? [];
  if (output === 'json') return isFleetWide(options) ? severalAsJson(all, pack) : formatJson(checked, cluster, pack);
  const format: Format = quiet && output === 'text' ? formatQuietly : FORMATS[output];
  if (!isFleetWide(options)) return format(checked, cluster, unread);
  return output === 'text' ? severalAsText(all, format) : severalAsOne(all, format, unread);
}

/** Under the text, or else on standard error, where it spoils no other format. */
function printPackNotes({ build, notJudged }: PackNotes, isDenied: boolean, options: CheckOptions): void {
  const { output, quiet, proposeExceptions: isProposing } = options;
  const isRead = !quiet && !isProposing && output !== 'json';
  const lines = [
    ...notJudged.map((each) => labelledLine('not judged', 'yellow', describeUnjudged(each))),
    ...(isRead ? [`The policies are those of build ${build}.`] : []),
    ...(isRead && isDenied ? ['To ask for an exception, run this again with --propose-exceptions.'] : []),
  ];
  if (lines.length > 0) (isRead && output === 'text' ? console.log : console.error)(lines.join('\n'));
}

function propose(all: CheckedByCluster, fleet: Fleet, days: number, diagnostics: Diagnostics): void {
  const reports = [...all].map(([cluster, checked]) => {
    const findings = new Findings();
    for (const { request, results, podRefusals = [], gaps, source } of checked) {
      for (const { path, message } of gaps) diagnostics.error(source.at(...path), message);
      if (!request?.object) continue;
      const workload = nameOf(request.object);
      for (const result of results) if (result.violations.length > 0) findings.add(request, workload, result);
      for (const result of podRefusals) findings.foresee(request, workload, result);
    }
    return [cluster, { findings: findings.sorted() }] as const;
  });
  printProposal(reports, fleet.definition.exceptions, days, 'check');
}
