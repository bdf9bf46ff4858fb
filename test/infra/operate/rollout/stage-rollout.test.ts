// The rollout's state machine, over stacks and clusters that are only records of what was asked of them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { StageRollout } from '../../../../infra/operate/rollout/stage-rollout.ts';
import { Undecided } from '../../../../infra/operate/rollout/watch.ts';

class Killed extends Error {}

const objectsOf = (build) => [
  { metadata: { name: 'pratique' }, webhooks: [{ clientConfig: { url: `https://e/validate/c/s3.${build}.0.0` } }] },
];

/** A request that `policy` refused, with what the baseline said of it. */
function refusal(build, baseline = 'allowed', more = {}) {
  return {
    event: 'decision',
    phase: 'validate',
    cluster: 'a',
    build,
    durationMs: 1,
    uid: String(Math.random()),
    user: 'dev',
    operation: 'CREATE',
    resource: 'pods',
    name: 'web',
    enforcement: 'deny',
    verdict: 'denied',
    policies: [{ name: 'strict', outcome: 'violation', action: 'deny', violations: [{ message: 'no' }] }],
    baseline: baseline && { build: 'one', verdict: baseline, failed: [] },
    ...more,
  };
}

/** A stage that runs build `one`. `traffic` gives the lines that a build logs, and `step` may throw at any step. */
function world() {
  const state: any = { releases: ['one'], release: 0, steps: [], lines: [], lock: {}, traffic: () => [], step() {} };
  let isDead = false;
  const running = () => state.releases[state.release];
  const log = (line) => state.lines.push(JSON.stringify({ time: new Date(), ...line }));
  const step = async (name) => {
    // A process that was killed does nothing more, whatever its handlers of errors would do.
    if (isDead) throw new Killed();
    state.steps.push(name);
    try {
      await state.step(name);
    } catch (error) {
      isDead = error instanceof Killed;
      throw error;
    }
  };
  const members = ['a', 'b'].map((name) => {
    const member: any = {
      name,
      objects: objectsOf('one'),
      readCheckpoint: async () => member.checkpoint,
      writeCheckpoint: (checkpoint) => step('checkpoint').then(() => Object.assign(member, { checkpoint })),
      removeCheckpoint: () => step('remove').then(() => Object.assign(member, { checkpoint: undefined })),
      ownObjects: async () => member.objects,
      runningBuild: async () => running(),
      awaitBuild: () => step('deployed'),
      async probe() {
        await step('probe');
        log({ event: 'rejected' });
        return true;
      },
    };
    return member;
  });
  const stacks = {
    describe: async () => ({ release: String(state.release) }),
    checkAccess: () => step('access'),
    async rollBack(_, release, facts) {
      await step('rollback');
      Object.assign(state, { release: Number(release), facts });
    },
    async *log() {
      await step('log');
      yield* state.isLate ? [] : state.lines;
    },
    crashes: async () => state.crashes ?? 0,
  };
  const roll = (buildId, more = {}) => {
    isDead = false;
    const deploy = async (_, __, facts) => {
      await step('deploy');
      if (running() !== buildId) state.release = state.releases.push(buildId) - 1;
      state.facts = facts;
    };
    const delivery = {
      waitMs: 0,
      async deliver() {
        await step('deliver');
        const isChanged = members.some(({ objects }) => JSON.stringify(objects) !== JSON.stringify(objectsOf(buildId)));
        for (const member of members) member.objects = objectsOf(buildId);
        state.traffic(buildId).forEach(log);
        return isChanged;
      },
      takeBack: (member, objects) =>
        step(`take back ${member.name}`).then(() => void Object.assign(member, { objects })),
    };
    const settings = {
      stacks: { ...stacks, deploy },
      delivery,
      buildId,
      credentials: { a: [{ url: 'newest' }] },
      findDeparting: async () => [],
      lock: state.lock,
      watchMs: 5,
      patienceMs: 10_000,
      tolerance: { denials: 5, errors: 0 },
      say() {},
      ...more,
    };
    return new StageRollout(settings as any, { name: 'prod' }, members).run();
  };
  /** What runs, what each cluster holds, and whether a checkpoint is left. */
  const standing = () => [
    running(),
    ...members.map(({ objects }) => objects[0].webhooks[0].clientConfig.url.split('.')[1]),
    members.some(({ checkpoint }) => checkpoint),
  ];
  const killAt = async (wanted, buildId) => {
    state.step = (name) => name === wanted && Promise.reject(new Killed());
    await roll(buildId, { patienceMs: 0 }).catch(() => {});
    assert.ok(isDead, `${wanted} never came`);
    state.step = () => {};
  };
  return { state, roll, standing, killAt };
}

const times = (count, make) => Array.from({ length: count }, make);
const refusing = (bad) => (build) => (build === bad ? times(6, () => refusal(build)) : []);
const AS_BEFORE = ['one', 'one', 'one', false];

test('a good build is rolled out, and the same again is not watched', async () => {
  const { state, roll, standing } = world();
  assert.deepEqual([(await roll('two')).result, standing()], ['rolled out', ['two', 'two', 'two', false]]);
  assert.deepEqual(state.facts.applied.a[0], 'one');
  state.steps = [];
  assert.deepEqual([(await roll('two')).result, state.steps.includes('log')], ['unchanged', false]);
});

