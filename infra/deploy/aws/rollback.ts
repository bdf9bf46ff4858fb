// `serverless rollback` would bring back a deployment whole, with retired tokens, and without the clusters and layouts that
// came since. So it is given a new deployment instead: a copy of that one, with the functions packed again. Being the
// newest in the bucket, the copy is also what the next deploy is compared with, so that no deploy is wrongly skipped.

import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { strFromU8, unzipSync } from 'fflate';
import type { Bucket } from '../../../functions/bucket.ts';
import { UserError } from '../../input/diagnostics.ts';
import { FUNCTIONS, type FunctionName } from '../../project/project.ts';
import { type Deployment, rollBack } from '../builds/deployment.ts';
import { accessOf } from '../builds/files.ts';
import { waitingNotes } from '../builds/notes.ts';
import { deploymentBucket, deploymentOf, functionZip, readArtifact } from './artifacts.ts';
import { codeKeyOf, readStack } from './deployed-stack.ts';
import { roleLogicalId, roleResources, useOwnReplicas } from './roles.ts';
import type { AwsProvider } from './serverless.ts';
import type { Resource, Template } from './template.ts';

/** Gives the timestamp to roll back to in place of `asked`. One that names no deployment is left for Serverless to refuse. */
export async function prepareRollback(
  provider: AwsProvider,
  asked: string,
): Promise<{ timestamp: string; warnings: string[] }> {
  const { template: running } = (await readStack(provider)) ?? {};
  const runningKey = codeKeyOf(provider, running, 'validate');
  const date = new Date(/^\d+$/.test(asked) ? Number(asked) : asked);
  if (!running || !runningKey || Number.isNaN(date.getTime())) return { timestamp: asked, warnings: [] };
  const now = new Date();
  const folderAt = (time: Date): string =>
    posix.join(runningKey, '../..', `${time.getTime()}-${time.toISOString()}`, '/');
  const from = folderAt(date);
  const to = folderAt(now);
  const bucket = await deploymentBucket(provider);
  const keys = runningKey.startsWith(from) ? [] : await bucket.list(from);
  const templateKey = from + provider.naming.getCompiledTemplateS3Suffix();
  if (!keys.includes(templateKey)) return { timestamp: asked, warnings: [] };

  const files = new Map<string, Uint8Array>();
  for (const key of keys) files.set(key, (await readArtifact(bucket, key)) as Buffer);
  let template: Template = JSON.parse(String(files.get(templateKey)));
  const present = await deploymentOf(provider, running);
  const target = await deploymentOf(provider, template);
  let warnings = ['that deployment is of an earlier release: apply the manifests of that release to every cluster'];
  if (present && target) {
    const deployment = rollBack(present, target);
    for (const name of FUNCTIONS) {
      const zip = functionZip(deployment, name);
      files.set(codeKeyOf(provider, template, name) as string, zip);
      grantAccess(provider, template, running, deployment, name);
      template = withVersionOf(template, provider.naming.getLambdaLogicalId(name), zip);
    }
    const regions = template.Metadata?.Pratique?.regions;
    if (regions) useOwnReplicas(template.Resources, provider.getRegion(), regions);
    if (template.Metadata?.Pratique?.clusters) template.Metadata.Pratique.clusters = Object.keys(deployment.clusters);
    warnings = waitingNotes(present, deployment);
  } else await refuseOtherCredentials(bucket, present, runningKey, codeKeyOf(provider, template, 'validate') as string);

  files.delete(templateKey);
  // The template goes last, since a folder that has one counts as a deployment.
  files.set(templateKey, Buffer.from(JSON.stringify(template).replaceAll(from, to)));
  for (const [key, content] of files) await bucket.put(key.replace(from, to), content, 'application/octet-stream');
  return { timestamp: String(now.getTime()), warnings };
}

/** The builds that go on answering keep their rights, and their way into the VPC. */
function grantAccess(
  provider: AwsProvider,
  { Resources }: Template,
  running: Partial<Template>,
  deployment: Deployment,
  name: FunctionName,
): void {
  const logicalId = provider.naming.getLambdaLogicalId(name);
  const { Properties: settings } = Resources[logicalId] as Resource;
  const { iamStatements, callsPrivateHosts } = accessOf(deployment, name);
  if (callsPrivateHosts) settings.VpcConfig ??= running.Resources?.[logicalId]?.Properties.VpcConfig;
  const role = roleLogicalId(name);
  const [, ...further] = (Resources[role]?.Properties.Policies ?? []) as object[];
  if (!Resources[role]) return;
  const own = { name, logGroupLogicalId: provider.naming.getLogGroupLogicalId(name) };
  Object.assign(Resources, roleResources(iamStatements, own, settings.VpcConfig !== undefined));
  (Resources[role].Properties.Policies as object[]).push(...further);
}

/** A published version, which provisioned concurrency needs, is tied to its code by its hash and its logical id. */
function withVersionOf(template: Template, logicalId: string, zip: Uint8Array): Template {
  const [id, version] =
    Object.entries(template.Resources).find(
      ([, { Type, Properties }]) =>
        Type === 'AWS::Lambda::Version' && (Properties.FunctionName as { Ref?: string }).Ref === logicalId,
    ) ?? [];
  if (!id || !version) return template;
  const hash = createHash('sha256').update(zip).digest();
  version.Properties.CodeSha256 = hash.toString('base64');
  return JSON.parse(JSON.stringify(template).replaceAll(`"${id}"`, `"${logicalId}Version${hash.toString('hex')}"`));
}

/** The bundles of a release that kept no builds take no credentials but their own. */
async function refuseOtherCredentials(
  bucket: Bucket,
  present: Deployment | undefined,
  runningKey: string,
  targetKey: string,
): Promise<void> {
  const bundleIn = async (key: string): Promise<string> => {
    const zip = await readArtifact(bucket, key);
    return strFromU8((zip && unzipSync(zip)['validate.mjs']) ?? new Uint8Array());
  };
  const hashesIn = (text: string): string =>
    String([...new Set(text.match(/(?<=(?:url|bearer|clientCertificate)\\?":\\?")sha256:\w+/g))].sort());
  const newest = present ? JSON.stringify(present.clusters) : await bundleIn(runningKey);
  if (hashesIn(newest) === hashesIn(await bundleIn(targetKey))) return;
  throw new UserError(
    'that deployment is of an earlier release, and going back to it would also bring back its credentials',
    'check out its policies, keep the present credentials in fleet.yaml, and deploy',
  );
}
