// npm run bench [warm] [cold] [kyverno] [rego] [prefilter] [images] [memory] [rbac] [report] [page] [pack] [fleet] [scan] [sizing]. The method is in docs/internals/performance.md.

import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { TYPICAL_RULES } from '../support/kyverno.ts';
import { useOpa } from '../support/rego.ts';
import { median } from '../support/statistics.ts';
import { installTools } from '../support/tools.ts';
import { manifestsSides } from './fleet.ts';
import { bareNode, firstVerdict } from './fresh.ts';
import { measureImages } from './images.ts';
import { measurePack, PACK_TARGET } from './pack.ts';
import { measurePage } from './page.ts';
import { startPrefilterSides } from './prefilter.ts';
import { benchProject, enlarged, REVIEW, withKeptBuilds } from './projects.ts';
import { measureRbac } from './rbac.ts';
import { startRegoSides } from './rego.ts';
import { measureReport } from './report.ts';
import { NATIVE_MUTATIONS, RULES, TYPESCRIPT_MUTATIONS, validations } from './rules.ts';
import { measureScan } from './scan.ts';
import { startFloor, startOpa, startPratique } from './servers.ts';
import { measureSizing } from './sizing.ts';

const small = await benchProject({ 'rules.yaml': validations(10) });
const large = await benchProject({ 'rules.yaml': validations(500) }, { clusters: 1000 });
const native = await benchProject({ 'mutations.yaml': NATIVE_MUTATIONS }, { phase: 'mutate' });
const typescript = await benchProject({ 'mutations.ts': TYPESCRIPT_MUTATIONS }, { phase: 'mutate' });

function report(measure, figures, value, most = undefined) {
  const verdict = most === undefined ? '' : `at most ${most}: ${value <= most ? 'met' : 'MISSED'}`;
  console.log(`${measure.padEnd(52)}${figures.padEnd(24)}${value.toFixed(2).padStart(7)}  ${verdict}`);
  if (value > most) process.exitCode = 1;
}

/** Takes turns between the sides, so that a slow minute of the machine slows them all. Gives a way to compare two. */
async function interleave(sides, rounds, unit) {
  const samples = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) for (const name in sides) samples[name].push(await sides[name]());
  return (measure, side, base, most = undefined) => {
    const figures = `${median(samples[side]).toFixed(0)} / ${median(samples[base]).toFixed(0)} ${unit}`;
    report(measure, figures, median(samples[side].map((value, round) => value / samples[base][round])), most);
  };
}

async function checkVerdicts(validators, mutators) {
  for (const [name, { spoil }] of [['nothing', { spoil() {} }], ...Object.entries<any>(RULES)]) {
    const review = JSON.parse(REVIEW);
    spoil(review.request.object.spec.containers[1]);
    for (const server of validators) {
      const { allowed, status } = await server.ask(review);
      const broken = [...(status?.message ?? '').matchAll(/breaks ([-\w]+)/g)].map(([, rule]) => rule);
      assert.deepEqual(
        { allowed, broken },
        name === 'nothing' ? { allowed: true, broken: [] } : { allowed: false, broken: [name] },
      );
    }
  }
  const [first, second] = await Promise.all(
    mutators.map(async (server) => JSON.parse(atob((await server.ask(REVIEW)).patch))),
  );
  assert.equal(first.length, 4);
  assert.deepEqual(first, second);
}