test('a bad build is rolled back each time, with its requests shown and the newest credentials', async () => {
  const { state, roll, standing } = world();
  state.traffic = refusing('bad');
  for (const _ of [1, 2]) {
    const { result, reasons } = await roll('bad');
    assert.deepEqual([result, standing(), reasons.length], ['rolled back', AS_BEFORE, 6]);
    assert.match(reasons.join('\n'), /^strict newly refused \d+ requests\n {2}a: CREATE pods web by dev \(id: /);
    assert.deepEqual(state.facts, { credentials: { a: [{ url: 'newest' }] } });
  }
});

const failing = (build, failed) => ({
  ...refusal(build),
  verdict: 'allowed',
  policies: [{ name: 'flaky', outcome: 'error' }],
  baseline: { build: 'one', verdict: 'allowed', failed },
});
const spoiling = { phase: 'mutate', verdict: 'allowed', policies: [], baseline: { failed: [], refusesResult: true } };

for (const [title, traffic, result] of [
  ['requests that both builds refuse', () => times(60, () => refusal('two', 'denied')), 'rolled out'],
  ['refusals by a kept build', () => times(60, () => refusal('one', null)), 'rolled out'],
  [
    'new refusals among any number of old ones',
    () => times(606, (_, n) => refusal('two', n < 6 ? 'allowed' : 'denied')),
    'rolled back',
  ],
  ['refusals with no baseline to ask', () => times(6, () => refusal('two', null)), 'rolled back'],
  ['five new refusals, however often they are read', () => times(5, () => refusal('two')), 'rolled out'],
  [
    'refusals of what the new mutations made',
    () => [refusal('two', 'allowed', spoiling), ...times(6, () => refusal('two', 'denied'))],
    'rolled back',
  ],
  ['a policy that newly fails', () => [failing('two', ['other'])], 'rolled back'],
  ['a policy that failed before too', () => [failing('two', ['flaky'])], 'rolled out'],
  ['a fault', () => [{ event: 'fault', build: 'two' }], 'rolled back'],
  [
    "lost hints and strangers' calls",
    () => times(60, (_, n) => ({ event: n % 2 ? 'hint' : 'rejected', cluster: 'a' })),
    'rolled out',
  ],
] as any) {
  test(`after ${title}, the stage is ${result}`, async () => {
    const { state, roll } = world();
    state.traffic = traffic;
    assert.equal((await roll('two')).result, result);
  });
}

test('calls that Lambda cut off or throttled roll the stage back', async () => {
  const { state, roll } = world();
  state.crashes = 2;
  assert.deepEqual((await roll('two')).reasons, ['2 calls timed out, crashed or had no capacity']);
});

test('the right to read the log is tried before anything changes', async () => {
  const { state, roll } = world();
  state.step = (name) => name === 'access' && Promise.reject(new Error('denied'));
  await assert.rejects(roll('two'), /denied/);
  assert.deepEqual(state.steps, ['access']);
});

test('a log that fails for a while decides nothing', async () => {
  const { state, roll } = world();
  let failures = 3;
  state.step = (name) => name === 'log' && failures-- > 0 && Promise.reject(new Error('throttled'));
  assert.equal((await roll('two')).result, 'rolled out');
});

test('a log that is late is waited for, and one that never comes leaves the stage undecided', async () => {
  const { state, roll, standing } = world();
  Object.assign(state, { traffic: refusing('bad'), isLate: true });
  assert.deepEqual(
    [(await roll('bad', { patienceMs: 20 })).result, standing()],
    ['undecided', ['bad', 'bad', 'bad', true]],
  );
  let probes = 0;
  state.step = (name) => {
    if (name === 'probe') state.isLate = ++probes < 8;
  };
  assert.deepEqual([(await roll('bad')).result, standing()], ['rolled back', AS_BEFORE]);
});

for (const step of ['deploy', 'deployed', 'deliver', 'log', 'take back b', 'rollback', 'remove']) {
  test(`a bad rollout that is killed at "${step}" goes back when it is run again`, async () => {
    const { state, roll, standing, killAt } = world();
    state.traffic = refusing('bad');
    await killAt(step, 'bad');
    assert.deepEqual([(await roll('bad')).result, standing()], ['rolled back', AS_BEFORE]);
  });
}

test('after an interrupted rollout, the next failure goes back one release and not two', async () => {
  const { state, roll, standing, killAt } = world();
  await killAt('log', 'two');
  state.traffic = refusing('bad');
  assert.deepEqual([(await roll('bad')).result, standing()], ['rolled back', ['two', 'two', 'two', false]]);
});

test('an interrupted rollback is finished before another build starts', async () => {
  const { state, roll, standing, killAt } = world();
  state.traffic = (build) => times(6, () => refusal(build));
  await killAt('rollback', 'bad');
  assert.deepEqual([(await roll('worse')).result, standing()], ['rolled back', AS_BEFORE]);
});

test('a cluster that is out of reach does not keep the bad build in force for the others', async () => {
  const { state, roll, standing } = world();
  state.traffic = refusing('bad');
  state.step = (name) => name === 'take back a' && Promise.reject(new Error('no route'));
  await assert.rejects(roll('bad'), /a: no route/);
  assert.deepEqual(standing(), ['one', 'bad', 'one', true]);
});

test('a rollout that has lost its lock, or waits in vain for a sync, stops where it is', async () => {
  for (const stop of [
    (state) => Object.assign(state.lock, { loss: 'taken' }),
    () => Promise.reject(new Undecided('late')),
  ]) {
    const { state, roll } = world();
    state.traffic = refusing('bad');
    state.step = (name) => name === 'deliver' && stop(state);
    assert.deepEqual([(await roll('bad')).result, state.steps.includes('rollback')], ['undecided', false]);
  }
});
