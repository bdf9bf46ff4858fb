import assert from 'node:assert/strict';
import { test } from 'node:test';
import { roleResources } from '../../../../infra/deploy/aws/roles.ts';
import { loadProject } from '../../../../infra/project/load.ts';
import { iamStatementsFor } from '../../../../infra/project/needs.ts';
import { projectFolder } from '../../../support/pratique.ts';

async function policiesFor(secrets) {
  const clusters = secrets.map((secretsManager, index) => ({
    name: `c${index}`,
    enforcement: 'deny',
    state: { server: 'https://127.0.0.1:1', token: { secretsManager } },
  }));
  const project = await loadProject(projectFolder({ clusters, policies: [{ name: 'namespace-exists' }] }));
  const stackFunction = { name: 'validate', logicalId: 'Function', logGroupLogicalId: 'Log' } as const;
  const { ValidateRole: role, ...managed }: any = roleResources(
    iamStatementsFor(project, 'validate'),
    stackFunction,
    false,
  );
  const documents = (role.Properties.ManagedPolicyArns ?? []).map(({ Ref }) => managed[Ref].Properties.PolicyDocument);
  return { inline: role.Properties.Policies[0].PolicyDocument, documents };
}

const ARN = 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:';
const many = (length) => Array.from({ length }, (_, index) => `${ARN}pratique/prod-${index}`);

test('a partial ARN gets its random ending, also where its name looks like one', async () => {
  const { inline } = await policiesFor([`${ARN}prod`, `${ARN}prod-reader`]);
  assert.deepEqual(inline.Statement[1].Resource, [
    `${ARN}prod-??????`,
    `${ARN}prod-reader`,
    `${ARN}prod-reader-??????`,
  ]);
});

test("rights that outgrow a role go into managed policies, and past IAM's limit for those are an error", async () => {
  const { inline, documents } = await policiesFor(many(150));
  assert.equal(inline.Statement.length, 1);
  assert.ok(documents.every((document) => JSON.stringify(document).length <= 6144));
  assert.deepEqual(
    documents.flatMap(({ Statement }) => Statement[0].Resource),
    many(150).map((arn) => `${arn}-??????`),
  );
  await assert.rejects(policiesFor(many(800)), /reads 800 secrets, more than IAM lets one role name/);
});
