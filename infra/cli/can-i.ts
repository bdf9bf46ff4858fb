import { type AccessDecision, decideAccess, type Step } from '../../lib/authorization/chain.ts';
import { ACCESS_TIMEOUT_SECONDS } from '../../lib/authorization/review.ts';
import type { AccessRequest } from '../../lib/kubernetes/access-request.ts';
import { Deadline } from '../../lib/support/deadline.ts';
import { UserError } from '../input/diagnostics.ts';
import { type QuestionOptions, toQuestion } from '../offline/access-question.ts';
import { describeStep } from '../operate/report/steps.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { instantiate, type ProjectModule } from '../project/instantiate.ts';
import type { Project } from '../project/project.ts';
import { type ClusterChoice, isFleetWide, selectClusters } from '../project/select-clusters.ts';
import { paint, printable, printWarning } from '../terminal/output.ts';
import { type ClusterReport, reportOn, withClusterOptions } from './cluster-options.ts';
import { type Command, collect, EXIT, projectOf } from './command.ts';

interface Options extends QuestionOptions, ClusterChoice {
  live?: boolean;
  quiet?: boolean;
  output: 'text' | 'json';
}

const NOT_ASKED = new Error('this needs the network');

export function register(program: Command): void {
  withClusterOptions(program.command('can-i'))
    .description("ask a cluster's authorizer chain, offline, and show each step")
    .argument('<verb>', 'such as get, list or create')
    .argument('<resource>', 'TYPE, TYPE.GROUP, TYPE/NAME, or a path such as /metrics')
    .requiredOption('--as <user>', 'the user who asks')
    .option('--as-group <group>', 'a group of theirs; may be repeated', collect)
    .option('--as-uid <uid>', 'their uid')
    .option('-n, --namespace <name>', 'the namespace', 'default')
    .option('-A, --all-namespaces', 'in all namespaces at once')
    .option('--subresource <name>', 'such as exec, log or scale')
    .option('--field-selector <selector>', 'such as spec.nodeName=worker-1')
    .option('--live', 'also call Webhook authorizers and read live state')
    .option('-q, --quiet', 'print nothing: the exit status is the answer')
    .outputs('text', 'json')
    .examples(
      'pratique can-i list pods -n shop --as ana --as-group developers --cluster prod-eu',
      'pratique can-i create pods/web --subresource exec --as ana --cluster prod-eu',
      'pratique can-i get /metrics --as system:serviceaccount:monitoring:prometheus',
    )
    .action(canI);
}

async function canI(verb: string, target: string, options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, options);
  const request = toQuestion(verb, target, options, printWarning);
  const module = await instantiate(project);
  await reportOn(clusters, options, undefined, async (cluster) => {
    const report = describe(await decide(project, module, cluster, request, options.live === true), request);
    return isFleetWide(options) ? { ...report, text: `${cluster.name}: ${report.text}` } : report;
  });
}

function describe(decision: AccessDecision, request: AccessRequest): ClusterReport {
  const skipped = decision.steps.find(({ failure }) => failure?.thrown === NOT_ASKED);
  if (skipped)
    throw new UserError(`the answer depends on ${skipped.authorizer}, which needs the network`, 'add --live');
  const { verdict } = decision;
  const steps = decision.steps.map(({ failure, ...step }: Step) => ({
    ...step,
    error: failure?.message,
  }));
  const allowed = verdict === 'allow';
  const lines = [
    allowed ? paint('green', 'yes') : paint('red', 'no'),
    ...steps.map((step) => `  ${printable(describeStep(step))}`),
  ];
  if (request.groups.includes('system:masters'))
    lines.push('A real API server allows system:masters everything, without asking.');
  else if (verdict === 'no-opinion') lines.push("The fleet has no opinion, so the cluster's own authorizers decide.");
  return {
    text: lines.join('\n'),
    json: { allowed, verdict, request, steps },
    exitCode: allowed ? EXIT.fine : EXIT.denied,
  };
}

async function decide(
  project: Project,
  { fleet, authorizers }: ProjectModule,
  cluster: ClusterEntry,
  request: AccessRequest,
  live: boolean,
): Promise<AccessDecision> {
  const refuse = (): Promise<never> => Promise.reject(NOT_ASKED);
  const chain = authorizers.map((link, index) =>
    !live && project.authorizers.links[index]?.type === 'Webhook'
      ? { ...link, authorizer: { authorize: refuse } }
      : link,
  );
  const source = !live && project.states.get(cluster.name)?.live ? { get: refuse, list: refuse } : fleet.state(cluster);
  return decideAccess(chain, request, {
    cluster,
    source,
    now: new Date(),
    deadline: new Deadline(ACCESS_TIMEOUT_SECONDS * 1000),
  });
}
