import { type Deployment, defineValidation } from 'pratique';

export default defineValidation<Deployment>({
  name: 'require-owner',
  match: { apiGroups: ['apps'], resources: ['deployments'] },
  // Where this CEL holds, a cluster with a prefilter need not ask.
  skipWhen: "object.metadata.labels.owner != ''",
  *validate({ object }) {
    if (!object.metadata.labels?.owner) yield { field: 'metadata.labels.owner', message: 'must name the owning team' };
  },
});
