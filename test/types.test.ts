// The built package's types, as the compiler of a new project sees them.

import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scaffold } from '../infra/operate/init/scaffold.ts';
import { matchesSelector } from '../lib/index.ts';
import { ROOT } from './support/pratique.ts';
import { run } from './support/processes.ts';
import { scratch } from './support/scratch.ts';

const CURRENT = `import { type Deployment, matchesSelector, type NetworkPolicy, type Pod, type Service } from 'pratique';
declare const pod: Pod, deployment: Deployment, policy: NetworkPolicy, service: Service;

export const texts: (string | undefined)[] = [
  pod.spec.resources?.limits?.memory,
  pod.spec.volumes?.[0]?.image?.reference,
  pod.spec.resourceClaims?.[0]?.resourceClaimName,
  pod.spec.securityContext?.supplementalGroupsPolicy,
];
export const verdicts: boolean[] = [
  matchesSelector(deployment.spec.selector, pod.metadata.labels),
  matchesSelector(policy.spec.podSelector, pod.metadata.labels),
  matchesSelector({ matchLabels: service.spec.selector }, pod.metadata.labels),
];

// @ts-expect-error: no such field
pod.spec.resource;
// @ts-expect-error: not a number
export const memory: number | undefined = pod.spec.resources?.limits?.memory;
`;

/** Which fields are required, and which exist, is as 1.34's schema says. */
const EXACT = `import { type LabelSelector, matchesSelector, type NetworkPolicy, type Pod, type StatefulSet } from 'pratique';
declare const pod: Pod, set: StatefulSet, policy: NetworkPolicy, selector: LabelSelector;

// @ts-expect-error: may be absent
export const service: string = set.spec.serviceName;
// @ts-expect-error: may be absent
policy.spec.podSelector.matchLabels;
// @ts-expect-error: no such field
pod.spec.resourceClaims?.[0]?.source;
// @ts-expect-error: lacks the ip
pod.spec.hostAliases = [{ hostnames: ['a'] }];
export const ips: string[] = [...(pod.status?.podIPs ?? []), ...(pod.status?.hostIPs ?? [])].map(({ ip }) => ip);
export const kind: 'Pod' = pod.kind;
export const operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | undefined = selector.matchExpressions?.[0]?.operator;
pod.spec.restartPolicy = service;
matchesSelector(selector, policy.spec.podSelector?.matchLabels);
`;

test('the starter compiles, and the types describe Kubernetes 1.34', async () => {
  const app = scratch({ ...scaffold('*'), 'policies/current.ts': CURRENT, 'policies/exact.ts': EXACT });
  mkdirSync(join(app, 'node_modules'));
  symlinkSync(ROOT, join(app, 'node_modules/pratique'));
  symlinkSync(join(ROOT, 'node_modules/@types'), join(app, 'node_modules/@types'));
  const { code, output } = await run(join(ROOT, 'node_modules/.bin/tsc'), [], { cwd: app });
  assert.equal(code, 0, output);
});

test('a selector with an unknown operator matches nothing', () => {
  for (const operator of ['Gt', 'in', 'notin', '']) {
    for (const labels of [undefined, {}, { tier: '1' }, { tier: '2' }])
      assert.equal(matchesSelector({ matchExpressions: [{ key: 'tier', operator, values: ['1'] }] }, labels), false);
  }
});
