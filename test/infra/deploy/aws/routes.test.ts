import assert from 'node:assert/strict';
import { test } from 'node:test';
import { routesOf, throttleRoutes } from '../../../../infra/deploy/aws/routes.ts';
import { pathOf } from '../../../../infra/deploy/manifests/webhooks.ts';
import { FUNCTIONS } from '../../../../infra/project/project.ts';
import { hashCredential } from '../../../../lib/fleet/credentials.ts';
import { routesIn } from '../../../runtime/gateway.ts';

const cluster = (name, kind = 'url') => ({ name, credentials: [{ [kind]: hashCredential(`${name}-token`) }] });

function deployed(clusters, endpoint = {}) {
  const resources: any = { HttpApiStage: { Properties: {} } };
  for (const name of FUNCTIONS) {
    resources[name] = { Type: 'AWS::Lambda::Function' };
    resources[`to_${name}`] = { Type: 'AWS::ApiGatewayV2::Integration', Properties: { IntegrationUri: name } };
    for (const RouteKey of routesOf(name))
      resources[RouteKey] = { Type: 'AWS::ApiGatewayV2::Route', Properties: { RouteKey, Target: `to_${name}` } };
  }
  const sharing = throttleRoutes(resources, { clusters, endpoint });
  const routes = routesIn(resources);
  const routeOf = (path) => routes.find(({ pattern }) => pattern.test(`POST ${path}`));
  return { sharing, routeOf, settings: resources.HttpApiStage.Properties.RouteSettings };
}
const pathFor = (phase, each) =>
  pathOf(phase, each, { baseUrl: 'https://a' }, each.credentials[0].url && `${each.name}-token`, 's3.a.0.b');

test('each cluster calls a throttled route of its own, which its name alone does not reach', () => {
  const clusters = [cluster('a'), cluster('b'), cluster('c', 'bearer')];
  const { routeOf, settings } = deployed(clusters);
  for (const phase of ['mutate', 'validate']) {
    const routes = clusters.map((each) => routeOf(pathFor(phase, each)));
    const stranger = routeOf(`/${phase}/a/token/k.0000000000000000/s3.a.0.b`);
    assert.equal(new Set([...routes, stranger]).size, 4);
    for (const { id, key } of routes) assert.deepEqual([id, settings[key].ThrottlingRateLimit], [phase, 1000]);
  }
});

test('past the quota, the last clusters are named and still answered', () => {
  const clusters = Array.from({ length: 148 }, (_, index) => cluster(`c${index}`));
  const { sharing, routeOf, settings } = deployed(clusters);
  assert.deepEqual([sharing, Object.keys(settings).length], [['c146', 'c147'], 300]);
  assert.equal(routeOf(pathFor('validate', clusters[147])).key, 'POST /validate/{cluster}/{proxy+}');
  assert.deepEqual(deployed(clusters, { maxRoutes: 400 }).sharing, []);
});
