// The peak memory of `report` on a million lines of the handlers' own, where no two users or objects are alike.

import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { writeDecisionLog } from '../support/decision-log.ts';
import { BIN } from '../support/pratique.ts';
import { start } from '../support/processes.ts';

const LINES = 1_000_000;
const BATCH = 1000;
const PRINT_PEAK = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';

function* batchesFrom(decisions) {
  for (let first = 0; first < LINES; first += BATCH) {
    const lines = Array.from({ length: BATCH }, (_, offset) => {
      const turn = first + offset;
      const time = new Date(Date.UTC(2027, 0) + turn * 2000);
      const unique = {
        time,
        cluster: `cluster-${turn % 1000}`,
        user: `user-${turn}`,
        namespace: `ns-${turn}`,
        name: `web-${turn}`,
      };
      return `${JSON.stringify({ ...decisions[turn % decisions.length], ...unique })}\n`;
    });
    yield lines.join('');
  }
}

/** The target for `peakMb` is under 300. */
export async function measureReport() {
  const { answers } = await writeDecisionLog();
  const decisions = answers.map(({ log }) => log).filter(({ event }) => event === 'decision');
  const began = performance.now();
  const report = start(process.execPath, ['--import', PRINT_PEAK, BIN, 'report', '-o', 'html']);
  await pipeline(Readable.from(batchesFrom(decisions)), report.child.stdin);
  assert.equal(await report.exited, 0, report.stderr);
  assert.match(report.stdout, /<b>1,000,000<\/b>/);
  return { lines: LINES, peakMb: (Number(report.stderr) * 1024) / 1e6, seconds: (performance.now() - began) / 1000 };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { peakMb, seconds } = await measureReport();
  console.log(`report: a million lines in ${seconds.toFixed(1)} s, with a peak of ${peakMb.toFixed(0)} MB`);
}
