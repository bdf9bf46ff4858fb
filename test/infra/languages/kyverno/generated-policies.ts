// The families of policies that the differential test generates, each with the objects that suit it.

import { FUNCTIONS } from '../../../../infra/languages/jmespath/functions.ts';
import { clusterPolicy, resources, ruleException } from '../../../support/kyverno.ts';
import type { Batch } from '../../../support/kyverno-cli.ts';
import { applying, kyvernoPolicy, patching } from '../../../support/native.ts';
import {
  anyValue,
  type Dice,
  IMAGES,
  KEYS,
  otherObject,
  podOrWorkload,
  SCALARS,
  securedPodSpec,
  TEXTS,
  widget,
} from './generated-objects.ts';

const SPEC = 'request.object.spec';
const WIDGETS = resources({ kinds: ['example.com/v1/Widget'] });
const merged = (parts: object[]) => Object.assign({}, ...parts);

// Patterns

const TERMS =
  '* ?* a* ?b !a !a* !3 >1 >=3 <10 <=1.5 !1Gi >500Mi <=1Gi <2h >=60m 1-3 1!-3 0.5-10 1Mi-2Gi 30s-1h 1.* 1.5*'.split(
    ' ',
  );

function leaf(d: Dice) {
  return d.either(
    () => d.pick([...SCALARS, null]),
    () => d.pick(TERMS),
    () => d.pick(['*', '?*']),
    () => d.times(2, 3, () => d.pick([...TERMS, 'a', '3', 'true'])).join(d.pick([' | ', '|', ' & '])),
    () => `{{ ${SPEC}.${d.pick(['number', 'text'])} || 'a' }}`,
  );
}

const anchored = (d: Dice, key: string, signs = ['', '=', '=', 'X', '<']) =>
  d.chance(0.5) ? key : `${d.pick(signs)}(${key})`;
const itemPattern = (d: Dice) =>
  merged(d.times(1, 2, (i) => ({ [anchored(d, d.pick(i ? ['a', 'c'] : ['name', 'b']))]: leaf(d) })));

function widgetPattern(d: Dice) {
  const parts = [
    () => ({ [anchored(d, d.pick(['scalar', 'text', 'number', 'any']))]: leaf(d) }),
    () => ({ [anchored(d, d.pick(['texts', 'numbers']), ['='])]: d.pick([leaf(d), [leaf(d)]]) }),
    () => ({ [anchored(d, 'items', ['=', '^', ''])]: [itemPattern(d)] }),
    () => ({ [anchored(d, 'map', ['=', '', '<'])]: itemPattern(d) }),
  ];
  const labels = { [anchored(d, d.pick(['app', 'ti*', 'tier']))]: d.pick(['web', '?*', '*', '!db', '1 | gold']) };
  return { spec: merged(d.times(1, 2, () => d.either(...parts))), ...d.fields({ metadata: { labels } }, 0.15) };
}

const patternOrAny = (d: Dice, make) =>
  d.chance(0.75) ? { pattern: make(d) } : { anyPattern: d.times(1, 3, () => make(d)) };

// Conditions

const OPERATORS = [
  ...'Equals NotEquals In NotIn AnyIn AllIn AnyNotIn AllNotIn'.split(' '),
  ...['GreaterThan', 'GreaterThanOrEquals', 'LessThan', 'LessThanOrEquals'].flatMap((name) => [
    name,
    `Duration${name}`,
  ]),
];

function condition(
  d: Dice,
  paths = 'scalar scalar text text number texts numbers any'.split(' ').map((key) => `${SPEC}.${key}`),
  operator = d.pick(OPERATORS),
) {
  const variable = () => `{{ ${d.pick(paths)}${d.pick(['', " || ''"])} }}`;
  const literal = () =>
    d.either(
      () => d.pick([...SCALARS, '1-3', '1Mi-2Gi', '*']),
      () => d.times(0, 4, () => d.pick(SCALARS)),
      () => d.times(1, 9, () => d.pick(TEXTS)),
    );
  const [key, value] = d.either(
    () => [variable(), literal()],
    () => [variable(), literal()],
    () => [literal(), variable()],
    () => [variable(), variable()],
  );
  // Kyverno panics when these two get a list that holds anything but texts.
  const isSafe =
    !/^(Not)?In$/.test(operator) ||
    (Array.isArray(key)
      ? key.every((each) => typeof each === 'string')
      : !/numbers|any|element(?!Index|\.name)/.test(key));
  return isSafe ? { key, operator, value } : condition(d, paths, operator);
}

