import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';
import { call } from './https.ts';
import { eventually, freePort, run, start } from './processes.ts';
import { scratch, toYaml } from './scratch.ts';
import { findTool } from './tools.ts';

const CONTROLLERS =
  `deployment replicaset replicationcontroller daemonset statefulset job cronjob garbagecollector namespace
  serviceaccount root-ca-cert-publisher clusterrole-aggregation csrapproving`.split(/\s+/);
const MANAGER = 'system:kube-controller-manager';

/**
 * A real etcd and kube-apiserver on loopback. `users` maps further names to their groups; a user's token is
 * `token-<name>`. `flags` replace the defaults, by name and without dashes; `undefined` drops one.
 * With `controllers`, kube-controller-manager runs too, each controller under its own ServiceAccount. There is no
 * scheduler or kubelet, so Pods stay Pending.
 */
export async function startControlPlane({ flags = {}, users = {}, controllers = false }: any = {}) {
  const [port, etcdPort, peerPort] = [await freePort(), await freePort(), await freePort()];
  const authority = await createAuthority();
  const serving = await issueCertificate(authority, ['127.0.0.1', 'localhost']);
  const url = `https://127.0.0.1:${port}`;
  const everyone = Object.entries<string[]>({ admin: ['system:masters'], [MANAGER]: [], ...users });
  const kubeconfigOf = (user) => ({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster: { server: url, 'certificate-authority': 'ca.pem' } }],
    users: everyone.map(([name]) => ({ name, user: { token: `token-${name}` } })),
    contexts: [{ name: 'test', context: { cluster: 'test', user } }],
    'current-context': 'test',
  });
  const folder = scratch({
    'ca.pem': authority.cert,
    'cert.pem': serving.cert,
    'key.pem': serving.key,
    'tokens.csv': everyone
      .map(([name, groups]) => `token-${name},${name},${name}${groups.length ? `,"${groups}"` : ''}\n`)
      .join(''),
    kubeconfig: kubeconfigOf('admin'),
    'manager-kubeconfig': kubeconfigOf(MANAGER),
  });
  const file = (name) => join(folder, name);
  const [etcdUrl, peerUrl] = [`http://127.0.0.1:${etcdPort}`, `http://127.0.0.1:${peerPort}`];
  const etcd = start(
    findTool('etcd'),
    toArguments({
      'data-dir': file('etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
      'unsafe-no-fsync': true,
      'log-level': 'error',
    }),
  );
  const defaults = {
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': port,
    'tls-cert-file': file('cert.pem'),
    'tls-private-key-file': file('key.pem'),
    'token-auth-file': file('tokens.csv'),
    'authorization-mode': 'RBAC',
    'allow-privileged': true,
    'service-cluster-ip-range': '10.96.0.0/16',
    'service-account-issuer': url,
    'service-account-key-file': file('cert.pem'),
    'service-account-signing-key-file': file('key.pem'),
    // Only the controller manager makes the default ServiceAccount.
    'disable-admission-plugins': controllers ? undefined : 'ServiceAccount',
    'feature-gates': 'MutatingAdmissionPolicy=true',
    'runtime-config': 'admissionregistration.k8s.io/v1beta1=true',
  };
  let apiServer, manager;

  const plane = {
    url,
    ca: authority.cert,
    caFile: file('ca.pem'),
    kubeconfig: file('kubeconfig'),
    log: () => apiServer.stderr,
    pid: () => apiServer.child.pid,

    /** Calls the API directly, which is much quicker than kubectl. */
    api(method, path, body = undefined, { user = 'admin', headers = {} } = {}) {
      return call(url + path, {
        method,
        body,
        ca: authority.cert,
        headers: { authorization: `Bearer token-${user}`, ...headers },
      });
    },

    /** `input` is text or objects for `-f -`. */
    kubectl(args, input: any = '') {
      const settings = ['--kubeconfig', file('kubeconfig'), '--cache-dir', file('cache')];
      return run(findTool('kubectl'), [...settings, ...args], {
        input: typeof input === 'string' ? input : toYaml(input),
      });
    },

    async apply(input) {
      const { code, output } = await plane.kubectl(['apply', '-f', '-'], input);
      assert.equal(code, 0, output);
    },

    /** Starts the API server again on the same data, with these flags changed. */
    async restart(changed = {}) {
      await apiServer?.stop();
      apiServer = start(findTool('kube-apiserver'), toArguments({ ...defaults, ...flags, ...changed }));
      await eventually(async () => {
        if (apiServer.child.exitCode !== null) return;
        assert.equal((await plane.api('GET', '/readyz')).status, 200);
        assert.equal((await plane.api('GET', '/api/v1/namespaces/default')).status, 200);
      }, 120);
      assert.equal(apiServer.child.exitCode, null, apiServer.stderr.slice(-2000));
    },

    async stop() {
      await Promise.all([manager?.stop(), apiServer?.stop(), etcd.stop()]);
    },
  };
  try {
    await plane.restart();
    if (controllers) {
      manager = start(
        findTool('kube-controller-manager'),
        toArguments({
          kubeconfig: file('manager-kubeconfig'),
          controllers: CONTROLLERS,
          'use-service-account-credentials': true,
          'service-account-private-key-file': file('key.pem'),
          'root-ca-file': file('ca.pem'),
          'leader-elect': false,
          'secure-port': 0,
        }),
      );
      // The controllers make these, and no Pod is admitted without the first.
      for (const path of ['serviceaccounts/default', 'configmaps/kube-root-ca.crt']) {
        await eventually(async () => {
          assert.equal(
            (await plane.api('GET', `/api/v1/namespaces/default/${path}`)).status,
            200,
            manager.stderr.slice(-2000),
          );
        }, 180);
      }
    }
  } catch (error) {
    await plane.stop();
    throw error;
  }
  return plane;
}

function toArguments(flags) {
  return Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
}
