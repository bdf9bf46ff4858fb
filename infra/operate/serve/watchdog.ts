import { Worker } from 'node:worker_threads';

const INTERVAL_MS = 200;

/** A process whose parent has gone gets another one, or on Windows keeps the id of one that is not there. */
const WATCH = `
const { parent, intervalMs } = require('node:worker_threads').workerData;
setInterval(() => {
  try {
    if (process.ppid === parent && process.kill(parent, 0)) return;
  } catch {}
  process.kill(process.pid, 'SIGKILL');
}, intervalMs);`;

/** Ends this process when its parent ends in any way. It has a thread of its own, since a policy may loop for ever. */
export function endWith(parent: number): void {
  new Worker(WATCH, { eval: true, execArgv: [], workerData: { parent, intervalMs: INTERVAL_MS } }).unref();
}
