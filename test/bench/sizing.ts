// The measured part of docs/internals/performance.md: the same ten policies, for fleets of three sizes.

import { statSync } from 'node:fs';
import { median, percentile } from '../support/statistics.ts';
import { firstVerdict } from './fresh.ts';
import { benchProject, REVIEW } from './projects.ts';
import { validations } from './rules.ts';
import { startPratique } from './servers.ts';

export async function measureSizing() {
  const fleets = [];
  for (const clusters of [10, 100, 1000]) {
    const project = await benchProject({ 'rules.yaml': validations(10) }, { clusters });
    const server = await startPratique(project);
    await server.warmUp(REVIEW, 12_000);
    fleets.push({ clusters, project, server, start: firstVerdict(project, REVIEW), waits: [], starts: [] });
  }
  for (let round = 0; round < 21; round++) {
    for (const { server, start, waits, starts } of fleets) {
      waits.push(...(await server.waits(REVIEW, 250)));
      starts.push(start().ms);
    }
  }
  await Promise.all(fleets.map(({ server }) => server.stop()));
  return fleets.map(({ clusters, project, server, waits, starts }) => ({
    clusters,
    'median µs': Math.round(median(waits)),
    'p99 µs': Math.round(percentile(waits, 0.99)),
    'first verdict ms': Math.round(median(starts)),
    'bundle KB': Math.round(statSync(project.bundle).size / 1000),
    'log line bytes': Buffer.byteLength(server.lastLogLine()),
  }));
}
