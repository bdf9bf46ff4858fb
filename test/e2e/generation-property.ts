// Random histories of two generations, against a model of what is wanted and of who made what.

import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { keyOf } from '../../lib/background/generation/marks.ts';
import { prune } from '../../lib/background/generation/prune.ts';
import { defineGeneration } from '../../lib/policy/generation.ts';
import { seeded } from '../support/arbitraries.ts';
import { passOf, UNAVAILABLE, using } from '../support/generation.ts';

const NETWORK = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' };
const NAMESPACES = ['random-1', 'random-2'];
const MARK = 'pratique.internal';

const namespace = fc.constantFrom(NAMESPACES[0], ...NAMESPACES);
const trigger = fc.tuple(namespace, fc.constantFrom('a', 'b', 'c')).map((parts) => parts.join('/'));
const place = fc.tuple(namespace, fc.constantFrom('x', 'x', 'y')).map((parts) => parts.join('/'));
const policy = fc.constantFrom(0, 0, 1);
const wish = fc.record({ policy, place, content: fc.constantFrom('one', 'one', 'two') });
/** `refused` never reaches the API server, `unanswered` does, and after `killed` no call does. */
const fault = fc.record({
  kind: fc.constantFrom('refused', 'unanswered', 'killed'),
  on: fc.constantFrom(
    '',
    'GET',
    'PATCH .*networkpolicies',
    'PATCH .*configmaps',
    'DELETE',
    'limitranges',
    'source',
    '/v1$',
  ),
  after: fc.nat(3),
});
const stepOf = (type, weight, fields) => ({ weight, arbitrary: fc.record({ type: fc.constant(type), ...fields }) });
const step = fc.oneof(
  stepOf('want', 5, { trigger, wish }),
  stepOf('drop', 4, { index: fc.nat(5), isDeleted: fc.boolean() }),
  stepOf('open', 2, { place, manager: fc.constantFrom('tenant', 'kube-controller-manager') }),
  stepOf('remove', 1, { place }),
  stepOf('foreign', 1, { place }),
  stepOf('forge', 2, { place, trigger, policy }),
  stepOf('strip', 1, { place }),
  stepOf('forge trigger', 1, { trigger, policy }),
  stepOf('check', 1, {}),
  stepOf('pass', 6, {
    mode: fc.constantFrom('whole', 'whole', 'whole', 'hint', 'hint', 'steps', 'prune', 'twice'),
    trigger,
    faults: fc.array(fault, { maxLength: 2 }),
  }),
);

const specOf = (content) => ({ podSelector: { matchLabels: { content } }, policyTypes: ['Ingress'] });
const pathOf = (at) => `/apis/networking.k8s.io/v1/namespaces/${at.replace('/', '/networkpolicies/')}`;
const triggerPath = (at) => `/api/v1/namespaces/${at.replace('/', '/limitranges/')}`;
const placeIn = (path) => /namespaces\/(random-\d)\/networkpolicies\/(\w+)/.exec(path)?.slice(1).join('/');

function generationNamed(name) {
  return defineGeneration<any>({
    name,
    match: { apiGroups: [''], resources: ['limitranges'], objectSelector: { matchLabels: { policy: name } } },
    reads: [{ apiVersion: 'v1', kind: 'Secret', verbs: ['get'] }],
    writes: [NETWORK],
    async generate({ metadata: { labels } }, { state }) {
      // A policy that swallows a failed read, and then seems to want nothing.
      const query = { apiVersion: 'v1', kind: 'Secret', namespace: 'default', name: 'source' };
      if (
        await state.get(query).then(
          () => false,
          () => true,
        )
      )
        return [];
      return { ...NETWORK, metadata: { namespace: labels.namespace, name: labels.name }, spec: specOf(labels.content) };
    },
  });
}

class History {
  readonly plane;
  readonly cluster;
  readonly policies;
  readonly counts;
  /** By trigger. */
  readonly wishes = new Map();
  readonly earlierWishes = [];
  /** By place, the uids of the objects that passes made and of those that others did. */
  readonly made = new Map();
  readonly foreign = new Map();
  /** Made by a pass that failed. Until the next whole one, only its receipt shows that. */
  readonly unnoted = new Set();
  readonly wrongs = [];
  now = Date.now();

