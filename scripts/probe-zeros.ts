// OpenAPI does not say which fields are pointers, whose zero the API server keeps. So it is sent an object of each kind
// with every scalar at zero, and a webhook sees which of them are left.

import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createAuthority, issueCertificate } from '../infra/operate/serve/certificates.ts';
import type { KindTable } from '../lib/kubernetes/registry/kinds.ts';
import { collectionPath } from '../lib/kubernetes/resources.ts';
import { resolveShape, type ShapeRef, type Shapes } from '../lib/kubernetes/shape.ts';
import { eventually } from '../test/support/processes.ts';
import type { Plane } from './published-schemas.ts';

type Fields = Record<string, unknown>;
const ZEROS: Fields = { string: '', integer: 0, number: 0, boolean: false };

function zeroOf(ref: ShapeRef, shapes: Shapes, outer: ShapeRef[] = []): unknown {
  const shape = resolveShape(ref, shapes);
  if (typeof shape === 'string') return ZEROS[shape];
  if (outer.includes(ref) || 'map' in shape) return undefined;
  if ('list' in shape) return [zeroOf(shape.list, shapes, outer) ?? []].flat();
  const fields = Object.entries(shape.fields).filter(([name]) => name !== 'managedFields');
  return Object.fromEntries(fields.map(([name, field]) => [name, zeroOf(field, shapes, [...outer, ref])]));
}

function mark(sent: Fields | undefined, seen: Fields | undefined, ref: ShapeRef, shapes: Shapes): void {
  const shape = resolveShape(ref, shapes);
  if (!sent || !seen || typeof shape === 'string' || 'map' in shape) return;
  const members = 'list' in shape ? { 0: shape.list } : shape.fields;
  for (const [name, field] of Object.entries(members)) {
    if (typeof sent[name] === 'object') mark(sent[name] as Fields, seen[name] as Fields, field, shapes);
    else if (
      'fields' in shape &&
      sent[name] === ZEROS[String(field)] &&
      sent[name] !== undefined &&
      seen[name] !== sent[name]
    ) {
      shape.omitEmpty = [...new Set([...(shape.omitEmpty ?? []), name])].sort();
    }
  }
}

export async function markOmitted(plane: Plane, { kinds, shapes }: KindTable): Promise<void> {
  const authority = await createAuthority();
  let seen: Fields | undefined;
  const server = createServer(await issueCertificate(authority, ['127.0.0.1']), async (incoming, answer) => {
    const { request, ...review } = (await json(incoming)) as {
      request: { uid: string; object: Fields; dryRun: boolean };
    };
    if (request.dryRun) seen = request.object;
    answer.setHeader('content-type', 'application/json');
    answer.end(JSON.stringify({ ...review, response: { uid: request.uid, allowed: !request.dryRun } }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const webhook = {
    name: 'probe.pratique.internal',
    clientConfig: {
      url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      caBundle: btoa(authority.cert),
    },
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE'] }],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  const configurations = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
  await plane.api('POST', configurations, { metadata: { name: 'probe' }, webhooks: [webhook] });
  await eventually(async () => {
    await plane.api('POST', '/api/v1/namespaces?dryRun=All', { metadata: { name: 'probe' } });
    if (!seen) throw new Error('the webhook is not called');
  });

  for (const kind of kinds.filter(({ resource }) => !resource.includes('/'))) {
    const sent = { ...(zeroOf(kind.shape, shapes) as Fields), apiVersion: kind.apiVersion, kind: kind.kind };
    seen = undefined;
    const { body } = await plane.api(
      'POST',
      `${collectionPath(kind, kind.namespaced ? 'default' : undefined)}?dryRun=All`,
      sent,
    );
    if (seen) mark(sent, seen, kind.shape, shapes);
    else console.error(`not probed: ${kind.kind}: ${String(body?.message).slice(0, 100)}`);
  }
  server.close();
}
