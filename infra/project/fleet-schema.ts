import { type Cluster, ENFORCEMENTS, type Exception, type PolicySettings } from '../../lib/fleet/definition.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';
import {
  awsRegion,
  contactKeys,
  dnsLabel,
  flag,
  labelSelector,
  labels,
  listOf,
  mapping,
  matchInput,
  matching,
  policyName,
  text,
  when,
} from '../input/schema-parts.ts';
import { authorizersSchema } from './authorization/index.ts';
import { type BackgroundSettings, backgroundSchema } from './background-schema.ts';
import { type RegistryEntry, registriesSchema } from './registries.ts';
import { stateSchema } from './state/index.ts';
import { type TokenStore, tokenStoreSchema } from './token-store.ts';

export interface ClusterEntry extends Cluster {
  state?: object;
  /** The last unless given. */
  stage?: string;
  /** In the kubeconfig. Its name unless given. */
  context?: string;
  relay?: boolean | RelaySettings;
}

export interface RelaySettings {
  image?: string;
  resolver?: string;
  region?: string;
  allowFrom?: string[];
  certificateExpires?: string;
}

export interface PolicyEntry extends PolicySettings {
  name: string;
  owner?: string;
  link?: string;
}

export interface Stage {
  name: string;
  region?: string;
  /** In place of `region`. The first is home. */
  regions?: (string | Region)[];
  endpoint?: Endpoint;
}

/** `url` is its own address. The other keys replace those of the stage's endpoint, whose values belong to one region. */
export interface Region extends Pick<Endpoint, 'url' | 'certificateArn' | 'vpc' | 'alarmTopicArn'> {
  name: string;
}

export interface Endpoint {
  url?: string;
  caFile?: string;
  domain?: string;
  hostedZoneId?: string;
  certificateArn?: string;
  keepDefaultUrl?: boolean;
  mutualTls?: {
    domain: string;
    truststore: string;
    truststoreVersion?: string;
    certificateArn?: string;
    ownershipCertificateArn?: string;
  };
  vpc?: { subnetIds: string[]; securityGroupIds: string[] };
  alarmTopicArn?: string;
  maxRoutes?: number;
  throttle?: Partial<Record<'mutate' | 'validate' | 'authorize', { rate: number; burst: number }>>;
}

export interface FleetFile {
  stages?: Stage[];
  clusters: ClusterEntry[];
  tokens?: TokenStore;
  endpoint?: Endpoint;
  registries?: RegistryEntry[];
  background?: BackgroundSettings;
  policies?: PolicyEntry[];
  exceptions?: Exception[];
  authorizers?: unknown[];
}

const described = (schema: JsonSchema, description: string): JsonSchema => ({ ...schema, description });
const someOf = (items: JsonSchema): JsonSchema => listOf(items, { minItems: 1 });

export const CLUSTER_NAME = '^[A-Za-z0-9]([-\\w.]{0,98}[A-Za-z0-9])?$';

const hash = {
  ...matching(
    '^sha256:[0-9a-fA-F]{64}$',
    'write "sha256:" and 64 hex digits, as "pratique cluster add" does; never the token itself',
  ),
  writeOnly: true,
};
const hostName = matching(
  '^([a-z0-9]([-a-z0-9]*[a-z0-9])?\\.)+[a-z0-9][-a-z0-9]*$',
  'give a lower-case host name, with no https:// and no path',
);
const arnOf = (service: string): JsonSchema =>
  matching(`^arn:[-a-z]+:${service}:\\S+$`, `give an ARN that starts with arn:aws:${service}:`);
const enforcement = { enum: [...ENFORCEMENTS] };

const credential = {
  ...mapping({ bearer: hash, url: hash, clientCertificate: hash }),
  minProperties: 1,
  maxProperties: 1,
  description: 'each credential is one of bearer, url or clientCertificate',
};

const relay = mapping({
  image: described(matching('^\\S+$', 'give an image reference'), 'nginx 1.27.3 or later'),
  resolver: described(matching('^[-a-z0-9.:[\\]]+$', 'give a host name or an address'), "the cluster's DNS server"),
  region: described(awsRegion, 'the region to try first'),
  allowFrom: described(
    listOf(matching('^[0-9a-f.:]+/\\d+$', 'write an address range, such as 10.0.0.0/28')),
    'where the API server calls from; nothing else but kube-system may then connect',
  ),
  certificateExpires: matching('^20\\d\\d-(0[1-9]|1[0-2])-([0-2]\\d|3[01])$', 'write a date, such as 2040-01-01'),
});

const cluster = mapping(
  {
    name: matching(CLUSTER_NAME, 'a cluster name is part of a URL: use up to 100 letters, digits and inner "-_."'),
    enforcement: described(enforcement, 'the most that any policy does here'),
    labels: described(labels, 'for clusterSelector'),
    failurePolicy: described(
      { enum: ['Fail', 'Ignore'] },
      'in an outage: Fail under deny, otherwise Ignore, unless given',
    ),
    authorizationFailurePolicy: described({ enum: ['NoOpinion', 'Deny'] }, 'in an outage: NoOpinion unless given'),
    platform: described(
      { enum: ['eks', 'gke', 'gke-autopilot', 'aks'] },
      "a managed cluster's provider, whose own add-ons are then never sent",
    ),
    excludeNamespaces: described(listOf(dnsLabel), "never sent, besides the system's own"),
    prefilter: described(flag, 'whether a write that complies is admitted with no call: false unless given'),
    sendSecrets: described(flag, 'whether Secrets are sent to the endpoint: false unless given'),
    timeoutSeconds: described(
      { type: 'integer', minimum: 1, maximum: 29 },
      'how long the API server waits: 10 unless given',
    ),
    credentials: listOf(credential),
    state: stateSchema,
    relay: described(
      when({ type: 'object' }, relay, flag),
      'a proxy in the cluster, through which it calls the endpoint',
    ),
    stage: described(text, 'the stage whose stack serves it: the last unless given'),
    context: described(text, 'its context in the kubeconfig: its name unless given'),
  },
  ['name', 'enforcement'],
);

