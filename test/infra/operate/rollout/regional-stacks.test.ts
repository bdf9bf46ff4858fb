import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RegionalStacks } from '../../../../infra/operate/rollout/regional-stacks.ts';

const stage = { name: 'main', regions: ['a', 'b'] };

/** A region whose release is `down` fails every call. */
function stacksOver(releases, only = undefined) {
  const inRegion = (region) => {
    const reach = () => assert.notEqual(releases[region], 'down', 'it is down');
    const set = async (release) => {
      reach();
      releases[region] = release;
    };
    return {
      describe: async () => reach() ?? { release: releases[region] },
      deploy: () => set('new'),
      rollBack: (_, release) => set(release),
      remove: () => set(undefined),
      log: async function* () {
        yield region;
      },
    };
  };
  return new RegionalStacks(inRegion, only);
}

test('a rollback removes the region that the rollout added', async () => {
  const releases = { a: 'old', b: undefined };
  const stacks = stacksOver(releases);
  const { release } = await stacks.describe(stage);
  await stacks.deploy(stage, [], {});
  assert.deepEqual(releases, { a: 'new', b: 'new' });
  await stacks.rollBack(stage, release, {});
  assert.deepEqual(releases, { a: 'old', b: undefined });
});

test('a region that is down keeps neither a rollback nor an emergency change from the other', async () => {
  const releases = { a: 'old', b: 'old' };
  const { release } = await stacksOver(releases).describe(stage);
  releases.b = 'down';
  await stacksOver(releases, 'a').deploy(stage, [], {});
  assert.equal(releases.a, 'new');
  await assert.rejects(stacksOver(releases).rollBack(stage, release, {}), /b: .*it is down/);
  assert.equal(releases.a, 'old');
});

test("the watch reads every region's log", async () => {
  const lines = [];
  for await (const line of stacksOver({}).log(stage, 0, 1)) lines.push(line);
  assert.deepEqual(lines, ['a', 'b']);
});
