import { PHASES } from '../../../lib/fleet/plan.ts';
import { digest } from '../../../lib/support/digest.ts';
import type { ClusterEntry, FleetFile } from '../../project/fleet-schema.ts';
import { FUNCTIONS, type FunctionName } from '../../project/project.ts';
import { routeKeyOf } from '../../project/route-key.ts';
import type { Resource } from './template.ts';
import { type Resources, STAGE } from './template.ts';

/** Each is answered by the function itself. */
export const HEALTH_PATHS = { validate: '/healthz', mutate: '/healthz/mutate' };

const USUAL_MAX_ROUTES = 300;

/** The six shared routes at this rate stay inside the 10,000 requests a second that an account has in a region. */
const USUAL_THROTTLE = { rate: 1000, burst: 500 };
const HEALTH_THROTTLE = { rate: 10, burst: 20 };

export function routesOf(name: FunctionName): string[] {
  return [
    `POST /${name}/{cluster}`,
    `POST /${name}/{cluster}/{proxy+}`,
    ...(name === 'authorize' ? [] : [`GET ${HEALTH_PATHS[name]}`]),
  ];
}

/** Those that only this cluster can name, for each of its credentials. */
function ownRoutesOf(cluster: ClusterEntry): [FunctionName, string][] {
  const { name, credentials = [], relay } = cluster;
  const token = !relay && credentials.some(({ url }) => url) ? '/{token}' : '';
  return credentials.flatMap((credential) => {
    const key = routeKeyOf(credential);
    const admission = PHASES.map((phase): [FunctionName, string] => [
      phase,
      `POST /${phase}/${name}${token}/${key}/{scope}`,
    ]);
    return credential.url || relay ? admission : [...admission, ['authorize', `POST /authorize/${name}/${key}`]];
  });
}

/**
 * Gives each cluster routes of its own while the quota lasts, and each route its own limit. So neither a stranger, nor
 * another cluster, nor a flood of authorization questions can starve a cluster's admission. Gives the clusters that must share.
 */
export function throttleRoutes(resources: Resources, { clusters, endpoint = {} }: FleetFile): string[] {
  const stage = resources[STAGE];
  if (!stage) return [];
  const idsOfRoutes = (): string[] =>
    Object.keys(resources).filter((id) => resources[id]?.Type === 'AWS::ApiGatewayV2::Route');
  const byKey = new Map(idsOfRoutes().map((id) => [resources[id]?.Properties.RouteKey, resources[id] as Resource]));
  const routes = FUNCTIONS.flatMap((name) => routesOf(name).map((route): [FunctionName, string] => [name, route]));
  let room = (endpoint.maxRoutes ?? USUAL_MAX_ROUTES) - byKey.size;
  const sharing: string[] = [];
  for (const cluster of clusters) {
    const own = ownRoutesOf(cluster);
    if (own.length > room) {
      sharing.push(cluster.name);
      continue;
    }
    room -= own.length;
    routes.push(...own);
    for (const [name, RouteKey] of own) {
      const shared = byKey.get(routesOf(name)[0]) as Resource;
      resources[`ClusterRoute${digest(RouteKey, 10)}`] = { ...shared, Properties: { ...shared.Properties, RouteKey } };
    }
  }
  const settings = routes.map(([name, route]) => {
    const { rate, burst } = route.startsWith('GET') ? HEALTH_THROTTLE : (endpoint.throttle?.[name] ?? USUAL_THROTTLE);
    return [route, { ThrottlingRateLimit: rate, ThrottlingBurstLimit: burst }];
  });
  stage.Properties.RouteSettings = Object.fromEntries(settings);
  // API Gateway refuses settings for a route that does not exist yet.
  stage.DependsOn = [stage.DependsOn ?? [], idsOfRoutes()].flat();
  return sharing;
}
