import { fleet } from 'pratique:project';
import { mutate } from '../lib/admission/mutate.ts';
import { admissionRoute } from './admission.ts';
import { createHandler, type Handler } from './edge.ts';
import type { Route } from './route.ts';

export const route: Route = admissionRoute(fleet, 'mutate', mutate);
export const handler: Handler | undefined = PRATIQUE_ROUTING && createHandler(fleet, route, PRATIQUE_ROUTING);
