// The fleet file's `registries`: the only hosts that image policies may call, and how each is signed in to.

import { resolve } from 'node:path';
import { ecrLogin, kmsReader, secretLogin } from '../../functions/registries.ts';
import { secretReader } from '../../functions/secrets.ts';
import type { SecretReference } from '../../lib/http/secret.ts';
import type { LoginReader } from '../../lib/images/connection.ts';
import { evidenceReader } from '../../lib/images/evidence.ts';
import { canonicalHost, ECR_HOST, type RegistrySettings } from '../../lib/images/hosts.ts';
import { LiveImages } from '../../lib/images/live.ts';
import type { Call } from '../../lib/policy/needs.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';
import type { ModuleWriter } from '../codegen/module-writer.ts';
import type { ExportOf } from '../codegen/run-time.ts';
import { dockerLogin, ownAwsAccess } from '../images/own-logins.ts';
import { publicRoot } from '../images/trust.ts';
import { loadAuthority } from '../input/certificates.ts';
import { type Diagnostics, didYouMean, type Position } from '../input/diagnostics.ts';
import { flag, listOf, mapping, matching, text } from '../input/schema-parts.ts';
import type { Source } from '../input/source.ts';
import { allow, arnOf, type LoadedSecret, loadSecret, secretSchema } from './state/secret.ts';

export interface RegistryEntry extends Omit<RegistrySettings, 'ca'> {
  caFile?: string;
  credentials?: SecretReference;
}

interface Registry {
  settings: RegistrySettings;
  secret?: LoadedSecret;
  /** The part of `credentials` that a user's machine can have too. */
  localSecret?: SecretReference;
  /** Where it is ECR, and has no credentials of its own. */
  ecr?: { account: string; region: string };
}

/** The last two are for a pull-through cache, which fetches an image, and makes its repository, on the first call. */
const ECR_ACTIONS = [
  'ecr:BatchGetImage',
  'ecr:GetDownloadUrlForLayer',
  'ecr:BatchImportUpstreamImage',
  'ecr:CreateRepository',
];

const hostOf = (label: string): JsonSchema =>
  matching(
    `^(${label}+(\\.${label}+)*|\\[[a-f0-9:]+\\])(:\\d{1,5})?$`,
    'give a host and an optional port, with no https:// and no path',
  );
const host = hostOf('[-A-Za-z0-9]');

export const registriesSchema: JsonSchema = listOf(
  mapping(
    {
      host: { ...host, description: 'as it stands in the names of images, such as ghcr.io or docker.io' },
      insecure: { ...flag, description: 'plain HTTP' },
      caFile: { ...text, description: "the registry's CA, in PEM" },
      credentials: secretSchema,
      tokenHost: { ...host, description: 'where it hands out tokens, if elsewhere; it is sent the credentials' },
      blobHosts: listOf(hostOf('[-A-Za-z0-9*]'), { description: 'the private hosts that it redirects downloads to' }),
    },
    ['host'],
  ),
);

export class Registries {
  readonly #all: readonly Registry[];
  readonly #diagnostics: Diagnostics;

