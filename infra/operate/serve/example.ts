import { shellLine } from '../../terminal/shell.ts';

/** A curl line for a Pod named after its creator, which the starter refuses. */
export function exampleCall(url: string, cluster: string, caFile: string | undefined): string {
  const request = {
    uid: 'example',
    kind: { group: '', version: 'v1', kind: 'Pod' },
    resource: { group: '', version: 'v1', resource: 'pods' },
    name: 'dev',
    namespace: 'default',
    operation: 'CREATE',
    userInfo: { username: 'dev' },
    object: {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'dev' },
      spec: { containers: [{ name: 'web', image: 'nginx:1.29' }] },
    },
  };
  const review = JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
  const words = [
    'curl',
    '-sS',
    ...(caFile ? ['--cacert', caFile] : []),
    `${url}/validate/${cluster}`,
    '-H',
    'content-type: application/json',
    '-d',
    review,
  ];
  return shellLine(words);
}
