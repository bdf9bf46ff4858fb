// In place of validate.ts, for a project whose reconcile function generates.

import { fleet, preview } from 'pratique:project';
import { validate } from '../lib/admission/validate.ts';
import { admissionRoute } from './admission.ts';
import { createHandler, type Handler } from './edge.ts';
import { withHints } from './reconcile-hints.ts';
import type { Route } from './route.ts';

export const route: Route = withHints(admissionRoute(fleet, 'validate', validate, preview));
export const handler: Handler | undefined = PRATIQUE_ROUTING && createHandler(fleet, route, PRATIQUE_ROUTING);