async function warm() {
  assert.deepEqual(installTools('opa'), [], 'opa is not on PATH, and micromamba could not install it');
  const servers = await Promise.all([
    startFloor(),
    startOpa(),
    ...[small, large, native, typescript].map((project) => startPratique(project)),
  ]);
  const [floor, opa, ours, fleet, nativeMutator, typescriptMutator] = servers;
  await checkVerdicts([opa, ours, fleet], [nativeMutator, typescriptMutator]);
  for (const server of servers) await server.warmUp(REVIEW, server === opa ? 500 : 12_000);
  const tenfold = enlarged(10 * REVIEW.length);
  const compare = await interleave(
    {
      opa: () => opa.cost(REVIEW, 100),
      fleet: () => fleet.cost(REVIEW, 300),
      ours: () => ours.cost(REVIEW, 300),
      floor: () => floor.cost(REVIEW, 300),
      native: () => nativeMutator.cost(REVIEW, 300),
      typescript: () => typescriptMutator.cost(REVIEW, 300),
      tenfold: () => ours.cost(tenfold, 40),
    },
    51,
    'µs',
  );
  await Promise.all(servers.map((server) => server.stop()));
  compare('CPU a review / OPA', 'ours', 'opa', 0.25);
  compare('CPU a review / the floor', 'ours', 'floor', 1.5);
  compare('The floor / OPA', 'floor', 'opa');
  compare('1,000 clusters and 500 policies / the small fleet', 'fleet', 'ours', 1.2);
  compare('Three native mutations / the floor', 'native', 'floor', 2.5);
  compare('Three TypeScript mutations / the floor', 'typescript', 'floor', 2.5);
  compare('An object ten times as large / the usual one', 'tenfold', 'ours', 12);
}

async function cold() {
  const sixty = await benchProject({ 'rules.yaml': validations(60, true) });
  const processes = {
    bare: bareNode(),
    ten: firstVerdict(small, REVIEW),
    kept: firstVerdict(await withKeptBuilds(small), REVIEW),
    sixty: firstVerdict(sixty, REVIEW),
    fleet: firstVerdict(large, REVIEW),
  };
  const compare = await interleave(
    Object.fromEntries(Object.entries(processes).map(([name, run]) => [name, () => run().ms])),
    101,
    'ms',
  );
  compare('First verdict / bare Node', 'ten', 'bare', 1.6);
  compare('First verdict, ten kept builds / none', 'kept', 'ten', 1.05);
  compare('First verdict, sixty policies / bare Node', 'sixty', 'bare');
  compare('First verdict, the large fleet / the small', 'fleet', 'ten', 2);
}

async function kyverno() {
  const project = await benchProject({ 'rules.yaml': TYPICAL_RULES.map(({ policy }) => policy) });
  const [floor, ours] = await Promise.all([startFloor(), startPratique(project)]);
  assert.equal((await ours.ask(REVIEW)).allowed, true);
  for (const { policy, spoil } of TYPICAL_RULES) {
    const review = JSON.parse(REVIEW);
    spoil(review.request.object);
    assert.ok((await ours.ask(review)).status.message.startsWith(`[${policy.metadata.name}]`));
  }
  for (const server of [floor, ours]) await server.warmUp(REVIEW, 8000);
  const compare = await interleave(
    { floor: () => floor.cost(REVIEW, 300), ours: () => ours.cost(REVIEW, 300) },
    31,
    'µs',
  );
  await Promise.all([floor.stop(), ours.stop()]);
  compare('CPU for ten ClusterPolicy rules / the floor', 'ours', 'floor', 2);
  const [bare, ten] = [bareNode(), firstVerdict(project, REVIEW)];
  const compareCold = await interleave({ bare: () => bare().ms, ten: () => ten().ms }, 101, 'ms');
  compareCold('First verdict, ten ClusterPolicy rules / bare Node', 'ten', 'bare', 1.7);
}

async function rego() {
  assert.deepEqual(installTools('opa'), [], 'opa is not on PATH, and micromamba could not install it');
  useOpa();
  const { project, ours, opa, level, messages } = await startRegoSides();
  assert.equal(new Set(messages.map((line) => line.split(' ')[0])).size, 10);
  const compare = await interleave({ opa: () => opa.cost(REVIEW, 30), ours: () => ours.cost(REVIEW, 200) }, 31, 'µs');
  await Promise.all([ours.stop(), opa.stop()]);
  compare(`CPU for ten Rego templates / OPA at -O=${level}`, 'ours', 'opa', 0.2);
  const [bare, ten] = [bareNode(), firstVerdict(project, REVIEW)];
  const compareCold = await interleave({ bare: () => bare().ms, ten: () => ten().ms }, 101, 'ms');
  compareCold('First verdict, ten Rego templates / bare Node', 'ten', 'bare', 1.8);
}

