// The files that make an API server ask the endpoint who may do what.

import { posix } from 'node:path';
import { ACCESS_TIMEOUT_SECONDS } from '../../../lib/authorization/review.ts';
import {
  HEALTH_PATHS,
  NODE_PREFIX,
  NODES_GROUP,
  SYSTEM_ACCOUNT_PREFIX,
  SYSTEM_USERS,
} from '../../../lib/authorization/system.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { LoadedLink } from '../../project/authorization/index.ts';
import { newestRouteKey } from '../../project/route-key.ts';
import type { ControlPlaneFiles, ControlPlaneSetup } from './control-plane.ts';

const KUBECONFIG = 'authorization-kubeconfig.yaml';
const CONFIGURATION = 'authorization-configuration.yaml';

// The API server's default keeps an allow for five minutes, which is a long time for a revoked grant.
const CACHE_ALLOWED = '1m';
const CACHE_OTHER = '30s';

type Chain = readonly Pick<LoadedLink, 'type' | 'canDeny'>[];

export function authorizationFiles(setup: ControlPlaneSetup, cluster: Cluster, chain: Chain): ControlPlaneFiles {
  if (chain.length === 0) return { files: {}, instructions: [] };
  const kubeConfigFile = posix.join(setup.installDir, KUBECONFIG);
  const webhook = {
    timeout: `${ACCESS_TIMEOUT_SECONDS}s`,
    authorizedTTL: CACHE_ALLOWED,
    unauthorizedTTL: CACHE_OTHER,
    subjectAccessReviewVersion: 'v1',
    matchConditionSubjectAccessReviewVersion: 'v1',
    failurePolicy: cluster.authorizationFailurePolicy ?? 'NoOpinion',
    connectionInfo: { type: 'KubeConfigFile', kubeConfigFile },
    matchConditions: matchConditions(chain).map((expression) => ({ expression })),
  };
  // The first decision wins, so only a webhook before RBAC can veto. After it, RBAC's grants cost no call.
  const order = chain.some(({ canDeny }) => canDeny) ? ['Node', 'Webhook', 'RBAC'] : ['Node', 'RBAC', 'Webhook'];
  const authorizers = order.map((type) =>
    type === 'Webhook' ? { type, name: 'pratique', webhook } : { type, name: type.toLowerCase() },
  );
  return {
    files: {
      [CONFIGURATION]: { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AuthorizationConfiguration', authorizers },
      [KUBECONFIG]: kubeconfig(setup, cluster),
    },
    instructions: [
      'For authorization, replace --authorization-mode with:',
      `  --authorization-config=${posix.join(setup.installDir, CONFIGURATION)}`,
      'or use the legacy flags, under which an outage is always no opinion:',
      `  --authorization-mode=${order.join(',')}`,
      `  --authorization-webhook-config-file=${kubeConfigFile}`,
      `  --authorization-webhook-cache-authorized-ttl=${CACHE_ALLOWED}`,
      `  --authorization-webhook-cache-unauthorized-ttl=${CACHE_OTHER}`,
      ...(setup.target.service
        ? ["An authorizer has no service reference: the API server must resolve the Service's name itself."]
        : []),
    ],
  };
}

function kubeconfig({ target, credential }: ControlPlaneSetup, cluster: Cluster): object {
  const server = [target.baseUrl, 'authorize', cluster.name, newestRouteKey(cluster)].filter(Boolean).join('/');
  const authority = target.ca && { 'certificate-authority-data': Buffer.from(target.ca).toString('base64') };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'pratique', cluster: { server, ...authority } }],
    users: [{ name: 'api-server', user: credential }],
    contexts: [{ name: 'pratique', context: { cluster: 'pratique', user: 'api-server' } }],
    'current-context': 'pratique',
  };
}

/** `isSystemTraffic`, negated, in CEL. Kubelets are sent only to a chain that has an answer for them. */
function matchConditions(chain: Chain): string[] {
  const quote = JSON.stringify;
  const path = 'request.nonResourceAttributes.path';
  const isHealth = `${quote(HEALTH_PATHS)}.exists(p, ${path} == p || ${path}.startsWith(p + "/"))`;
  const isNode = `request.user.startsWith(${quote(NODE_PREFIX)}) && ${quote(NODES_GROUP)} in request.groups`;
  return [
    `request.user in ${quote(SYSTEM_USERS)}`,
    `request.user.startsWith(${quote(SYSTEM_ACCOUNT_PREFIX)})`,
    `has(request.nonResourceAttributes) && ${isHealth}`,
    ...(chain.some(({ type }) => type === 'Node') ? [] : [isNode]),
  ].map((condition) => `!(${condition})`);
}
