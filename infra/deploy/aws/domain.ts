import type { Endpoint } from '../../project/fleet-schema.ts';
import { API, attribute, type Resources, ref, STAGE } from './template.ts';

interface Host {
  /** Starts each logical id. */
  prefix: string;
  domain: string;
  certificateArn: string | undefined;
  ownershipCertificateArn?: string;
  settings?: object;
}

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

export function domainResources(endpoint: Endpoint): Resources {
  const [first = {}, second = {}] = hostsOf(endpoint).map((host) => hostResources(host, endpoint.hostedZoneId));
  // An account may create one domain in 30 s, so the second waits for all that belongs to the first.
  if (second.MutualTlsDomain) second.MutualTlsDomain.DependsOn = Object.keys(first);
  return { ...first, ...second };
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
  { prefix, domain, certificateArn, ownershipCertificateArn, settings }: Host,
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
      Properties: { HostedZoneId: hostedZoneId, Name: domain, Type: 'A', AliasTarget },
    };
  }
  return resources;
}
