import { groupsOf, ORDINARY_USER } from '../../lib/background/offline/request.ts';
import { type Diagnostic, Diagnostics, UserError } from '../input/diagnostics.ts';
import { isCrd } from '../kubernetes/special-kinds.ts';
import { type Checked, checkObjects } from '../offline/check/check.ts';
import { readManifests } from '../offline/check/inputs.ts';
import { formatJson } from '../offline/check/json.ts';
import { formatJunit } from '../offline/check/junit.ts';
import { formatSarif } from '../offline/check/sarif.ts';
import {
  type CheckedByCluster,
  type Format,
  severalAsJson,
  severalAsOne,
  severalAsText,
} from '../offline/check/several.ts';
import { formatQuietly, formatText } from '../offline/check/text.ts';
import { OfflineCluster } from '../offline/offline-cluster.ts';
import { findClusterOrFirst } from '../project/find-cluster.ts';
import { instantiate } from '../project/instantiate.ts';
import { loadProject } from '../project/load.ts';
import { type ClusterChoice, isFleetWide, selectClusters } from '../project/select-clusters.ts';
import { printDiagnostics } from '../terminal/output.ts';
import { withClusterOptions } from './cluster-options.ts';
import { type Command, collect, EXIT, projectDirOf, projectOf } from './command.ts';

const FORMATS = { text: formatText, json: formatJson, sarif: formatSarif, junit: formatJunit };

interface Options extends ClusterChoice {
  filename: string[];
  quiet?: boolean;
  output: keyof typeof FORMATS;
  as: string;
  asGroup?: string[];
  namespace: string;
  old?: string[];
}

export function register(program: Command): void {
  withClusterOptions(program.command('check'), 'the cluster (default: the first)')
    .description('judge manifests offline, as a cluster would')
    .requiredOption('-f, --filename <path...>', 'files, folders, or - for standard input')
    .outputs(...Object.keys(FORMATS))
    .option('-q, --quiet', 'in text, print only what is refused, warned of or not evaluated')
    .option('--as <user>', 'who applies them', ORDINARY_USER.username)
    .option('--as-group <group>', 'a group of that user; repeatable', collect)
    .option('-n, --namespace <name>', 'for objects that name none', 'default')
    .option('--old <path...>', 'the objects as they are now; one that is among them is an UPDATE')
    .examples(
      'pratique check -f deploy/ --cluster prod-eu',
      'pratique check -f deploy/ -l env=prod --quiet',
      'helm template ./chart | pratique check -f - --namespace shop -o sarif',
      'kubectl get deployment web -o yaml | pratique check -f web.yaml --old -',
    )
    .action(check);
}

async function check(options: Options, command: Command): Promise<void> {
  const project = await (options.quiet ? loadProject(projectDirOf(command)) : projectOf(command));
  const clusters = isFleetWide(options)
    ? selectClusters(project.fleet, options)
    : [findClusterOrFirst(project.fleet, options.cluster)];
  const diagnostics = new Diagnostics();
  const sources = readManifests(options.filename, diagnostics);
  const old = readManifests(options.old ?? [], diagnostics);
  if (sources.length === 0 && diagnostics.all.length === 0) {
    throw new UserError(
      `no objects in ${options.filename.join(', ')}`,
      'a folder is searched for .yaml, .yml and .json files',
    );
  }

  const { fleet } = await instantiate(project);
  const crds = [...sources.map(({ value }) => value).filter(isCrd), ...project.crds];
  const userInfo = { username: options.as, groups: groupsOf(options.as, options.asGroup) };
  const now = new Date();
  const all = new Map<string, Checked[]>();
  // One after the other, since judging is work for the processor, and each review has a deadline.
  for (const cluster of clusters) {
    const offline = new OfflineCluster({ fleet, cluster, now, crds, state: fleet.state(cluster) });
    all.set(
      cluster.name,
      await checkObjects(sources, { offline, userInfo, namespace: options.namespace, old }, diagnostics),
    );
  }

  const unread = diagnostics.all.filter(({ severity }) => severity === 'error');
  const output = formatAll(all, options, unread);
  if (output) console.log(output);
  printDiagnostics(options.quiet ? unread : diagnostics.all);
  const checked = [...all.values()].flat();
  if (unread.length > 0 || checked.some(({ gaps }) => gaps.length > 0)) process.exitCode = EXIT.unevaluated;
  else if (checked.some(({ verdict }) => verdict === 'denied')) process.exitCode = EXIT.denied;
}

function formatAll(all: CheckedByCluster, options: Options, unread: readonly Diagnostic[]): string {
  const { output, quiet } = options;
  const format: Format = quiet && output === 'text' ? formatQuietly : FORMATS[output];
  if (!isFleetWide(options)) return [...all].map(([cluster, checked]) => format(checked, cluster, unread)).join('');
  if (output === 'json') return severalAsJson(all);
  return output === 'text' ? severalAsText(all, format) : severalAsOne(all, format, unread);
}
