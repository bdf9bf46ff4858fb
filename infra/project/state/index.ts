// A cluster's `state` key: a snapshot, or its API server.

import type { EksSettings } from '../../../functions/eks.ts';
import { withoutManagedFields } from '../../../lib/cluster/answers.ts';
import type { StateNeed } from '../../../lib/cluster/state.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Emit, ModuleWriter } from '../../codegen/module-writer.ts';
import { type Diagnostics, UserError } from '../../input/diagnostics.ts';
import { loadAuthority, readNamedFile } from '../../input/named-files.ts';
import { checkSchema } from '../../input/schema.ts';
import { awsRegion, having, mapping, matching, text, when } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { parseObjects } from '../../input/yaml.ts';
import { allow, type LoadedSecret, loadSecret, secretSchema } from './secret.ts';

// The `eks` key of a cluster's state, with which the functions sign in by their IAM role.
const eksSchema: JsonSchema = {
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

function loadEks(settings: EksSettings): LoadedSecret {
  return {
    emit: (module) => `${module.own('functions/eks', 'eksTokenReader')}(${module.data(settings)})`,
    iamStatements: settings.roleArn ? [allow('sts:AssumeRole', [settings.roleArn])] : [],
  };
}

interface StateSettings {
  file?: string;
  server: string;
  caFile?: string;
  tlsServerName?: string;
  cacheSeconds?: number;
  token?: object;
  eks?: EksSettings;
  writer?: object;
}

export interface LoadedState {
  live: boolean;
  /** All the objects of a snapshot. */
  snapshot?(): KubernetesObject[];
  /** Set where the functions sign in with their IAM role. */
  eks?: EksSettings;
  /** Writes an expression for a StateSource. It does its work when evaluated, so put it in a function. */
  emit(module: ModuleWriter, needs: readonly StateNeed[]): string;
  /** What the functions' role needs to read the token. */
  iamStatements: object[];
  /** For live state: writes its ClientSettings. */
  client?: Emit;
  /** Where its credential comes from. */
  credentials?: string[];
  /** The reconcile function's own way in, with which it generates. */
  writer?: SignIn;
}

type SignIn = Pick<LoadedState, 'eks' | 'iamStatements' | 'client' | 'credentials'>;

const file = { ...text, description: 'a snapshot, as "kubectl get -o yaml" writes it' };

const liveKeys: Record<string, JsonSchema> = {
  server: {
    ...matching('^https://[^\\s/?#@]+(/[^\\s?#]*)?$', 'give the https URL of the API server, with no user or query'),
    description: 'the URL of the API server; or give "file" for a snapshot',
  },
  token: secretSchema,
  eks: eksSchema,
  writer: {
    ...mapping({ token: secretSchema, eks: eksSchema }),
    minProperties: 1,
    maxProperties: 1,
    description: 'how the reconcile function signs in to generate: one of token or eks',
  },
  caFile: { ...text, description: "the cluster's CA, in PEM" },
  tlsServerName: { ...text, description: "the name in the API server's certificate, where the URL has another" },
  cacheSeconds: { type: 'integer', minimum: 0, maximum: 300, description: 'how long a read is reused: 5 unless given' },
};

export const stateSchema: JsonSchema = when(
  { type: 'object', required: ['file'] },
  mapping({ file }),
  // `file` is here so that a misspelling of it gets a suggestion.
  { ...mapping({ ...liveKeys, file }, ['server']), ...when({ required: ['eks'] }, {}, { required: ['token'] }) },
);

/** `source` has passed `stateSchema`. */
export function loadState(source: Source, projectDir: string, diagnostics: Diagnostics): LoadedState {
  const { file, server, caFile, tlsServerName, cacheSeconds, eks, token, writer } = source.value as StateSettings;
  if (file !== undefined) {
    const objects = loadSnapshot(source.child('file'), projectDir, diagnostics);
    return {
      live: false,
      snapshot: () => objects.map(({ value }) => withoutManagedFields(value)),
      iamStatements: [],
      emit: (module, needs) =>
        `new ${module.own('lib/cluster/snapshot', 'SnapshotState')}(${module.data(neededObjects(objects, needs))})`,
    };
  }
  if (!URL.canParse(server)) diagnostics.error(source.at('server'), `${JSON.stringify(server)} is not a valid URL`);
  const ca = caFile && loadAuthority(source.child('caFile'), projectDir, diagnostics);
  if (eks && token) diagnostics.error(source.atKey('eks'), 'give token or eks, not both');
  const signIn = (part: Source): SignIn & { client: Emit } => {
    const { eks: role, token: reference = {} } = part.value as StateSettings;
    const secret = role ? loadEks(role) : loadSecret(part.child('token'), projectDir, diagnostics);
    return {
      eks: role,
      iamStatements: secret.iamStatements,
      credentials: role?.roleArn ? [`the role ${role.roleArn}`] : Object.entries(reference).map(describePlace),
      client(module) {
        const settings = module.data({ url: server, ca, serverName: tlsServerName });
        return `{ ...${settings}, credential: ${module.own('lib/http/client', 'bearer')}(${secret.emit(module)}) }`;
      },
    };
  };
  const reader = signIn(source);
  return {
    ...reader,
    live: true,
    writer: writer && signIn(source.child('writer')),
    emit(module) {
      const settings = reader.client(module);
      const http = `new ${module.own('lib/http/client', 'JsonClient')}(${settings})`;
      const client = `new ${module.own('lib/cluster/client', 'KubernetesClient')}(${http})`;
      return `new ${module.own('lib/cluster/live', 'LiveState')}(${client}, ${module.data(cacheSeconds)})`;
    },
  };
}

/** The same text for a secret's name and for its ARN. */
function describePlace([store, id]: [string, unknown]): string {
  return `the ${store} ${JSON.stringify(String(id).replace(/^arn:.*:(secret:|parameter\/)|^\//, ''))}`;
}

const WRITE_AGAIN = 'write the snapshot again with "pratique scan --write-state"';

const textMap = { type: ['object', 'null'], additionalProperties: { type: 'string' } };

const metadata = having({ name: text }, { namespace: { type: 'string' }, labels: textMap, annotations: textMap });
const objectSchema = having({ apiVersion: text, kind: text, metadata });

/** The objects of the file that `source` names. */
function loadSnapshot(source: Source, projectDir: string, diagnostics: Diagnostics): Source<KubernetesObject>[] {
  const content = readNamedFile(source, projectDir, diagnostics);
  if (content?.trim() === '') {
    diagnostics.warn(source.at(), `${source.value} is empty, so policies will find nothing`, WRITE_AGAIN);
  }
  return parseObjects(content ?? '', String(source.value), diagnostics).filter((object) =>
    checkSchema<KubernetesObject>(object, objectSchema, diagnostics),
  );
}

function neededObjects(objects: readonly Source<KubernetesObject>[], needs: readonly StateNeed[]): KubernetesObject[] {
  const needed = objects.filter(({ value }) => needs.some((need) => isOfType(value, need)));
  for (const need of needs) {
    // Only an API server can convert between versions, and an empty answer would be a wrong one.
    const other = objects.find(
      ({ value }) => value.kind === need.kind && groupOf(value.apiVersion) === groupOf(need.apiVersion),
    );
    if (other && !needed.some(({ value }) => isOfType(value, need))) {
      const message = `a policy reads ${need.kind} as ${need.apiVersion}, not ${other.value.apiVersion}`;
      throw new UserError(message, WRITE_AGAIN, other.at('apiVersion'));
    }
  }
  return needed.map(({ value }) => withoutManagedFields(value));
}

function isOfType({ apiVersion, kind }: KubernetesObject, need: StateNeed): boolean {
  return apiVersion === need.apiVersion && kind === need.kind;
}
