// gator's suites under `pratique test`, and Gatekeeper's objects under `pratique import`.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { assign, config, constraint, expansion, PODS, ruleFor, template } from '../../../support/gatekeeper.ts';
import { loadHandlers } from '../../../support/handlers.ts';
import { workload } from '../../../support/native.ts';
import { pratique, pratiqueOk, projectFolder } from '../../../support/pratique.ts';
import { useOpa } from '../../../support/rego.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';
import { scratch } from '../../../support/scratch.ts';
import { needs } from '../../../support/tools.ts';

useOpa();

const REGO = `violation[{"msg": sprintf("%v is %v", [c.name, input.parameters.word])}] { c := input.review.object.spec.containers[_]; not c.imagePullPolicy }
violation[{"msg": input.review.userInfo.username}] { input.review.operation == "UPDATE" }
violation[{"msg": name}] { data.inventory.namespace[_]["extensions/v1beta1"].Ingress[name] }`;

const SUITE = `kind: Suite
apiVersion: test.gatekeeper.sh/v1alpha1
metadata: { name: all }
tests:
  - name: plain
    template: template.yaml
    constraint: samples/a/constraint.yaml
    expansion: expansion.yaml
    cases:
      - name: no-defaults
        object: samples/two.yaml
        assertions:
          - violations: yes
          - { violations: 2, message: is loose$ }
          - { violations: 1, message: "(?i)^B " }
          - { violations: no, message: tight }
      - name: other-kind
        object: samples/ingress.yaml
        assertions: [{ violations: "no" }]
      - name: review
        object: samples/review.yaml
        assertions: [{ message: ^ana$ }]
      - name: inventory
        object: samples/two.yaml
        inventory: [samples/ingress.yaml]
        assertions: [{ violations: 3 }, { message: retired }]
      - name: expanded
        object: samples/deployment.yaml
        assertions: [{ violations: 1, message: '^\\[Implied by deployments\\] app' }]
      - name: wrong
        object: samples/two.yaml
        assertions: [{ violations: 1 }]
      - name: later
        skip: true
        object: absent.yaml
        assertions: [{ violations: 1 }]
  - name: selected
    template: template.yaml
    constraint: samples/b/constraint.yaml
    cases:
      - name: other-namespace
        object: samples/two.yaml
        inventory: [samples/namespace.yaml]
        assertions: [{ violations: no }]
      - name: unknown-namespace
        object: samples/two.yaml
        assertions: [{ message: missing Namespace }]
  - { name: refused, template: template.yaml, constraint: invalid.yaml, invalid: true }
  - { name: not-refused, template: template.yaml, constraint: samples/a/constraint.yaml, invalid: true }
`;

describe('moving from Gatekeeper', needs('opa'), () => {
  test("pratique test runs gator's suite, whose fixtures are no policies", async () => {
    const parameters = { word: 'loose' };
    const files = {
      'suite.yaml': SUITE,
      'template.yaml': template('Loose', REGO, { schema: { word: { type: 'string' } } }),
      'expansion.yaml': expansion('deployments', ['apps', 'Deployment'], 'spec.template', ['', 'Pod']),
      'invalid.yaml': constraint('Loose', 'bad', { parameters: { word: 1 } }),
      'samples/a/constraint.yaml': constraint('Loose', 'loose', { match: PODS, parameters }),
      'samples/b/constraint.yaml': constraint('Loose', 'loose', {
        match: { namespaceSelector: { matchLabels: { a: 'b' } } },
        parameters,
      }),
      'samples/two.yaml': pod('web', { spec: { containers: [{ name: 'a' }, { name: 'b' }] } }),
      'samples/ingress.yaml': {
        apiVersion: 'extensions/v1beta1',
        kind: 'Ingress',
        metadata: { name: 'retired', namespace: 'x' },
      },
      'samples/namespace.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } },
      'samples/deployment.yaml': workload('Deployment', pod().spec),
      'samples/review.yaml': {
        apiVersion: 'admission.k8s.io/v1beta1',
        kind: 'AdmissionReview',
        request: { operation: 'UPDATE', userInfo: { username: 'ana' }, object: pod() },
      },
    };
    const { code, stdout, stderr } = await pratique(['test', '--project', projectFolder({}, files)]);
    assert.deepEqual(stdout.match(/(?<=^FAIL \S+ ).*/gm), ['plain/wrong', 'not-refused'], stdout + stderr);
    assert.match(stdout, /expected 1 violation, and found 2\n +violation: a is loose\n/);
    assert.match(stdout, /8 passed, 2 failed, 1 skipped/);
    assert.equal(code, 1);
    assert.doesNotMatch(stderr, /is not used/);
  });

  test('a suite that was saved as UTF-16 runs, and one in another encoding is named', async () => {
    const suite = `# Zoë's
apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
tests:
  - name: a
    template: ../policies/template.yaml
    constraint: ../policies/constraint.yaml
    cases: [{ name: b, object: pod.yaml, assertions: [{ violations: yes }] }]
`;
    const [never, everywhere] = ruleFor('never', 'msg := "no"');
    const testWith = (bytes) =>
      pratique([
        'test',
        '--project',
        projectFolder(
          {},
          { 'template.yaml': never, 'constraint.yaml': everywhere },
          { 'suites/suite.yaml': bytes, 'suites/pod.yaml': pod() },
        ),
      ]);
    assert.match((await testWith(Buffer.from(`\ufeff${suite}`, 'utf16le'))).output, /1 passed, 0 failed/);
    assert.match((await testWith(Buffer.from(suite, 'latin1'))).output, /suite\.yaml.*is not UTF-8 text/s);
  });

  test("import takes a cluster's objects, and its Config spares namespaces in that cluster alone", async () => {
    const sparing = (name) => config({ match: [{ excludedNamespaces: [name], processes: ['*'] }] });
    const served = (object) => ({
      ...object,
      metadata: { ...object.metadata, uid: 'u', resourceVersion: '1' },
      status: { byPod: [] },
    });
    const shared = [...ruleFor('never', 'msg := "no"'), assign('marks', 'spec.hostname', 'marked')];
    const tenants = { ...sparing('default'), metadata: { name: 'config', namespace: 'tenant' } };
    const dumps = scratch({
      'a.yaml': [...shared, ...ruleFor('calls', 'msg := http.send({}).body'), sparing('spared'), tenants].map(served),
      'b.yaml': shared.map(served),
    });
    const folder = projectFolder({ clusters: ['a', 'b'].map((name) => ({ name, enforcement: 'deny' })) });
    const take = (cluster) => [
      'import',
      '--project',
      folder,
      '--cluster',
      cluster,
      '-f',
      join(dumps, `${cluster}.yaml`),
    ];
    const { output } = await pratique(take('a'));
    assert.match(output, /cannot run the built-in function http\.send/);
    assert.match(output, /--exceptions-from tenant/);
    await pratiqueOk(take('b'));
    const { post } = await loadHandlers(folder);
    const outcome = async (cluster, namespace) => {
      const review = reviewOf(pod('web', { metadata: { namespace } }));
      return [
        (await post(`/validate/${cluster}`, review)).response.allowed,
        (await post(`/mutate/${cluster}`, review)).patch?.length,
      ];
    };
    assert.deepEqual(await outcome('a', 'default'), [false, 1]);
    assert.deepEqual(await outcome('a', 'spared'), [true, undefined]);
    assert.deepEqual(await outcome('b', 'spared'), [false, 1]);
  });
});
