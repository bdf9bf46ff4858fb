import { replicaOf } from '../../../functions/secrets.ts';
import { UserError } from '../../input/diagnostics.ts';
import { liveStatesOf } from '../../project/needs.ts';
import type { FunctionName, Project } from '../../project/project.ts';
import { allow } from '../../project/state/secret.ts';
import { attribute, capitalize, type Resources, ref } from './template.ts';

// IAM's limits, in characters. A role takes ten managed policies, and the VPC's is one.
const MAX_INLINE_LENGTH = 10_240;
const MAX_MANAGED_LENGTH = 6144;
const MAX_OWN_MANAGED_POLICIES = 9;
/** The ARN of a log group is known only to CloudFormation. */
const LOGGING_LENGTH = 400;

// biome-ignore lint/suspicious/noTemplateCurlyInString: CloudFormation fills this in
const VPC_ACCESS = { 'Fn::Sub': 'arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole' };

interface Statement {
  Action: string[];
  Resource: unknown[];
}

export function roleLogicalId(name: FunctionName | 'reconcile'): string {
  return `${capitalize(name)}Role`;
}

/** The role that an EKS access entry, or another account's trust policy, must name. */
export function roleOutput(name: FunctionName | 'reconcile', purpose: string): Record<string, object> {
  const role = roleLogicalId(name);
  return { [`${role}Arn`]: { Description: `The role with which ${name} ${purpose}`, Value: attribute(role, 'Arn') } };
}

/**
 * A function may write its own log, and do what `statements` allow.
 * Rights that do not fit in the role itself go into managed policies.
 */
export function roleResources(
  statements: readonly object[],
  { name, logGroupLogicalId }: { name: FunctionName | 'reconcile'; logGroupLogicalId: string },
  inVpc: boolean,
): Resources {
  const role = roleLogicalId(name);
  const logging = allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [attribute(logGroupLogicalId, 'Arn')]);
  const rights = statements as Statement[];
  const fitsInline = lengthOf(rights) + LOGGING_LENGTH <= MAX_INLINE_LENGTH;
  const managed = (fitsInline ? [] : cutToSize(rights, name)).map((statements, index) => [
    `${role}Policy${index + 1}`,
    { Type: 'AWS::IAM::ManagedPolicy', Properties: { PolicyDocument: policyDocument(mergeByAction(statements)) } },
  ]);
  const ManagedPolicyArns = [...(inVpc ? [VPC_ACCESS] : []), ...managed.map(([id]) => ref(id as string))];
  const inline = policyDocument([logging, ...(fitsInline ? mergeByAction(rights) : [])]);
  return {
    ...Object.fromEntries(managed),
    [role]: {
      Type: 'AWS::IAM::Role',
      Properties: {
        AssumeRolePolicyDocument: policyDocument([
          { Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' },
        ]),
        Policies: [{ PolicyName: name, PolicyDocument: inline }],
        ...(ManagedPolicyArns.length > 0 && { ManagedPolicyArns }),
      },
    },
  };
}

function cutToSize(statements: readonly Statement[], name: string): Statement[][] {
  const parts: Statement[][] = [];
  for (const statement of statements) {
    const last = parts.at(-1);
    if (last && lengthOf([...last, statement]) <= MAX_MANAGED_LENGTH) last.push(statement);
    else parts.push([statement]);
  }
  if (parts.length <= MAX_OWN_MANAGED_POLICIES) return parts;
  throw new UserError(
    `the ${name} function reads ${statements.length} secrets, more than IAM lets one role name`,
    'spread the clusters over more stages',
  );
}

/** As IAM counts it, with the longest partition and region in place of each placeholder. */
function lengthOf(statements: readonly Statement[]): number {
  return JSON.stringify(policyDocument(mergeByAction(statements)))
    .replace(/\{"Fn::Sub":("[^"]*")\}/g, '$1')
    .replace(/\$\{AWS::\w+\}/g, 'ap-southeast-1').length;
}

/** Room is short, so each resource is named once and each action once. */
function mergeByAction(statements: readonly Statement[]): object[] {
  return [...new Set(statements.map(({ Action }) => String(Action)))].map((actions) => {
    const resources = statements.filter(({ Action }) => String(Action) === actions).flatMap(({ Resource }) => Resource);
    return allow(actions.split(','), [...new Map(resources.map((arn) => [JSON.stringify(arn), arn])).values()]);
  });
}

function policyDocument(statements: object[]): object {
  return { Version: '2012-10-17', Statement: statements };
}

export function eksOutputs(project: Project, name: FunctionName): Record<string, object> {
  return liveStatesOf(project, name).some(({ eks }) => eks) ? roleOutput(name, 'reads EKS') : {};
}

/** Lets the roles read the secrets' replicas in this region, as the functions do. */
export function useOwnReplicas(resources: Resources, own: string, regions: readonly string[]): void {
  for (const resource of Object.values(resources).filter(({ Type }) => Type.startsWith('AWS::IAM::'))) {
    resource.Properties = JSON.parse(JSON.stringify(resource.Properties), (_, value) =>
      typeof value === 'string' ? replicaOf(value, own, regions) : value,
    );
  }
}
