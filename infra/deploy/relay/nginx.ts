// The relay's configuration. Every value that goes into it is checked first, since nginx cannot quote a `$`.

import { isIP } from 'node:net';
import { UserError } from '../../input/diagnostics.ts';

export const PORT = 8443;
export const CONFIG_DIR = '/etc/relay/config';
export const SECRET_DIR = '/etc/relay/secret';

export interface ProxySettings {
  /** The endpoint's addresses, in the order to try them. */
  urls: readonly string[];
  /** Otherwise the image's own authorities are trusted. */
  hasCa: boolean;
  resolver: string;
  timeoutSeconds: number;
}

/** An answer that is an HTTP error shows the requester nothing, where one that is late would show the secret in the URL. */
const RESERVE_MS = 250;
const MAX_CONNECT_MS = 1000;

export function nginxConfiguration({ urls, hasCa, resolver, timeoutSeconds }: ProxySettings): string {
  const shareMs = Math.floor((timeoutSeconds * 1000 - RESERVE_MS) / urls.length);
  const connectMs = Math.min(MAX_CONNECT_MS, Math.floor(shareMs / 3));
  const answerMs = shareMs - connectMs;
  const addresses = urls.map(addressOf);
  const upstreams = addresses.map(
    ({ server, isNamed }, index) => `
  upstream endpoint${index} {
    zone endpoint${index} 128k;
    server ${server} max_fails=0${isNamed ? ' resolve' : ''};
    keepalive 16;
    keepalive_timeout 30s;
  }`,
  );
  const locations = addresses.map(({ host, name, path }, index) => {
    const first = index === 0 ? '\n      if ($relayed = "") { return 403; }' : '';
    const next =
      index + 1 < urls.length ? `\n      error_page 401 404 429 500 502 503 504 = @endpoint${index + 1};` : '';
    return `
    location ${index === 0 ? '/' : `@endpoint${index}`} {${first}
      proxy_pass https://endpoint${index}${path}$relayed?timeout=${answerMs}ms;
      proxy_ssl_name ${name};
      proxy_set_header Host ${host};
      proxy_set_header Connection "";
      proxy_set_header Authorization "Bearer $token";${next}
    }`;
  });
  const lookup = addresses.some(({ isNamed }) => isNamed) ? `\n  resolver ${resolver} valid=10s ipv6=off;` : '';
  return `pid /tmp/nginx.pid;
# Its lower levels quote the path, which holds a secret.
error_log stderr crit;
events {}
http {
  access_log off;
  server_tokens off;
${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `  ${use}_temp_path /tmp/${use};`).join('\n')}
  include ${SECRET_DIR}/secrets.conf;${lookup}
${upstreams.join('\n')}

  server {
    listen ${PORT} ssl;
    ssl_certificate ${SECRET_DIR}/tls.crt;
    ssl_certificate_key ${SECRET_DIR}/tls.key;
    ssl_protocols TLSv1.2 TLSv1.3;
    # Longer than the API server keeps an idle connection.
    keepalive_timeout 120s;
    client_max_body_size 16m;
    client_body_buffer_size 256k;

    proxy_http_version 1.1;
    proxy_ssl_verify on;
    proxy_ssl_verify_depth 4;
    proxy_ssl_server_name on;
    proxy_ssl_protocols TLSv1.2 TLSv1.3;
    proxy_ssl_trusted_certificate ${hasCa ? `${CONFIG_DIR}/ca.pem` : '/etc/ssl/certs/ca-certificates.crt'};
    proxy_connect_timeout ${connectMs}ms;
    proxy_send_timeout ${answerMs}ms;
    proxy_read_timeout ${answerMs}ms;
    # A kept connection may have been closed at the other end.
    proxy_next_upstream error non_idempotent;
    proxy_next_upstream_timeout ${connectMs}ms;
    proxy_intercept_errors on;
    recursive_error_pages on;
${locations.join('\n')}
  }
}
`;
}

/** Only a path with one of `pathSecrets` is relayed, and only to this cluster's admission routes. */
export function nginxSecrets(cluster: string, pathSecrets: readonly string[], token: string, routeKey: string): string {
  if (!/^[-\w.~+/=]+$/.test(token))
    throw new UserError(
      `the bearer token of cluster "${cluster}" cannot stand in the relay's configuration`,
      'rotate it',
    );
  const path = `^/(?<phase>mutate|validate)/${cluster.replaceAll('.', '[.]')}/(?:${pathSecrets.join('|')})/(?<scope>s[0-9]+[.][a-z0-9.]+)\\z`;
  return `map $uri $relayed {
  default "";
  "~${path}" "/$phase/${cluster}/${routeKey}/$scope";
}
map "" $token { default "${token}"; }
`;
}

function addressOf(text: string): { server: string; host: string; name: string; path: string; isNamed: boolean } {
  const { host, hostname, port, pathname } = new URL(text);
  // nginx checks a certificate only against a name, and that of `serve` has this one.
  const isLocal = hostname === 'localhost' || hostname === '127.0.0.1';
  if (!/^[-a-z0-9.]+$/.test(hostname) || (isIP(hostname) && !isLocal) || !/^[-\w.~/]*$/.test(pathname))
    throw new UserError(
      `a relay cannot call ${text}`,
      'give an address with a host name, and a path of letters, digits and "-_.~/"',
    );
  const server = `${isLocal ? '127.0.0.1' : hostname}:${port || 443}`;
  return { server, host, name: isLocal ? 'localhost' : hostname, path: pathname.replace(/\/$/, ''), isNamed: !isLocal };
}
