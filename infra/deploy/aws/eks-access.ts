import type { EksSettings } from '../../../functions/eks.ts';
import { READER, WRITER } from '../../../lib/installation/names.ts';
import { isScanned, isWritten } from '../../project/background.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import { needsIn } from '../../project/needs.ts';
import { FUNCTIONS, type Project } from '../../project/project.ts';
import { shellLine } from '../../terminal/shell.ts';
import { roleLogicalId } from './roles.ts';

/** What must be done in AWS, once, before the functions can read a cluster whose state has `eks`. */
export function eksAccessNotes(project: Project, cluster: ClusterEntry): string[] {
  const { eks, writer } = project.states.get(cluster.name) ?? {};
  const own = `${roleLogicalId('reconcile')}Arn`;
  const scans = isScanned(project, cluster) && eks;
  const writes = isWritten(project, cluster) && writer?.eks;
  // A principal has one access entry, so the function's own role gets both groups in it.
  const entries =
    scans && writes && !scans.roleArn && !writes.roleArn
      ? [accessEntryCommand(writes, own, [READER, WRITER])]
      : [
          scans && accessEntryCommand(scans, scans.roleArn ?? own),
          writes && accessEntryCommand(writes, writes.roleArn ?? own, [WRITER]),
        ].filter(Boolean);
  const note = `note: for the reconcile function, "${cluster.name}" needs these, and any role in them must trust ${own}:`;
  const notes = [
    ...readerNotes(project, cluster),
    ...(entries.length > 0 ? [note, ...entries.map((entry) => `  ${entry}`)] : []),
  ];
  const settings = eks ?? writer?.eks;
  if (!settings || notes.length === 0) return notes;
  const place = ['--name', settings.cluster, ...(settings.region ? ['--region', settings.region] : [])];
  const mode = ['--access-config', 'authenticationMode=API_AND_CONFIG_MAP'];
  return [
    ...notes,
    `note: if the authentication mode of "${cluster.name}" is CONFIG_MAP, it takes no access entry until you run this, which keeps aws-auth and cannot be undone:`,
    `  ${shellLine(['aws', 'eks', 'update-cluster-config', ...place, ...mode])}`,
  ];
}

function readerNotes(project: Project, cluster: ClusterEntry): string[] {
  const { eks } = project.states.get(cluster.name) ?? {};
  const outputs = FUNCTIONS.filter((name) => needsIn(project, cluster, [name]).reads.length > 0).map(
    (name) => `${roleLogicalId(name)}Arn`,
  );
  if (!eks || outputs.length === 0) return [];
  const own = `${outputs.join(' and ')} among the stack's outputs`;
  return [
    eks.roleArn
      ? `note: ${eks.roleArn} must trust ${own}, and "${cluster.name}" needs an access entry for it:`
      : `note: "${cluster.name}" needs an access entry for ${own}:`,
    ...(eks.roleArn ? [eks.roleArn] : outputs).map((principal) => `  ${accessEntryCommand(eks, principal)}`),
  ];
}

function accessEntryCommand({ cluster, region }: EksSettings, principal: string, groups: string[] = [READER]): string {
  const place = ['--cluster-name', cluster, ...(region ? ['--region', region] : [])];
  const entry = ['--principal-arn', principal, '--kubernetes-groups', ...groups];
  return shellLine(['aws', 'eks', 'create-access-entry', ...place, ...entry]);
}
