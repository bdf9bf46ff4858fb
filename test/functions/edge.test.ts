import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { before, describe, test } from 'node:test';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { MAX_NESTING } from '../../lib/kubernetes/limits.ts';
import { loadHandlers } from '../support/handlers.ts';
import { projectFolder } from '../support/pratique.ts';
import { CAPTURED_ADMISSION_REVIEWS, capturedReview, pod, reviewOf } from '../support/reviews.ts';
import { EVERYTHING, mutation, refuser, validation } from '../support/sample-policies.ts';

describe('reviews', () => {
  let handlers;
  before(async () => {
    const settings = { match: EVERYTHING, more: "failurePolicy: 'Ignore'," };
    const policies = {
      'v.ts': validation('v', "*validate({ name }) { if (name !== 'fine') yield { message: 'seen' }; }", settings),
      'm.ts': mutation(
        'm',
        "mutate({ object }) { if (object?.metadata) (object.metadata.labels ??= {}).seen = 'yes'; }",
        settings,
      ),
    };
    handlers = await loadHandlers(
      projectFolder(
        {
          clusters: [
            { name: 'test', enforcement: 'deny' },
            { name: 'trial', enforcement: 'warn' },
          ],
        },
        policies,
      ),
    );
  });

  test('each captured review gets a well-formed answer under a wildcard policy', async () => {
    assert.ok(CAPTURED_ADMISSION_REVIEWS.length > 60);
    for (const name of CAPTURED_ADMISSION_REVIEWS) {
      const text = capturedReview(name);
      const { apiVersion, kind, request } = JSON.parse(text);
      const [validated, mutated] = [await handlers.validate(text), await handlers.mutate(text)];
      for (const { status, body } of [validated, mutated]) {
        assert.deepEqual(
          [status, body.apiVersion, body.kind, body.response.uid],
          [200, apiVersion, kind, request.uid],
          name,
        );
      }
      assert.deepEqual([validated.response.allowed, validated.response.patch], [false, undefined], name);
      const hasPatch = Boolean(request.object?.metadata);
      assert.deepEqual(
        [mutated.response.allowed, Boolean(mutated.patch), mutated.response.patchType],
        [true, hasPatch, hasPatch ? 'JSONPatch' : undefined],
        name,
      );
    }
  });

  test('a body that is no review gets 400 with the cause', async () => {
    const changed = (request) => reviewOf(pod(), request);
    const cases = [
      ['', /the body is empty/],
      ['{"kind":', /not JSON/],
      ['null', /kind must be AdmissionReview/],
      [capturedReview('sar-v1-get'), /kind must be AdmissionReview/],
      [{ ...changed({}), apiVersion: 'admission.k8s.io/v2' }, /apiVersion must be/],
      [{ ...changed({}), request: undefined }, /request is missing/],
      [changed({ uid: undefined }), /request\.uid is missing/],
      [changed({ operation: 'PATCH' }), /request\.operation/],
      [changed({ resource: { version: 'v1' } }), /request\.resource\.resource/],
      [changed({ object: [] }), /request\.object must be an object/],
    ];
    for (const [body, cause] of cases) {
      const answer = await handlers.validate(body);
      assert.equal(answer.status, 400);
      assert.match(answer.body.message, cause);
    }
  });

  const nested = (levels) =>
    JSON.stringify(reviewOf({ ...pod('fine'), spec: 'HERE' })).replace(
      '"HERE"',
      '['.repeat(levels - 1) + ']'.repeat(levels - 1),
    );
  const sized = (bytes) =>
    JSON.stringify(reviewOf({ ...pod('fine', { metadata: { finalizers: ['a/b'] } }), spec: 'x'.repeat(bytes) }));

  test('a review at the limits is judged', async () => {
    for (const body of [nested(MAX_NESTING), sized(3_070_000)]) {
      assert.equal((await handlers.validate(body)).response.allowed, true);
      assert.equal((await handlers.mutate(body)).patch.length, 1);
    }
  });

  test('a review past a limit is a violation, even of a policy that ignores errors', async () => {
    for (const [body, cause] of [
      [nested(MAX_NESTING + 1), /limit of 512 levels/],
      [nested(10_000), /nests deeper/],
      [sized(3_090_000), /limit of 3080192/],
    ]) {
      for (const route of ['validate', 'mutate']) {
        assert.match((await handlers.post(`/${route}/test`, body)).response.status.message, cause);
        const { response } = await handlers.post(`/${route}/trial`, body);
        assert.equal(response.allowed, true);
        assert.match(response.warnings[0], cause);
      }
    }
  });

  test('fault: dry run: the same verdict, marked in the one log line, which carries its metrics', async () => {
    const { response, log, logText } = await handlers.validate(capturedReview('configmap-create-dryrun.validating'));
    assert.equal(logText.split('\n').length, 2);
    assert.deepEqual(
      [response.allowed, log.verdict, log.dryRun, log.cluster, log.kind],
      [false, 'denied', true, 'test', 'ConfigMap'],
    );
    const [{ Dimensions, Metrics }] = log._aws.CloudWatchMetrics;
    assert.deepEqual(
      Metrics.map(({ Name }) => Name),
      ['durationMs', 'Denials'],
    );
    for (const { Name } of Metrics) assert.equal(typeof log[Name], 'number');
    assert.deepEqual(
      Dimensions.flat().map((name) => log[name]),
      ['local'],
    );
  });

  test('fault: no name yet: the log names the prefix', async () => {
    const text = capturedReview('pod-create-generatename.mutating');
    assert.equal((await handlers.mutate(text)).log.name, JSON.parse(text).request.object.metadata.generateName);
  });

  test('with no authorizers, authorize has no opinion, in the version that was asked', async () => {
    for (const version of ['v1', 'v1beta1']) {
      const { body } = await handlers.post('/authorize/test', capturedReview(`sar-${version}-get`));
      assert.deepEqual(
        [body.apiVersion, body.status.allowed, Boolean(body.status.denied)],
        [`authorization.k8s.io/${version}`, false, false],
      );
    }
  });
});

