// Kyverno's ways of asking about images, through the bundles. No Kyverno was run: the verdicts follow its source.

import assert from 'node:assert/strict';
import { createPublicKey, X509Certificate } from 'node:crypto';
import { after, describe, test } from 'node:test';
import jsonPatch from 'fast-json-patch';
import { inspectImage } from '../../../infra/operate/verify/inspect.ts';
import { instantiate } from '../../../infra/project/instantiate.ts';
import { fixture, IDENTITY, ISSUER, podWith, SBOM, SLSA, startSignedRegistry } from '../../support/images.ts';
import { resources, ruleException } from '../../support/kyverno.ts';
import { workload } from '../../support/native.ts';
import { reviewOf } from '../../support/reviews.ts';
import { loadVerifier } from './harness.ts';

const registry = await startSignedRegistry();
const { host, tagged, pinned, digest } = registry;
after(registry.stop);
registry.intercept = ({ url }, response) => url.includes('/down/') && Boolean(response.writeHead(507).end());

const [GOOD, OTHER, ROOT] = ['good.pub', 'other.pub', 'trusted-root.generated.json'].map(fixture);
const root = JSON.parse(ROOT);
const bytes = ({ rawBytes }) => Buffer.from(rawBytes, 'base64');
const keyOf = ([{ publicKey }]) =>
  createPublicKey({ key: bytes(publicKey), format: 'der', type: 'spki' }).export({ type: 'spki', format: 'pem' });
const chainOf = ([{ certChain }]) => certChain.certificates.map((each) => new X509Certificate(bytes(each))).join('');

/** Each policy, or list of them, gets a cluster of its own in one project. */
async function load(byCluster, others = []) {
  const named = Object.entries<any>(byCluster).flatMap(([cluster, policies]) =>
    [policies]
      .flat()
      .map((policy, index) => ({ cluster, policy: { ...policy, metadata: { name: `${cluster}-${index}` } } })),
  );
  const { post, project } = await loadVerifier(
    {
      clusters: Object.keys(byCluster).map((name) => ({ name, enforcement: 'deny', labels: { name } })),
      registries: [{ host, insecure: true }],
      policies: named.map(({ cluster, policy }) => ({
        name: policy.metadata.name,
        clusterSelector: { matchLabels: { name: cluster } },
      })),
    },
    { 'all.yaml': [...named.map(({ policy }) => policy), ...others] },
  );
  /** Both phases. Gives the object as it would be stored, and the refusal or "allowed". */
  const admit = async (cluster, given, more = {}) => {
    const mutation = await post(`/mutate/${cluster}`, reviewOf(given, more));
    const object = jsonPatch.applyPatch(structuredClone(given), mutation.patch ?? []).newDocument;
    const { response } = mutation.response.allowed
      ? await post(`/validate/${cluster}`, reviewOf(object, more))
      : mutation;
    return { object, response, said: response.allowed ? 'allowed' : response.status.message };
  };
  return { admit, project };
}

const YES = /^allowed$/;

/** Each case is a cluster, its images by name or in full, and the answer. */
function answers(admit, cases) {
  for (const [cluster, names, answer] of cases) {
    test(`${cluster}: ${names}`, async () => {
      const images = [names].flat().map((name) => (name.includes(':') ? name : tagged(name)));
      assert.match((await admit(cluster, podWith(...images))).said, answer);
    });
  }
}

const rulePolicy = (rule, spec = {}) => ({
  apiVersion: 'kyverno.io/v1',
  kind: 'ClusterPolicy',
  spec: { ...spec, rules: [{ name: 'check', match: { any: [{ resources: { kinds: ['Pod'] } }] }, ...rule }] },
});
const verifying = (entry, rule = {}, spec = {}) =>
  rulePolicy({ verifyImages: [{ imageReferences: [`${host}/*`], failureAction: 'Enforce', ...entry }], ...rule }, spec);
const key = (publicKeys, more = {}) => ({ keys: { publicKeys, rekor: { ignoreTlog: true } }, ...more });
const by = (...entries) => ({ attestors: [{ entries }] });
const keyless = (identity) => ({
  keyless: {
    ...identity,
    roots: chainOf(root.certificateAuthorities),
    rekor: { url: root.tlogs[0].baseUrl, pubkey: keyOf(root.tlogs) },
    ctlog: { pubkey: keyOf(root.ctlogs) },
  },
});
const builtBy = (value) => ({
  attestations: [
    {
      type: SLSA,
      ...by(key(GOOD)),
      conditions: [{ all: [{ key: '{{ runDetails.builder.id }}', operator: 'Equals', value }] }],
    },
  ],
});

