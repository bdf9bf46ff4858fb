import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { hashCredential } from '../../../lib/fleet/credentials.ts';
import { BIN, pratique, pratiqueOk, ROOT } from '../../support/pratique.ts';
import { run } from '../../support/processes.ts';
import { scratch } from '../../support/scratch.ts';

const FLEET = `# Our fleet
apiVersion: pratique/v1
kind: Fleet

clusters:
  # The laptop
  - name: local
    enforcement: deny # for now
    labels: { env: dev }

policies:
  - name: not-own-name # a joke
`;

function projectWith(text = FLEET) {
  const folder = scratch({ 'fleet.yaml': text });
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  return {
    folder,
    read,
    ok: (...args) => pratiqueOk([...args, '--project', folder]),
    tokens: (name) => read(`.pratique/tokens/${name}`).trim().split('\n'),
    cluster: (name) => parse(read('fleet.yaml')).clusters.find((cluster) => cluster.name === name),
  };
}

const MANIFESTS = ['manifests', '--cluster', 'prod-eu', '--url', 'https://admission.example.com'];

test('add suggests the next steps of Getting started', async () => {
  const steps = (await projectWith().ok('cluster', 'add', 'staging')).match(/(?<=^ {2}).+/gm);
  assert.deepEqual(steps, ['npx pratique rollout --watch 30s', 'npx pratique status --cluster staging']);
  const guide = readFileSync(join(ROOT, 'docs/guides/getting-started.md'), 'utf8').split('\n');
  for (const step of steps) assert.ok(guide.includes(step), step);
});

test('add starts a cluster in audit, with its token private and only the hash in the fleet file', async () => {
  const { folder, read, ok, tokens } = projectWith();
  const output = await ok('cluster', 'add', 'prod-eu', '--label', 'env=prod');
  const [token] = tokens('prod-eu');
  const added = `  - name: prod-eu\n    enforcement: audit\n    prefilter: true\n    labels:\n      env: prod\n    credentials:\n      - url: ${hashCredential(token)}\n`;
  assert.equal(read('fleet.yaml'), FLEET.replace('\npolicies:', `${added}\npolicies:`));
  assert.ok(!output.includes(token));
  assert.equal(statSync(join(folder, '.pratique/tokens/prod-eu')).mode & 0o777, 0o600);
  await run('git', ['init', '-q', folder]);
  assert.equal((await run('git', ['-C', folder, 'status', '--porcelain'])).stdout, '?? fleet.yaml\n');
  assert.match((await pratique(['cluster', 'add', 'prod-eu', '--project', folder])).stderr, /already has a credential/);
  assert.equal((await pratique(['cluster', 'add', '../escape', '--project', folder])).code, 2);
});

test('an environment variable stands in for the token file', async () => {
  const { folder, ok, tokens } = projectWith();
  await ok('cluster', 'add', 'prod-eu');
  const [expected, [token]] = [await ok(...MANIFESTS), tokens('prod-eu')];
  assert.ok(expected.includes(`/validate/prod-eu/${token}/`));
  rmSync(join(folder, '.pratique'), { recursive: true });
  const without = await pratique([...MANIFESTS, '--project', folder], { env: { PRATIQUE_TOKEN_PROD_EU: 'another' } });
  assert.deepEqual([without.code, without.stdout], [2, '']);
  assert.equal(
    await pratiqueOk([...MANIFESTS, '--project', folder], { env: { PRATIQUE_TOKEN_PROD_EU: `${token}\n` } }),
    expected,
  );
});

test('rotate keeps both tokens until the old one is retired', async () => {
  const { folder, read, ok, tokens, cluster } = projectWith(FLEET.replaceAll('\n', '\r\n'));
  await ok('cluster', 'add', 'prod-eu');
  assert.equal((await pratique(['cluster', 'rotate', 'prod-eu', '--retire', '--project', folder])).code, 2);
  await ok('cluster', 'rotate', 'prod-eu');
  const [old, fresh] = tokens('prod-eu');
  assert.deepEqual(cluster('prod-eu').credentials, [{ url: hashCredential(old) }, { url: hashCredential(fresh) }]);
  assert.ok((await ok(...MANIFESTS)).includes(fresh));
  await ok('cluster', 'rotate', 'prod-eu', '--retire');
  assert.deepEqual([cluster('prod-eu').credentials, tokens('prod-eu')], [[{ url: hashCredential(fresh) }], [fresh]]);
  assert.ok(read('fleet.yaml').includes('# for now\r\n') && !/[^\r]\n/.test(read('fleet.yaml')));
});

test('commands that run at once lose no cluster and no token', async () => {
  const { ok, cluster, tokens } = projectWith();
  await ok('cluster', 'add', 'shared');
  const names = ['a', 'b', 'c', 'd'];
  await Promise.all(names.flatMap((name) => [ok('cluster', 'add', name), ok('cluster', 'rotate', 'shared')]));
  for (const name of [...names, 'shared']) {
    assert.deepEqual(
      cluster(name).credentials,
      tokens(name).map((token) => ({ url: hashCredential(token) })),
    );
  }
  assert.equal(tokens('shared').length, 5);
});

test('a write that fails leaves the fleet file whole', async () => {
  const text = FLEET + '# A long comment.\n'.repeat(200);
  const { folder, read } = projectWith(text);
  const command = [process.execPath, BIN, 'cluster', 'add', 'new', '--project', folder];
  const { code, stderr } = await run('sh', ['-c', 'ulimit -f 2; exec "$@"', 'sh', ...command]);
  assert.deepEqual([code, read('fleet.yaml')], [2, text]);
  assert.match(stderr, /file too large/);
  assert.deepEqual(readdirSync(folder), ['.pratique', 'fleet.yaml']);
});
