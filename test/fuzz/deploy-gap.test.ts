// Whatever was deployed since a cluster's last apply, one whole plan judges it: the newest that its objects can carry.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { deploy } from '../../infra/deploy/builds/deployment.ts';
import { compile } from '../../infra/languages/cel/index.ts';
import { DYN } from '../../infra/languages/cel/types.ts';
import { oneOf } from '../../infra/prefilter/predicate.ts';
import { path } from '../../infra/prefilter/terms.ts';
import { defineMutation, defineValidation, matchesSelector } from '../../lib/index.ts';
import { matchesRule } from '../../lib/kubernetes/rule.ts';
import { remembered } from '../../lib/support/remembered.ts';
import { load, runtime } from '../support/cel.ts';
import { buildOf, endpointOf, fleetOf, webhooksOf } from '../support/plans.ts';
import { pod, reviewOf } from '../support/reviews.ts';
import { fuzzSettings } from './settings.ts';

const SELECTORS = [
  undefined,
  { matchLabels: { tier: 'x' } },
  { matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['x'] }] },
  { matchExpressions: [{ key: 'team', operator: 'Exists' }] },
] as any[];
const NAMESPACES = [{}, { tier: 'x' }, { tier: 'x', team: 't' }].map((labels, index) => ({
  ...labels,
  'kubernetes.io/metadata.name': `n${index}`,
}));
const REQUESTS = NAMESPACES.flatMap((labels) =>
  ['CREATE', 'UPDATE'].flatMap((operation) => [1, 6].map((height) => ({ labels, operation, height }))),
);

const parts = {
  phase: fc.constantFrom('mutate', 'validate'),
  name: fc.constantFrom('a', 'b', 'c'),
  // What its code does. Mutations do not commute, and none bears repeating.
  code: fc.nat(9),
  selector: fc.constantFrom(0, 0, 0, 1, 2, 3),
  operations: fc.constantFrom(['CREATE'], ['UPDATE'], ['CREATE', 'UPDATE'], ['CREATE', 'UPDATE']),
  reads: fc.constantFrom([], [], ['ConfigMap'], ['Service']),
  enforcement: fc.constantFrom('deny', 'deny', 'deny', 'audit'),
  excepted: fc.constant(false),
};
const policy = fc.record(parts);
const HEIGHTS = [...Array(10).keys()];
const mutated = (height, code) => (3 * height + code) % 10;

const set =
  (key, value = undefined) =>
  (plan, at, other) =>
    plan.with(at, { ...plan[at], [key]: value ?? other[key] });
const EMERGENCIES = {
  remove: (plan, at) => plan.toSpliced(at, 1),
  audit: set('enforcement', 'audit'),
  except: set('excepted', true),
};
const EDITS = {
  ...EMERGENCIES,
  add: (plan, at, other) => plan.toSpliced(at, 0, other),
  reorder: (plan, at) => [...plan.slice(at + 1), ...plan.slice(0, at + 1)],
  ...Object.fromEntries(['code', 'selector', 'operations', 'reads', 'enforcement'].map((key) => [key, set(key)])),
};

/** A first plan, and then what each deploy makes of it. */
function histories(edits, deploys) {
  const edit = fc.tuple(fc.constantFrom(...Object.keys(edits)), fc.nat(), policy);
  const apply = (plan, [name, at, other]) => (plan.length > 0 ? edits[name](plan, at % plan.length, other) : plan);
  return fc
    .tuple(
      fc.array(policy, { minLength: 1, maxLength: 6 }),
      fc.array(fc.array(edit, { minLength: 1, maxLength: 3 }), { minLength: deploys, maxLength: deploys }),
    )
    .map(([first, steps]) => steps.reduce((plans, step) => plans.concat([step.reduce(apply, plans.at(-1))]), [first]));
}

