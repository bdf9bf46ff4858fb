// What each region of a stage runs, asked at its own address.

import type { Target } from '../../../lib/installation/url.ts';
import { isRecord } from '../../../lib/json/json.ts';
import { addressesOf } from '../../project/regions.ts';
import { stageOf } from '../../project/stages.ts';
import { callEndpoint } from './endpoint.ts';
import type { Installation } from './installation.ts';

export interface RegionStatus {
  name: string;
  /** `behind`: another region runs a later build, as far as can be told. */
  state: 'current' | 'behind' | 'down';
  build?: string;
}

/** Undefined when the endpoint cannot be asked from here. */
export async function deployedBuild(
  installation: Installation,
  target: Target = installation.target,
): Promise<string | undefined> {
  const { body } = (await callEndpoint({ ...installation, target }, '/healthz')) ?? {};
  return isRecord(body) && typeof body.build === 'string' ? body.build : undefined;
}

/** Those of the cluster's stage. The project's own build is the latest if any region has it, and otherwise home's is. */
export async function regionStatuses(installation: Installation): Promise<RegionStatus[]> {
  const { project, cluster, target, buildId } = installation;
  const addresses = addressesOf(project.fleet.value, stageOf(project.fleet.value, cluster));
  const builds = await Promise.all(
    addresses.map(({ url }) => deployedBuild(installation, { baseUrl: url, ca: target.ca })),
  );
  const latest = builds.includes(buildId) ? buildId : builds.find(Boolean);
  return addresses.map(({ region: name }, index) => {
    const build = builds[index];
    return { name, state: !build ? 'down' : build === latest ? 'current' : 'behind', build };
  });
}

/** Says which regions do not run this project's build, if any. */
export async function regionsWithoutBuild(installation: Installation): Promise<string | undefined> {
  const lacking = (await regionStatuses(installation)).filter(({ build }) => build !== installation.buildId);
  const texts = lacking.map(({ name, build }) => `${name} ${build ? `runs build ${build}` : 'does not answer'}`);
  return texts.length > 0 ? texts.join(', and ') : undefined;
}
