// What a stack holds now, read with the credentials that Serverless deploys with.

import { setTimeout as sleep } from 'node:timers/promises';
import { silenceSdkWarning } from '../../input/aws-keys.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { AwsProvider } from './serverless.ts';
import type { Template } from './template.ts';

export interface StackDescription {
  /** Names the deployment that is in force, for a rollback. Absent before the first. */
  release?: string;
  /** Where it answers, if the fleet file does not say. */
  url?: string;
  /** Those that it serves. Absent when they are not known, as for a stack from before the project had stages. */
  clusters?: string[];
}

interface DeployedStack {
  template: Partial<Template>;
  outputs: { OutputKey?: string; OutputValue?: string }[];
}

const POLL_MS = 5000;

/** Undefined before the first deploy. It waits for an update that is under way, such as one whose deploy was interrupted. */
export async function readStack(
  provider: AwsProvider,
  StackName: string = provider.naming.getStackName(),
): Promise<DeployedStack | undefined> {
  silenceSdkWarning();
  const { CloudFormationClient, DescribeStacksCommand, GetTemplateCommand } = await import(
    '@aws-sdk/client-cloudformation'
  );
  try {
    const client = new CloudFormationClient((await provider.getAwsSdkV3Config?.()) ?? { region: provider.getRegion() });
    const read = async () => (await client.send(new DescribeStacksCommand({ StackName }))).Stacks?.[0];
    let stack = await read();
    while (/(?<!REVIEW)_IN_PROGRESS$/.test(stack?.StackStatus ?? '')) stack = await sleep(POLL_MS).then(read);
    const { TemplateBody } = await client.send(new GetTemplateCommand({ StackName }));
    return { template: JSON.parse(TemplateBody || '{}'), outputs: stack?.Outputs ?? [] };
  } catch (error) {
    const { name, message } = error as Error;
    if (name === 'ValidationError' && message.includes('does not exist')) return undefined;
    throw new UserError(`cannot read the stack ${StackName}: ${message}`);
  }
}

export function codeKeyOf(
  provider: AwsProvider,
  template: Partial<Template> | undefined,
  name: string,
): string | undefined {
  const code = template?.Resources?.[provider.naming.getLambdaLogicalId(name)]?.Properties.Code;
  return (code as { S3Key?: string } | undefined)?.S3Key;
}

export async function describeStack(provider: AwsProvider): Promise<StackDescription> {
  const { template, outputs } = (await readStack(provider)) ?? {};
  // Serverless keeps each deployment in a folder whose name starts with its timestamp.
  const release = codeKeyOf(provider, template, 'validate')?.split('/').at(-2)?.split('-')[0];
  const url = outputs?.find(({ OutputKey }) => OutputKey === 'HttpApiUrl')?.OutputValue;
  return release ? { release, url, clusters: template?.Metadata?.Pratique?.clusters } : { clusters: [] };
}
