import type { AwsKeys } from '../../functions/aws.ts';
import { remembered } from '../../lib/support/remembered.ts';

const providers = new Map<string | undefined, Promise<() => Promise<AwsKeys>>>();

/** On Node 20 the SDK warns that its later versions need Node 22. Ours is pinned, so that is no news to act on. */
export function silenceSdkWarning(): void {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
}

/** The user's credentials, found as the AWS CLI finds them: in the environment, a profile, or single sign-on. */
export async function awsKeys(profile?: string): Promise<AwsKeys> {
  silenceSdkWarning();
  const provider = remembered(providers, profile, async () =>
    (await import('@aws-sdk/credential-provider-node')).defaultProvider({ profile }),
  );
  const { accessKeyId, secretAccessKey, sessionToken } = await (await provider)();
  return { accessKeyId, secretAccessKey, sessionToken };
}