function conditions(d: Dice, paths = undefined) {
  const list = () => d.times(d.chance(0.1) ? 0 : 1, 2, () => condition(d, paths));
  return d.either(
    () => ({ all: [condition(d, paths)] }),
    () => ({ any: list() }),
    () => ({ any: list(), all: list() }),
    list,
  );
}

// JMESPath

const TIMES = ["'2024-02-29T12:30:00Z'", "'2023-12-31T23:59:59+02:00'"];
const ARGUMENTS = {
  string: ['text', 'text', 'map.name', "'a'", "''", "'a,b c'", "'YWI='", "'/a/../b//c'"],
  number: ['number', 'number', '`2`', '`0`', '`-1`', '`1.5`'],
  array: ['texts', 'numbers', 'items', '`[]`'],
  numbers: ['numbers'],
  strings: ['texts'],
  object: ['map', 'items[0]', '`{"a":"a"}`', '`{}`'],
  any: ['scalar', 'scalar', 'any', 'number', 'text', "'1Gi'", "'1h'", '`2`', 'map', 'missing'],
  expression: ['&name', '&b', '&@', '&to_string(a)'],
};
/** For the functions that take texts of a special form. */
const SPECIAL = {
  regex: [["'^a'", "'\\d+'", "'(a)(b)?'", "'.'"], undefined, ["'x'", "'$1-'", "'$2'", '`1`']],
  semver_compare: [
    ['text', "'1.2.3'", "'2.0.0-rc.1'"],
    ["'>=1.2.0'", "'<1.10.0 || 2.x'", "'>1.0.0 <2.0.0'", "'!=1.2.3'"],
  ],
  merge: [['map || `{}`'], ['items[0] || `{}`', '`{"a":1}`']],
  image_normalize: [IMAGES.map((image) => `'${image}'`)],
  time_parse: [
    ["'2006-01-02'", "'1'"],
    ["'2024-03-01'", "'1700000000'"],
  ],
  time_since: [["''"], TIMES, TIMES],
  time_add: [TIMES, ['text', "'36h'"]],
  time_truncate: [TIMES, ['text', "'2h'"]],
  time: [TIMES, TIMES, TIMES],
};
/** They tell the time, are random, need a certificate, or give the order of a Go map. */
const UNSTEADY = /^(time_now|random|x509)/;
const NAMES = [...FUNCTIONS.keys()].filter((name) => !UNSTEADY.test(name));

function call(d: Dice, name: string) {
  const special = SPECIAL[name] ?? SPECIAL[name.split('_')[0]] ?? [];
  const { params, variadic } = FUNCTIONS.get(name);
  const args = [...params, ...(variadic ? params : [])].map((types, i) =>
    d.pick(special[i] ?? ARGUMENTS[types !== 'expression' && d.chance(0.05) ? 'any' : d.pick(types.split('|'))]),
  );
  // Kyverno sorts in place, and the CLI would show the result to its other policies.
  if (name.startsWith('sort')) args[0] += '[*]';
  const text = `${name}(${args.join(', ')})`;
  if (name === 'values') return `sort(map(&to_string(@), ${text}))`;
  return name === 'keys' ? `sort(${text})` : text;
}

const PATHS = [
  ...'any any.a any[0] any[] any[*].a any.a.b items[].a items[*].c[] items[-1] items[1:].name numbers[::-1] map.c missing missing.a'.split(
    ' ',
  ),
  ...[
    "items[?name=='a'].b",
    'items[?b > `1`]',
    'items[?!a].name',
    'items[].[a, b][]',
    'map.{x: a, y: missing}',
    '[text, missing]',
    'numbers[?@ >= `2`]',
  ],
];

function expression(d: Dice) {
  const path = () => d.pick([...PATHS, ...ARGUMENTS.any]);
  return d.either(
    path,
    () => `${path()} ${d.pick(['||', '&&', '==', '!=', '<', '>='])} ${path()}`,
    () => `!(${path()})`,
    () => `${path()} | ${d.pick(['[0]', 'a', 'length(@)', '[]'])}`,
  );
}

