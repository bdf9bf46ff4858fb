import { type AdmissionRequest, type ContainerVisit, containersOf, type MatchInput, type Pod } from '../../index.ts';

/** Every request that can give a Pod a container or an image. */
export const POD_WRITES: MatchInput = [
  { apiGroups: [''], resources: ['pods'], operations: ['CREATE', 'UPDATE'] },
  { apiGroups: [''], resources: ['pods/ephemeralcontainers'], operations: ['UPDATE'] },
];

/** Every request that makes a container. */
export const CONTAINER_CREATES: MatchInput = [
  { apiGroups: [''], resources: ['pods'], operations: ['CREATE'] },
  { apiGroups: [''], resources: ['pods/ephemeralcontainers'], operations: ['UPDATE'] },
];

/** The containers that a mutation may still change: all of a new Pod's, or a debug container that is being added. */
export function createdContainers({ object, oldObject }: AdmissionRequest<Pod>): ContainerVisit[] {
  const existing = new Set(containersOf(oldObject?.spec).map(({ container }) => container.name));
  return containersOf(object.spec).filter(({ container }) => !existing.has(container.name));
}

export function describeContainer({ container }: ContainerVisit): string {
  return `container ${JSON.stringify(container.name)}`;
}

export interface ImageUse {
  image: string;
  field: string;
  /** Such as `container "web"`. */
  user: string;
}

/** The images of all containers, and those mounted as volumes. */
export function* imagesOf(pod: Pod): Iterable<ImageUse> {
  for (const visit of containersOf(pod.spec)) {
    yield { image: visit.container.image ?? '', field: `${visit.field}.image`, user: describeContainer(visit) };
  }
  for (const [index, { name, image }] of (pod.spec?.volumes ?? []).entries()) {
    const field = `spec.volumes[${index}].image.reference`;
    if (image?.reference) yield { image: image.reference, field, user: `volume ${JSON.stringify(name)}` };
  }
}

export function invalidImage({ image, field, user }: ImageUse): { field: string; message: string } {
  return { field, message: `${user} uses ${JSON.stringify(image)}, which is not of the form registry/repository:tag` };
}