const positive = { type: 'integer', minimum: 1 };
const throttle = mapping({ rate: described(positive, 'requests a second'), burst: positive }, ['rate', 'burst']);

const endpointKeys = {
  url: described(
    matching('^https://[^\\s/?#@]+(/[^\\s?#]*)?$', 'give an https URL with no user or query'),
    "what clusters call, if not the domain: API Gateway's own URL, or that of pratique serve",
  ),
  caFile: described(text, "the CA of that address's certificate, unless it is publicly trusted"),
  domain: hostName,
  hostedZoneId: described(
    matching('^[A-Z0-9]+$', 'give the id alone, such as Z0123'),
    'the Route 53 zone for the certificate and the DNS record',
  ),
  certificateArn: described(arnOf('acm'), 'an existing certificate, in the region of the stack'),
  keepDefaultUrl: described(flag, "keep API Gateway's own URL beside the domain, while clusters move over"),
  mutualTls: mapping(
    {
      domain: described(hostName, 'a second host name, which demands a client certificate'),
      truststore: described(matching('^s3://[^/]+/.+$', 'write s3://bucket/key'), 'the CAs of the client certificates'),
      truststoreVersion: text,
      certificateArn: arnOf('acm'),
      ownershipCertificateArn: described(
        arnOf('acm'),
        'proves the domain, where its certificate is imported or private',
      ),
    },
    ['domain', 'truststore'],
  ),
  vpc: described(
    mapping({ subnetIds: someOf(text), securityGroupIds: someOf(text) }, ['subnetIds', 'securityGroupIds']),
    'for live state in private clusters',
  ),
  alarmTopicArn: described(arnOf('sns'), 'where alarms are sent'),
  throttle: mapping({ mutate: throttle, validate: throttle, authorize: throttle }),
  maxRoutes: described(
    { type: 'integer', minimum: 1, maximum: 400 },
    "the account's quota of routes for one API: 300 unless given",
  ),
};
const endpoint = mapping(endpointKeys);

const { url, certificateArn, vpc, alarmTopicArn } = endpointKeys;
const region = when(
  { type: 'object' },
  mapping({ name: awsRegion, url, certificateArn, vpc, alarmTopicArn }, ['name']),
  awsRegion,
);
const regions = described(someOf(region), 'one stack in each; the first is home, and runs the background work');
const stage = mapping({ name: dnsLabel, region: awsRegion, regions, endpoint }, ['name']);

export const policyEntrySchema: JsonSchema = mapping(
  {
    name: policyName,
    params: { type: 'object' },
    clusters: someOf(text),
    clusterSelector: labelSelector,
    namespaceSelector: labelSelector,
    objectSelector: labelSelector,
    match: matchInput,
    enforcement: described(enforcement, "replaces the binding's action; the cluster's caps it"),
    workloads: described(flag, 'also judge the Pod templates of workloads'),
    ...contactKeys,
  },
  ['name'],
);

const exception = mapping(
  {
    name: policyName,
    policy: policyName,
    policies: described(someOf(policyName), 'several policies, in place of policy'),
    clusters: someOf(text),
    clusterSelector: labelSelector,
    namespaces: someOf(
      matching(
        '^[a-z0-9*]([-a-z0-9*]{0,61}[a-z0-9*])?$',
        'use up to 63 lower-case letters, digits and inner hyphens, with "*" for any text',
      ),
    ),
    workloads: described(
      someOf(
        mapping(
          { kind: matching('^[A-Z][A-Za-z0-9]*$', 'write the kind as a manifest does, as in DaemonSet'), name: text },
          ['kind', 'name'],
        ),
      ),
      "each with what Kubernetes' controllers make from it, beside namespaces",
    ),
    checks: described(someOf(text), "Pod Security check ids, or a Kyverno policy's rule names"),
    images: described(someOf(text), 'findings about containers with these images, beside namespaces'),
    names: described(someOf(text), 'object names, beside namespaces or users'),
    users: someOf(text),
    owner: text,
    reason: text,
    expires: described(
      matching(
        '^\\d{4}-\\d\\d-\\d\\d(T\\d\\d:\\d\\d(:\\d\\d(\\.\\d+)?)?(Z|[-+]\\d\\d:\\d\\d))?$',
        'write a date as 2027-03-01, or a time with its zone as 2027-03-01T12:00:00Z',
      ),
      'every exception ends: give a date, such as 2027-03-01',
    ),
  },
  ['name', 'expires'],
);

export const fleetSchema: JsonSchema = mapping(
  {
    apiVersion: described({ const: 'pratique/v1' }, 'write "apiVersion: pratique/v1"'),
    kind: described({ const: 'Fleet' }, 'write "kind: Fleet"'),
    clusters: described(listOf(cluster), 'list each cluster with its name and enforcement'),
    stages: described(listOf(stage), 'in rollout order; each is one stack'),
    endpoint,
    tokens: tokenStoreSchema,
    registries: registriesSchema,
    background: backgroundSchema,
    policies: listOf(policyEntrySchema),
    exceptions: listOf(exception),
    authorizers: authorizersSchema,
  },
  ['apiVersion', 'kind', 'clusters'],
);