/** Its message shows the value. */
const showing = (query: string) => ({
  match: WIDGETS,
  context: [{ name: 'shown', variable: { jmesPath: query } }],
  validate: {
    message: 'is {{ shown }}',
    deny: { conditions: { all: [{ key: '{{ shown }}', operator: 'NotEquals', value: '' }] } },
  },
});

// Loops

function loop(d: Dice, depth = 0) {
  const paths = ['element', 'element.a', 'element.b', 'element.name', 'elementIndex'];
  const list =
    depth > 0
      ? d.pick(['element.c', `${SPEC}.texts`])
      : `${SPEC}.${d.pick(['items', 'items', 'items[]', 'texts', 'map', 'any', 'missing', 'items[].a'])}`;
  const check = d.either(
    () => ({ deny: { conditions: conditions(d, paths) } }),
    () => patternOrAny(d, itemPattern),
    () =>
      depth > 0
        ? { deny: { conditions: conditions(d, ['element0.a', 'element1', 'elementIndex1']) } }
        : { foreach: [loop(d, 1)] },
  );
  return {
    list,
    ...check,
    ...d.fields({ preconditions: { all: [condition(d, paths)] }, elementScope: d.chance(0.5) }, 0.2),
  };
}

// Pods

function podCheck(d: Dice) {
  const container = () =>
    merged(
      d.times(1, 2, (i) =>
        i
          ? d.pick([
              { imagePullPolicy: 'Always' },
              { '=(securityContext)': { '=(privileged)': false, runAsUser: '>0' } },
              { resources: { limits: { memory: '<=512Mi' } } },
              { '=(ports)': [{ containerPort: '1-60' }] },
            ])
          : { [anchored(d, 'image', ['', '<'])]: d.pick(['*:latest', '!*:latest', 'quay.io/*']) },
      ),
    );
  const pattern = () =>
    d.pick([
      { spec: { containers: [container()] } },
      { spec: { '=(initContainers)': [container()], '^(containers)': [container()] } },
      { spec: { '=(volumes)': [{ 'X(hostPath)': 'null' }], '=(hostNetwork)': false } },
      { metadata: { labels: { app: 'web' } }, spec: { containers: [container()] } },
    ]);
  const denying = (key, operator, value) => ({
    deny: { conditions: { any: [{ key: `{{ ${key} }}`, operator, value }] } },
  });
  return d.either(
    () => patternOrAny(d, pattern),
    () => ({ foreach: [{ list: `${SPEC}.[initContainers, containers][]`, pattern: container() }] }),
    () =>
      d.pick([
        denying(`${SPEC}.containers[].ports[].containerPort || []`, 'AnyIn', [80]),
        denying(`length(${SPEC}.containers)`, 'GreaterThan', 1),
        denying("request.object.metadata.labels.app || ''", 'NotEquals', 'web'),
        denying(`images.containers.*.${d.pick(['registry', 'tag', 'name', 'path'])}`, 'AnyIn', [
          'docker.io',
          'latest',
          'app',
          'a/b',
        ]),
      ]),
    () => ({ cel: { expressions: d.times(1, 2, () => ({ expression: celTest(d) })) } }),
  );
}

function filter(d: Dice) {
  const all = {
    namespaces: d.pick([['shop'], ['shop*'], ['default', '*-test']]),
    names: d.pick([['o1*'], ['o?'], ['o2', 'o3']]),
    selector: d.pick([
      { matchLabels: { app: 'web' } },
      { matchLabels: { tier: '?*' } },
      { matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['db'] }] },
    ]),
    annotations: d.pick([{ note: 'y*' }, { 'n*': 'x' }]),
    operations: d.pick([['CREATE'], ['UPDATE', 'DELETE']]),
  };
  return {
    resources: {
      kinds: d.pick([['Pod'], ['Pod'], ['v1/Pod'], ['Pod', 'Deployment'], ['batch/v1/CronJob'], ['apps/*/*']]),
      ...d.fields(all, 0.2),
    },
  };
}

const filters = (d: Dice) => ({ [d.pick(['any', 'any', 'all'])]: d.times(1, 2, () => filter(d)) });

// Pod Security

