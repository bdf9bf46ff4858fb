// Generated policies of every language, and objects that come close to what they ask.

import fc from 'fast-check';
import { prepareObject } from '../../lib/kubernetes/registry/index.ts';
import { applying, kyvernoPolicy, nativePolicy } from './native.ts';

const pick = fc.constantFrom;
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true } as any) as fc.Arbitrary<any>;
const few = (item, minLength = 0) => fc.array(item, { minLength, maxLength: 2 });
/** Mostly the first, so that objects often comply. */
const mostly = (usual, rare) =>
  fc.oneof({ arbitrary: usual, weight: 5 }, { arbitrary: rare, weight: 1 }) as fc.Arbitrary<any>;

const TEXTS = ['a', 'b', '', '*', 'a?', '5', '1Gi', '500m', 'true', "it's", 'é\n"\\'];
const text = pick(...TEXTS);
const labels = some({ app: pick('a', 'b', '', '5'), 'x.io/team': pick('a', 'true') });
const IMAGES = [
  'ghcr.io/acme/app:1',
  'ghcr.io/acme/app',
  'nginx:latest',
  'nginx:1',
  'ghcr.io/acme-evil/app:1',
  'GHCR.io/acme/a:1',
  'mirror.io/hub/a:1',
  'a b',
];
const amounts = some({ cpu: pick('100m', '2', '0'), memory: pick('64Mi', '2Gi', '1e9') });
const profile = fc.record({ type: pick('RuntimeDefault', 'Unconfined') });
const SAFE = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};
const context = some({
  privileged: fc.boolean(),
  runAsNonRoot: fc.boolean(),
  runAsUser: pick(0, 5, 1000),
  capabilities: some({ add: few(pick('CHOWN', 'NET_ADMIN')), drop: few(pick('ALL', 'all', 'KILL')) }),
  seccompProfile: profile,
});
const container = fc
  .tuple(
    mostly(pick(IMAGES[0]), pick(...IMAGES)),
    some({
      resources: some({ requests: amounts, limits: amounts }),
      ports: few(mostly(pick({ containerPort: 80 }), pick({ containerPort: 5, hostPort: 5 }))),
      args: few(text),
      imagePullPolicy: pick('Always', 'Never'),
      readinessProbe: pick({ tcpSocket: { port: 80 } }, { tcpSocket: { port: 'web', host: 'a' } }),
    }),
    mostly(
      pick(SAFE),
      fc.oneof(
        pick(undefined),
        context,
        context.map((each) => ({ ...SAFE, ...each, allowPrivilegeEscalation: each.privileged })),
      ),
    ),
  )
  .map(([image, rest, securityContext]) => ({ image, ...rest, ...(securityContext && { securityContext }) }));
const named = (prefix) => (items) => items.map((item, index) => ({ name: `${prefix}${index}`, ...item }));
const podSpec = fc
  .tuple(
    few(container, 1).map(named('c')),
    some({
      initContainers: few(container).map(named('i')),
      hostPID: mostly(pick(false), pick(true)),
      securityContext: some({ runAsNonRoot: fc.boolean(), seccompProfile: profile }),
      volumes: few(mostly(pick({ emptyDir: {} }), pick({ hostPath: { path: '/' } }))).map(named('v')),
      priorityClassName: pick('a', 'b'),
    }),
  )
  .map(([containers, rest]) => ({ containers, ...rest }));

const scalar = fc.oneof(text, pick<any>(null, true, false, 0, 5, 1.5, -1));
const anything = fc.letrec<any>((tie) => ({
  value: fc.oneof({ maxDepth: 2 }, scalar, scalar, few(tie('value')), some({ a: tie('value'), name: text })),
})).value;
const widgetSpec = mostly(
  some({
    a: anything,
    name: mostly(text, anything),
    size: mostly(pick(0, 5, 7), anything),
    items: mostly(few(mostly(some({ name: text, a: scalar }), anything)), anything),
  }),
  anything,
);

