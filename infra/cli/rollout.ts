import { resolve } from 'node:path';
import { Option } from 'commander';
import { readCertificates } from '../input/certificates.ts';
import { findMembers, type RolloutSettings } from '../operate/rollout/members.ts';
import { ServerlessStacks } from '../operate/rollout/serverless-stacks.ts';
import { DrivenStacks } from '../operate/rollout/stacks.ts';
import { type StageResult, StageRollout } from '../operate/rollout/stage-rollout.ts';
import { instantiate } from '../project/instantiate.ts';
import { findStage, stagesOf } from '../project/stages.ts';
import { paint, printable } from '../terminal/output.ts';
import { type Command, duration, EXIT, projectOf, wholeNumber } from './command.ts';

interface Options {
  stage?: string;
  kubeconfig?: string;
  caFile?: string;
  watch: number;
  maxDenials: number;
  maxErrors: number;
  skipUnreachable?: boolean;
  driver?: string;
  output: 'text' | 'json';
}

export function register(program: Command): void {
  program
    .command('rollout')
    .description('deploy and apply stage by stage, and roll back a stage that goes wrong')
    .option('--stage <name>', 'only this stage')
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--ca-file <file>', "the CA of the endpoints' certificates, unless they are publicly trusted")
    .addOption(
      new Option('--watch <time>', "how long to watch each stage's log").argParser(duration).default(300_000, '5m'),
    )
    .option('--max-denials <count>', 'denials by one policy to accept, beyond twice the usual', wholeNumber(0, 1e9), 5)
    .option('--max-errors <count>', 'the same, for errors', wholeNumber(0, 1e9), 0)
    .option('--skip-unreachable', 'go on without the clusters that cannot be reached')
    .option('--driver <program>', 'a program that deploys the stages, in place of Serverless')
    .outputs('text', 'json')
    .examples('pratique rollout', 'pratique rollout --stage canary --watch 30m')
    .action(rollout);
}

async function rollout(options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const { value: file } = project.fleet;
  const stages = options.stage === undefined ? stagesOf(file) : [findStage(file, options.stage)];
  if (options.caFile) readCertificates(options.caFile);
  const settings: RolloutSettings = {
    ...options,
    project,
    fleet: (await instantiate(project)).fleet,
    stacks: options.driver
      ? new DrivenStacks(resolve(options.driver), project.dir)
      : new ServerlessStacks(project.dir, file),
    watchMs: options.watch,
    tolerance: { denials: options.maxDenials, errors: options.maxErrors },
    say: (line) => console.error(printable(line)),
  };
  const results: (Omit<StageResult, 'result'> & { name: string; result: string })[] = [];
  for (const [stage, members] of await findMembers(settings, stages)) {
    const isStopped = process.exitCode === EXIT.denied;
    const outcome = isStopped
      ? { result: 'not started', reasons: [] }
      : await new StageRollout(settings, stage, members).run();
    results.push({ name: stage.name, ...outcome });
    if (outcome.result === 'rolled back') process.exitCode = EXIT.denied;
  }
  if (options.output === 'json') return console.log(JSON.stringify({ stages: results }, null, 2));
  for (const { name, result, reasons } of results) {
    console.log(`${name || 'the fleet'}: ${paint(reasons.length > 0 ? 'red' : 'bold', result)}`);
    for (const reason of reasons) console.log(`  ${printable(reason)}`);
  }
}