const IN_CONTEXT = {
  'Running as Non-root': ['runAsNonRoot', 'false'],
  'Running as Non-root user': ['runAsUser', '0'],
  Seccomp: ['seccompProfile.type', 'Unconfined'],
  AppArmor: ['appArmorProfile.type', 'Unconfined'],
  SELinux: ['seLinuxOptions.type', 'spc_t'],
  HostProcess: ['windowsOptions.hostProcess', 'true'],
};
const IN_CONTAINER = [
  ...Object.entries(IN_CONTEXT).map(([control, [field, value]]) => [control, `securityContext.${field}`, value]),
  ['Privilege Escalation', 'securityContext.allowPrivilegeEscalation', 'true', 'nil'],
  ['Privileged Containers', 'securityContext.privileged', 'true'],
  ['/proc Mount Type', 'securityContext.procMount', 'Unmasked'],
  ['Capabilities', 'securityContext.capabilities.add', 'CHOWN', 'SYS_ADMIN', 'KILL'],
  ['Capabilities', 'securityContext.capabilities.drop', 'KILL'],
  ['Host Ports', 'ports[*].hostPort', '80', '8080'],
];
const IN_POD = [
  ...Object.entries(IN_CONTEXT).map(([control, [field, value]]) => [control, `securityContext.${field}`, value]),
  ['Host Namespaces', 'hostNetwork', 'true'],
  ['HostPath Volumes', 'volumes[*].hostPath', '/var/*'],
  ['Volume Types', 'volumes[*].hostPath', '/var/log'],
  ['Volume Types', 'volumes[*].nfs', 'a'],
  ['Sysctls', 'securityContext.sysctls[*].name', 'kernel.*'],
];

function waivers(d: Dice) {
  const waiver = ([controlName, field, ...values], holder, more) => ({
    controlName,
    ...more,
    ...(d.chance(0.6) && {
      restrictedField: `${holder}.${field}`,
      values: [d.pick([...values, ...values, 'other']), ...d.some(values)],
    }),
  });
  const odds = d.pick([0.3, 0.8]);
  return [
    ...d
      .some(IN_CONTAINER, odds)
      .map((row) => waiver(row, 'spec.containers[*]', { images: [d.pick(['*', '*', 'quay.io/*', 'nginx*'])] })),
    ...d.some(IN_POD, odds).map((row) => waiver(row, 'spec', {})),
  ];
}

// Mutations

function podPatch(d: Dice) {
  const add = (key) => (d.chance(0.4) ? `+(${key})` : key);
  const change = () =>
    d.pick([
      { [add('imagePullPolicy')]: d.pick(['Always', 'Never']) },
      { args: d.pick([['--three'], null]) },
      {
        env: d.times(1, 2, (i) => ({
          name: d.pick(i ? ['C', 'D'] : ['A', 'B']),
          ...d.pick([{ value: 'new' }, { value: '2' }, { $patch: 'delete' }]),
        })),
      },
      {
        ports: [
          { containerPort: d.pick([53, 80, 443]), name: 'new', ...d.fields({ protocol: d.pick(['TCP', 'UDP']) }, 0.7) },
        ],
      },
      { volumeMounts: [{ name: 'new', mountPath: d.pick(['/tmp', '/new']) }] },
      { resources: { limits: { [add('cpu')]: '1' }, [add('requests')]: { memory: '1Mi' } } },
      { securityContext: { [add('privileged')]: false } },
    ]);
  const chosen = (prefix) =>
    d.pick([
      { name: `${prefix}${d.pick([0, 1, 2])}` },
      { '(name)': d.pick(['*', '?*1']) },
      { '(image)': d.pick(['*:latest', 'quay.io/*']) },
      { '<(image)': 'quay.io/*' },
    ]);
  return d.pick([
    { spec: { containers: [{ ...chosen('c'), ...change() }] } },
    { spec: { containers: [{ ...chosen('c'), ...change() }] } },
    { spec: { initContainers: [{ ...chosen('init'), ...change() }] } },
    {
      spec: {
        containers: [{ '<(image)': d.pick(['nginx*', 'quay.io/*']) }],
        imagePullSecrets: [{ name: d.pick(KEYS) }],
      },
    },
    {
      spec: {
        [add('volumes')]: [
          { name: d.pick(['tmp', 'new']), ...d.pick([{ configMap: { name: 'a' } }, { $patch: 'delete' }]) },
        ],
      },
    },
    { spec: { [add('tolerations')]: [{ key: d.pick(KEYS), operator: 'Exists' }], '(hostNetwork)': d.chance(0.5) } },
    {
      spec: {
        topologySpreadConstraints: [
          {
            topologyKey: d.pick(['zone', 'host']),
            maxSkew: 2,
            whenUnsatisfiable: d.pick(['DoNotSchedule', 'ScheduleAnyway']),
          },
        ],
      },
    },
    {
      spec: { nodeSelector: d.pick([null, { disk: null }, { [add('disk')]: 'hdd' }, { $patch: 'replace', gpu: 'a' }]) },
    },
    { metadata: { labels: { [add(d.pick(['app', 'new']))]: d.pick(['x', '{{ request.object.kind }}']) } } },
  ]);
}