const metadata = some({ labels, annotations: some({ note: text }) }).map((rest) => ({
  name: 'x',
  namespace: 'default',
  ...rest,
}));
const templateOf = (spec, own) => ({ metadata: { labels: { ...own, set: 'x' } }, spec });
const MANIFESTS = [
  fc.record({ apiVersion: pick('v1'), kind: pick('Pod'), metadata, spec: podSpec }),
  fc.record({
    apiVersion: pick('apps/v1'),
    kind: pick('Deployment', 'ReplicaSet'),
    metadata,
    spec: fc.tuple(podSpec, labels, pick(1, 9)).map(([spec, own, replicas]) => ({
      replicas,
      selector: { matchLabels: { set: 'x' } },
      template: templateOf(spec, own),
    })),
  }),
  fc.record({
    apiVersion: pick('batch/v1'),
    kind: pick('CronJob'),
    metadata,
    spec: fc.tuple(podSpec, labels).map(([spec, own]) => ({
      schedule: '@daily',
      jobTemplate: { spec: { template: templateOf({ ...spec, restartPolicy: 'Never' }, own) } },
    })),
  }),
  fc.record({ apiVersion: pick('example.com/v1'), kind: pick('Widget'), metadata, spec: widgetSpec }),
];

/** As users write them. */
export const manifests = fc
  .oneof(MANIFESTS[0], MANIFESTS[3], ...MANIFESTS)
  .map((each) => structuredClone(each)) as fc.Arbitrary<any>;

/** An operation, with its objects as the API server hands them on. */
export const writes = fc
  .tuple(
    pick('CREATE', 'CREATE', 'CREATE', 'UPDATE', 'UPDATE', 'DELETE'),
    pick(0, 0, 0, 1, 2, 3, 3).chain((kind) => fc.tuple<any[]>(MANIFESTS[kind], MANIFESTS[kind])),
    pick<string[]>([], ['spec'], ['spec'], ['metadata'], ['spec', 'metadata']),
  )
  .map(([operation, [now, before], kept]) => {
    const alike = { ...before, ...Object.fromEntries(['kind', ...kept].map((key) => [key, now[key]])) };
    const [object, old] = [now, alike].map((each) => prepareObject(structuredClone(each)).object);
    return {
      operation,
      manifest: object,
      object: operation === 'DELETE' ? null : object,
      oldObject: operation === 'CREATE' ? null : old,
    };
  });

const quoted = text.map((each) => JSON.stringify(each));

function celOver(terms, lists) {
  const term = pick(...terms);
  const tests = (each) =>
    fc.oneof(
      fc
        .tuple(each, pick('==', '!='), fc.oneof(quoted, pick('true', '5', 'null'), term))
        .map((parts) => parts.join(' ')),
      fc.tuple(each, pick('<', '>='), pick('5', '1.5')).map((parts) => parts.join(' ')),
      fc.tuple(each, pick('startsWith', 'contains', 'endsWith'), quoted).map(([a, name, b]) => `${a}.${name}(${b})`),
      each.map((a) => `${a}.matches('^[a-z]+(/|$)')`),
      each.map((a) => `${a} in ['a', 'Always']`),
      each.map((a) => `'a' in ${a}`),
      each.map((a) => `size(${a}) > 1`),
      each.map((a) => `${a}.split('/')[0].lowerAscii() == 'ghcr.io'`),
      each.map((a) => `!(${a}.split('/')[0] in ['a', 'b']) && !${a}.split('/')[0].endsWith('.io')`),
      each.map((a) => `quantity(${a}).isLessThan(quantity('1Gi'))`),
      each.map((a) => (/\.\w+$/.test(a) ? `has(${a})` : `type(${a}) == string`)),
    );
  const loop = pick(...lists).chain(([list, members]) =>
    fc
      .tuple(pick('all', 'exists', 'exists_one', 'filter'), tests(pick(...members)))
      .map(([macro, body]) => `${list}.${macro}(c, ${body})${macro === 'filter' ? '.size() == 0' : ''}`),
  );
  return fc.letrec<any>((tie) => ({
    test: fc.oneof(
      { maxDepth: 2 },
      tests(term),
      loop,
      fc.tuple(tie('test'), pick('||', '||', '&&'), tie('test')).map((parts) => `(${parts.join(' ')})`),
      tie('test').map((inner) => `!(${inner})`),
      fc.tuple(tie('test'), tie('test')).map(([a, b]) => `(${a} ? ${b} : true)`),
    ),
  })).test as fc.Arbitrary<string>;
}

