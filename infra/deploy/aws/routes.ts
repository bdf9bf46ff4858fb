import type { Endpoint } from '../../project/fleet-schema.ts';
import { FUNCTIONS, type FunctionName } from '../../project/project.ts';
import { type Resources, STAGE } from './template.ts';

const HEALTH_ROUTE = 'GET /healthz';

/** Six routes at this rate stay inside the 10,000 requests a second that an account has in a region. */
const USUAL_THROTTLE = { rate: 1000, burst: 500 };
const HEALTH_THROTTLE = { rate: 10, burst: 20 };

export function routesOf(name: FunctionName): string[] {
  return [
    `POST /${name}/{cluster}`,
    `POST /${name}/{cluster}/{proxy+}`,
    ...(name === 'validate' ? [HEALTH_ROUTE] : []),
  ];
}

/** Each route has its own limit, so that a flood of authorization questions cannot starve admission. */
export function throttleRoutes(resources: Resources, throttles: Endpoint['throttle'] = {}): void {
  const stage = resources[STAGE];
  if (!stage) return;
  const settings = FUNCTIONS.flatMap((name) =>
    routesOf(name).map((route) => {
      const { rate, burst } = route === HEALTH_ROUTE ? HEALTH_THROTTLE : (throttles[name] ?? USUAL_THROTTLE);
      return [route, { ThrottlingRateLimit: rate, ThrottlingBurstLimit: burst }];
    }),
  );
  stage.Properties.RouteSettings = Object.fromEntries(settings);
  // API Gateway refuses settings for a route that does not exist yet.
  const routes = Object.keys(resources).filter((id) => resources[id]?.Type === 'AWS::ApiGatewayV2::Route');
  stage.DependsOn = [stage.DependsOn ?? [], routes].flat();
}
