import { fleet, preview } from 'pratique:project';
import { validate } from '../lib/admission/validate.ts';
import { admissionRoute } from './admission.ts';
import { createHandler, type Handler } from './edge.ts';
import type { Route } from './route.ts';

export const route: Route = admissionRoute(fleet, 'validate', validate, preview);
export const handler: Handler | undefined = PRATIQUE_ROUTING && createHandler(fleet, route, PRATIQUE_ROUTING);
