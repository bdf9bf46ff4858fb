import { relationNeeds } from '../../../lib/authorization/node-relations.ts';
import { callOf, clustersWithoutState, type Mode } from './mode.ts';

export const nodeMode: Mode = {
  load(entry, context) {
    const stateless = clustersWithoutState(context);
    if (stateless) {
      context.diagnostics.warn(
        entry.at(),
        `Node gives no opinion on Secrets, ConfigMaps, claims and volumes in ${stateless}`,
        'give the cluster a "state", from which it learns the pods of each node',
      );
    }
    return { emit: callOf('node', 'nodeAuthorizer'), reads: relationNeeds() };
  },
};