const CEL = {
  pods: celOver(
    [
      'object.metadata.labels',
      'object.metadata.labels.app',
      "object.metadata.?labels[?'x.io/team'].orValue(dyn('a'))",
      'object.spec.hostPID',
      'oldObject.spec.priorityClassName',
    ],
    [
      [
        '(object.spec.containers + object.spec.?initContainers.orValue([]))',
        [
          'c.image',
          'c.args',
          'c.securityContext.runAsUser',
          'c.resources.limits.memory',
          'c.?securityContext.privileged.orValue(dyn(false))',
        ],
      ],
      ['object.metadata.labels', ['c', 'object.metadata.labels[c]']],
    ],
  ),
  widgets: celOver(
    [
      'object.spec',
      'object.spec.a',
      'object.spec.a.a',
      'object.spec.a[0]',
      'object.spec.name',
      'object.spec.size',
      "object.?spec.a.name.orValue(dyn('a'))",
    ],
    [
      ['object.spec.items', ['c', 'c.name', 'c.a']],
      ['object.spec.a', ['c', 'c.a']],
    ],
  ),
};

const GROUPS = { pods: '', widgets: 'example.com' };
const KINDS = { pods: 'Pod', widgets: 'example.com/v1/Widget' };
const forBoth = (make) => pick('pods', 'widgets').chain(make) as fc.Arbitrary<(name: string) => any[]>;
const constraintsOf = (resource) => ({
  resourceRules: [
    {
      apiGroups: [GROUPS[resource]],
      apiVersions: ['v1'],
      resources: [resource],
      operations: ['CREATE', 'UPDATE', 'DELETE'],
    },
  ],
});

