import type { ExportOptions } from '../deploy/export/index.ts';
import { EXPORT_LABEL, exportPolicies } from '../deploy/export/index.ts';
import { toYaml } from '../input/to-yaml.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import type { Project } from '../project/project.ts';
import { selectClusters } from '../project/select-clusters.ts';
import { plural } from '../terminal/words.ts';
import { type Command, EXIT, projectOf } from './command.ts';
import { type FolderOptions, type Written, withFolderOptions, writeFor } from './folder-options.ts';

export function register(program: Command): void {
  withFolderOptions(program.command('export'))
    .description("print a cluster's CEL validations as native policies, which hold while the endpoint is down")
    .option('--ignore-expiry', 'keep exceptions that will outlive their expiry there, until you export again')
    .examples(
      'pratique export --cluster prod-eu | kubectl --context prod-eu apply -f -',
      'pratique export --all --out clusters',
      `kubectl delete validatingadmissionpolicybindings,validatingadmissionpolicies -l ${EXPORT_LABEL}`,
    )
    .action(async (options: FolderOptions & ExportOptions, command: Command) => {
      const project = await projectOf(command);
      await writeFor(selectClusters(project.fleet, options), options, 'export', (cluster) =>
        generate(project, cluster, options),
      );
    });
}

function generate(project: Project, cluster: ClusterEntry, options: ExportOptions): Written {
  const { objects, exported, notes, exceptions, isIncomplete } = exportPolicies(project, cluster, new Date(), options);
  if (isIncomplete) process.exitCode ||= EXIT.denied;
  const lines = [
    ...notes.map(({ policy, text }) => `note: "${policy}" ${text}`),
    ...exceptions.map(
      ({ name, expires }) =>
        `note: the exception "${name}" expires ${expires}, and holds here until you apply a new export`,
    ),
    `${plural(exported.length, 'policy', 'policies')} exported for ${cluster.name}`,
  ];
  return { yaml: toYaml(objects), notes: lines };
}
