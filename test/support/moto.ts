import assert from 'node:assert/strict';
import { devNull } from 'node:os';
import { eventually, freePort, start } from './processes.ts';
import { envWith, findTool, IS_CI } from './tools.ts';

/** moto on loopback. Every AWS tool that a test starts gets `env`, so that none can reach AWS. */
export async function startMoto() {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('AWS_'));
  const env = {
    ...Object.fromEntries(inherited),
    AWS_ENDPOINT_URL: url,
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    // Serverless would wait five seconds between two looks at a stack.
    SLS_AWS_MONITORING_FREQUENCY: '200',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
  };
  const server = start(findTool('moto_server'), ['-H', '127.0.0.1', '-p', String(port)], {
    // The machine's own Python packages could hide one that the set lacks.
    env: { ...env, PATH: envWith('moto_server').PATH, ...(IS_CI && { PYTHONNOUSERSITE: '1', PYTHONPATH: '' }) },
  });
  await eventually(async () => assert.equal((await fetch(`${url}/moto-api/data.json`)).status, 200));
  const client = {
    endpoint: url,
    region: env.AWS_REGION,
    credentials: { accessKeyId: 'testing', secretAccessKey: 'testing' },
  };
  return { url, env, client, stop: () => server.stop() };
}
