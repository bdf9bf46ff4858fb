// A reference to a secret in the fleet file. The secret itself is read at run time, and is never in a bundle.

import { resolve } from 'node:path';
import type { SecretReference } from '../../../lib/http/secret.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { mapping, matching, text } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';

export const secretSchema: JsonSchema = {
  ...mapping({
    secretsManager: matching(
      '^(arn:[-a-z]+:secretsmanager:[-a-z0-9]+:\\d{12}:secret:)?[-\\w/+=.@]+$',
      'give the name or ARN of a secret',
    ),
    ssm: matching('^(arn:[-a-z]+:ssm:[-a-z0-9]+:\\d{12}:parameter/)?[-\\w/.]+$', 'give the name or ARN of a parameter'),
    env: matching('^[A-Za-z_]\\w*$', 'give the name of a variable, without "$"'),
    file: text,
  }),
  minProperties: 1,
  description: 'where the secret is kept: secretsManager or ssm for Lambda, env or file for serve',
};

export interface LoadedSecret {
  /** Writes an expression for a SecretReader. */
  emit: Emit;
  iamStatements: object[];
}

/** `source` has passed `secretSchema`. */
export function loadSecret(source: Source, projectDir: string, diagnostics: Diagnostics): LoadedSecret {
  const reference = source.value as SecretReference;
  const { secretsManager, ssm, file } = reference;
  if (secretsManager && ssm) diagnostics.error(source.atKey('ssm'), 'give secretsManager or ssm, not both');
  const resolved = { ...reference, file: file && resolve(projectDir, file) };
  const iamStatements = [];
  if (secretsManager) {
    // Secrets Manager ends each ARN with six random characters, and a name such as prod-reader looks as if it had them.
    const arn = arnOf('secretsmanager', 'secret:', secretsManager, '-??????');
    const mayBeWhole = /^arn:.*-[A-Za-z0-9]{6}$/.test(secretsManager);
    iamStatements.push(allow('secretsmanager:GetSecretValue', mayBeWhole ? [secretsManager, arn] : [arn]));
  }
  if (ssm) iamStatements.push(allow('ssm:GetParameter', [arnOf('ssm', 'parameter/', ssm.replace(/^\//, ''))]));
  return {
    emit: (module) => `${module.own('functions/secrets', 'secretReader')}(${module.data(resolved)})`,
    iamStatements,
  };
}

/** `id` is an ARN, or a name in the stack's own account and region. */
export function arnOf(service: string, type: string, id: string, ending = ''): string | object {
  if (id.startsWith('arn:')) return id + ending;
  return { 'Fn::Sub': `arn:\${AWS::Partition}:${service}:\${AWS::Region}:\${AWS::AccountId}:${type}${id}${ending}` };
}

export function allow(actions: string | string[], resources: readonly unknown[]): object {
  return { Effect: 'Allow', Action: [actions].flat(), Resource: resources };
}
