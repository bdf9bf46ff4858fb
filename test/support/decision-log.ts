import { accessReview, question } from './access.ts';
import { loadHandlers } from './handlers.ts';
import { projectFolder } from './pratique.ts';
import { pod, reviewOf } from './reviews.ts';

export const MARKUP = '</td><img src=x onerror="alert(1)">\u001b[2J';

const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);
const exception = (name, namespace, days) => ({
  name,
  policy: 'owner',
  namespaces: [namespace],
  owner: 'payments',
  reason: 'Old',
  expires: inDays(days),
});
const labelRule = (name) => `import { defineValidation } from 'pratique';
export default defineValidation({ name: '${name}', match: { resources: ['pods'] }, *validate({ object }) {
  if (!object.metadata.labels?.${name}) yield { field: 'metadata.labels.${name}', message: 'is missing from ' + object.metadata.name };
} });`;

/** A validating review's line. Each of `results` is a policy's name, and what it did: `pass`, or the keys of a violation. */
export function reviewLine(cluster, namespace, enforcement, results, more = {}) {
  const policies = Object.entries<any>(results).map(([name, result]) =>
    result === 'pass'
      ? { name, outcome: 'pass' }
      : { name, outcome: 'violation', action: enforcement, violations: [{ message: 'no' }], ...result },
  );
  const isDenied = policies.some(({ action, exception }) => action === 'deny' && !exception);
  return {
    time: new Date().toISOString(),
    event: 'decision',
    phase: 'validate',
    cluster,
    build: 'ef39288fee07',
    durationMs: 1,
    uid: 'uid',
    operation: 'CREATE',
    group: '',
    resource: 'pods',
    kind: 'Pod',
    namespace,
    name: `${namespace}-pod`,
    user: `${namespace}-developer`,
    dryRun: false,
    enforcement,
    verdict: isDenied ? 'denied' : 'allowed',
    policies,
    ...more,
  };
}

export const logOf = (lines) => lines.map((line) => JSON.stringify(line)).join('\n');

/** A project, and the lines that its real handlers log for a little of everything. */
export async function writeDecisionLog() {
  const enforcements = { prod: 'deny', staging: 'audit', dev: 'warn', silent: 'audit' };
  const project = projectFolder(
    {
      clusters: Object.entries(enforcements).map(([name, enforcement]) => ({ name, enforcement })),
      policies: [{ name: 'advice', enforcement: 'warn' }],
      exceptions: [exception('billing', 'billing', 10), exception('idle', 'tidy', 400), exception('lapsed', 'old', -1)],
      authorizers: [{ type: 'Deny', name: 'no-interns', expression: "request.user == 'intern'", reason: 'Not yet' }],
    },
    { 'owner.ts': labelRule('owner'), 'advice.ts': labelRule('advice') },
  );
  const { post } = await loadHandlers(project);
  let count = 0;
  const create = (cluster, name, namespace, labels, username = 'ana', dryRun = false) =>
    post(
      `/validate/${cluster}`,
      reviewOf(pod(name, { metadata: { namespace, labels } }), {
        uid: `uid-${count++}`,
        userInfo: { username },
        dryRun,
      }),
    );
  const answers = [
    await create('prod', 'web', 'shop', { advice: 'a' }),
    await create('prod', MARKUP, 'shop', {}, MARKUP, true),
    await create('prod', 'fine', 'tidy', { owner: 'a', advice: 'a' }),
    await create('staging', 'web', 'shop', { advice: 'a' }),
    await create('dev', 'web', 'shop', { owner: 'a' }),
    await create('dev', 'ledger', 'billing', { advice: 'a' }),
    await post(
      '/authorize/prod',
      accessReview(question('intern', 'get', 'pods/log', { namespace: 'shop', name: 'web' })),
    ),
    await post('/validate/prod', 'not a review'),
  ];
  return { project, answers, lines: answers.map(({ logText }) => logText.trimEnd()) };
}
