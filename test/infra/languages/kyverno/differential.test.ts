// Generated policies and objects through Pratique and through Kyverno's CLI. FUZZ_RUNS is the number of batches of each
// family, and FUZZ_SEED picks them.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { quantityIn } from '../../../../lib/languages/jmespath/amounts.ts';
import { fuzzSettings } from '../../../fuzz/settings.ts';
import { compareWithKyverno, type Pair } from '../../../support/kyverno-cli.ts';
import { needs } from '../../../support/tools.ts';
import { dice, TEXTS } from './generated-objects.ts';
import { FAMILIES } from './generated-policies.ts';

const { numRuns, seed } = fuzzSettings(1);

/** Whether a NotEquals can meet a key that is a quantity, and a value that is none. */
function hasAmountAgainstText(policy, object): boolean {
  const isAmount = (value) => typeof value === 'string' && quantityIn(value) !== undefined;
  const valuesOf = (written) => {
    const [, root, key] = /^\{\{ (element|request)\S*?(\w*) /.exec(String(written)) ?? [];
    return root === 'element' ? TEXTS : root ? [object.spec[key] || ''] : [written];
  };
  let found = false;
  JSON.stringify(policy, (_, node) => {
    found ||=
      node?.operator === 'NotEquals' &&
      valuesOf(node.key).some(isAmount) &&
      valuesOf(node.value).some((value) => typeof value === 'string' && !isAmount(value));
    return node;
  });
  return found;
}

/** Each is in docs/guides/migrating-from-kyverno.md. `CLI` marks where 1.17.1 differs from the 1.19 that we follow. */
const KNOWN: Record<string, (pair: Pair) => boolean> = {
  // It heeds an error only at the last element, even one in preconditions.
  'CLI: an error in a loop': ({ policy, theirs, ours }) =>
    Boolean(policy.spec.rules?.[0].validate?.foreach) &&
    (theirs.status === 'error' ? theirs.message.includes('failed to evaluate preconditions') : ours.status === 'error'),
  // It takes "3" and "a" for neither equal nor unequal.
  'CLI: NotEquals of an amount and a text': ({ policy, object, theirs, ours }) =>
    ![theirs.status, ours.status].includes('refused') && hasAmountAgainstText(policy, object),
  'CLI: a GeneratingPolicy whose conditions do not hold passes': ({ policy, theirs, ours }) =>
    policy.kind === 'GeneratingPolicy' && theirs.status === 'pass' && !theirs.objects && ours.status === 'skip',
  // It reads an object's numbers as floats, which its webhook does not.
  'CLI: the number 0 is no duration': ({ policy, object }) => {
    const { pattern, anyPattern, foreach } = policy.spec.rules?.[0].validate ?? {};
    const written = JSON.stringify([pattern, anyPattern, foreach]).replaceAll('spec.text', ` ${object.spec?.text}`);
    return /[:,[]0[,}\]]/.test(JSON.stringify(object.spec)) && /\b(0s|2h|30s-1h)\b/.test(written);
  },
  'the average of nothing is null': ({ theirs }) =>
    theirs.status === 'error' && theirs.message.endsWith('unsupported value: NaN'),
  'Kyverno panics': ({ theirs, ours }) => theirs.status === 'panicked' && ours.status !== 'refused',
  'Kyverno refuses a rule that excludes all it matches': ({ policy, theirs, ours }) =>
    Boolean(policy.spec.rules?.[0].exclude) && theirs.status === 'refused' && ours.status !== 'error',
  'the wording of an anyPattern that misses an anchor, of -0 or of a tiny number': ({ theirs, ours }) =>
    theirs.status === 'fail' && ours.status === 'fail' && /\] failed: |\de-0\d|\[-0\]/.test(theirs.message),
  'init containers keep their order': ({ theirs, ours }) => {
    const sorted = (key, value) =>
      key === 'initContainers' ? value.toSorted((a, b) => a.name.localeCompare(b.name)) : value;
    const [wanted, made] = [theirs, ours].map(({ objects = [] }) => JSON.parse(JSON.stringify(objects), sorted));
    return (
      theirs.status === 'pass' && JSON.stringify(made).includes('initContainers') && isDeepStrictEqual(wanted, made)
    );
  },
};

/** Kyverno's labels say who made an object, and Pratique's marks are added by the pass. */
function withoutMarks({ metadata: { labels = {}, ...metadata }, ...object }) {
  const own = Object.entries(labels).filter(
    ([key, value]) => !key.startsWith('generate.kyverno.io/') && value !== 'kyverno',
  );
  return { ...object, metadata: { ...metadata, ...(own.length > 0 && { labels: Object.fromEntries(own) }) } };
}

/** The messages of errors and of `podSecurity` are our own. */
function agrees({ policy, theirs, ours }: Pair): boolean {
  const rule = policy.spec.rules?.[0] ?? policy.spec;
  // Neither has any effect on a request, and what a mutation did is told by its object.
  const idle = rule.mutate || rule.mutations ? ['none', 'pass'] : ['none'];
  const [a, b] = [theirs, ours].map(({ status }) => (idle.includes(status) ? 'skip' : status));
  if (a !== b) return false;
  if (a === 'fail')
    return (
      Boolean(rule.validate?.podSecurity) || ours.message.replace(/ \(rule [-\w]+\)$/, '').trim() === theirs.message
    );
  const [made, wanted] = [ours, theirs].map(({ objects = [] }) =>
    rule.generate ? objects.map(withoutMarks) : objects,
  );
  // Only the CLI goes through the loop of a generate rule that it reports as skipped.
  return (
    a === 'error' ||
    (a === 'skip' && Boolean(rule.generate)) ||
    isDeepStrictEqual(JSON.parse(JSON.stringify(made)), wanted)
  );
}

describe("Kyverno's policies give the answers of its CLI", needs('kyverno'), () => {
  for (const [family, generate] of Object.entries(FAMILIES)) {
    test(`for ${family}`, async (t) => {
      const counts: Record<string, number> = {};
      const unexplained: Pair[] = [];
      for (let run = 0; run < numRuns; run++) {
        for (const pair of await compareWithKyverno(generate(dice(seed * 1000 + run)))) {
          const key = agrees(pair) ? pair.theirs.status : Object.keys(KNOWN).find((reason) => KNOWN[reason](pair));
          if (key) counts[key] = (counts[key] ?? 0) + 1;
          else unexplained.push(pair);
        }
      }
      t.diagnostic(`${family}: ${JSON.stringify(counts)}`);
      assert.equal(unexplained.length, 0, JSON.stringify(unexplained.slice(0, 3)));
      assert.ok(counts.pass > 0 || counts.fail > 0, 'no policy had any effect');
    });
  }
});
