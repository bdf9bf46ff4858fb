// The options of `check`, which a pack has too.

import { Option } from 'commander';
import { ORDINARY_USER } from '../../lib/background/offline/request.ts';
import { withClusterOptions } from './cluster-options.ts';
import { type Command, collect, wholeNumber } from './command.ts';

export function withCheckOptions(command: Command): Command {
  const forHelm = (flags: string, description: string): Option =>
    new Option(flags, description).implies({ render: true });
  return withClusterOptions(command, 'the cluster (default: the first)')
    .description('judge manifests offline, as a cluster would')
    .requiredOption('-f, --filename <path...>', 'files, folders, or - for standard input')
    .outputs('text', 'json', 'sarif', 'junit', 'lines', 'github')
    .option('-q, --quiet', 'in text, print only what is refused, warned of or not evaluated')
    .option('--as <user>', 'who applies them', ORDINARY_USER.username)
    .option('--as-group <group>', 'a group of that user; repeatable', collect)
    .option('-n, --namespace <name>', 'for objects that name none', 'default')
    .option('--old <path...>', 'the objects as they are now; one that is among them is an UPDATE')
    .option('--state <file>', "a snapshot of the cluster's objects, in place of its own state")
    .option('--render', 'render the Helm charts and kustomizations among the folders')
    .addOption(forHelm('--values <file>', 'a values file for the charts; repeatable').argParser(collect))
    .addOption(forHelm('--release <name>', 'the name of their release'))
    .option('--propose-exceptions', 'print the exceptions that would let them in, in place of the findings')
    .option('--expires-in <days>', 'how long those exceptions last', wholeNumber(1, 3650), 30);
}
