import { resolve } from 'node:path';
import { Option } from 'commander';
import { readCertificates } from '../input/certificates.ts';
import { UserError } from '../input/diagnostics.ts';
import { applyDelivery } from '../operate/rollout/apply-delivery.ts';
import type { ClusterMember, RolloutContext } from '../operate/rollout/cluster-member.ts';
import { gitOpsDelivery } from '../operate/rollout/gitops-delivery.ts';
import { Lock } from '../operate/rollout/lock.ts';
import { findDeparting, findMembers } from '../operate/rollout/members.ts';
import { RegionalStacks } from '../operate/rollout/regional-stacks.ts';
import { ServerlessStacks } from '../operate/rollout/serverless-stacks.ts';
import { DrivenStacks } from '../operate/rollout/stacks.ts';
import { type StageResult, StageRollout, type StageSettings } from '../operate/rollout/stage-rollout.ts';
import type { Stage } from '../project/fleet-schema.ts';
import { instantiate } from '../project/instantiate.ts';
import { findRegion } from '../project/regions.ts';
import { findStage, stagesOf } from '../project/stages.ts';
import { paint, printable } from '../terminal/output.ts';
import { type Command, duration, EXIT, projectOf, wholeNumber } from './command.ts';

interface Options {
  stage?: string;
  region?: string;
  kubeconfig?: string;
  caFile?: string;
  watch: number;
  maxDenials: number;
  maxErrors: number;
  skipUnreachable?: boolean;
  driver?: string;
  out?: string;
  tokenPlaceholder?: string;
  commit?: string;
  wait: number;
  output: 'text' | 'json';
}

type Row = Omit<StageResult, 'result'> & { name: string; result: StageResult['result'] | 'not started' };

/** CloudWatch is usually seconds late, and sometimes minutes. */
const LOG_PATIENCE_MS = 600_000;
const RUN_AGAIN = 'Run "pratique rollout" again to finish it. Until then, "pratique status" shows it as unfinished.';

export function register(program: Command): void {
  const time = (flags: string, description: string, usual: string): Option =>
    new Option(flags, description).argParser(duration).default(duration(usual), usual);
  program
    .command('rollout')
    .description('deploy and apply stage by stage, and roll back a stage that goes wrong')
    .option('--stage <name>', 'only this stage')
    .option('--region <name>', 'only this region, at which the clusters are then pointed')
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--ca-file <file>', "the CA of the endpoints' certificates, unless they are publicly trusted")
    .addOption(time('--watch <time>', "how long to watch each stage's log", '5m'))
    .option('--max-denials <count>', 'how many requests one policy may newly refuse', wholeNumber(0, 1e9), 5)
    .option('--max-errors <count>', 'the same, for errors', wholeNumber(0, 1e9), 0)
    .option('--skip-unreachable', 'go on without the clusters that cannot be reached')
    .option('--driver <program>', 'a program that deploys the stages, in place of Serverless')
    .option('--out <dir>', 'for GitOps: write a folder for each cluster, and wait for the clusters to hold them')
    .option('--token-placeholder <text>', 'with --out: write this in place of the URL token')
    .option('--commit <program>', 'with --out: a program that publishes the folders')
    .addOption(time('--wait <time>', 'with --out: how long to wait for each stage to sync', '30m'))
    .outputs('text', 'json')
    .examples(
      'pratique rollout',
      'pratique rollout --stage canary --watch 30m',
      'pratique rollout --out clusters --token-placeholder TOKEN --commit ./push.sh',
    )
    .action(rollout);
}

async function rollout(options: Options, command: Command): Promise<void> {
  const { out, tokenPlaceholder, commit, driver, skipUnreachable } = options;
  if (!out && (commit || tokenPlaceholder !== undefined))
    throw new UserError('--commit and --token-placeholder need --out');
  const project = await projectOf(command);
  const { value: file } = project.fleet;
  const stages = options.stage === undefined ? stagesOf(file) : [findStage(file, options.stage)];
  if (options.caFile) readCertificates(options.caFile);
  const { fleet } = await instantiate(project);
  if (options.region) findRegion(stages.find(({ regions }) => regions) ?? (stages[0] as Stage), options.region);
  const stacks = new RegionalStacks(
    (region) =>
      driver ? new DrivenStacks(resolve(driver), project.dir, region) : new ServerlessStacks(project.dir, file, region),
    options.region,
  );
  let current: Stage | undefined;
  const say = (line: string): void => console.error(printable(current?.name ? `${current.name}: ${line}` : line));
  const context: RolloutContext = { ...options, project, fleet, say };
  const members = await findMembers(context, stages, { skipUnreachable, needsTokens: tokenPlaceholder === undefined });

  const lock = new Lock();
  const settings: Omit<StageSettings<ClusterMember>, 'findDeparting'> = {
    stacks,
    lock,
    say,
    delivery: out
      ? gitOpsDelivery(context, { out, tokenPlaceholder, commit, waitMs: options.wait })
      : applyDelivery(context),
    buildId: fleet.definition.buildId,
    credentials: Object.fromEntries(file.clusters.map(({ name, credentials = [] }) => [name, credentials])),
    watchMs: options.watch,
    patienceMs: LOG_PATIENCE_MS,
    tolerance: { denials: options.maxDenials, errors: options.maxErrors },
  };
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      say(
        current
          ? `the rollout was interrupted. ${RUN_AGAIN}`
          : 'the rollout was interrupted before it changed anything.',
      );
      void lock.release().then(() => process.exit(EXIT.unevaluated));
    });
  }
  const rows: Row[] = [];
  try {
    await lock.take([...members.values()].flat(), say);
    for (const [stage, own] of members) {
      current = stage;
      const run = new StageRollout(
        { ...settings, findDeparting: (stack) => findDeparting(context, stacks, stage, stack) },
        stage,
        own,
      );
      const result = process.exitCode ? { result: 'not started' as const, reasons: [] } : await run.run();
      rows.push({ name: stage.name, ...result });
      if (result.result === 'rolled back') process.exitCode = EXIT.denied;
      if (result.result === 'undecided') process.exitCode = EXIT.unevaluated;
    }
  } finally {
    await lock.release();
  }
  console.log(options.output === 'json' ? JSON.stringify({ stages: rows }, null, 2) : rows.map(format).join('\n'));
}

function format({ name, result, reasons, revert = [] }: Row): string {
  const todo = result === 'undecided' ? [RUN_AGAIN] : revert.map((step) => `to finish, ${step}`);
  const heading = `${name || 'the fleet'}: ${paint(reasons.length > 0 ? 'red' : 'bold', result)}`;
  return [heading, ...[...reasons, ...todo].map((line) => `  ${printable(line)}`)].join('\n');
}
