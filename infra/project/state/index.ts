// A cluster's `state` key: a snapshot, or its API server.

import type { EksSettings } from '../../../functions/eks.ts';
import { withoutManagedFields } from '../../../lib/cluster/answers.ts';
import type { StateNeed } from '../../../lib/cluster/state.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Emit, ModuleWriter } from '../../codegen/module-writer.ts';
import { loadAuthority } from '../../input/certificates.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { mapping, matching, text, when } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { eksSchema, loadEks } from './eks.ts';
import { loadSecret, secretSchema } from './secret.ts';
import { loadSnapshot, neededObjects } from './snapshot.ts';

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
  const {
    file,
    server,
    caFile,
    tlsServerName,
    cacheSeconds,
    eks,
    token: stored,
    writer,
  } = source.value as StateSettings;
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
  if (eks && stored) diagnostics.error(source.atKey('eks'), 'give token or eks, not both');
  const signIn = (part: Source): SignIn & { client: Emit } => {
    const { eks: role, token: reference = {} } = part.value as StateSettings;
    const token = role ? loadEks(role) : loadSecret(part.child('token'), projectDir, diagnostics);
    return {
      eks: role,
      iamStatements: token.iamStatements,
      credentials: role?.roleArn ? [`the role ${role.roleArn}`] : Object.entries(reference).map(describePlace),
      client(module) {
        const settings = module.data({ url: server, ca, serverName: tlsServerName });
        return `{ ...${settings}, credential: ${module.own('lib/http/client', 'bearer')}(${token.emit(module)}) }`;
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
