import middy from '@middy/core';
import type { APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type { MalformedReview } from '../lib/admission/review.ts';
import type { Fleet } from '../lib/fleet/fleet.ts';
import type { Phase } from '../lib/fleet/plan.ts';
import type { ClusterRouting, Destination, Routing } from '../lib/installation/routing.ts';
import { destinationOf } from '../lib/installation/routing.ts';
import { summarizeError } from '../lib/support/errors.ts';
import { remembered } from '../lib/support/remembered.ts';
import { askBaseline } from './baseline.ts';
import { routesOf } from './builds.ts';
import { type GatewayEvent, type HostContext, readCall, Unauthorized } from './call.ts';
import { writeLog } from './log.ts';
import type { Route } from './route.ts';
import { surviveStrayErrors } from './stray-errors.ts';

export type Response = APIGatewayProxyStructuredResultV2;
export type Handler = (event: GatewayEvent, context?: HostContext) => Promise<Response>;

/** A cluster has one scope for each webhook entry, and more around a deploy. Callers can invent others. */
const MAX_REMEMBERED_SCOPES = 2048;

export function createHandler(fleet: Fleet, route: Route, routing: Routing): Handler {
  const { phase } = route;
  const build = fleet.definition.buildId;
  const destinations = new Map<string, Destination>();
  if (process.env.AWS_LAMBDA_RUNTIME_API) surviveStrayErrors();

  const decide = async (event: GatewayEvent, context: HostContext): Promise<Response> => {
    if (event.rawPath?.startsWith('/healthz')) return respond(200, JSON.stringify({ status: 'ok', build }));
    // Not `performance`, which a cold start would have to load.
    const started = process.uptime();
    const call = readCall(fleet, routing, route, event, context);
    const { cluster, scope, now } = call;
    const group = routing.clusters[cluster] as number;
    const routes = routing.groups[group] as ClusterRouting;
    if (destinations.size >= MAX_REMEMBERED_SCOPES) destinations.clear();
    const destination = remembered(destinations, `${group} ${scope}`, () =>
      destinationOf(routes, phase as Phase, scope),
    );
    call.entry = destination.entry;

    const routeOf = routesOf(build, route, context.importKept);
    const reply = await (destination.build === build ? route : await routeOf(destination.build, phase)).answer(call);
    const isWatched = routes.baseline && now.getTime() < (routing.watchUntil ?? 0) && destination.build === build;
    const baseline = isWatched ? await askBaseline(routes.baseline as string, routeOf, phase, call, reply) : undefined;
    const durationMs = Math.round((process.uptime() - started) * 1e6) / 1000;
    const line = { event: 'decision', phase, cluster, build: destination.build, durationMs, baseline } as const;
    writeLog(now, line, reply.counts, reply.record);
    return respond(200, reply.body);
  };

  const refuse = (error: unknown): Response => {
    // By name, since a kept build has its own copy of the class.
    if (error instanceof Unauthorized || (error instanceof Error && error.name === 'MalformedReview')) {
      const { status, message } = error as MalformedReview;
      const cluster = error instanceof Unauthorized ? error.cluster : undefined;
      writeLog(new Date(), { event: 'rejected', phase, cluster, build, status, cause: message }, { Rejections: 1 });
      return respond(status, JSON.stringify({ message }));
    }
    // A fault of the platform is a 5xx, so that the cluster's own failurePolicy decides.
    writeLog(new Date(), { event: 'fault', phase, build, cause: summarizeError(error) }, { Faults: 1 });
    return respond(500, JSON.stringify({ message: 'internal error' }));
  };

  // Policies are cut off by their own deadline, which gives a verdict where middy's timeout would give an error.
  return middy(decide as never, { timeoutEarlyInMillis: 0 }).onError((request) => {
    request.response = refuse(request.error);
  }) as unknown as Handler;
}

function respond(statusCode: number, body: string): Response {
  return { statusCode, headers: { 'content-type': 'application/json' }, body };
}