describe('verifyImages and imageRegistry', async () => {
  const { admit } = await load(
    {
      key: verifying(by(key(GOOD))),
      audit: verifying({ ...by(key(GOOD)), failureAction: 'Audit', mutateDigest: false }),
      ignore: verifying(by(key(GOOD)), {}, { webhookConfiguration: { failurePolicy: 'Ignore' } }),
      all: verifying(by(key(GOOD + OTHER))),
      any: verifying({ attestors: [{ count: 1, entries: [key(OTHER), { attestor: { entries: [key(GOOD)] } }] }] }),
      annotated: verifying(by(key(GOOD, { annotations: { env: 'prod' } }))),
      logged: verifying({ image: `${host}/*`, imageReferences: [], key: GOOD }),
      tags: verifying({
        ...by(key(GOOD)),
        imageReferences: [`${host}/*:v1`],
        skipImageReferences: [`${host}/legacy-*:v1`],
      }),
      unpinned: verifying({ ...by(key(GOOD)), mutateDigest: false }),
      variable: verifying(by(key('{{ keys.data.release }}')), {
        context: [{ name: 'keys', configMap: { name: 'keys', namespace: 'default' } }],
      }),
      empty: verifying(by(key("{{ request.object.metadata.labels.none || '' }}"))),
      keyless: verifying(by(keyless({ subject: 'https://ci.test/*/main', issuer: ISSUER }))),
      regexp: verifying(by(keyless({ subjectRegExp: '(?i)ACME.*main$', issuerRegExp: 'issuer' }))),
      workflow: verifying(
        by(keyless({ subject: IDENTITY, issuer: ISSUER, additionalExtensions: { githubWorkflowName: 'release' } })),
      ),
      chain: verifying(
        by({
          certificates: {
            certChain: chainOf(root.certificateAuthorities),
            rekor: { ignoreTlog: true },
            ctlog: { ignoreSCT: true, tsaCertChain: chainOf(root.timestampAuthorities) },
          },
        }),
      ),
      untimed: verifying(
        by({
          certificates: {
            certChain: chainOf(root.certificateAuthorities),
            rekor: { ignoreTlog: true },
            ctlog: { ignoreSCT: true },
          },
        }),
      ),
      slsa: verifying(builtBy('https://ci.test/builder')),
      elsewhere: verifying(builtBy('https://elsewhere.test')),
      sbom: verifying({
        attestations: [{ name: 'sbom', type: SBOM, ...by(key(GOOD)) }],
        validate: {
          message: 'no left-pad in {{ image.name }}',
          deny: {
            conditions: { any: [{ key: 'left-pad', operator: 'AnyIn', value: '{{ sbom.components[].name }}' }] },
          },
        },
      }),
      task: verifying(by(key(GOOD)), {
        match: { any: [{ resources: { kinds: ['ConfigMap'] } }] },
        imageExtractors: { ConfigMap: [{ path: '/data/*' }] },
      }),
      data: rulePolicy({
        context: [
          {
            name: 'found',
            imageRegistry: {
              reference: '{{ request.object.spec.containers[0].image }}',
              jmesPath:
                '[resolvedImage, identifier, configData.config.User, length(manifest.layers), manifestList != null]',
            },
          },
        ],
        validate: {
          failureAction: 'Enforce',
          message: '{{ to_string(found) }}',
          deny: { conditions: [{ key: '{{ length(found) }}', operator: 'Equals', value: 5 }] },
        },
      }),
    },
    [
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'keys', namespace: 'default' },
        data: { release: GOOD },
      },
    ],
  );

  answers(admit, [
    ['key', ['legacy-signed', 'bundle-signed', 'nginx:1'], YES],
    ['key', 'bundle-unsigned', /failed to verify image \S+bundle-unsigned:v1: it is not signed \(rule check/],
    ['key', 'bundle-wrong-key', /signed by someone else/],
    ['key', 'bundle-sbom-only', /which is not a signature/],
    ['key', 'missing', /the registry has no such tag/],
    ['key', 'down', /could not ask the registry/],
    ['audit', 'bundle-unsigned', YES],
    ['ignore', 'down', YES],
    ['ignore', ['down', 'bundle-unsigned'], /is not signed/],
    ['all', 'bundle-two-keys', YES],
    ['all', 'bundle-signed', /only 1 of the 2 attestors/],
    ['any', ['bundle-signed', 'legacy-wrong-key'], YES],
    ['any', 'bundle-rsa', /someone else/],
    ['annotated', ['legacy-signed', 'bundle-signed'], YES],
    ['annotated', 'legacy-two-keys', /without the annotations/],
    ['logged', 'legacy-signed', /has no proof that it is in the transparency log/],
    ['tags', 'bundle-unsigned', /is not signed/],
    ['tags', 'legacy-unsigned', YES],
    ['tags', pinned('legacy-unsigned'), /is not signed/],
    ['unpinned', 'bundle-signed', /missing digest for/],
    ['unpinned', pinned('bundle-signed'), YES],
    ['variable', 'bundle-signed', YES],
    ['variable', 'bundle-wrong-key', /someone else/],
    ['empty', 'bundle-keyless', /is no public key/],
    ['keyless', ['legacy-keyless', 'bundle-keyless'], YES],
    ['keyless', 'bundle-keyless-stranger', /someone else: "https:\S+-evil"/],
    ['regexp', 'legacy-keyless', YES],
    ['regexp', 'legacy-keyless-stranger', /someone else/],
    ['workflow', 'legacy-keyless', /someone else/],
    ['chain', 'legacy-keyless-tsa', YES],
    ['chain', 'legacy-signed', /someone else/],
    ['slsa', ['legacy-attested', 'bundle-attested'], YES],
    ['slsa', 'bundle-sbom-only', /only by someone else/],
    ['elsewhere', 'bundle-attested', /attestation checks failed for predicate/],
    ['sbom', 'bundle-sbom-only', /no left-pad in bundle-sbom-only/],
    ['data', 'bundle-index', new RegExp(`\\["${host}/bundle-index@${digest('bundle-index')}","v1","1000",1,true\\]`)],
    ['data', 'missing', /failed to fetch image \S+ the registry has no such tag/],
  ]);

  test('a certificate with no proven time is judged at the present one', async (t) => {
    const { store } = registry;
    const [{ annotations }] = store.manifest(
      'legacy-keyless',
      `${digest('legacy-keyless').replace(':', '-')}.sig`,
    ).layers;
    const expiry = Date.parse(new X509Certificate(annotations['dev.sigstore.cosign/certificate']).validTo);
    const judge = async () => (await admit('untimed', podWith(tagged('legacy-keyless')))).said;
    t.mock.timers.enable({ apis: ['Date'], now: expiry + 1000 });
    assert.match(await judge(), /does not count/);
    t.mock.timers.setTime(expiry - 1000);
    assert.equal(await judge(), 'allowed');
  });

  test('a Pod, a template and an extracted image are pinned, and an unchanged image is left alone', async () => {
    const [image, expected] = [tagged('bundle-signed'), pinned('bundle-signed')];
    assert.equal((await admit('key', podWith(image))).object.spec.containers[0].image, expected);
    const deployment = await admit('key', workload('Deployment', podWith(image).spec));
    assert.deepEqual(
      [deployment.said, deployment.object.spec.template.spec.containers[0].image],
      ['allowed', expected],
    );
    const old = workload('Deployment', podWith(tagged('bundle-unsigned')).spec);
    assert.match((await admit('key', old)).said, /is not signed/);
    const scaled = { ...old, spec: { ...old.spec, replicas: 0 } };
    const { said, object } = await admit('key', scaled, { operation: 'UPDATE', oldObject: old });
    assert.deepEqual([said, object], ['allowed', scaled]);
    const task = (step) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'a', namespace: 'default' },
      data: { step },
    });
    assert.deepEqual((await admit('task', task(image))).object, task(expected));
    assert.match((await admit('task', task(tagged('bundle-unsigned')))).said, /is not signed/);
  });
});

