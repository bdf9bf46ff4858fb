import { inspectImage } from '../operate/verify/inspect.ts';
import { formatInspection } from '../operate/verify/text.ts';
import { findClusterOrFirst } from '../project/find-cluster.ts';
import { instantiate } from '../project/instantiate.ts';
import { type Command, EXIT, projectOf } from './command.ts';

interface Options {
  cluster?: string;
  namespace?: string;
  output: 'text' | 'json';
}

export function register(program: Command): void {
  program
    .command('verify')
    .description('show the signatures and attestations of an image, and whether the policies let it pass')
    .argument('<image>', 'with a tag or a digest')
    .option('--cluster <name>', "only this cluster's entries (default: all entries)")
    .option('-n, --namespace <name>', "for Kyverno's policies: where its Pod would run (default: default)")
    .outputs('text', 'json')
    .examples('pratique verify ghcr.io/acme/shop:1.4', 'pratique verify ghcr.io/acme/shop:1.4 -o json')
    .action(verify);
}

async function verify(image: string, options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const cluster = options.cluster === undefined ? undefined : findClusterOrFirst(project.fleet, options.cluster);
  const inspection = await inspectImage(image, project, (await instantiate(project)).fleet, cluster, options.namespace);
  console.log(options.output === 'json' ? JSON.stringify(inspection, null, 2) : formatInspection(inspection));
  if (inspection.entries.length === 0) process.exitCode = EXIT.unevaluated;
  else if (!inspection.verified) process.exitCode = EXIT.denied;
}
