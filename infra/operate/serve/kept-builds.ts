// Where `serve` keeps its deployment from one build, and one start, to the next.

import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf } from '../../../lib/support/errors.ts';
import type { Build } from '../../deploy/builds/build.ts';
import { type Deployment, deploy } from '../../deploy/builds/deployment.ts';
import { packDeployment, unpackDeployment } from '../../deploy/builds/files.ts';
import { waitingNotes } from '../../deploy/builds/notes.ts';
import { rolloutFacts } from '../../deploy/builds/rollout-facts.ts';
import { preparePrivateFolder, privatePath } from '../../input/private-files.ts';
import { replaceFile } from '../../input/replace-file.ts';

/** Trouble with the file costs only the earlier builds, and must not keep the endpoint down. */
export function deployLocally(
  projectDir: string,
  stage: string | undefined,
  build: Build,
): { deployment: Deployment; warnings: string[] } {
  const file = privatePath(projectDir, 'builds', `${stage === undefined ? 'all' : `stage-${stage}`}.json.gz`);
  const warnings: string[] = [];
  let before: Deployment | undefined;
  try {
    before = existsSync(file) ? unpackDeployment(readFileSync(file), file) : undefined;
  } catch (error) {
    warnings.push(`the earlier builds are lost, so apply every cluster again: ${messageOf(error)}`);
  }
  const facts = rolloutFacts();
  const deployment = deploy(before, build, facts);
  try {
    if (deployment !== before) {
      preparePrivateFolder(projectDir);
      mkdirSync(dirname(file), { recursive: true });
      // A bundle may hold a snapshot of a cluster.
      replaceFile(file, packDeployment(deployment), 0o600);
    }
  } catch (error) {
    warnings.push(`this build cannot be kept for the clusters that would need it later: ${messageOf(error)}`);
  }
  return {
    deployment,
    warnings: [...warnings, ...(deployment === before ? [] : waitingNotes(before, deployment, facts))],
  };
}