/** `granted` are the kinds that the cluster's applied role lets it read. */
function fleetFor(plan, id, granted, prefilter) {
  const nameOf = ({ name, excepted }) => (excepted ? `${name}-excepted` : name);
  const policies = plan.map((each) => {
    const { phase, code, selector, operations, reads, enforcement } = each;
    const types = reads.map((kind) => ({ apiVersion: 'v1', kind }));
    const heightOf = async ({ object }, { state }) => {
      for (const type of types) await state.list(type);
      return Number(object.metadata.labels.height);
    };
    const common = { name: nameOf(each), match: { apiGroups: [''], resources: ['pods'], operations }, reads: types };
    const policy =
      phase === 'validate'
        ? defineValidation({
            ...common,
            validate: async (request, context) =>
              (await heightOf(request, context)) > code ? [{ message: 'high' }] : [],
          })
        : defineMutation({
            ...common,
            async mutate(request, context) {
              request.object.metadata.labels = { height: String(mutated(await heightOf(request, context), code)) };
            },
          });
    const speaks = HEIGHTS.filter((height) =>
      phase === 'validate' ? height > code : mutated(height, code) !== height,
    );
    const doubt = ({ object }) => oneOf(path(object, 'metadata.labels.height'), speaks.map(String));
    return { policy, prefilter: { doubt }, settings: { namespaceSelector: SELECTORS[selector], enforcement } };
  });
  const list = async ({ kind }) => (granted.includes(kind) ? [] : assert.fail(`${kind} is forbidden`));
  const exception = { name: 'e', namespaces: ['n1'], expires: '2999-01-01' };
  return fleetOf(id, policies, {
    cluster: { hasLiveState: true, prefilter },
    states: new Map([['test', () => ({ list })]]),
    exceptions: [{ ...exception, policies: plan.filter(({ excepted }) => excepted).map(nameOf) }],
  });
}

/** A plan's own verdict, worked out apart from the engine: the height that is stored, or a refusal. */
function verdictOf(plan, { labels, operation, height }) {
  const acting = plan.filter(
    ({ selector, operations, enforcement, excepted }) =>
      enforcement === 'deny' &&
      operations.includes(operation) &&
      matchesSelector(SELECTORS[selector], labels) &&
      !(excepted && labels['kubernetes.io/metadata.name'] === 'n1'),
  );
  const stored = acting.reduce((now, { phase, code }) => (phase === 'mutate' ? mutated(now, code) : now), height);
  return acting.some(({ phase, code }) => phase === 'validate' && stored > code) ? 'refused' : stored;
}

/** Likewise. Neighbouring mutations with one selector share an entry, as do all validations with one that can refuse. */
function canCarry(applied, plan) {
  const granted = applied.flatMap(({ reads }) => reads);
  if (!plan.every(({ reads }) => reads.every((kind) => granted.includes(kind)))) return false;
  return ['mutate', 'validate'].every((phase) => {
    const entries = [];
    const failsOpen = ({ enforcement }) => phase === 'validate' && enforcement === 'audit';
    for (const each of applied.filter((other) => other.phase === phase)) {
      const { selector, operations } = each;
      const shared = entries
        .slice(phase === 'mutate' ? -1 : 0)
        .find((entry) => entry.selector === selector && entry.isOpen === failsOpen(each));
      if (shared) shared.operations.push(...operations);
      else entries.push({ selector, operations: [...operations], isOpen: failsOpen(each) });
    }
    let at = 0;
    return plan
      .filter((each) => each.phase === phase)
      .every(({ selector, operations, enforcement }) => {
        const fits = (entry, index) =>
          (phase === 'validate' || index >= at) &&
          entry.selector === selector &&
          (!entry.isOpen || failsOpen({ enforcement })) &&
          operations.every((operation) => entry.operations.includes(operation));
        at = entries.findIndex(fits);
        return at >= 0;
      });
  });
}

const programs = new Map();

function passesPrefilter(conditions, request) {
  const text = conditions.find(({ name }) => name === 'prefilter')?.expression;
  if (!text) return true;
  const scope = { request, object: request.object, oldObject: request.object };
  const variables = new Map(Object.keys(scope).map((name) => [name, { type: DYN }]));
  const program = remembered(programs, text, () => load(compile(text, { variables }).emit));
  const result = runtime('program').evaluateCondition(program, scope);
  assert.equal(typeof result, 'boolean');
  return result;
}

