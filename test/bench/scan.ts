// A scheduled scan by the reconcile bundle, in a process of its own. This process stands in for the API server and S3.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';
import { buildReconciler } from '../../infra/project/handlers.ts';
import { loadProject } from '../../infra/project/load.ts';
import { projectFolder } from '../support/pratique.ts';
import { run } from '../support/processes.ts';
import { scratch } from '../support/scratch.ts';
import { REVIEW } from './projects.ts';
import { RULES, validations } from './rules.ts';

// On Linux a child's maxRSS starts from its parent's, which serves the Pods here.
const SCRIPT = `import { existsSync, readFileSync } from 'node:fs';
  const status = () => (existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '');
  const peakKb = () => /VmHWM:\\s*(\\d+)/.exec(status())?.[1] ?? process.resourceUsage().maxRSS;
  const { handler } = await import('./reconcile.mjs');
  const began = performance.now();
  await handler({ Records: [{ messageId: 'a', body: '{"cluster":"test","task":"scan"}' }] });
  console.error(JSON.stringify({ ms: performance.now() - began, peakMb: (peakKb() * 1024) / 1e6 }));`;

/** Every tenth breaks a rule, and each is a workload of its own. */
function podNumber(index) {
  const { object } = JSON.parse(REVIEW).request;
  Object.assign(object.metadata, { name: `web-${index}`, uid: `uid-${index}`, ownerReferences: undefined });
  if (index % 10 === 0) Object.values<any>(RULES)[0].spoil(object.spec.containers[1]);
  return object;
}

function answerFor({ pathname, searchParams }, count) {
  const pods = { name: 'pods', kind: 'Pod', namespaced: true, verbs: ['list', 'create'] };
  if (pathname === '/apis') return { groups: [] };
  if (pathname === '/api/v1') return { resources: [pods] };
  if (pathname !== '/api/v1/pods') return { items: [] };
  const first = Number(searchParams.get('continue'));
  const next = Math.min(first + Number(searchParams.get('limit')), count);
  const items = Array.from({ length: next - first }, (_, offset) => podNumber(first + offset));
  return { items, metadata: { continue: next < count ? String(next) : '' } };
}

export async function measureScan() {
  let count, record;
  const authority = await createAuthority();
  const api = createSecureServer(await issueCertificate(authority, ['127.0.0.1']), (request, response) => {
    response.end(JSON.stringify(answerFor(new URL(request.url, 'https://api'), count)));
  });
  const bucket = createServer(async (request, response) => {
    if (request.method === 'GET') return response.writeHead(404).end('<Code>NoSuchKey</Code>');
    record = JSON.parse(await text(request));
    response.end();
  });
  const [apiPort, bucketPort] = await Promise.all(
    [api, bucket].map(async (server) => {
      await once(server.listen(0, '127.0.0.1').unref(), 'listening');
      return (server.address() as any).port;
    }),
  );
  const state = { server: `https://127.0.0.1:${apiPort}`, caFile: 'ca.pem', token: { env: 'TOKEN' } };
  const sections = { background: { scanHours: 1 }, clusters: [{ name: 'test', enforcement: 'deny', state }] };
  const project = await loadProject(
    projectFolder(sections, { 'rules.yaml': validations(10) }, { 'ca.pem': authority.cert }),
  );
  const cwd = scratch({ 'reconcile.mjs': await buildReconciler(project, 'bench') });
  const keys = { AWS_ACCESS_KEY_ID: 'testing', AWS_SECRET_ACCESS_KEY: 'testing', AWS_REGION: 'us-east-1' };
  const env = {
    ...keys,
    TOKEN: 'token',
    AWS_ENDPOINT_URL: `http://127.0.0.1:${bucketPort}`,
    PRATIQUE_SCAN_BUCKET: 'scans',
  };

  const scanOf = async (objects) => {
    count = objects;
    const { stderr } = await run(process.execPath, ['--input-type=module', '-e', SCRIPT], { cwd, env });
    assert.deepEqual([record.causes, record.counts.objects, record.findings.length], [[], objects, objects / 10]);
    return { ...JSON.parse(stderr), findings: record.findings.length };
  };
  return { small: await scanOf(2000), large: await scanOf(20_000) };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(await measureScan());
