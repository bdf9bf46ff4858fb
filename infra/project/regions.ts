// A stage's `regions`. Each has a stack and an address of its own, and all stand behind the stage's domain.

import { type Diagnostics, didYouMean, UserError } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import type { Endpoint, FleetFile, Region, Stage } from './fleet-schema.ts';
import { endpointOf } from './stages.ts';

/** Home comes first. None for a stage that has no `regions`. */
export function regionsOf({ regions = [] }: Pick<Stage, 'regions'>): Region[] {
  return regions.map((region) => (typeof region === 'string' ? { name: region } : region));
}

export function findRegion(stage: Stage, name: string): Region {
  const regions = regionsOf(stage);
  const found = regions.find((region) => region.name === name);
  if (found) return found;
  const names = regions.map((region) => region.name);
  const help =
    didYouMean(name, names) ?? (names.length > 0 ? `its regions are ${names.join(', ')}` : 'it has no "regions"');
  throw new UserError(
    `${stage.name ? `stage "${stage.name}"` : 'the fleet'} has no region ${JSON.stringify(name)}`,
    help,
  );
}

/** Undefined where neither the region nor the stage names an address. */
export function ownAddressOf({ name, url }: Region, { domain }: Endpoint): string | undefined {
  return url?.replace(/\/+$/, '') ?? (domain && `https://${name}.${domain}`);
}

/** Each region that has an address, with it. */
export function addressesOf(fleet: FleetFile, stage: Stage): { region: string; url: string }[] {
  return regionsOf(stage).flatMap((region) => {
    const url = ownAddressOf(region, endpointOf(fleet, stage));
    return url ? { region: region.name, url } : [];
  });
}

/** The stage's endpoint as one region's stack has it. Subnets, certificates and topics of the stage are those of home. */
export function endpointIn(endpoint: Endpoint, stage: Stage, { name, url: _, ...own }: Region): Endpoint {
  if (regionsOf(stage)[0]?.name === name) return { ...endpoint, ...own };
  return { ...endpoint, certificateArn: undefined, vpc: undefined, alarmTopicArn: undefined, ...own };
}

export function checkRegions(fleet: Source<FleetFile>, diagnostics: Diagnostics): void {
  fleet.value.stages?.forEach((stage, index) => {
    const regions = regionsOf(stage);
    const { domain, hostedZoneId, vpc, alarmTopicArn, mutualTls } = endpointOf(fleet.value, stage);
    const refuse = (message: string, help: string): void =>
      diagnostics.error(fleet.at('stages', index, 'regions'), message, help);
    if (stage.regions && stage.region)
      refuse('give region or regions, not both', `make ${stage.region} the first of regions`);
    if (regions.length > 0 && domain && !hostedZoneId)
      refuse('regions behind one domain need health-checked DNS records', 'add hostedZoneId to the endpoint');
    if (regions.length > 1 && (mutualTls?.certificateArn || mutualTls?.ownershipCertificateArn))
      refuse('a certificate of mutualTls belongs to one region', 'leave it out, to have one issued in each');
    regions.forEach((region, position) => {
      const at = fleet.at('stages', index, 'regions', position);
      if (regions.findIndex(({ name }) => name === region.name) < position)
        diagnostics.error(at, `${region.name} is listed twice`);
      if (position > 0 && vpc && !region.vpc)
        diagnostics.error(at, `${region.name} has no vpc, and the endpoint's is that of home`, 'give it its own');
      if (position > 0 && alarmTopicArn && !region.alarmTopicArn)
        diagnostics.warn(
          at,
          `the alarms of ${region.name} are sent nowhere, since a topic belongs to one region`,
          'give it an alarmTopicArn',
        );
    });
  });
}
