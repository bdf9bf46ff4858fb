// The CPU of `check --pack` against that of `kyverno apply`, as whole processes, on the same policies and Deployments.
// It also runs alone, with `npx tsx test/bench/pack.ts`.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { TYPICAL_RULES } from '../support/kyverno.ts';
import { BIN, pratiqueOk, projectFolder } from '../support/pratique.ts';
import { writeFiles } from '../support/scratch.ts';
import { median } from '../support/statistics.ts';
import { findTool, installTools } from '../support/tools.ts';

/** The larger sizes take Kyverno so long that one round is steady enough. */
const SIZES = [
  { workloads: 10, rounds: 11 },
  { workloads: 1000, rounds: 1 },
  { workloads: 5000, rounds: 1 },
];
export const PACK_TARGET = 0.5;

/** Every tenth breaks one rule. */
function deployment(index) {
  const labels = { app: `web-${index}` };
  const container = {
    name: 'web',
    image: `registry.example.com/web:${index % 10 === 0 ? 'latest' : '1.0'}`,
    ports: [{ containerPort: 8080 }],
    resources: { limits: { memory: '1Gi' } },
    securityContext: { runAsUser: 1000, capabilities: { drop: ['ALL'] } },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: labels.app, namespace: 'shop', labels },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  };
}

/** The user and system time of the children that have ended, which Linux counts in hundredths of a second. */
function childrenMs() {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

export async function* measurePack(sizes = SIZES) {
  assert.deepEqual(installTools('kyverno'), [], 'kyverno is not on PATH, and micromamba could not install it');
  const cwd = projectFolder({}, { 'rules.yaml': TYPICAL_RULES.map(({ policy }) => policy) });
  await pratiqueOk(['build', '--pack', 'pack.mjs'], { cwd });
  const cpuOf = (command, args, verdict) => {
    const before = childrenMs();
    const { stdout, stderr } = spawnSync(command, args, { cwd, env: {}, encoding: 'utf8', maxBuffer: 2 ** 28 });
    assert.ok(stdout.includes(verdict), stdout.slice(-500) + stderr);
    return childrenMs() - before;
  };
  for (const { workloads, rounds } of sizes) {
    writeFiles(cwd, { 'all.yaml': Array.from({ length: workloads }, (_, index) => deployment(index)) });
    const bad = workloads / 10;
    const samples = Array.from({ length: rounds }, () => ({
      ours: cpuOf(
        process.execPath,
        [BIN, 'check', '--pack', 'pack.mjs', '-f', 'all.yaml'],
        `${workloads - bad} allowed, ${bad} denied`,
      ),
      theirs: cpuOf(
        findTool('kyverno'),
        ['apply', 'policies/rules.yaml', '-r', 'all.yaml'],
        `pass: ${workloads * 10 - bad}, fail: ${bad},`,
      ),
    }));
    yield {
      title: `CPU of check --pack / kyverno apply, ${workloads}`,
      figures: `${median(samples.map(({ ours }) => ours))} / ${median(samples.map(({ theirs }) => theirs))} ms`,
      ratio: median(samples.map(({ ours, theirs }) => ours / theirs)),
    };
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const wanted = process.argv.slice(2).map(Number);
  for await (const { title, figures, ratio } of measurePack(
    SIZES.filter(({ workloads }) => wanted.length === 0 || wanted.includes(workloads)),
  )) {
    console.log(
      `${title}: ${figures}, ${ratio.toFixed(2)} (at most ${PACK_TARGET}: ${ratio <= PACK_TARGET ? 'met' : 'MISSED'})`,
    );
    if (ratio > PACK_TARGET) process.exitCode = 1;
  }
}