async function prefilter() {
  assert.deepEqual(installTools('opa'), [], 'opa is not on PATH, and micromamba could not install it');
  useOpa();
  const { sample, calls, stop } = await startPrefilterSides();
  const near = ['none', 'call', 'prefilter', 'opa'];
  const rounds = Number(process.env.BENCH_ROUNDS ?? 21);
  for (const side of near) await sample(side, 10 * rounds);
  const before = calls();
  const measuring = (names, part, count) =>
    Object.fromEntries(names.map((side) => [side, async () => (await sample(side, count))[part]]));
  // Enough writes that each sample holds some of the API server's garbage collections.
  const cpu = await interleave(measuring(near, 'cpu', 200), rounds, 'µs');
  const wait = await interleave(measuring([...near, 'far-call', 'far-prefilter'], 'wait', 15), rounds, 'µs');
  report('Calls for compliant Pods, with the prefilter', '', calls() - before, 0);
  await stop();
  cpu('API server CPU a Pod, prefilter / a call', 'prefilter', 'call', 1);
  cpu('API server CPU a Pod, prefilter / no webhook', 'prefilter', 'none');
  wait('Wait for a Pod, prefilter / OPA on loopback', 'prefilter', 'opa', 1);
  wait('Wait for a Pod, prefilter / a call on loopback', 'prefilter', 'call');
  wait('Wait at 30 ms, prefilter / a call', 'far-prefilter', 'far-call');
}

function memory() {
  // The event, which escapes each quote, then has 6 MB.
  const body = enlarged((6e6 * REVIEW.length) / JSON.stringify(REVIEW).length);
  for (const [title, project] of Object.entries({
    'ten validations': small,
    'native mutations': native,
    'TypeScript mutations': typescript,
  })) {
    report(
      `Peak MB on a large review, ${title}`,
      `${(body.length / 1e6).toFixed(1)} MB review`,
      firstVerdict(project, body, { peak: true })().peakMb,
      256,
    );
  }
}

const SECTIONS = {
  warm,
  cold,
  kyverno,
  rego,
  prefilter,
  images: () => measureImages(interleave),
  memory,
  async rbac() {
    const { small, large, ratio } = await measureRbac();
    report('RBAC, 10,000 bindings / 100', `${large.toFixed(0)} / ${small.toFixed(0)} µs`, ratio, 2);
  },
  async report() {
    const { peakMb, seconds } = await measureReport();
    report('Peak MB of a report on a million log lines', `${seconds.toFixed(0)} s`, peakMb, 300);
  },
  async page() {
    const { seconds, megabytes } = await measurePage();
    report('Seconds to open the page of 50,000 findings', `${megabytes.toFixed(1)} MB file`, seconds, 2);
  },
  async pack() {
    for await (const { title, figures, ratio } of measurePack()) report(title, figures, ratio, PACK_TARGET);
  },
  async fleet() {
    (await interleave(manifestsSides(), 7, 'ms'))('manifests, 30 clusters / one', 'thirty', 'one', 2);
  },
  async scan() {
    const { small, large } = await measureScan();
    report('Peak MB of a scheduled scan of 20,000 objects', `${large.findings} findings`, large.peakMb, 256);
    report(
      'Scan of 20,000 objects / 2,000',
      `${large.ms.toFixed(0)} / ${small.ms.toFixed(0)} ms`,
      large.ms / small.ms,
      12,
    );
  },
  async sizing() {
    console.table(await measureSizing());
  },
};

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS)) await SECTIONS[name]();