const PODS = {
  resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE', 'UPDATE'] }],
};
const celPolicy = (kind, spec) => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind,
  spec: { matchConstraints: PODS, ...spec },
});
const cosignKey = (name, key) => ({ name, cosign: { key, ctlog: { insecureIgnoreTlog: true } } });
const each = (condition, list = 'containers') => [
  { expression: `images.${list}.map(image, ${condition}).all(e, e)`, message: 'not vouched for' },
];
const imagePolicy = (spec = {}) =>
  celPolicy('ImageValidatingPolicy', {
    matchImageReferences: [{ glob: `${host}/*` }],
    attestors: [cosignKey('a', { data: GOOD })],
    validations: each('verifyImageSignatures(image, [attestors.a]) > 0'),
    ...spec,
  });

describe('ImageValidatingPolicy and image.GetMetadata', async () => {
  const attested = (id) =>
    imagePolicy({
      attestations: [{ name: 'slsa', intoto: { type: 'slsaprovenance1' } }],
      validations: [
        ...each('verifyAttestationSignatures(image, attestations.slsa, [attestors.a]) > 0'),
        ...each(`extractPayload(image, attestations.slsa).predicate.runDetails.builder.id == '${id}'`),
      ],
    });
  const userOnly = { attestors: [], validations: each("getImageData(image).config.config.User == '1000'") };
  const { admit } = await load({
    key: imagePolicy(),
    ignore: imagePolicy({ failurePolicy: 'Ignore' }),
    both: imagePolicy({
      attestors: [cosignKey('a', { data: GOOD }), cosignKey('b', { expression: 'variables.other' })],
      variables: [{ name: 'other', expression: JSON.stringify(OTHER) }],
      validations: each('verifyImageSignatures(image, [attestors.a, attestors.b]) == 2'),
    }),
    globs: imagePolicy({
      matchImageReferences: [
        { glob: `${host}/{legacy,x}-[t-v]*:v?` },
        { expression: "image(ref).repository().endsWith('key')" },
      ],
    }),
    keyless: imagePolicy({
      attestors: [
        {
          name: 'a',
          cosign: {
            keyless: { identities: [{ subject: IDENTITY, issuerRegExp: 'issuer' }] },
            trustedRoot: { value: ROOT },
          },
        },
      ],
    }),
    slsa: attested('https://ci.test/builder'),
    elsewhere: attested('https://elsewhere.test'),
    early: imagePolicy({
      attestations: [{ name: 'slsa', intoto: { type: SLSA } }],
      validations: each('extractPayload(image, attestations.slsa) != null'),
    }),
    unpinned: imagePolicy({ validationConfigurations: { mutateDigest: false } }),
    alone: imagePolicy(userOnly),
    helped: [imagePolicy(userOnly), imagePolicy()],
    optional: imagePolicy({ ...userOnly, validationConfigurations: { required: false } }),
    own: imagePolicy({
      images: [{ name: 'named', expression: '[object.metadata.annotations.image]' }],
      validations: each('verifyImageSignatures(image, [attestors.a]) > 0', 'named'),
    }),
    metadata: celPolicy('ValidatingPolicy', {
      variables: [{ name: 'data', expression: 'image.GetMetadata(object.spec.containers[0].image)' }],
      validations: [
        {
          expression: 'false',
          messageExpression:
            "[variables.data.config.architecture, variables.data.tag, variables.data.digest].join(' ')",
        },
      ],
    }),
  });

  answers(admit, [
    ['key', ['legacy-signed', 'bundle-signed', 'nginx:1'], YES],
    ['key', 'bundle-unsigned', /not vouched for \(image \S+ is not signed\)/],
    ['key', 'bundle-wrong-key', /someone else/],
    ['key', 'missing', /no such tag/],
    ['key', 'down', /could not ask the registry/],
    ['ignore', 'down', YES],
    ['ignore', ['down', 'bundle-unsigned'], /is not signed/],
    ['both', 'bundle-two-keys', YES],
    ['both', 'bundle-signed', /not vouched for/],
    ['globs', 'legacy-unsigned', /is not signed/],
    ['globs', 'bundle-wrong-key', /someone else/],
    ['globs', 'bundle-unsigned', YES],
    ['keyless', ['legacy-keyless', 'bundle-keyless'], YES],
    ['keyless', 'bundle-keyless-stranger', /someone else/],
    ['slsa', ['legacy-attested', 'bundle-attested'], YES],
    ['slsa', 'bundle-sbom-only', /only by someone else/],
    ['elsewhere', 'bundle-attested', /not vouched for/],
    ['early', 'bundle-attested', /cannot be read before it is verified/],
    ['unpinned', 'bundle-signed', /does not have a digest/],
    ['alone', 'bundle-signed', /no policy performed a signature or attestation check/],
    ['helped', 'bundle-signed', YES],
    ['optional', 'bundle-unsigned', YES],
    ['metadata', 'bundle-index', new RegExp(`amd64 v1 ${digest('bundle-index')}`)],
  ]);

  test('it pins Pods and templates, and judges the images that it extracts', async () => {
    const spec = (name) => podWith(tagged(name)).spec;
    assert.equal(
      (await admit('key', podWith(tagged('bundle-signed')))).object.spec.containers[0].image,
      pinned('bundle-signed'),
    );
    const { said, object } = await admit('key', workload('Deployment', spec('bundle-signed')));
    assert.deepEqual([said, object.spec.template.spec.containers[0].image], ['allowed', pinned('bundle-signed')]);
    assert.match((await admit('key', workload('CronJob', spec('bundle-unsigned')))).said, /is not signed/);
    const naming = (image) => ({
      ...podWith('nginx:1'),
      metadata: { name: 'web', namespace: 'default', annotations: { image } },
    });
    assert.equal((await admit('own', naming(pinned('bundle-signed')))).said, 'allowed');
    assert.match((await admit('own', naming(pinned('bundle-unsigned')))).said, /is not signed/);
  });
});

