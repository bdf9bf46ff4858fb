// What a policy that is not `verify-images` makes of an image. Its logic can be anything, so it is shown a Pod.

import { runPhases } from '../../../lib/background/offline/phases.ts';
import { outagesIn } from '../../../lib/background/offline/registry-outages.ts';
import type { Cluster, PolicyWithSettings } from '../../../lib/fleet/definition.ts';
import { Fleet } from '../../../lib/fleet/fleet.ts';
import type { ImageSource } from '../../../lib/images/source.ts';
import { registryOf } from '../../../lib/kubernetes/registry/index.ts';
import { UserError } from '../../input/diagnostics.ts';
import { withImageSource } from '../../project/image-source.ts';
import type { Project } from '../../project/project.ts';

export interface Trial {
  image: string;
  namespace: string;
  project: Project;
  fleet: Fleet;
}

/** Why it would refuse the Pod. Undefined when it neither objects nor asks for the image's signatures. */
export async function problemsAsPod(
  policies: readonly PolicyWithSettings[],
  cluster: Cluster,
  { image, namespace, project, fleet }: Trial,
): Promise<string[] | undefined> {
  let isAsked = false;
  const source = project.registries.asUser();
  const watched: ImageSource = {
    moment: source.moment,
    resolve: (...args) => source.resolve(...args),
    content: (...args) => source.content(...args),
    evidence(...args) {
      isAsked = true;
      return source.evidence(...args);
    },
  };
  const registry = registryOf(project.crds);
  const spec = { containers: [{ name: 'verify', image }] };
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'verify', namespace }, spec };
  const { results } = await runPhases(
    {
      operation: 'CREATE',
      resource: { group: '', version: 'v1', resource: 'pods' },
      object: registry.prepare(pod).object,
    },
    {
      fleet: withImageSource(new Fleet({ ...fleet.definition, policies }), () => watched),
      cluster: { ...cluster, enforcement: 'deny', timeoutSeconds: 60 },
      registry,
      now: new Date(),
      namespaceLabels: {},
    },
  );
  const [outage] = outagesIn(results);
  if (outage) throw new UserError(`${JSON.stringify(image)}: ${outage}`);
  const problems = results.flatMap(({ exception, violations }) =>
    exception ? [] : violations.map(({ message }) => message),
  );
  return isAsked || problems.length > 0 ? [...new Set(problems)] : undefined;
}
