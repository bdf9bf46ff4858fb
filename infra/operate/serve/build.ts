// `serve` builds in a process of its own, so that a build neither holds up a review nor ends the server when it dies.
// The server's heap then has the bundles and no compiler, as Lambda's has, which also makes each review cheaper.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { ownModule } from '../../codegen/own-files.ts';
import type { Diagnostic } from '../../input/diagnostics.ts';

export interface BuildSettings {
  projectDir: string;
  stage: string | undefined;
}

export interface ServedBuild {
  buildId: string;
  /** The project's folder, as an absolute path. */
  dir: string;
  /** The first cluster that has no credential. */
  openCluster: string | undefined;
}

export interface Attempt {
  /** With the text of each bundle, by its path. Undefined where the diagnostics hold an error. */
  build?: ServedBuild & { files: Record<string, string> };
  diagnostics: readonly Diagnostic[];
  filesRead: readonly string[];
}

export async function attemptBuild(settings: BuildSettings): Promise<Attempt> {
  // Standard output is the decision log, so whatever a policy prints while it is built goes to standard error.
  const builder = fork(ownModule('infra/operate/serve/builder'), [JSON.stringify(settings), String(process.pid)], {
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  let attempt: Attempt | undefined;
  builder.on('message', (message: Attempt) => {
    attempt = message;
  });
  const [status, signal] = await once(builder, 'close');
  const message = `the build ended early, with ${signal ?? `status ${status}`}`;
  const help = "a policy file's top level runs during the build, and must finish without ending the process";
  return attempt ?? { diagnostics: [{ severity: 'error', message, help: signal ? undefined : help }], filesRead: [] };
}
