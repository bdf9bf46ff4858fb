// What a compliant Pod costs a real API server, and how long it waits, with a call and with the prefilter.

import assert from 'node:assert/strict';
import { Agent } from 'node:https';
import { connect, createServer } from 'node:net';
import { parseAllDocuments } from 'yaml';
import { startControlPlane } from '../support/control-plane.ts';
import { call } from '../support/https.ts';
import { TYPICAL_RULES } from '../support/kyverno.ts';
import { projectFolder, startServe } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { median } from '../support/statistics.ts';
import { REVIEW } from './projects.ts';
import { validations } from './rules.ts';
import { cpuTime, SERVERS_CA, startOpa } from './servers.ts';
import { TEN_TEMPLATES } from './templates.ts';

const ROUND_TRIP_MS = 30;

/** Seven in native CEL, seven of Kyverno's patterns and conditions, and six in Rego, of those that need no arithmetic. */
export const POLICIES = [
  ...validations(7),
  ...TYPICAL_RULES.slice(0, 7).map(({ policy }) => renamed(policy, 'kyverno')),
  ...[...TEN_TEMPLATES.slice(4, 12), ...TEN_TEMPLATES.slice(16)].map((each) =>
    each.kind === 'ConstraintTemplate' ? each : renamed(each, 'rego'),
  ),
];

function renamed(document, prefix) {
  return { ...document, metadata: { name: `${prefix}-${document.metadata.name}` } };
}

/** Hands each chunk on after half a round trip. */
async function startDistance(port) {
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('data', (chunk) => setTimeout(() => to.write(chunk), ROUND_TRIP_MS / 2));
      from.on('error', () => to.destroy()).on('close', () => to.destroy());
    }
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return server.unref();
}

/** Each side has a namespace, which its webhooks alone select. `sample` gives the CPU and the median wait of some writes, in µs. */
export async function startPrefilterSides(policies = POLICIES) {
  const clusters = ['call', 'prefilter'].map((name) => ({
    name,
    enforcement: 'deny',
    prefilter: name === 'prefilter',
  }));
  const folder = projectFolder({ clusters, policies: [{ name: 'pod-security' }] }, { 'policies.yaml': policies });
  const [plane, served, opa] = await Promise.all([startControlPlane(), startServe(folder), startOpa()]);
  const distance = await startDistance(Number(served.port));
  const entriesOf = async (cluster) =>
    parseAllDocuments(await served.manifests(cluster)).flatMap((each) => each.toJS().webhooks ?? []);
  const [called, filtered] = [await entriesOf('call'), await entriesOf('prefilter')];
  const afar = (entries) =>
    entries.map((entry) => {
      const url = entry.clientConfig.url.replace(`:${served.port}`, `:${(distance.address() as any).port}`);
      return { ...entry, clientConfig: { ...entry.clientConfig, url } };
    });
  const sides = {
    call: called,
    prefilter: filtered,
    'far-call': afar(called),
    'far-prefilter': afar(filtered),
    opa: [{ ...called[0], matchConditions: [], clientConfig: { url: opa.url, caBundle: btoa(SERVERS_CA) } }],
    none: [],
  };
  for (const name in sides) await plane.api('POST', '/api/v1/namespaces', { metadata: { name } });
  const webhooks = Object.entries<any[]>(sides).flatMap(([side, entries]) =>
    entries.map((entry) => ({
      ...entry,
      name: `${side}.${entry.name}`,
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': side } },
    })),
  );
  const configuration = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'bench' },
    webhooks,
  };
  const made = await plane.api(
    'POST',
    '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations',
    configuration,
  );
  assert.equal(made.status, 201, made.text);

  const { metadata, spec } = JSON.parse(REVIEW).request.object;
  const pod = { metadata: { name: 'web', labels: metadata.labels, annotations: metadata.annotations }, spec };
  const agent = new Agent({ keepAlive: true, maxSockets: 1, ca: plane.ca });
  const create = (side, body = pod) =>
    call(`${plane.url}/api/v1/namespaces/${side}/pods?dryRun=All`, {
      agent,
      body,
      headers: { authorization: 'Bearer token-admin' },
    });
  const spoilt = structuredClone(pod);
  Object.assign(spoilt.spec.containers[0].securityContext, { privileged: true, allowPrivilegeEscalation: true });
  for (const side of Object.keys(sides).slice(0, -1))
    await eventually(async () => assert.match((await create(side, spoilt)).text, /denied the request/));

  return {
    calls: () => served.log().filter(({ cluster }) => cluster === 'prefilter').length,
    async sample(side, count) {
      const waits = [];
      const before = cpuTime(plane.pid());
      while (waits.length < count) {
        const began = performance.now();
        const { status, text } = await create(side);
        waits.push((performance.now() - began) * 1000);
        assert.equal(status, 201, text);
      }
      return { cpu: (cpuTime(plane.pid()) - before) / 1000 / count, wait: median(waits) };
    },
    stop: () => Promise.all([plane.stop(), served.stop(), opa.stop()]),
  };
}
