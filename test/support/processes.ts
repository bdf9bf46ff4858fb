import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { refuseIfQuick } from './quick.ts';

const running = new Set<any>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

/** Starts a program that ends with the test process at the latest. */
export function start(command, args, options = {}) {
  refuseIfQuick(command);
  const child = spawn(command, args, options);
  running.add(child);
  const started = {
    child,
    stdout: '',
    stderr: '',
    exited: once(child, 'close').then(([code]) => {
      running.delete(child);
      return code;
    }),
    stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return started.exited;
    },
  };
  for (const stream of ['stdout', 'stderr']) {
    child[stream]?.setEncoding('utf8').on('data', (text) => {
      started[stream] += text;
    });
  }
  return started;
}

/** Runs a program to its end. `output` is both streams. */
export async function run(command, args, { input = '', ...options }: any = {}) {
  const started = start(command, args, options);
  started.child.stdin.on('error', () => {}).end(input);
  const code = await started.exited;
  return { code, stdout: started.stdout, stderr: started.stderr, output: started.stdout + started.stderr };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as any;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Retries until `attempt` stops throwing, for things that come into force a little later. */
export async function eventually(attempt, seconds = 60) {
  const giveUp = Date.now() + seconds * 1000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > giveUp) throw error;
      await sleep(100);
    }
  }
}
