import type { WebhookSettings } from '../../../lib/authorization/webhook.ts';
import type { ExportOf } from '../../codegen/run-time.ts';
import { loadAuthority } from '../../input/certificates.ts';
import { mapping, matching, text } from '../../input/schema-parts.ts';
import { loadSecret, secretSchema } from '../state/secret.ts';
import type { Mode } from './mode.ts';

export interface WebhookEntry extends Omit<WebhookSettings, 'host'> {
  url: string;
  caFile?: string;
  tlsServerName?: string;
  token?: object;
  clientCertificate?: { certFile: string; key: object };
  timeoutSeconds: number;
}

const cacheSeconds = { type: 'integer', minimum: 0, maximum: 3600 };
const MAX_ANSWER_BYTES = 1024 * 1024;

export const webhookMode: Mode<WebhookEntry> = {
  keys: {
    url: matching('^https://[^\\s/?#@]+(/[^\\s#]*)?$', 'give an https URL with no user'),
    caFile: text,
    tlsServerName: text,
    token: secretSchema,
    clientCertificate: mapping({ certFile: text, key: secretSchema }, ['certFile', 'key']),
    version: { enum: ['v1', 'v1beta1'], default: 'v1' },
    failurePolicy: { enum: ['NoOpinion', 'Deny'], default: 'NoOpinion' },
    timeoutSeconds: { type: 'number', minimum: 0.1, maximum: 8, default: 3 },
    cacheAllowedSeconds: { ...cacheSeconds, default: 30 },
    cacheOtherSeconds: { ...cacheSeconds, default: 10 },
  },
  required: ['url'],
  canDeny: true,
  load(entry, { projectDir, diagnostics, clusters }) {
    const { url, caFile, tlsServerName, token, clientCertificate, timeoutSeconds } = entry.value;
    const { version, failurePolicy, cacheAllowedSeconds, cacheOtherSeconds } = entry.value;
    const host = hostOf(url);
    if (!host) {
      diagnostics.error(entry.at('url'), `${JSON.stringify(url)} is not a valid URL`);
      return undefined;
    }
    const asker = clusters.find(({ state }) => state && 'server' in state && hostOf(String(state.server)) === host);
    if (asker && url.includes('/apis/authorization.k8s.io/')) {
      const help = 'leave that cluster out with a clusterSelector';
      diagnostics.error(
        entry.at('url'),
        `cluster "${asker.name}" would be asked its own question, and ask again`,
        help,
      );
    }
    const ca = caFile && loadAuthority(entry.child('caFile'), projectDir, diagnostics);
    const cert =
      clientCertificate && loadAuthority(entry.child('clientCertificate', 'certFile'), projectDir, diagnostics);
    const bearer = token && loadSecret(entry.child('token'), projectDir, diagnostics);
    const key = clientCertificate && loadSecret(entry.child('clientCertificate', 'key'), projectDir, diagnostics);
    const connection = {
      url,
      ca,
      serverName: tlsServerName,
      timeoutMs: timeoutSeconds * 1000,
      maxBytes: MAX_ANSWER_BYTES,
    };
    const settings: WebhookSettings = { host, version, failurePolicy, cacheAllowedSeconds, cacheOtherSeconds };
    return {
      iamStatements: [bearer, key].flatMap((secret) => secret?.iamStatements ?? []),
      emit(module) {
        const own = (name: ExportOf<'lib/authorization/webhook'>): string =>
          module.own('lib/authorization/webhook', name);
        const credential =
          (bearer || key) &&
          `${own('webhookCredential')}(${bearer?.emit(module)}, ${module.data(cert)}, ${key?.emit(module)})`;
        const client = `new ${module.own('lib/http/client', 'JsonClient')}({ ...${module.data(connection)}, credential: ${credential} })`;
        return `${own('webhookAuthorizer')}(${client}, ${module.data(settings)})`;
      },
    };
  },
};

function hostOf(url: string): string | undefined {
  return URL.canParse(url) ? new URL(url).host : undefined;
}
