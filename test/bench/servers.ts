import assert from 'node:assert/strict';
import { openSync, readdirSync, readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';
import { call } from '../support/https.ts';
import { BIN } from '../support/pratique.ts';
import { eventually, freePort, run, start } from '../support/processes.ts';
import { scratch } from '../support/scratch.ts';
import { findTool } from '../support/tools.ts';
import { REGO } from './rules.ts';

/** A Lambda instance gets one review at a time. */
const CONNECTIONS = Number(process.env.BENCH_CONNECTIONS ?? 1);

const authority = await createAuthority();
export const SERVERS_CA = authority.cert;
const { cert, key } = await issueCertificate(authority, ['127.0.0.1']);
const files = scratch({
  cert,
  key,
  'floor.mjs': `import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
const [port, cert, key] = process.argv.slice(2);
createServer({ cert: readFileSync(cert), key: readFileSync(key), keepAliveTimeout: 120000 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    JSON.parse(Buffer.concat(chunks).toString() || '0');
    response.end('{}');
  });
}).listen(port, '127.0.0.1');`,
});
const file = (name) => join(files, name);
/** Not beside the certificate: OPA watches that folder, and would wake for each line of another server's log. */
const logs = scratch();
const runningPids = new Set<number>();

/** Nanoseconds on a CPU, over all threads, as Linux counts them. */
export function cpuTime(pid) {
  const threads = readdirSync(`/proc/${pid}/task`);
  return threads.reduce(
    (sum, thread) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10),
    0,
  );
}

async function startServer(command, argsFor, path) {
  const port = await freePort();
  const log = join(logs, `${port}.log`);
  const { child, stop, exited } = start(command, argsFor(port), { stdio: ['ignore', openSync(log, 'w'), 'ignore'] });
  runningPids.add(child.pid);
  exited.then(() => runningPids.delete(child.pid));
  const url = `https://127.0.0.1:${port}${path}?timeout=10s`;
  const agent = new Agent({ keepAlive: true, maxSockets: CONNECTIONS, ca: authority.cert });
  await eventually(() => call(url, { agent, body: '{}' }));
  const post = (body) =>
    new Promise((resolve, reject) => {
      const options = {
        agent,
        method: 'POST',
        headers: { 'content-type': 'application/json', 'content-length': body.length },
      };
      request(url, options, (response) => response.resume().on('end', () => resolve(response.statusCode)))
        .on('error', reject)
        .end(body);
    });
  return {
    stop,
    url: url.split('?')[0],
    ask: async (body) => (await call(url, { agent, body })).body.response,
    /** Microseconds from sending each of `count` reviews, one at a time, to the end of its answer. */
    async waits(text, count) {
      const [body, waits] = [Buffer.from(text), []];
      while (waits.length < count) {
        const began = performance.now();
        assert.equal(await post(body), 200);
        waits.push((performance.now() - began) * 1000);
      }
      return waits;
    },
    lastLogLine: () => readFileSync(log, 'utf8').trimEnd().split('\n').at(-1),
    /** Fails unless the other servers rest meanwhile, since one that works would slow the side that is measured. */
    async warmUp(text, count) {
      const others = [...runningPids].filter((pid) => pid !== child.pid);
      const othersTime = () => others.reduce((sum, pid) => sum + cpuTime(pid), 0);
      const before = othersTime();
      const own = await this.cost(text, count);
      const idle = (othersTime() - before) / 1000 / count;
      assert.ok(idle < own / 10, `servers that should rest took ${idle.toFixed(0)} µs for each review of another`);
    },
    /** Microseconds of the server's CPU for each of `count` reviews. */
    async cost(text, count) {
      const [body, before] = [Buffer.from(text), cpuTime(child.pid)];
      let left = count;
      const client = async () => {
        while (left-- > 0) assert.equal(await post(body), 200);
      };
      await Promise.all(Array.from({ length: CONNECTIONS }, client));
      return (cpuTime(child.pid) - before) / 1000 / count;
    },
  };
}

export function startFloor() {
  return startServer(process.execPath, (port) => [file('floor.mjs'), port, file('cert'), file('key')], '/');
}

/** With its decision log going to a file. `nodeFlags` is for profiling. */
export function startPratique({ folder, path }, nodeFlags = []) {
  const args = (port) => [
    ...nodeFlags,
    BIN,
    'serve',
    '--project',
    folder,
    '--port',
    port,
    '--tls-cert',
    file('cert'),
    '--tls-key',
    file('key'),
  ];
  return startServer(process.execPath, args, path);
}

/** With no decision log and no request log. */
export async function startOpa(modules = { 'rules.rego': REGO }, flags = ['-O=2']) {
  const bundle = join(scratch(), 'bundle.tar.gz');
  const built = await run(findTool('opa'), ['build', ...flags, '-e', 'system/main', '-o', bundle, '.'], {
    cwd: scratch(modules),
  });
  assert.equal(built.code, 0, built.output);
  const tls = ['--tls-cert-file', file('cert'), '--tls-private-key-file', file('key')];
  const args = (port) => [
    'run',
    '--server',
    '--addr',
    `127.0.0.1:${port}`,
    '--skip-version-check',
    '--log-level=error',
    ...tls,
    '--bundle',
    bundle,
  ];
  return startServer(findTool('opa'), args, '/');
}
