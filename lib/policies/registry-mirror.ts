import { containersOf, defineMutation, type Pod, parseImage, pathUnder } from '../index.ts';
import { keys, registry } from './parts/params.ts';
import { POD_WRITES } from './parts/pods.ts';

type Mirrors = Record<string, string>;

export default defineMutation<Pod, { mirrors: Mirrors }>({
  name: 'registry-mirror',
  description: 'Rewrites images to come from a mirror.',
  match: POD_WRITES,
  reinvocation: 'IfNeeded',
  paramsSchema: keys(
    {
      mirrors: {
        type: 'object',
        description: 'By registry, its mirror, as in { docker.io: mirror.example.com/hub }. Both may have a path.',
        propertyNames: registry,
        additionalProperties: registry,
        minProperties: 1,
      },
    },
    ['mirrors'],
  ),
  mutate({ object, oldObject }, { params: { mirrors } }) {
    // An image that an update leaves alone stays, since changing it would restart its container.
    const running = new Map(containersOf(oldObject?.spec).map(({ container }) => [container.name, container.image]));
    for (const { container } of containersOf(object.spec)) {
      if (container.image && container.image !== running.get(container.name))
        container.image = mirrored(container.image, mirrors);
    }
    for (const { name, image } of object.spec.volumes ?? []) {
      if (!image?.reference) continue;
      // A volume cannot change, so the manifest that made the Pod must come out as it did then.
      const wanted = mirrored(image.reference, mirrors);
      const old = oldObject?.spec.volumes?.find((volume) => volume.name === name);
      if (!oldObject || old?.image?.reference === wanted) image.reference = wanted;
    }
  },
});

function mirrored(text: string, mirrors: Mirrors): string {
  const image = parseImage(text);
  // What is on a mirror stays, or a mirror inside its own registry would be applied again on each pass.
  if (!image || Object.values(mirrors).some((mirror) => pathUnder(image, mirror) !== undefined)) return text;
  let closest: { mirror: string; rest: string } | undefined;
  for (const [source, mirror] of Object.entries(mirrors)) {
    const rest = pathUnder(image, source);
    if (rest !== undefined && (!closest || rest.length < closest.rest.length)) closest = { mirror, rest };
  }
  if (!closest) return text;
  const { tag, digest } = image;
  const name = closest.mirror.replace(/\/$/, '') + closest.rest;
  // A bare host would be read as a repository on Docker Hub.
  const complete = name.includes('/') ? name : `${name}/${image.repository}`;
  return `${complete}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}
