import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { Target } from '../../../lib/installation/url.ts';
import { readCertificates } from '../../input/certificates.ts';
import { UserError } from '../../input/diagnostics.ts';
import { isLoopback } from '../../input/loopback.ts';
import type { ClusterEntry, Endpoint } from '../../project/fleet-schema.ts';

export interface TargetOptions {
  url?: string;
  service?: string;
  caFile?: string;
  /** That region's own address, in place of the stage's. */
  region?: string;
}

const LABEL = '[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?';
const SERVICE = new RegExp(`^(${LABEL})/(${LABEL})(?::(\\d+))?$`);

export function resolveTarget(cluster: ClusterEntry, endpoint: Endpoint | undefined, options: TargetOptions): Target {
  if (options.url && options.service) throw new UserError('give --url or --service, not both');
  const ca = options.caFile ? readCertificates(options.caFile) : undefined;
  if (options.service) {
    const [, namespace, name, digits = '443'] = SERVICE.exec(options.service) ?? [];
    const port = Number(digits);
    if (!namespace || !name || port < 1 || port > 65535)
      throw new UserError(
        `--service cannot be ${JSON.stringify(options.service)}`,
        'write NAMESPACE/NAME or NAMESPACE/NAME:PORT',
      );
    return { baseUrl: `https://${name}.${namespace}.svc:${port}`, service: { namespace, name, port }, ca };
  }
  const usesCertificate = cluster.credentials?.at(-1)?.clientCertificate !== undefined;
  const domain = (usesCertificate && endpoint?.mutualTls?.domain) || endpoint?.domain;
  const url = options.url ?? (domain && `https://${domain}`);
  if (!url)
    throw new UserError(
      'the fleet file names no endpoint',
      'give --url with the address that the deploy printed, or set endpoint.domain',
    );
  return { baseUrl: checkedUrl(url), ca };
}

function checkedUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'https:' || url.search || url.hash || url.username || url.password) {
    throw new UserError(
      'the API server cannot call this --url',
      'it must start with https://, and have no user, query or fragment',
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** The endpoint would answer such a cluster 401, which under `Fail` refuses every matching write. */
export function demandCredential(cluster: ClusterEntry, target: Target): void {
  if (cluster.credentials?.length || isLoopback(new URL(target.baseUrl).hostname)) return;
  throw new UserError(
    `cluster "${cluster.name}" has no credential, so the endpoint would answer it 401 and block its writes`,
    `run "pratique cluster add ${cluster.name}" and deploy first`,
  );
}

/** The fix, where a cluster's platform cannot call this target. */
export function relayAdvice({ platform, relay, name }: Cluster, target: Target): string | undefined {
  if (platform !== 'aks' || relay || target.service) return undefined;
  return `the API server of an AKS cluster can call only webhooks inside it: give "${name}" a bearer token and "relay: true"`;
}
