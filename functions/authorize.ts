import { authorizers, fleet } from 'pratique:project';
import { authorizationRoute } from './authorization.ts';
import { createHandler, type Handler } from './edge.ts';
import type { Route } from './route.ts';

export const route: Route = authorizationRoute(fleet, authorizers);
export const handler: Handler | undefined = PRATIQUE_ROUTING && createHandler(fleet, route, PRATIQUE_ROUTING);
