// What verify-images costs, against a registry on loopback.

import assert from 'node:assert/strict';
import { cosignIn } from '../support/cosign.ts';
import { BY_KEY, KEY_FILES, startSignedRegistry, verifyingFleet } from '../support/images.ts';
import { installTools } from '../support/tools.ts';
import { benchProject, REVIEW } from './projects.ts';
import { startFloor, startPratique } from './servers.ts';

const NAMES = ['bundle-signed', 'legacy-signed', 'bundle-index'];

function reviewWith(images) {
  const review = JSON.parse(REVIEW);
  const { containers, initContainers } = review.request.object.spec;
  for (const [index, container] of [...containers, ...initContainers].entries())
    container.image = images[index % images.length];
  return JSON.stringify(review);
}

export async function measureImages(interleave) {
  assert.deepEqual(installTools('images'), [], 'cosign is not on PATH, and micromamba could not install it');
  const registry = await startSignedRegistry();
  const project = await benchProject({}, { sections: verifyingFleet(registry, BY_KEY), files: KEY_FILES() });
  const [floor, ours] = await Promise.all([startFloor(), startPratique(project)]);
  const cached = reviewWith(NAMES.map((name) => registry.pinned(name)));
  assert.equal((await ours.ask(cached)).allowed, true);
  assert.equal((await ours.ask(reviewWith([registry.pinned('bundle-wrong-key')]))).allowed, false);

  for (const server of [floor, ours]) await server.warmUp(cached, 6000);
  const warm = await interleave({ ours: () => ours.cost(cached, 300), floor: () => floor.cost(cached, 300) }, 21, 'µs');
  warm('CPU a Pod with three cached images / the floor', 'ours', 'floor', 2);

  // The same signed image under a name that nobody has asked about.
  let copies = 0;
  const unseen = () => {
    const name = `copy-${copies++}`;
    for (const [key, digest] of Object.entries(registry.store.names)) {
      if (key.startsWith(`${NAMES[0]}/`)) registry.store.names[key.replace(NAMES[0], name)] = digest;
    }
    return `${registry.host}/${name}@${registry.digest(name)}`;
  };
  const timed = (verify) => async () => {
    const [image, began] = [unseen(), performance.now()];
    await verify(image);
    return performance.now() - began;
  };
  const cosign = cosignIn(project.folder);
  const cold = await interleave(
    {
      ours: timed(async (image) => assert.equal((await ours.ask(reviewWith([image]))).allowed, true)),
      cosign: timed((image) => cosign('verify', '--key=good.pub', '--insecure-ignore-tlog', image)),
    },
    11,
    'ms',
  );
  cold('Time for an uncached image / cosign verify', 'ours', 'cosign', 1);
  await Promise.all([floor.stop(), ours.stop(), registry.stop()]);
}
