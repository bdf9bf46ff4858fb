// The user's own credentials, for the commands that verify images from their machine.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { AccessFinder } from '../../functions/aws.ts';
import { entryFor, loginInDockerConfig } from '../../functions/registries.ts';
import type { Login } from '../../lib/images/connection.ts';
import { readDocument } from '../../lib/images/documents.ts';
import { canonicalHost } from '../../lib/images/hosts.ts';
import { awsKeys } from '../input/aws-keys.ts';
import { readText } from '../input/files.ts';

/** What `docker login` left for a host, in the config itself or with a credential helper. */
export async function dockerLogin(host: string, signal: AbortSignal): Promise<Login | undefined> {
  const file = join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');
  if (!existsSync(file)) return undefined;
  const config = readDocument(Buffer.from(readText(file).trim() || '{}'));
  if (!config) throw new SyntaxError(`${file} is not JSON`);
  const helper = entryFor(config.credHelpers, host) ?? config.credsStore;
  const server = canonicalHost(host) === 'docker.io' ? 'https://index.docker.io/v1/' : host;
  const helped = typeof helper === 'string' && helper ? await askHelper(helper, server, signal) : undefined;
  return helped ?? loginInDockerConfig(config, host);
}

function askHelper(helper: string, server: string, signal: AbortSignal): Promise<Login | undefined> {
  const program = `docker-credential-${helper}`;
  return new Promise((resolve, reject) => {
    const child = execFile(program, ['get'], { signal }, (error, stdout) => {
      const { Username: username, Secret: secret } = readDocument(Buffer.from(stdout)) ?? {};
      if (typeof username === 'string' && typeof secret === 'string' && secret) {
        resolve(username === '<token>' ? { identityToken: secret } : { username, password: secret });
      } else if (!error || /credentials not found/i.test(stdout)) resolve(undefined);
      else reject(new Error(`${program} ${error.code === 'ENOENT' ? 'is not on PATH' : 'failed'}`));
    });
    child.stdin?.on('error', () => {}).end(server);
  });
}

/** As the AWS CLI finds them, so profiles and single sign-on work. */
export const ownAwsAccess: AccessFinder = async (wanted, action) => {
  const region = wanted ?? process.env.AWS_REGION ?? process.env.AWS_DEFAULT_REGION;
  if (!region) throw new Error(`cannot ${action}: set AWS_REGION`);
  return { keys: await awsKeys(), region };
};