test('what cannot run fails the build, and says so', async () => {
  for (const [policy, cause] of [
    [
      verifying({ type: 'Notary', ...by({ certificates: { cert: 'x' } }) }),
      /all.yaml:\d+:\d+: error: cannot verify Notary signatures/,
    ],
    [imagePolicy({ attestors: [{ name: 'a', notary: {} }] }), /cannot verify Notary signatures/],
    [imagePolicy({ attestations: [{ name: 'sbom', referrer: { type: 'sbom' } }] }), /a referrer takes Notary/],
    [verifying(by({ keys: { secret: { name: 'a', namespace: 'b' } } })), /cannot read a key from a Secret/],
    [verifying(by(key('k8s://a/b'))), /cannot read a key from a Secret/],
    [verifying(by(key('nonsense'))), /no public key in PEM form/],
    [verifying(by({ keys: { kms: 'gcpkms://a' } })), /is no key in AWS KMS/],
    [
      verifying(by({ keyless: { subject: 'a', issuer: 'b', rekor: { url: 'https://rekor.example' } } })),
      /nothing gives the public key/,
    ],
    [verifying(by({ keyless: { subjectRegexp: 'a', issuer: 'b' } })), /did you mean "subjectRegExp"/],
    [verifying(by({ keyless: { subjectRegExp: '(', issuer: 'b' } })), /error parsing regexp/],
  ] as const) {
    await assert.rejects(load({ one: policy }), cause);
  }
  const { project } = await load({
    one: verifying({ ...by({ keyless: {} }), imageRegistryCredentials: { secrets: ['a'] } }),
  });
  assert.deepEqual(
    project.warnings.map(({ message }) => message),
    ['these credentials are not used', 'anyone who can get a certificate passes this attestor'],
  );
});