  constructor(plane, run, counts) {
    this.plane = plane;
    this.cluster = using(plane);
    this.policies = [0, 1].map((index) => generationNamed(`random-${run}-${index}`));
    this.counts = counts;
  }

  wishesFor(at) {
    return [...this.wishes.values()].filter((each) => each.place === at);
  }

  isContested(at) {
    const sorts = new Set(this.wishesFor(at).map(({ policy, content }) => `${policy} ${content}`));
    return sorts.size > (this.foreign.has(at) ? 0 : 1);
  }

  /** An object stays while something is in the way of the one that its trigger wants in its place. */
  awaitsSuccessor(at) {
    return this.earlierWishes.some(({ place, policy, trigger }) => {
      const present = this.wishes.get(trigger);
      return place === at && present?.policy === policy && this.isContested(present.place);
    });
  }

  /** Holds every write against the model. */
  async watch({ method, path }, send) {
    const at = method !== 'GET' && !path.includes('dryRun') && placeIn(path);
    const answer = await send();
    if (!at || answer.status >= 300) return answer;
    if (this.foreign.has(at)) this.wrongs.push(`${method} of the foreign ${at}`);
    if (method === 'DELETE' && this.wishesFor(at).length > 0) this.wrongs.push(`DELETE of the wanted ${at}`);
    if (method === 'DELETE') this.made.delete(at);
    if (answer.status === 201) this.made.set(at, answer.body.metadata.uid);
    if (answer.status === 201) this.unnoted.add(at);
    this.counts[method]++;
    return answer;
  }

  async pass(faults = [], options = {}) {
    const left = faults.map((each) => ({ ...each }));
    let isKilled = false;
    const intercept = async (call, send) => {
      if (isKilled) throw new Error('killed');
      const hit = left.find((each) => new RegExp(each.on).test(`${call.method} ${call.path}`) && each.after-- === 0);
      if (!hit) return this.watch(call, send);
      this.counts.faults++;
      if (hit.kind !== 'refused') await this.watch(call, send);
      isKilled = hit.kind === 'killed';
      return UNAVAILABLE;
    };
    this.now += 10 * 60_000;
    const passing = passOf(this.plane, this.policies, { intercept, now: new Date(this.now), ...options });
    return faults.length > 0 ? passing.catch(() => ({})) : passing;
  }

  async passes({ mode, trigger: at, faults }) {
    const [namespace, name] = at.split('/');
    if (mode === 'hint') await this.pass(faults, { only: { group: '', resource: 'limitranges', namespace, name } });
    else if (mode === 'twice') await Promise.all([this.pass(faults), this.pass()]);
    else if (mode === 'steps') {
      let resume;
      do resume = (await this.pass(resume ? faults : [], { resume, mustPause: () => true })).paused;
      while (resume);
    } else {
      await this.pass(faults, mode === 'prune' ? { work: prune } : {});
      if (faults.length === 0) this.unnoted.clear();
    }
  }

  /** Under the name and in the manner of a pass. */
  forge(path, type, at, index, triggerAt) {
    const key = keyOf(this.policies[index]);
    const [namespace, name] = at.split('/');
    const annotations = {
      [`${MARK}/place`]: `${type.kind === 'LimitRange' ? '' : 'networking.k8s.io'}/${type.kind}/${at}`,
      [`${MARK}/trigger`]: `/limitranges/${triggerAt}`,
      [`${MARK}/receipt`]: 'made-up',
    };
    const body = { ...type, metadata: { name, namespace, labels: { [`${MARK}/generation`]: key }, annotations } };
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    return this.cluster.ok('PATCH', `${path}?fieldManager=pratique-${key}&force=true`, body, { headers });
  }

