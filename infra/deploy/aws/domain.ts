import type { Endpoint, Region } from '../../project/fleet-schema.ts';
import { ownAddressOf } from '../../project/regions.ts';
import { HEALTH_PATHS } from './routes.ts';
import type { Resource, Template } from './template.ts';
import { API, attribute, capitalize, type Resources, ref, STAGE } from './template.ts';

interface Host {
  /** Starts each logical id. */
  prefix: string;
  domain: string;
  certificateArn: string | undefined;
  ownershipCertificateArn?: string;
  settings?: object;
  /** For a name that several regions share. */
  routing?: object;
}

const HEALTH_CHECK = 'HealthCheck';

/** Mutual TLS holds for a whole domain, so clusters that send tokens need a host name without it. */
function hostsOf({ domain, hostedZoneId, certificateArn, mutualTls }: Endpoint): Host[] {
  const hosts: Host[] = domain ? [{ prefix: 'Endpoint', domain, certificateArn }] : [];
  if (mutualTls) {
    hosts.push({
      prefix: 'MutualTls',
      domain: mutualTls.domain,
      certificateArn: mutualTls.certificateArn ?? (hostedZoneId ? undefined : certificateArn),
      ownershipCertificateArn: mutualTls.ownershipCertificateArn,
      settings: {
        MutualTlsAuthentication: {
          TruststoreUri: mutualTls.truststore,
          TruststoreVersion: mutualTls.truststoreVersion,
        },
      },
    });
  }
  return hosts;
}

/** The stack answered at API Gateway's own URL before it got its domain, so clusters may still call that. */
export function outgrewDefaultUrl(
  { domain, keepDefaultUrl }: Endpoint,
  deployed: Partial<Template> | undefined,
): boolean {
  if (!domain || keepDefaultUrl !== undefined || !deployed) return false;
  return !deployed.Resources?.EndpointDomain || deployed.Metadata?.Pratique?.outgrewUrl === true;
}

export function domainResources(endpoint: Endpoint, region?: Region): Resources {
  const address = region && endpoint.domain && ownAddressOf(region, endpoint);
  const routing = address
    ? { SetIdentifier: region.name, Region: region.name, HealthCheckId: ref(HEALTH_CHECK) }
    : undefined;
  const hosts: Host[] = hostsOf(endpoint).map((host) => ({ ...host, routing }));
  if (address && !region.url)
    hosts.push({ prefix: 'Region', domain: new URL(address).hostname, certificateArn: undefined });
  const resources: Resources = {};
  for (const host of hosts) {
    // An account may create one domain in 30 s, so each waits for all that belongs to the earlier ones.
    const earlier = Object.keys(resources);
    Object.assign(resources, hostResources(host, endpoint.hostedZoneId));
    if (earlier.length > 0) (resources[`${host.prefix}Domain`] as Resource).DependsOn = earlier;
  }
  return { ...resources, ...(address && healthChecks(new URL(address))) };
}

/** A region is healthy only while both admission functions answer at its own address. */
function healthChecks({ hostname, port, pathname }: URL): Resources {
  const check = (HealthCheckConfig: object): Resource => ({
    Type: 'AWS::Route53::HealthCheck',
    Properties: { HealthCheckConfig },
  });
  const checks = Object.entries(HEALTH_PATHS).map(([name, path]): [string, Resource] => [
    `${capitalize(name)}${HEALTH_CHECK}`,
    check({
      Type: 'HTTPS',
      FullyQualifiedDomainName: hostname,
      Port: Number(port || 443),
      ResourcePath: pathname.replace(/\/$/, '') + path,
      RequestInterval: 30,
      FailureThreshold: 3,
    }),
  ]);
  const all = check({
    Type: 'CALCULATED',
    ChildHealthChecks: checks.map(([id]) => ref(id)),
    HealthThreshold: checks.length,
  });
  return { ...Object.fromEntries(checks), [HEALTH_CHECK]: all };
}

/** For a DNS record that the user keeps elsewhere. */
export function domainOutputs(endpoint: Endpoint): Record<string, { Description: string; Value: object }> {
  const outputs = hostsOf(endpoint).map(({ prefix, domain }) => [
    `${prefix}DnsTarget`,
    {
      Description: `Where the DNS record for ${domain} points`,
      Value: attribute(`${prefix}Domain`, 'RegionalDomainName'),
    },
  ]);
  return Object.fromEntries(outputs);
}

function hostResources(
  { prefix, domain, certificateArn, ownershipCertificateArn, settings, routing }: Host,
  hostedZoneId: string | undefined,
): Resources {
  const certificate = `${prefix}Certificate`;
  const name = `${prefix}Domain`;
  const resources: Resources = {
    [name]: {
      Type: 'AWS::ApiGatewayV2::DomainName',
      Properties: {
        DomainName: domain,
        DomainNameConfigurations: [
          {
            CertificateArn: certificateArn ?? ref(certificate),
            EndpointType: 'REGIONAL',
            SecurityPolicy: 'TLS_1_2',
            OwnershipVerificationCertificateArn: ownershipCertificateArn,
          },
        ],
        ...settings,
      },
    },
    [`${prefix}Mapping`]: {
      Type: 'AWS::ApiGatewayV2::ApiMapping',
      Properties: { ApiId: ref(API), DomainName: ref(name), Stage: ref(STAGE) },
    },
  };
  if (!certificateArn) {
    resources[certificate] = {
      Type: 'AWS::CertificateManager::Certificate',
      Properties: {
        DomainName: domain,
        ValidationMethod: 'DNS',
        DomainValidationOptions: [{ DomainName: domain, HostedZoneId: hostedZoneId }],
      },
    };
  }
  if (hostedZoneId) {
    const AliasTarget = {
      DNSName: attribute(name, 'RegionalDomainName'),
      HostedZoneId: attribute(name, 'RegionalHostedZoneId'),
    };
    resources[`${prefix}Record`] = {
      Type: 'AWS::Route53::RecordSet',
      Properties: { HostedZoneId: hostedZoneId, Name: domain, Type: 'A', AliasTarget, ...routing },
    };
  }
  return resources;
}