test('each credential opens its own cluster, in its own place, and nothing else', async () => {
  const authority = await createAuthority();
  const [mine, sameName] = [await issueCertificate(authority, ['a']), await issueCertificate(authority, ['a'])];
  const credentials = [
    { url: hashCredential('u') },
    { bearer: hashCredential('old') },
    { bearer: hashCredential('b') },
    { clientCertificate: hashCredential(new X509Certificate(mine.cert).raw) },
  ];
  const clusters = [
    { name: 'a', enforcement: 'deny', credentials },
    { name: 'b', enforcement: 'deny', credentials: [{ url: hashCredential('other') }] },
    { name: 'open', enforcement: 'deny' },
  ];
  const { post } = await loadHandlers(projectFolder({ clusters }, { 'a.ts': refuser('a') }));
  const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });
  const certificate = ({ cert }) => ({ requestContext: { authentication: { clientCert: { clientCertPem: cert } } } });
  const ask = (path, event = {}, host = undefined) =>
    post(path, path.startsWith('/authorize') ? capturedReview('sar-v1-get') : reviewOf(pod()), event, host);

  const accepted = [
    ['/validate/a/u'],
    ['/mutate/a/u'],
    ['/validate/a', bearer('old')],
    ['/authorize/a', bearer('b')],
    ['/authorize/a', certificate(mine)],
    ['/validate/open'],
  ];
  for (const [path, event] of accepted) assert.equal((await ask(path, event)).status, 200, path);

  const unknown = await ask('/validate/nobody/u');
  assert.equal(unknown.status, 401);
  const refused = [
    ['/validate/a'],
    ['/validate/b/u'],
    ['/validate/a/b'],
    ['/validate/a', bearer('u')],
    ['/validate/a', bearer(hashCredential('b'))],
    ['/validate/b', certificate(mine)],
    ['/validate/a', certificate(sameName)],
    ['/authorize/a/u'],
    ['/validate/__proto__'],
    ['/validate/open', {}, {}],
  ];
  for (const [path, event, host] of refused) {
    const { status, body } = await ask(path, event, host);
    assert.deepEqual([status, body], [401, unknown.body], path);
  }
});
