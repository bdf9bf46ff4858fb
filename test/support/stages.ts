import { once } from 'node:events';
import { chmodSync, cpSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { startSwitch } from '../soak/switch.ts';
import { startServe } from './pratique.ts';
import { scratch } from './scratch.ts';

/**
 * `pratique serve` in place of each stage's stack, behind a load balancer, with a driver for `rollout`.
 * Each deploy serves a copy of the project, so that there is one to roll back to, and the copies share their kept
 * builds. `onStep` may end a step early by returning true:
 * `deployed` and `rolled back` come when the work is done and the rollout has not yet heard so.
 */
export async function startStages(names, projectOf) {
  const stages = {};
  for (const name of names)
    stages[name] = { balancer: await startSwitch(0), releases: [], servers: [], builds: scratch(), release: undefined };

  async function serve(name, release, facts) {
    const stage = stages[name];
    const { folder, guests } = stage.releases[release];
    const served = await startServe(folder, ['--stage', name], {
      env: { ...process.env, PRATIQUE_GUESTS: guests, PRATIQUE_ROLLOUT: facts ?? '' },
    });
    [stage.balancer.backend, stage.release] = [served.port, release];
    const earlier = stage.servers.at(-1);
    stage.servers.push(served);
    await earlier?.stop('SIGTERM');
  }

  const verbs = {
    describe(name) {
      const { release, releases, balancer } = stages[name];
      return JSON.stringify({ release: release?.toString(), url: balancer.url, clusters: releases[release]?.clusters });
    },
    async deploy(name, _, guests, facts = undefined) {
      const { releases, release } = stages[name];
      const { folder: source, version, clustersIn } = projectOf();
      // As Serverless skips a deploy that changes nothing.
      if (releases[release]?.version !== version || releases[release].guests !== guests) {
        const folder = scratch();
        cpSync(source, folder, { recursive: true });
        rmSync(join(folder, '.pratique/builds'), { recursive: true, force: true });
        symlinkSync(stages[name].builds, join(folder, '.pratique/builds'));
        const clusters = [...clustersIn(name), ...guests.split(',').filter(Boolean)];
        await serve(name, releases.push({ folder, guests, version, clusters }) - 1, facts);
      }
      await harness.onStep(`deployed ${name}`);
    },
    async rollback(name, release, _, facts) {
      await serve(name, Number(release), facts);
      await harness.onStep(`rolled back ${name}`);
    },
    log: (name) => stages[name].servers.map(({ process }) => process.stdout.replace(/[^\n]*$/, '')).join(''),
  };
  const server = createServer(async (request, response) => {
    const [verb, name, argument, guests, facts] = JSON.parse(decodeURIComponent(request.url.slice(1)));
    response.end((await harness.onStep(`${verb} ${name}`)) ? '' : await verbs[verb](name, argument, guests, facts));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const program = `#!${process.execPath}
const words = JSON.stringify([...[2, 3, 4].map((index) => process.argv[index]), process.env.PRATIQUE_GUESTS, process.env.PRATIQUE_ROLLOUT]);
require('node:http').get('http://127.0.0.1:${(server.address() as any).port}/' + encodeURIComponent(words), (answer) => {
  answer.pipe(process.stdout.on('error', () => process.exit()));
});`;
  const driver = join(scratch({ 'driver.cjs': program }), 'driver.cjs');
  chmodSync(driver, 0o755);
  const harness = {
    stages,
    driver,
    deploy: (name) => verbs.deploy(name, undefined, ''),
    onStep: async (_step): Promise<any> => {},
    async stop() {
      server.close();
      for (const { balancer, servers } of Object.values<any>(stages)) {
        balancer.stop();
        await Promise.all(servers.map((served) => served.stop()));
      }
    },
  };
  return harness;
}