function otherPatch(d: Dice) {
  return d.pick([
    { metadata: { finalizers: [d.pick(['example.com/a', 'example.com/own'])] } },
    { '(kind)': 'ServiceAccount', [d.pick(['secrets', 'imagePullSecrets'])]: [{ name: d.pick(KEYS) }] },
    {
      '(kind)': 'Service | Widget',
      spec: {
        ports: [{ port: d.pick([53, 80, 443]), name: d.pick(KEYS), ...d.fields({ protocol: d.pick(['TCP', 'UDP']) }) }],
      },
    },
    { '(kind)': 'Widget', spec: { containers: [{ name: d.pick(KEYS) }] } },
  ]);
}

function jsonPatch(d: Dice) {
  const pointer = () =>
    `/spec/${d.pick('text map/a map/a~1b new/a items/0 items/0/a items/- items/-1 items/5 texts/1 texts/- any/a new/0 new/- items/4/a'.split(' '))}`;
  const value = () =>
    d.either(
      () => JSON.stringify(anyValue(d, 1)),
      () => `"{{ ${SPEC}.number || 'a' }}"`,
      () => `{{ ${SPEC}.number || 'a' }}`,
    );
  const operation = () => {
    const op = d.pick(['add', 'add', 'add', 'replace', 'remove', 'copy', 'move', 'test']);
    return `- op: ${op}\n  path: ${pointer()}\n  ${/copy|move/.test(op) ? `from: ${pointer()}` : `value: ${value()}`}`;
  };
  if (d.chance(0.9)) return { patchesJson6902: d.times(1, 2, operation).join('\n') };
  const patchesJson6902 = `{{ [{op: 'add', path: '${pointer()}', value: element}] | to_string(@) }}`;
  return { foreach: [{ list: `${SPEC}.numbers`, patchesJson6902 }] };
}

// The CEL kinds

function celTest(d: Dice) {
  const ofContainer = d.pick([
    "!c.image.endsWith(':latest')",
    "c.imagePullPolicy == 'Always'",
    'c.?securityContext.?runAsUser.orValue(1) > 0',
    "quantity(c.?resources.?limits.?memory.orValue('0')).isLessThan(quantity('1Gi'))",
    '!has(c.ports) || c.ports.all(p, p.containerPort < 60)',
    "c.image.matches('^quay')",
  ]);
  return d.pick([
    `object.spec.containers.${d.pick(['all', 'exists', 'exists_one'])}(c, ${ofContainer})`,
    `(object.spec.containers + object.spec.?initContainers.orValue([])).all(c, ${ofContainer})`,
    d.pick(['!object.spec.hostNetwork', '!has(object.spec.volumes)', 'size(object.spec.containers) < 3']),
    d.pick(["object.metadata.?labels.?app.orValue('') == 'web'", "'tier' in object.metadata.labels"]),
  ]);
}

const CEL_MUTATIONS = [
  applying('Object{metadata: Object.metadata{labels: {"count": string(size(object.spec.containers))}}}'),
  applying(
    'Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, imagePullPolicy: "Never"})}}',
  ),
  applying(
    'Object{spec: Object.spec{containers: [Object.spec.containers{name: "c1", image: "new", env: [Object.spec.containers.env{name: "B", value: "new"}]}]}}',
  ),
  applying('Object{spec: Object.spec{imagePullSecrets: [Object.spec.imagePullSecrets{name: "new"}]}}'),
  patching('op: "add", path: "/spec/hostname", value: object.spec.containers[0].name'),
  patching('op: "add", path: "/metadata/labels/" + jsonpatch.escapeKey("a/b"), value: "c"'),
  patching('op: "remove", path: "/spec/nodeSelector"'),
  patching('op: "add", path: "/spec/tolerations/-", value: {"key": "new"}'),
];

