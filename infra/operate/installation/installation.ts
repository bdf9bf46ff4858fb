import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { Applied } from '../../../lib/installation/applied.ts';
import type { Target } from '../../../lib/installation/url.ts';
import type { Project } from '../../project/project.ts';

/** One cluster, with what it has applied and the endpoint that it should call. */
export interface Installation {
  project: Project;
  fleet: Fleet;
  cluster: Cluster;
  buildId: string;
  /** For its API server. */
  client: KubernetesClient;
  applied: Applied;
  /** Where the endpoint should be: as the options or the fleet file say, or else as the applied configurations do. */
  target: Target;
  /** For an endpoint that asks for a client certificate. */
  identity?: { cert: string; key: string };
  /** The command line that applies the right configurations. */
  reapply: string;
}
