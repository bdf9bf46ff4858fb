import type { FleetFile, Stage } from '../../project/fleet-schema.ts';
import { shellLine } from '../../terminal/shell.ts';

/** What a deploy prints last. `projectDir` is relative to the working folder, and `output` reads the stack's outputs. */
export function nextSteps(
  { clusters, endpoint = {} }: FleetFile,
  stage: Stage,
  projectDir: string,
  output: (key: string) => string | undefined,
): string[] {
  const { domain, hostedZoneId, mutualTls } = endpoint;
  const url = domain ? `https://${domain}` : (output('HttpApiUrl') ?? 'URL');
  const lines = [`endpoint: ${url}`, ...(mutualTls ? [`mutual TLS: https://${mutualTls.domain}`] : [])];
  if (domain && !hostedZoneId) {
    lines.push(`DNS: point ${domain} at ${output('EndpointDnsTarget')}`);
    if (mutualTls) lines.push(`DNS: point ${mutualTls.domain} at ${output('MutualTlsDnsTarget')}`);
  }
  const command = (...words: string[]): string =>
    shellLine(['npx', 'pratique', ...words, ...(projectDir ? ['--project', projectDir] : [])]);
  const ready = clusters.filter(({ credentials }) => credentials?.length);
  const inStage = stage.name ? ['--stage', stage.name] : [];
  if (ready.length === 0) return [...lines, `next: ${command('cluster', 'add', 'NAME', ...inStage)}`];
  const address = domain || endpoint.url ? [] : ['--url', url];
  const cluster = (ready.length === 1 && ready[0]?.name) || 'NAME';
  const chosen = stage.name ? inStage : ready.length === clusters.length ? ['--all'] : ['--cluster', cluster];
  return [
    ...lines,
    `next: ${command('manifests', '--cluster', cluster, ...address)} | kubectl apply -f -`,
    `or, with a probe: ${command('apply', ...chosen, ...address)}`,
  ];
}
