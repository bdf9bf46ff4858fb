// What the objects become is compared with a real API server in test/e2e. This is about what users are told.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { freezeJson } from '../../../../lib/json/json.ts';
import { completeForValidation, prepareObject, servedAs } from '../../../../lib/kubernetes/registry/index.ts';
import { builtInKinds } from '../../../../lib/kubernetes/registry/kinds.ts';
import { fuzzSettings } from '../../../fuzz/settings.ts';
import { pod } from '../../../support/reviews.ts';

const withContainer = (container) => pod('web', { spec: { containers: [{ name: 'app', ...container }] } });
const messages = (findings) => findings.map(({ message }) => message);

test('an unknown field is dropped, with its path and a suggestion', () => {
  const { object, warnings }: any = prepareObject(freezeJson(withContainer({ securitycontext: { privileged: true } })));
  assert.equal(object.spec.containers[0].securitycontext, undefined);
  assert.deepEqual(warnings, [
    {
      path: ['spec', 'containers', 0, 'securitycontext'],
      message: 'unknown field "spec.containers[0].securitycontext" is dropped: did you mean "securityContext"?',
    },
  ]);
});

test('every value that the server cannot read is an error that does not quote it', () => {
  const container = { env: [{ name: 'PORT', value: 80 }], args: 'run', resources: { limits: { memory: '1GB' } } };
  assert.deepEqual(messages(prepareObject(withContainer(container)).errors), [
    'spec.containers[0].env[0].value must be text, not a number: put it in quotes',
    'spec.containers[0].args must be a list',
    'spec.containers[0].resources.limits.memory must be a quantity such as 500m or 1Gi',
  ]);
  const secret = { apiVersion: 'v1', kind: 'Secret', data: { password: 'hunter2!' } };
  assert.deepEqual(messages(prepareObject(secret).errors), ['data.password must be base64 text']);
});

test('a kind without a CRD keeps all but its metadata as written', () => {
  const widget = {
    apiVersion: 'example.com/v1',
    kind: 'Pod',
    metadata: { name: 'a', labels: {} },
    spec: { a: [], b: null },
  };
  assert.equal(servedAs(widget.apiVersion, widget.kind, [null, { spec: {} }]), undefined);
  assert.deepEqual(prepareObject(widget).object, { ...widget, metadata: { name: 'a' } });
});

test('any manifest is prepared and completed without a crash', () => {
  const names = new Set(Object.values<any>(builtInKinds().shapes).flatMap(({ fields }) => Object.keys(fields ?? {})));
  const key = fc.oneof(
    fc.constantFrom('spec', 'metadata', 'template', 'containers', '__proto__'),
    fc.constantFrom(...names),
  );
  const { value } = fc.letrec((again) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.jsonValue({ maxDepth: 0 }),
      fc.array(again('value'), { maxLength: 2 }),
      fc.dictionary(key, again('value')),
    ),
  }));
  fc.assert(
    fc.property(fc.constantFrom(...builtInKinds().kinds), fc.dictionary(key, value), ({ apiVersion, kind }, body) => {
      const { object } = prepareObject({ ...body, apiVersion, kind });
      const created = completeForValidation(object, null, new Date());
      assert.equal(completeForValidation(object, created, new Date()).metadata.uid, created.metadata.uid);
    }),
    fuzzSettings(),
  );
});
