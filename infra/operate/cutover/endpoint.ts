// Whether the cluster really calls this project's build.

import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { readApplied } from '../../../lib/installation/applied.ts';
import { configurationName } from '../../../lib/installation/names.ts';
import { unfinishedRollout } from '../installation/checkpoint.ts';
import { checkConfiguration, checkReader } from '../installation/configuration.ts';
import { type Diagnosis, fail } from '../installation/diagnosis.ts';
import { checkBuild } from '../installation/endpoint.ts';
import { examine } from '../installation/installation.ts';
import { probeCluster } from '../installation/probe.ts';
import { checkRelay } from '../installation/relay.ts';
import type { Examined, Findings } from './blocker.ts';

export async function checkEndpoint(
  examined: Examined,
  fleet: Fleet,
  options: Parameters<typeof examine>[0]['options'],
): Promise<Findings> {
  const findings: Findings = { blockers: [], notes: [] };
  for (const { status, subject, message, fix = '' } of await diagnose(examined, fleet, options)) {
    const name = subject === 'configuration' ? configurationName(0) : subject;
    if (status === 'fail')
      findings.blockers.push({ check: 'endpoint', kind: 'Endpoint', name, why: `${subject}: ${message}`, fix });
    else if (status !== 'ok') findings.notes.push(`${subject}: ${message}`);
  }
  return findings;
}

async function diagnose(
  { project, cluster, client }: Examined,
  fleet: Fleet,
  options: Parameters<typeof examine>[0]['options'],
): Promise<Diagnosis[]> {
  const applied = await readApplied(client);
  if (!applied.mutate && !applied.validate) return [fail('configuration', 'none is applied', 'run "pratique rollout"')];
  const installation = await examine({ project, fleet, cluster, client, options, applied });
  const probe = await probeCluster(installation);
  const unfinished = await unfinishedRollout(installation);
  return [
    ...(unfinished ? [fail('rollout', unfinished, 'let it finish, or run "pratique rollout" again')] : []),
    checkConfiguration(installation),
    ...(await checkReader(installation)),
    ...(await checkRelay(installation)),
    await checkBuild(installation, probe.build),
    ...probe.diagnoses,
  ];
}
