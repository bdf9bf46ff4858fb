// Files for an API server whose flags the user owns.

import { posix } from 'node:path';
import type { Target } from '../../../lib/installation/url.ts';

/** The `user` of a kubeconfig. Empty for a cluster that is open on loopback. */
export interface ApiServerCredential {
  token?: string;
  'client-certificate'?: string;
  'client-key'?: string;
}

export interface ControlPlaneSetup {
  target: Target;
  /** The addresses of its stage's regions, at which `apply --region` may point the cluster. */
  regionUrls?: readonly string[];
  credential: ApiServerCredential;
  /** The folder that the files will be in, as the API server sees it. */
  installDir: string;
}

export interface ControlPlaneFiles {
  /** By file name. */
  files: Record<string, object>;
  /** What to tell the user, such as the flags to add. */
  instructions: string[];
}

export function admissionFiles({
  target,
  regionUrls = [],
  credential,
  installDir,
}: ControlPlaneSetup): ControlPlaneFiles {
  const hosts = [target.baseUrl, ...regionUrls]
    .map((url) => new URL(url))
    .map(({ hostname, port }) => `${hostname}:${port || 443}`);
  // The API server looks the user up by host and port. A `*` or a current context would send it to every webhook.
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    users: [...new Set(hosts)].map((name) => ({ name, user: credential })),
  };
  const configuration = {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'WebhookAdmissionConfiguration',
    kubeConfigFile: posix.join(installDir, 'admission-kubeconfig.yaml'),
  };
  const plugins = ['MutatingAdmissionWebhook', 'ValidatingAdmissionWebhook'].map((name) => ({ name, configuration }));
  return {
    files: {
      'admission-configuration.yaml': {
        apiVersion: 'apiserver.config.k8s.io/v1',
        kind: 'AdmissionConfiguration',
        plugins,
      },
      'admission-kubeconfig.yaml': kubeconfig,
    },
    instructions: [
      'For admission, start the API server with:',
      `  --admission-control-config-file=${posix.join(installDir, 'admission-configuration.yaml')}`,
    ],
  };
}