const celPolicy = forBoth((resource) =>
  fc.tuple(CEL[resource], few(CEL[resource]), fc.boolean()).map(([expression, conditions, isNative]) => (name) => {
    const spec = {
      matchConstraints: constraintsOf(resource),
      matchConditions: conditions.slice(1).map((each) => ({ name: 'c', expression: each })),
      validations: [{ expression }],
    };
    if (!isNative)
      return [{ apiVersion: 'policies.kyverno.io/v1', kind: 'ValidatingPolicy', metadata: { name }, spec }];
    const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
    return [
      { ...common, kind: 'ValidatingAdmissionPolicy', spec },
      { ...common, kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'] } },
    ];
  }),
);

const leaf = pick<any>(
  'a',
  '?*',
  '*',
  '!a',
  'a | b',
  'ghcr.io/*',
  '!*:latest',
  '*a?',
  '>=5',
  '<=1Gi',
  '1-6',
  'false',
  '0',
  5,
  true,
  false,
  null,
);
const mapOf = (fields, signs = ['', '', '=', '=', 'X', '(', '<']) =>
  fc
    .array(
      fc
        .tuple(pick(...signs), pick(...Object.keys(fields)))
        .chain(([sign, key]) => fc.tuple(pick(sign ? `${sign.replace('(', '')}(${key})` : key), fields[key])),
      { minLength: 1, maxLength: 2 },
    )
    .map(Object.fromEntries);
const listOf = (item) => item.map((each) => [each]);
const containerPattern = mapOf({
  image: leaf,
  imagePullPolicy: leaf,
  args: leaf,
  securityContext: mapOf({ privileged: leaf, runAsUser: leaf }),
  resources: mapOf({ limits: mapOf({ memory: leaf }) }),
});
const PATTERNS = {
  pods: mapOf(
    {
      metadata: mapOf({ labels: mapOf({ app: leaf, 'x.io/*': leaf }) }),
      spec: mapOf({ hostPID: leaf, containers: listOf(containerPattern), initContainers: listOf(containerPattern) }, [
        '',
        '=',
        '^',
      ]),
    },
    ['', '', '='],
  ),
  widgets: mapOf(
    {
      spec: mapOf({
        a: fc.oneof(leaf, listOf(leaf), mapOf({ a: leaf })),
        size: leaf,
        name: leaf,
        items: listOf(mapOf({ name: leaf, a: leaf })),
      }),
    },
    ['', '='],
  ),
};

const QUERIES = {
  pods: [
    'metadata.labels.app',
    "metadata.labels.app || ''",
    'spec.containers[].image',
    'spec.[containers, initContainers][].securityContext.runAsUser',
    "spec.containers[?imagePullPolicy == 'Never'] | length(@)",
    'spec.containers[0].resources.limits.memory',
    'spec.hostPID',
    'spec.containers[].args[]',
    'metadata.labels | keys(@)',
  ],
  widgets: [
    'spec.a',
    'spec.a || `[]`',
    'spec.name',
    'spec.size || `0`',
    'spec.items[].name',
    'spec.items[?a].a',
    'spec.a.* ',
    'spec.a | to_array(@)',
    "spec.a && contains(request.object.spec.a, 'a')",
    'spec.a == request.object.spec.name',
  ],
};
const conditionsOver = (queries) => {
  const variable = pick(...queries).map((query) => `{{ ${query} }}`);
  const written = pick<any>('a', '', '?*', 'ghcr.io/*', '5', '1Gi', '1-6', 0, 5, true, ['a', 'b'], ['a*'], [0, 5], []);
  const operator = pick(
    'Equals',
    'NotEquals',
    'AnyIn',
    'AllIn',
    'AnyNotIn',
    'AllNotIn',
    'In',
    'NotIn',
    'GreaterThan',
    'LessThanOrEquals',
  );
  const condition = fc.record({ key: mostly(variable, written), operator, value: mostly(written, variable) });
  return fc.oneof(fc.record({ all: few(condition, 1) }), fc.record({ any: few(condition, 1), all: few(condition) }));
};
const conditions = (resource) => conditionsOver(QUERIES[resource].map((query) => `request.object.${query}`));
const LOOPS = {
  pods: fc
    .oneof(
      fc.record({ pattern: containerPattern }),
      fc.record({
        deny: fc.record({
          conditions: conditionsOver([
            'element.image',
            'element.securityContext.capabilities.drop[].to_upper(@) || `[]`',
          ]),
        }),
      }),
    )
    .map((check) => ({ list: 'request.object.spec.[containers, initContainers][]', ...check })),
  widgets: fc.record({
    list: pick('request.object.spec.items', 'request.object.spec.a'),
    deny: fc.record({ conditions: conditionsOver(['element', 'element.name']) }),
  }),
};
const patchItem = mapOf({ image: pick('*', '*:latest'), imagePullPolicy: pick('Always') }, ['(', '<', '+', '']).map(
  (item) => [{ '(name)': '*', ...item }],
);
const PATCHES = {
  pods: mapOf(
    {
      metadata: mapOf({ labels: mapOf({ app: pick('a', null) }, ['', '+', '(']) }, ['']),
      spec: mapOf({ containers: patchItem, priorityClassName: pick('a') }, ['', '', '+']),
    },
    [''],
  ),
  widgets: mapOf(
    { spec: mapOf({ name: pick('a', '?*'), size: pick(5), a: mapOf({ name: pick('a') }, ['', '+']) }, ['', '+', '(']) },
    [''],
  ),
};

const clusterPolicy = (bodies) =>
  forBoth((resource) =>
    fc
      .tuple(bodies(resource), mostly(pick(undefined), conditions(resource)))
      .map(([body, preconditions]: any) => (name) => [
        {
          apiVersion: 'kyverno.io/v1',
          kind: 'ClusterPolicy',
          metadata: { name },
          spec: {
            validationFailureAction: 'Enforce',
            rules: [
              { name: 'r', match: { any: [{ resources: { kinds: [KINDS[resource]] } }] }, preconditions, ...body },
            ],
          },
        },
      ]),
  );

const kyvernoValidation = clusterPolicy((resource) =>
  fc
    .oneof(
      fc.record({ pattern: PATTERNS[resource] }),
      fc.record({ pattern: PATTERNS[resource] }),
      fc.record({ anyPattern: few(PATTERNS[resource], 1) }),
      fc.record({ deny: fc.record({ conditions: conditions(resource) }) }),
      fc.record({ deny: fc.record({ conditions: conditions(resource) }) }),
      fc.record({ foreach: listOf(LOOPS[resource]) }),
    )
    .map((validate) => ({ validate })),
);
const kyvernoMutation = clusterPolicy((resource) =>
  PATCHES[resource].map((patchStrategicMerge) => ({ mutate: { patchStrategicMerge } })),
);

const assign = fc
  .tuple(
    pick(
      'spec.priorityClassName',
      'spec.containers[name: *].imagePullPolicy',
      'spec.initContainers[name: i0].imagePullPolicy',
    ),
    pick(undefined, 'MustExist', 'MustNotExist'),
  )
  .map(([location, condition]) => (name) => [
    {
      apiVersion: 'mutations.gatekeeper.sh/v1',
      kind: 'Assign',
      metadata: { name },
      spec: {
        applyTo: [{ groups: [''], versions: ['v1'], kinds: ['Pod'] }],
        location,
        parameters: {
          assign: { value: location.endsWith('Name') ? 'a' : 'Always' },
          pathTests: condition && [{ subPath: location, condition }],
        },
      },
    },
  ]);

const eachContainer = (fields, range = 'object.spec.containers') =>
  `Object{spec: Object.spec{containers: ${range}.map(c, Object.spec.containers{${fields}})}}`;
const MERGES = [
  eachContainer("name: c.name, imagePullPolicy: 'Always'"),
  eachContainer(
    "name: c.name, imagePullPolicy: 'Always'",
    "object.spec.containers.filter(c, c.image.contains('acme'))",
  ),
  eachContainer("name: c.name, image: c.image.startsWith('ghcr.io/') ? c.image : 'ghcr.io/' + c.image"),
  eachContainer('name: c.name, args: c.args'),
  eachContainer('name: c.image'),
  eachContainer('name: c.name', '(object.spec.containers + object.spec.containers)'),
  eachContainer('name: c.name', 'object.spec.?initContainers.orValue([])'),
  "Object{spec: Object.spec{priorityClassName: 'a'}}",
  'Object{spec: Object.spec{priorityClassName: object.metadata.labels.app}}',
  "Object{spec: Object.spec{nodeSelector: {'a': 'b'}}}",
  "Object{metadata: Object.metadata{labels: {'app': 'a'}}, spec: Object.spec{hostPID: true}}",
];
const celMutation = fc.tuple(pick(...MERGES), fc.boolean()).map(([expression, isNative]) => (name) => {
  const spec = { matchConstraints: constraintsOf('pods'), mutations: [applying(expression)] };
  spec.matchConstraints.resourceRules[0].operations = ['CREATE', 'UPDATE'];
  return isNative ? nativePolicy(name, spec) : [kyvernoPolicy(name, spec)];
});

const REGO_LINES = [
  'o.spec.a',
  'not o.spec.a.a',
  'o.spec.name != "a"',
  'o.spec.size > 5',
  'count(o.spec.a) == 0',
  'not is_string(o.spec.name)',
  'o.spec.items[_].name == o.spec.name',
  'o.spec.a[_] == 5',
  'not named(o.spec.items)',
  'count({"app", "x.io/team"} - {k | o.metadata.labels[k]}) > 0',
  'not startswith(object.get(o.metadata, ["labels", "app"], "b"), "a")',
  'not any([ok | ok := startswith(parts[_].image, input.parameters.prefixes[_])])',
  'parts[_].securityContext.privileged',
  'grade(o.spec) == "high"',
  'twice(o.spec) == 3',
  'o.spec.a[o.spec.size]',
  'strings.any_suffix_match(parts[_].image, [concat(":", ["", tag]) | tag := ["latest", "1"][_]])',
];
const REGO_RULES = `
parts[c] { c := input.review.object.spec[["containers", "initContainers"][_]][_] }
named(items) { items[_].name == "a" }
grade(spec) = "high" { spec.size > 5 } else = "low" { true }
twice(spec) = 1 { spec.name }
twice(spec) = 2 { spec.size }`;
const regoPolicy = few(few(pick(...REGO_LINES), 1), 1).map((bodies) => (name) => {
  const kind = `K${name}`;
  const rules = bodies.map(
    (lines) => `violation[{"msg": "no"}] {\n  o := input.review.object\n  ${[...new Set(lines)].join('\n  ')}\n}`,
  );
  const schema = { type: 'object', properties: { prefixes: { type: 'array', items: { type: 'string' } } } };
  return [
    {
      apiVersion: 'templates.gatekeeper.sh/v1',
      kind: 'ConstraintTemplate',
      metadata: { name: kind.toLowerCase() },
      spec: {
        crd: { spec: { names: { kind }, validation: { openAPIV3Schema: schema } } },
        targets: [{ target: 'admission.k8s.gatekeeper.sh', rego: `package p\n${rules.join('\n')}${REGO_RULES}` }],
      },
    },
    {
      apiVersion: 'constraints.gatekeeper.sh/v1beta1',
      kind,
      metadata: { name },
      spec: {
        match: {
          kinds: [
            { apiGroups: [''], kinds: ['Pod'] },
            { apiGroups: ['example.com'], kinds: ['Widget'] },
          ],
        },
        parameters: { prefixes: ['ghcr.io/acme/'] },
      },
    },
  ];
});

/** Each gives the documents of one policy, for a name. */
export const POLICIES = {
  cel: celPolicy,
  kyverno: kyvernoValidation,
  mutation: fc.oneof(kyvernoMutation, kyvernoMutation, assign, celMutation, celMutation),
  rego: regoPolicy,
};

/** Entries of the fleet file. */
export const BUILT_INS = [
  ...['baseline', 'restricted'].flatMap((level) =>
    ['latest', 'v1.18'].map((version) => ({ name: 'pod-security', params: { level, version } })),
  ),
  { name: 'allowed-registries', params: { registries: ['ghcr.io/acme', 'docker.io'] } },
  { name: 'pinned-images' },
  { name: 'required-labels', params: { labels: ['app'], values: { 'x.io/team': ['a'] } } },
  { name: 'required-probes' },
  { name: 'required-resources', params: { requests: ['cpu'], limits: [] } },
  { name: 'max-replicas', params: { max: 3 } },
  { name: 'not-own-name' },
  { name: 'protect-deletion', params: { label: 'x.io/team' } },
  { name: 'created-by', params: { label: 'app' } },
  { name: 'default-resources', params: { requests: { cpu: '1' } } },
  { name: 'default-security-context' },
  { name: 'registry-mirror', params: { mirrors: { 'docker.io': 'mirror.io/hub' } } },
];

/** `count` policies of one language, by name. */
export function samplePolicies(language, count, seed) {
  const makers = fc.sample<any>(POLICIES[language], { numRuns: count, seed });
  return Object.fromEntries(
    makers.map((make, index) => [`${language}${index}`, structuredClone(make(`${language}${index}`))]),
  );
}
