import { background, fleet, scopes } from 'pratique:project';
import { createReconciler, type Reconciler } from './reconcile-jobs.ts';

export const handler: Reconciler = createReconciler(fleet, background, scopes);
