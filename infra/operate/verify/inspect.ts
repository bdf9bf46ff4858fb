// All that is attached to one image, and what each policy that verifies images makes of it.

import type { Cluster, PolicyWithSettings } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { isImageError, isUnavailable } from '../../../lib/images/errors.ts';
import { referenceOf } from '../../../lib/images/names.ts';
import { ScopedImages } from '../../../lib/images/scoped.ts';
import { nameOf, type Signers, strangerOf } from '../../../lib/images/signers.ts';
import type { Claim, PinnedImage } from '../../../lib/images/source.ts';
import type { Requirements } from '../../../lib/policies/verify-images.ts';
import { formatPosition, UserError } from '../../input/diagnostics.ts';
import { appliesTo } from '../../project/configured-policies.ts';
import type { Project } from '../../project/project.ts';
import type { Trial } from './as-pod.ts';
import { problemsAsPod } from './as-pod.ts';

export interface Attached {
  kind: 'signature' | 'attestation';
  /** The predicate type of an attestation. */
  type?: string;
  form: string;
  /** Whether one of the entry's signers made it. */
  counts: boolean;
  by: string;
  annotations: object;
}

export interface Seen {
  found: Attached[];
  notes: readonly string[];
}

export interface EntryVerdict extends Seen {
  /** For a policy other than verify-images, which tells only its problems. */
  policy?: string;
  /** Its place in the fleet file, or else under policies/. */
  entry: string;
  /** Why the image does not pass. */
  problems: string[];
}

export interface Inspection {
  image: string;
  digest: string;
  verified: boolean;
  /** Those that judge the image. */
  entries: EntryVerdict[];
  /** What is attached to an image that no entry judges. */
  unjudged?: Seen;
}

const TIME_MS = 60_000;

/** Throws a UserError when the image cannot be read. */
export async function inspectImage(
  name: string,
  project: Project,
  fleet: Fleet,
  cluster?: Cluster,
  namespace = 'default',
): Promise<Inspection> {
  const images = new ScopedImages(project.registries.asUser(), TIME_MS);
  try {
    const image = await images.pin(referenceOf(name));
    const entries: EntryVerdict[] = [];
    for (const [index, configured] of project.policies.entries()) {
      const { requirements } = (fleet.definition.policies[index]?.policy ?? {}) as { requirements?: Requirements };
      if (!requirements?.selects(image) || (cluster && !appliesTo(configured, cluster))) continue;
      const problems = await images.weigh(
        image,
        requirements.signers.question,
        (evidence) => requirements.unmet(evidence, image, new Date()),
        (unmet) => unmet.length === 0,
      );
      entries.push({
        entry: configured.at ? formatPosition(configured.at) : '',
        problems,
        ...(await look(images, image, requirements.signers)),
      });
    }
    entries.push(...(await otherVerdicts({ image: name, namespace, project, fleet }, cluster)));
    const verified = entries.length > 0 && entries.every(({ problems }) => problems.length === 0);
    return {
      image: name,
      digest: image.digest,
      verified,
      entries,
      unjudged: entries.length > 0 ? undefined : await look(images, image),
    };
  } catch (error) {
    throw isImageError(error) || isUnavailable(error)
      ? new UserError(`${JSON.stringify(name)}: ${error.message}`)
      : error;
  } finally {
    images.close();
  }
}

/** One for each different answer that a policy gives in the clusters. */
async function otherVerdicts(trial: Trial, only: Cluster | undefined): Promise<EntryVerdict[]> {
  const { project, fleet } = trial;
  const all = project.policies.map((configured, i) => ({
    configured,
    running: fleet.definition.policies[i] as PolicyWithSettings,
  }));
  const verifying = all.filter(
    ({ configured, running }) =>
      configured.instance.traits.calls?.includes('signatures') && !('requirements' in running.policy),
  );
  const asked = new Set<string>();
  const verdicts = new Map<string, EntryVerdict>();
  for (const cluster of only ? [only] : project.fleet.value.clusters) {
    for (const { configured } of verifying.filter((each) => appliesTo(each.configured, cluster))) {
      const own = all.filter(
        (each) =>
          each.configured.policy === configured.policy &&
          each.configured.instance.traits.calls?.length &&
          appliesTo(each.configured, cluster),
      );
      const key = String(own.map((each) => all.indexOf(each)));
      if (asked.has(key)) continue;
      asked.add(key);
      const problems = await problemsAsPod(
        own.map(({ running }) => running),
        cluster,
        trial,
      );
      const at = configured.instance.at ?? configured.at;
      const verdict = { policy: configured.policy.name, entry: at ? formatPosition(at) : '', found: [], notes: [] };
      if (problems) verdicts.set(JSON.stringify([verdict, problems]), { ...verdict, problems });
    }
  }
  return [...verdicts.values()];
}

/** Asks for more than a policy would: every attestation, and the names of strangers. */
async function look(images: ScopedImages, image: PinnedImage, signers?: Signers): Promise<Seen> {
  const { anchors = [], repository } = signers?.question ?? {};
  const anyone = anchors.some(({ key, kms }) => !key && !kms)
    ? []
    : [{ trustedRoot: anchors[0]?.trustedRoot, transparencyLog: false }];
  const { claims, notes, failure } = await images.evidence(
    image,
    { anchors: [...anchors, ...anyone], types: 'all', repository },
    true,
  );
  const attached = (claim: Claim): Attached => {
    const { type, form, annotations, flaw, certificate } = claim;
    const ours = signers?.of(claim) ?? [];
    const by = ours.length > 0 && !certificate ? ours.map(nameOf).join(' and ') : strangerOf(claim);
    return {
      kind: type ? 'attestation' : 'signature',
      type,
      form,
      counts: ours.length > 0,
      by: flaw ? `a signer, but it ${flaw}` : by,
      annotations,
    };
  };
  const found = claims.map(attached).sort((a, b) => b.kind.localeCompare(a.kind));
  return { found, notes: failure ? [...notes, failure.message] : notes };
}