test("verify gives the verdict of Kyverno's rules, and an exception asks no registry", async () => {
  const policy = {
    ...verifying(by(key(GOOD)), { exclude: { any: [{ resources: { namespaces: ['open'] } }] } }),
    metadata: { name: 'signed' },
  };
  const exception = ruleException('down', 'signed', ['*'], { match: resources({ namespaces: ['lab'] }) });
  const { project, post } = await loadVerifier(
    { registries: [{ host, insecure: true }] },
    { 'all.yaml': [policy, exception] },
  );
  const { fleet } = await instantiate(project);
  const verdict = async (name, namespace = undefined) => {
    const { verified, entries } = await inspectImage(tagged(name), project, fleet, undefined, namespace);
    return [verified, entries.map(({ policy, problems }) => [policy, problems.length > 0])];
  };
  assert.deepEqual(await verdict('bundle-signed'), [true, [['signed', false]]]);
  assert.deepEqual(await verdict('bundle-unsigned'), [false, [['signed', true]]]);
  assert.deepEqual(await verdict('bundle-unsigned', 'open'), [false, []]);
  const unreachable = podWith(`${host}/down/app:1`);
  const { response, log } = await post(
    '/validate/test',
    reviewOf({ ...unreachable, metadata: { name: 'a', namespace: 'lab' } }),
  );
  assert.deepEqual(
    [response.allowed, log.policies.map(({ outcome, exception }) => [outcome, exception])],
    [true, [['violation', 'down']]],
  );
});