const named = (count: number, prefix: string, make: (name: string, index: number) => any) =>
  Array.from({ length: count }, (_, i) => make(`${prefix}${i}`, i));
const rules = (count: number, make: (index: number) => object) =>
  named(count, 'p', (name, i) => clusterPolicy(name, make(i), { background: false }));
const widgets = (d: Dice, count = 12) => named(count, 'o', (name) => widget(d, name));
const pods = (d: Dice, count: number, odds: number) => named(count, 'o', (name) => podOrWorkload(d, name, odds));
const message = (d: Dice) => d.fields({ message: d.pick(['No', 'Not {{ request.object.kind }}.']) }, 0.7);

export const FAMILIES: Record<string, (d: Dice) => Batch> = {
  'patterns and anchors': (d) => ({
    policies: rules(60, () => ({ match: WIDGETS, validate: { ...message(d), ...patternOrAny(d, widgetPattern) } })),
    objects: widgets(d),
  }),
  operators: (d) => ({
    policies: rules(64, (i) => ({
      match: WIDGETS,
      ...d.fields({ preconditions: conditions(d) }, 0.1),
      validate: {
        ...message(d),
        deny: {
          conditions: i < 48 ? { all: [condition(d, undefined, OPERATORS[i % OPERATORS.length])] } : conditions(d),
        },
      },
    })),
    objects: widgets(d),
  }),
  JMESPath: (d) => ({
    policies: rules(NAMES.length + 25, (i) =>
      showing(`${SPEC} | [${i < NAMES.length ? call(d, NAMES[i]) : expression(d)}]`),
    ),
    objects: widgets(d, 6),
  }),
  foreach: (d) => ({
    policies: rules(40, () => ({ match: WIDGETS, validate: { ...message(d), foreach: d.times(1, 2, () => loop(d)) } })),
    objects: widgets(d),
  }),
  autogen: (d) => ({
    policies: rules(25, () => ({ validate: { message: 'No', ...podCheck(d) } })),
    objects: pods(d, 12, 0.7),
  }),
  'matches and exceptions': (d) => ({
    policies: rules(30, () => ({
      match: filters(d),
      ...d.fields({ exclude: filters(d) }, 0.4),
      validate: { deny: {} },
    })),
    exceptions: named(15, 'e', (name, i) =>
      ruleException(name, `p${i}`, d.pick([['rule'], ['rule', 'autogen-rule'], ['*']]), {
        match: filters(d),
        ...d.fields(
          {
            conditions: {
              all: [{ key: "{{ request.object.metadata.labels.app || '' }}", operator: 'Equals', value: 'web' }],
            },
          },
          0.3,
        ),
      }),
    ),
    objects: pods(d, 12, 0.5),
    operation: d.pick([undefined, undefined, 'DELETE']),
  }),
  podSecurity: (d) => ({
    policies: rules(20, () => {
      const level = d.pick(['baseline', 'restricted', 'restricted']);
      const exclude = waivers(d).filter(
        ({ controlName }) => level === 'restricted' || !/^(Running|Volume|Privilege )/.test(controlName),
      );
      return { validate: { podSecurity: { level, version: d.pick(['latest', 'latest', 'v1.30', 'v1.24']), exclude } } };
    }),
    exceptions: named(5, 'e', (name, i) =>
      ruleException(name, `p${i}`, ['*'], { match: resources({ namespaces: ['shop*'] }), podSecurity: waivers(d) }),
    ),
    objects: named(25, 'o', (name) => podOrWorkload(d, name, 0.2, securedPodSpec(d))),
  }),
  'merges into Pods': (d) => ({
    policies: rules(20, () => {
      const each = { name: '{{ element.name }}', [d.pick(['workingDir', '+(workingDir)'])]: '/{{ elementIndex }}' };
      const loop = {
        list: `${SPEC}.containers`,
        patchStrategicMerge: { spec: { containers: [each] } },
        ...d.fields({ order: 'Ascending' }, 0.3),
      };
      return { mutate: d.chance(0.1) ? { foreach: [loop] } : { patchStrategicMerge: podPatch(d) } };
    }),
    objects: pods(d, 12, 0.3),
  }),
  'merges into other kinds': (d) => ({
    policies: rules(8, () => ({
      match: resources({
        kinds: ['ServiceAccount', 'Service', 'HorizontalPodAutoscaler', 'NetworkPolicy', 'example.com/v1/Widget'],
      }),
      mutate: { patchStrategicMerge: otherPatch(d) },
    })),
    objects: named(12, 'o', (name) => otherObject(d, name)),
  }),
  'JSON patches': (d) => ({
    // Many of these err, so each has objects of its own.
    policies: rules(10, (i) => ({
      match: resources({ kinds: ['example.com/v1/Widget'], names: [`o*${i}`] }),
      mutate: jsonPatch(d),
    })),
    objects: widgets(d, 40),
  }),
  generate: (d) => ({
    policies: rules(8, () => {
      const data = {
        metadata: { labels: { from: '{{ request.object.metadata.name }}' } },
        data: { a: `is {{ ${SPEC}.${d.pick(['text', 'number', 'texts', 'map'])} || 'none' }}` },
      };
      const made = (name) => ({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        name,
        namespace: '{{ request.object.metadata.namespace }}',
        ...d.fields({ data }, 0.8),
      });
      const generate = d.chance(0.7)
        ? made('made')
        : { foreach: [{ list: `${SPEC}.numbers || \`[]\``, ...made('made-{{ elementIndex }}') }] };
      return {
        match: WIDGETS,
        ...d.fields(
          { preconditions: { all: [{ key: `{{ ${SPEC}.number || \`0\` }}`, operator: 'GreaterThan', value: 1 }] } },
          0.4,
        ),
        generate,
      };
    }),
    objects: widgets(d, 8),
  }),
  ValidatingPolicy: (d) => ({
    policies: named(12, 'p', (name) =>
      kyvernoPolicy(name, {
        variables: [{ name: 'holds', expression: celTest(d) }],
        validations: d.times(1, 2, (i) => ({
          expression: d.chance(0.3) ? 'variables.holds' : celTest(d),
          ...d.pick([{ message: `No ${i}` }, { messageExpression: "'Not ' + object.spec.containers[0].image" }]),
        })),
        ...d.fields({ matchConditions: [{ name: 'when', expression: celTest(d) }] }, 0.3),
      }),
    ),
    exceptions: named(3, 'e', (name, i) => ({
      apiVersion: 'policies.kyverno.io/v1',
      kind: 'PolicyException',
      metadata: { name, namespace: 'kyverno' },
      spec: {
        policyRefs: [{ name: `p${i}`, kind: 'ValidatingPolicy' }],
        matchConditions: [{ name: 'when', expression: "object.metadata.namespace == 'shop'" }],
      },
    })),
    objects: pods(d, 8, 0.4),
  }),
  GeneratingPolicy: (d) => ({
    policies: named(3, 'p', (name) => {
      const value = d.pick([
        'object.spec.containers[0].image',
        'string(size(object.spec.containers))',
        "object.spec.containers.map(c, c.name).join(',')",
      ]);
      const made = `{"apiVersion": dyn("v1"), "kind": dyn("ConfigMap"), "metadata": dyn({"name": "${name}-" + object.metadata.name}), "data": dyn({"a": ${value}})}`;
      const generate = [{ expression: `generator.Apply(object.metadata.namespace, [${made}])` }];
      return {
        ...kyvernoPolicy(name, {
          generate,
          ...d.fields({ matchConditions: [{ name: 'when', expression: '!has(object.spec.volumes)' }] }),
        }),
        kind: 'GeneratingPolicy',
      };
    }),
    objects: pods(d, 4, 0),
  }),
  // The CLI prints only what all of them made together, so there is one.
  MutatingPolicy: (d) => ({
    policies: [
      kyvernoPolicy('p0', {
        mutations: d.times(1, 3, () => d.pick(CEL_MUTATIONS)),
        ...d.fields({ matchConditions: [{ name: 'when', expression: celTest(d) }] }, 0.3),
      }),
    ],
    objects: pods(d, 6, 0),
  }),
};