  async take(step) {
    const { cluster, made, foreign, wishes } = this;
    const { type, place: at, trigger: triggerAt = [...wishes.keys()][step.index % wishes.size] } = step;
    const isThere = made.has(at) || foreign.has(at);
    const isMarkable = foreign.has(at) || (made.has(at) && !this.unnoted.has(at));
    if (type === 'pass') await this.passes(step);
    if (type === 'check') await this.checkOneCleanPass();
    if (type === 'want') {
      const [namespace, name] = step.wish.place.split('/');
      const labels = { policy: this.policies[step.wish.policy].name, namespace, name, content: step.wish.content };
      const body = { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: triggerAt.split('/')[1], labels } };
      const headers = { 'content-type': 'application/apply-patch+yaml' };
      await cluster.ok('PATCH', `${triggerPath(triggerAt)}?fieldManager=tenant&force=true`, body, { headers });
      wishes.set(triggerAt, step.wish);
      this.earlierWishes.push({ ...step.wish, trigger: triggerAt });
    }
    if (type === 'drop' && wishes.delete(triggerAt)) {
      if (step.isDeleted) await cluster.ok('DELETE', triggerPath(triggerAt));
      else await cluster.patch(triggerPath(triggerAt), { metadata: { labels: { policy: null } } });
    }
    if (type === 'open' && isThere)
      await cluster.patch(`${pathOf(at)}?fieldManager=${step.manager}`, { spec: { ingress: [{}] } });
    if ((type === 'remove' || type === 'foreign') && isThere) {
      await cluster.ok('DELETE', pathOf(at));
      made.delete(at);
      foreign.delete(at);
    }
    if (type === 'foreign') {
      const [namespace, name] = at.split('/');
      const object = { ...NETWORK, metadata: { namespace, name }, spec: specOf('theirs') };
      foreign.set(at, (await cluster.api().create(NETWORK, object)).metadata.uid);
    }
    if (type === 'forge' && isMarkable) await this.forge(pathOf(at), NETWORK, at, step.policy, triggerAt);
    if (type === 'strip' && isMarkable)
      await cluster.patch(pathOf(at), { metadata: { labels: null, annotations: null, managedFields: [{}] } });
    if (type === 'forge trigger' && wishes.has(triggerAt))
      await this.forge(
        triggerPath(triggerAt),
        { apiVersion: 'v1', kind: 'LimitRange' },
        triggerAt,
        step.policy,
        triggerAt,
      );
  }

  async checkOneCleanPass() {
    const { done } = await this.pass();
    this.unnoted.clear();
    assert.deepEqual(this.wrongs, []);
    assert.deepEqual(
      done.filter((line) => line.startsWith('error')),
      [],
    );
    for (const at of NAMESPACES.flatMap((each) => [`${each}/x`, `${each}/y`])) {
      const stored = await this.cluster.get(pathOf(at));
      const wishes = this.wishesFor(at);
      if (this.foreign.has(at)) assert.equal(stored?.metadata.uid, this.foreign.get(at));
      else if (wishes.length === 0 && this.awaitsSuccessor(at)) continue;
      else if (wishes.length === 0) assert.equal(stored, undefined, `${at} is left over`);
      else
        assert.ok(
          wishes.some(({ content }) => isDeepStrictEqual(stored?.spec, specOf(content))),
          `${at} is not repaired`,
        );
      assert.equal(done.includes(`conflict NetworkPolicy ${at}`), this.isContested(at), `${at}: ${done}`);
    }
    assert.deepEqual(
      (await this.pass()).done.filter((line) => !/^(conflict|unproved)/.test(line)),
      [],
    );
  }

  async clear() {
    for (const each of NAMESPACES)
      for (const path of [pathOf(`${each}/`), triggerPath(`${each}/`)]) await this.cluster.ok('DELETE', path);
  }
}

export async function randomPasses(plane) {
  for (const name of NAMESPACES) await using(plane).namespace(name);
  const counts = { PATCH: 0, DELETE: 0, faults: 0 };
  let run = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 60, size: 'max' }), async (steps) => {
    const history = new History(plane, run++, counts);
    await history.clear();
    await history.pass();
    for (const each of steps) await history.take(each);
    await history.checkOneCleanPass();
  });
  await fc.assert(property, { ...seeded(10), endOnFailure: true });
  assert.ok(
    Object.values(counts).every((count) => count >= 10),
    `the histories did too little: ${JSON.stringify(counts)}`,
  );
}
