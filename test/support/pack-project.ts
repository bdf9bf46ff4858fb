// A project with all that a team's machine lacks: Rego, live state, a registry and credentials.

import { hashCredential } from '../../lib/fleet/credentials.ts';
import { ruleFor } from './gatekeeper.ts';
import { clusterPolicy } from './kyverno.ts';
import { projectFolder } from './pratique.ts';

const IMAGE_POLICY = `import { defineValidation } from 'pratique';
export default defineValidation({ name: 'resolvable', match: { resources: ['pods'] }, calls: ['registries'],
  async validate({ object }, { images }) { await images.resolve(object.spec.containers[0].image); return []; } });`;

export const TOKEN_HASH = hashCredential('a'.repeat(40));

export function packProject(otherFiles = {}) {
  const state = { server: 'https://127.0.0.1:1/private-api', token: { env: 'PRIVATE_READER_TOKEN' } };
  const pinned = { message: 'Pin it', pattern: { spec: { containers: [{ image: '!*:latest' }] } } };
  return projectFolder(
    {
      clusters: [
        { name: 'prod', enforcement: 'deny', context: 'private-context', credentials: [{ url: TOKEN_HASH }], state },
        { name: 'dev', enforcement: 'audit', state },
      ],
      registries: [{ host: 'private-registry.example', credentials: { env: 'PRIVATE_LOGIN' } }],
      policies: [
        { name: 'pod-security', workloads: true },
        { name: 'unique-ingress-host' },
        { name: 'max-replicas', params: { max: 5 }, namespaceSelector: { matchLabels: { size: 'small' } } },
      ],
    },
    {
      'owner.yaml': ruleFor('owned', 'not input.review.object.metadata.labels.owner\n  msg := "name an owner"'),
      'pinned.yaml': clusterPolicy('pinned', { validate: pinned }),
      'resolvable.ts': IMAGE_POLICY,
    },
    otherFiles,
  );
}

export const podText = (labels) => `apiVersion: v1
kind: Pod
metadata: { name: web, namespace: shop, labels: ${JSON.stringify(labels)} }
spec:
  containers: [{ name: web, image: 'private-registry.example/web:1' }]
`;
