// The `eks` key of a cluster's state, with which the functions sign in by their IAM role.

import type { EksSettings } from '../../../functions/eks.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { awsRegion, mapping, matching } from '../../input/schema-parts.ts';
import { allow, type LoadedSecret } from './secret.ts';

export const eksSchema: JsonSchema = {
  ...mapping(
    {
      cluster: {
        ...matching('^[A-Za-z0-9][-\\w]{0,99}$', "give the cluster's name in EKS, not its ARN"),
        description: "the cluster's name in EKS",
      },
      region: awsRegion,
      roleArn: matching('^arn:[-a-z]+:iam::\\d{12}:role/[-\\w+=,.@/]+$', 'write arn:aws:iam::ACCOUNT:role/NAME'),
    },
    ['cluster'],
  ),
  description: "sign in with the functions' IAM role, in place of a token",
};

export function loadEks(settings: EksSettings): LoadedSecret {
  return {
    emit: (module) => `${module.own('functions/eks', 'eksTokenReader')}(${module.data(settings)})`,
    iamStatements: settings.roleArn ? [allow('sts:AssumeRole', [settings.roleArn])] : [],
  };
}