/** Deploys them all, and calls the entries of the first as an API server would. Gives the plan that must judge. */
async function holdPromise(plans, prefilter = false) {
  const granted = plans[0].flatMap(({ reads }) => reads);
  const fleets = plans.map((plan, index) => fleetFor(plan, `b${index}`, granted, prefilter));
  const deployment = fleets.reduce((before, fleet) => deploy(before, buildOf(fleet)), undefined);
  const call = endpointOf(deployment, fleets);
  // What a prefilter carries is not worked out again here. Whichever plan judges, its verdicts must hold.
  const { digest } = buildOf(fleets[0]).plans[0];
  const judge = deployment.clusters.test.layouts.find((layout) => layout.digest === digest).build;
  const newest = prefilter ? Number(judge.slice(1)) : plans.findLastIndex((plan) => canCarry(plans[0], plan));
  const entries = ['mutate', 'validate'].flatMap((phase) =>
    webhooksOf(fleets[0], phase).map((each) => ({ ...each, phase })),
  );
  for (const asked of REQUESTS) {
    const { labels, operation } = asked;
    const metadata = { namespace: labels['kubernetes.io/metadata.name'], labels: { height: String(asked.height) } };
    const review: any = reviewOf(pod('web', { metadata }), { operation });
    let isAllowed = true;
    for (const { phase, scope, rules, namespaceSelector, matchConditions, failurePolicy } of entries) {
      if (!matchesSelector(namespaceSelector, labels) || !rules.some((rule) => matchesRule(rule, review.request, 'v1')))
        continue;
      if (!passesPrefilter(matchConditions, review.request)) continue;
      const reply = await call(phase, scope, review);
      assert.deepEqual([reply.build, reply.summary.failed], [`b${newest}`, []]);
      if (reply.mutated) review.request.object = JSON.parse(reply.mutated());
      assert.ok(failurePolicy === 'Fail' || !reply.summary.denied, 'an entry that fails open has refused');
      isAllowed &&= !reply.summary.denied;
    }
    const verdict = isAllowed ? Number(review.request.object.metadata.labels.height) : 'refused';
    assert.equal(verdict, verdictOf(plans[newest], asked), JSON.stringify(asked));
  }
  return newest;
}

for (const [title, deploys] of [
  ['between a deploy and its apply', 1],
  ['three deploys behind', 3],
] as const) {
  test(`${title}, a cluster is judged by the newest plan that it can carry, whole`, async () => {
    const judges = new Set();
    await fc.assert(
      fc.asyncProperty(histories(EDITS, deploys), async (plans) => void judges.add(await holdPromise(plans))),
      fuzzSettings(250),
    );
    assert.equal(judges.size, deploys + 1, 'each of the plans was the judge in some run');
  });
}

test('so it is with a prefilter, which skips no call that the judging plan needs', async () => {
  const judges = new Set();
  await fc.assert(
    fc.asyncProperty(histories(EDITS, 2), async (plans) => void judges.add(await holdPromise(plans, true))),
    fuzzSettings(120),
  );
  assert.equal(judges.size, 3);
});

test('removing a policy, lowering its enforcement and adding an exception take only the deploy', () =>
  fc.assert(
    fc.asyncProperty(histories(EMERGENCIES, 2), fc.boolean(), async (plans, prefilter) =>
      assert.equal(await holdPromise(plans, prefilter), 2),
    ),
    fuzzSettings(150),
  ));

test('with a prefilter, a mutation that must reach sidecars is raised to deny only with its late entry', () => {
  const fleetAt = (id, enforcement) => {
    const match = { resources: ['pods'] };
    const policy = defineMutation({ name: 'a', match, reinvocation: 'IfNeeded', mutate() {} });
    const doubt = ({ object }) => oneOf(path(object, 'metadata.labels.height'), ['1']);
    return fleetOf(id, [{ policy, prefilter: { doubt }, settings: { enforcement } }], { cluster: { prefilter: true } });
  };
  const [audit, deny] = [fleetAt('audit', 'audit'), fleetAt('deny', 'deny')];
  const namesIn = (fleet) => webhooksOf(fleet, 'mutate').map(({ name }) => name);
  assert.deepEqual(namesIn(audit), ['mutate.pratique.internal']);
  assert.deepEqual(namesIn(deny), ['mutate.pratique.internal', 'mutate.late.pratique.internal']);
  const judgeAfter = (applied, deployed) => {
    const { digest } = buildOf(applied).plans[0];
    const { layouts } = deploy(deploy(undefined, buildOf(applied)), buildOf(deployed)).clusters.test;
    return layouts.find((layout) => layout.digest === digest).build;
  };
  assert.deepEqual([judgeAfter(audit, deny), judgeAfter(deny, audit)], ['audit', 'audit']);
});
