import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildProject } from '../../../infra/deploy/builds/build.ts';
import { buildHandlers } from '../../../infra/deploy/builds/files.ts';
import { loadProject } from '../../../infra/project/load.ts';
import { pratique, projectFolder, ROOT } from '../../support/pratique.ts';

const guide = readFileSync(`${ROOT}/docs/guides/generation.md`, 'utf8');
const [example, fleet] = ['ts', 'yaml'].map((type) => guide.split(`\`\`\`${type}\n`)[1].split('```')[0]);
const load = (files) => loadProject(projectFolder({}, { 'defaults.ts': example }, files));

test("the guide's example gets the fourth function only with a writer or a scan, and adds nothing to the others", async () => {
  assert.match((await buildHandlers(await load({ 'fleet.yaml': fleet }))).reconcile, /prod-eu\/writer/);
  const [generating, plain] = [await load({}), await loadProject(projectFolder())];
  const [first, second] = await Promise.all([generating, plain].map((project) => buildProject(project, 'same')));
  assert.deepEqual([first.reconcile, first.build], [undefined, second.build]);
});

test("a writer may not share a reader's credential", async () => {
  const shared = fleet.replace(
    'pratique/prod-eu/writer',
    '"arn:aws:secretsmanager:eu-west-1:111122223333:secret:pratique/prod-eu/reader"',
  );
  await assert.rejects(load({ 'fleet.yaml': shared }), /the writer and a reader share/);
});

test('on EKS the writer signs in by a role of its own, which its binding and its access entry name', async () => {
  const withEks = (writer) =>
    fleet
      .replace(/token: .*reader }/, 'eks: { cluster: eu, roleArn: "arn:aws:iam::111122223333:role/reader" }')
      .replace(/token: .*writer }/, `eks: { cluster: eu, roleArn: "arn:aws:iam::111122223333:role/${writer}" }`);
  await assert.rejects(load({ 'fleet.yaml': withEks('reader') }), /the writer and a reader share/);
  const project = await load({ 'fleet.yaml': withEks('writer') });
  const { code, reconcile } = await buildHandlers(project);
  assert.match(reconcile, /role\/writer/);
  assert.doesNotMatch(Object.values(code).join(), /role\/writer/);
  const { stdout, stderr } = await pratique(['manifests', '--project', project.dir, '--url', 'https://127.0.0.1:8443']);
  assert.match(stdout, /kind: Group\n +name: pratique-writer/);
  assert.match(stderr, /create-access-entry --cluster-name eu .*role\/writer.*pratique-writer/);
});
