import assert from 'node:assert/strict';
import { instantiateGenerations } from '../../infra/project/instantiate.ts';
import { loadProject } from '../../infra/project/load.ts';
import { runPass } from '../../lib/background/generation/pass.ts';
import { KubernetesClient } from '../../lib/cluster/client.ts';
import { JsonClient } from '../../lib/http/client.ts';
import { remembered } from '../../lib/support/remembered.ts';
import { pratique } from './pratique.ts';

/** Gives each namespace with this label a NetworkPolicy, and a copy of the Secret `pull` in namespace `default`. */
export function namespaceDefaults(label) {
  return `import { defineGeneration } from 'pratique';
export default defineGeneration({
  name: '${label}-defaults',
  match: { apiGroups: [''], resources: ['namespaces'], objectSelector: { matchLabels: { ${label}: 'yes' } } },
  reads: [{ apiVersion: 'v1', kind: 'Secret', verbs: ['get'] }],
  writes: [{ apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' }, { apiVersion: 'v1', kind: 'Secret' }],
  async *generate(namespace, { state }) {
    yield {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'deny' },
      spec: { podSelector: {}, policyTypes: ['Ingress'] },
    };
    const source = await state.get({ apiVersion: 'v1', kind: 'Secret', namespace: 'default', name: 'pull' }).catch(() => {});
    if (source) yield { ...source, metadata: { ...source.metadata, namespace: namespace.metadata.name } };
  },
});`;
}

export const PASSWORD = 'hunter2-hunter2';

export const pullSecret = (password = PASSWORD) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'pull', namespace: 'default' },
  stringData: { password },
});

export const networkPolicyIn = (namespace) => `/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies/deny`;
export const secretIn = (namespace) => `/api/v1/namespaces/${namespace}/secrets/pull`;

/** Short ways to read and write a control plane, and to run `pratique reconcile` on it. */
export function using(plane) {
  const ok = async (method, path, body = undefined, options = {}) => {
    const { status, text } = await plane.api(method, path, body, options);
    assert.ok(status < 300, text);
    return JSON.parse(text);
  };
  return {
    ok,
    async get(path) {
      const { status, text } = await plane.api('GET', path);
      return status === 404 ? undefined : JSON.parse(text);
    },
    patch: (path, body) => ok('PATCH', path, body, { headers: { 'content-type': 'application/merge-patch+json' } }),
    namespace: (name, labels = {}, query = '') =>
      ok('POST', `/api/v1/namespaces${query}`, { metadata: { name, labels } }),
    api: (user = 'admin') =>
      new KubernetesClient(
        new JsonClient({ url: plane.url, ca: plane.ca, credential: async () => ({ token: `token-${user}` }) }),
      ),
    /** One pass in this process. Gives a line for each outcome, such as `create Secret shop/pull`. */
    async pass(folder, { user = 'admin', work = runPass as any, ...more } = {}) {
      const { project, generations } = await remembered(loaded, folder, async () => {
        const project = await loadProject(folder);
        return { project, generations: await instantiateGenerations(project) };
      });
      const outcomes = [];
      const [cluster] = project.fleet.value.clusters;
      await work({
        client: this.api(user),
        generations,
        cluster,
        now: new Date(),
        report: (each) => outcomes.push(each),
        ...more,
      });
      return linesOf(outcomes);
    },
    /** The same through the command. */
    async reconcile(project, ...args) {
      const { code, stdout, output } = await pratique([
        'reconcile',
        '--project',
        project,
        '--kubeconfig',
        plane.kubeconfig,
        '-o',
        'json',
        ...args,
      ]);
      assert.ok(stdout, output);
      const { outcomes, unchanged } = JSON.parse(stdout);
      return { code, unchanged, done: linesOf(outcomes) };
    },
  };
}

const loaded = new Map();

export function linesOf(outcomes) {
  const lines = outcomes.map(({ action, withheld, object, trigger, cause, detail = cause }) => {
    const { kind = '', namespace = '', name = '' } = object ?? trigger ?? {};
    return `${withheld ? 'would ' : ''}${action} ${kind} ${namespace}/${name}${action === 'error' ? `: ${detail}` : ''}`;
  });
  return lines.sort();
}

/**
 * One pass of generations that are given as objects. `intercept` stands between the pass and the API server: it gets
 * each call, and a function that sends it.
 */
export async function passOf(
  plane,
  policies,
  { intercept = undefined, work = runPass as any, exceptions = [], ...more } = {},
) {
  const http = remembered(
    connections,
    plane,
    () => new JsonClient({ url: plane.url, ca: plane.ca, credential: async () => ({ token: 'token-admin' }) }),
  );
  const call = (...args: Parameters<JsonClient['call']>) => {
    const [method, path, body] = args;
    const send = () => http.call(...args);
    return intercept ? intercept({ method, path, body }, send) : send();
  };
  const outcomes = [];
  const result = await work({
    client: new KubernetesClient({ call } as JsonClient),
    generations: { policies: policies.map((generation) => ({ generation, settings: {} })), exceptions },
    cluster: { name: 'test', enforcement: 'deny' },
    now: new Date(),
    report: (each) => outcomes.push(each),
    ...more,
  });
  return { ...result, done: linesOf(outcomes), outcomes };
}

const connections = new Map<unknown, JsonClient>();

export const UNAVAILABLE = { status: 503, body: { kind: 'Status', message: 'injected' }, bytes: 0 };