  /** `source` has passed `registriesSchema`. */
  constructor(source: Source<RegistryEntry[] | undefined>, projectDir: string, diagnostics: Diagnostics) {
    const entries = source.value ?? [];
    this.#diagnostics = diagnostics;
    this.#all = entries.map(({ caFile, credentials, ...settings }, index): Registry => {
      const { host } = settings;
      const at = source.at(index, 'host');
      if (!URL.canParse(`https://${host}`)) diagnostics.error(at, `${JSON.stringify(host)} is not a valid host`);
      else if (entries.findIndex((other) => canonicalHost(other.host) === canonicalHost(host)) < index) {
        diagnostics.error(at, `${host} is listed twice`, 'keep one');
      }
      const [, account, region] = (!credentials && ECR_HOST.exec(canonicalHost(host))) || [];
      const { env, file } = credentials ?? {};
      return {
        settings: { ...settings, ca: caFile && loadAuthority(source.child(index, 'caFile'), projectDir, diagnostics) },
        secret: credentials && loadSecret(source.child(index, 'credentials'), projectDir, diagnostics),
        localSecret: { env, file: file && resolve(projectDir, file) },
        ecr: account && region ? { account, region } : undefined,
      };
    });
  }

  /** Warns of a pattern or a repository whose host is spelt out and is not listed. */
  expect(name: string, at: Position): void {
    const host = canonicalHost(name.split('/')[0] ?? '');
    const listed = this.#all.map(({ settings }) => canonicalHost(settings.host));
    if (listed.length === 0 || /[*?{]/.test(host) || listed.includes(host)) return;
    const help = didYouMean(host, listed) ?? `add { host: ${JSON.stringify(host)} } there`;
    this.#diagnostics.warn(at, `${host} is not under "registries", so its images are all refused`, help);
  }

  /** Writes an expression for an ImageSource that can answer these calls. */
  emit(module: ModuleWriter, calls: readonly Call[]): string {
    const own = (name: ExportOf<'functions/registries'>): string => module.own('functions/registries', name);
    const registries = this.#all.map(({ settings, secret, ecr }) => {
      const login = secret
        ? `${own('secretLogin')}(${secret.emit(module)}, ${module.data(settings.host)})`
        : ecr && `${own('ecrLogin')}(${module.data(ecr.region)})`;
      return `{ ...${module.data(settings)}, login: ${login} }`;
    });
    const kms = kmsKeysIn(calls).length > 0 ? `${own('kmsReader')}()` : undefined;
    const reader = calls.includes('signatures')
      ? `${module.own('lib/images/evidence', 'evidenceReader')}(() => ${module.data(publicRoot())}, ${kms})`
      : undefined;
    return `new ${module.own('lib/images/live', 'LiveImages')}([${registries}], ${reader})`;
  }

  /** What the role of a function with these calls must allow. */
  iamStatements(calls: readonly Call[]): object[] {
    if (calls.length === 0) return [];
    const logins = this.#all.flatMap(({ secret, ecr }) => {
      if (!ecr) return secret?.iamStatements ?? [];
      const repositories = [{ 'Fn::Sub': `arn:\${AWS::Partition}:ecr:${ecr.region}:${ecr.account}:repository/*` }];
      const reads = ECR_ACTIONS.map((action) => allow(action, repositories));
      return [allow('ecr:GetAuthorizationToken', ['*']), ...reads];
    });
    return [...logins, ...kmsKeysIn(calls).map((id) => allow('kms:GetPublicKey', [keyArnOf(id)]))];
  }

  /** The same registries, asked from this machine with the user's own credentials. */
  asUser(): LiveImages {
    const loginOf =
      ({ settings: { host }, localSecret = {}, ecr }: Registry): LoginReader =>
      async (signal) => {
        const own = await dockerLogin(host, signal);
        if (own || ecr) return own ?? (ecr && ecrLogin(ecr.region, ownAwsAccess)(signal));
        const secret = await secretReader(localSecret)(signal).catch(() => undefined);
        return secret === undefined ? undefined : secretLogin(async () => secret, host)(signal);
      };
    return new LiveImages(
      this.#all.map((registry) => ({ ...registry.settings, login: loginOf(registry) })),
      evidenceReader(publicRoot, kmsReader(ownAwsAccess)),
    );
  }
}

function kmsKeysIn(calls: readonly Call[]): string[] {
  return calls.flatMap((call) => (typeof call === 'object' ? call.kms : []));
}

/** IAM goes by the key and never by its alias, and the build cannot know which key an alias has. */
function keyArnOf(id: string): string | object {
  return arnOf('kms', 'key/', id.replace(/alias\/.*/, 'key/*').replace(/^key\//, ''));
}
