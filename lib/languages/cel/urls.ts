// URLs as Go's net/url reads them. The WHATWG parser would normalize hosts and paths, and take other text.

import { remembered } from '../../support/remembered.ts';
import { makeMap } from './construct.ts';
import { chargeText, step } from './meter.ts';
import { parseAddress } from './network.ts';
import { Boxed, Failure, noOverload, type Value } from './values.ts';

interface Parts {
  scheme: string;
  userInfo?: string;
  host: string;
  /** Escaped. */
  path: string;
  /** What follows the scheme, where that is no path. */
  opaque?: string;
  query?: string;
  fragment?: string;
}

class Url extends Boxed<Parts> {
  readonly type = 'kubernetes.URL';

  override equals(other: Value): boolean | Failure {
    return other instanceof Url ? JSON.stringify(other.value) === JSON.stringify(this.value) : noOverload();
  }
}

const BAD_ESCAPE = /%(?![\da-f]{2})/i;

function cut(text: string, at: number): [string, string | undefined] {
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

function unescaped(text: string): Buffer {
  const octets = Buffer.from(text).toString('latin1');
  return Buffer.from(
    octets.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
    'latin1',
  );
}

/** A string says what is wrong. In a request, as against a reference, `//a` is a path. */
function parse(text: string, inRequest: boolean): Parts | string {
  step(text.length);
  if (/(?=\p{ASCII})\p{Cc}/u.test(text)) return 'net/url: invalid control character in URL';
  if (text === '') return 'empty url';
  if (text === '*') return { scheme: '', host: '', path: '*' };
  if (text[0] === ':') return 'missing protocol scheme';
  const scheme = /^[a-z][-+.a-z\d]*(?=:)/i.exec(text)?.[0].toLowerCase() ?? '';
  const afterScheme = scheme ? text.slice(scheme.length + 1) : text;
  const [rest, query] = cut(afterScheme, afterScheme.indexOf('?'));
  if (rest[0] !== '/') return scheme ? { scheme, host: '', path: '', opaque: rest, query } : 'invalid URI for request';

  const hasAuthority = rest.startsWith('//') && (scheme !== '' || (!inRequest && !rest.startsWith('///')));
  const [, authority = '', path = rest] = (hasAuthority && /^\/\/([^/]*)(.*)$/s.exec(rest)) || [];
  const at = authority.lastIndexOf('@');
  const userInfo = at < 0 ? undefined : authority.slice(0, at);
  const host = authority.slice(at + 1);
  const fault = faultInHost(host);
  if (fault) return fault;
  if (userInfo && /[^-\w.:~!$&'()*+,;=%@]/.test(userInfo)) return 'net/url: invalid userinfo';
  if (BAD_ESCAPE.test(`${userInfo} ${path}`)) return 'invalid URL escape';
  return { scheme, userInfo, host: unescaped(host).toString(), path: escapedPath(path), query };
}

export function faultInHost(host: string): string | undefined {
  const bracketed = host[0] === '[';
  const end = host.lastIndexOf(bracketed ? ']' : ':');
  if (bracketed && end < 0) return "missing ']' in host";
  if (end >= 0 && !/^(:\d*)?$/.test(host.slice(bracketed ? end + 1 : end))) return 'invalid port after host';
  if (BAD_ESCAPE.test(host) || /%(?!25)[0-7]/.test(host)) return 'invalid URL escape';
  if (/[ #/?@\\^`{|}]/.test(host)) return 'invalid character in host name';
  if (bracketed && parseAddress(host.slice(1, end).replace(/%25.+/, ''))?.width !== 128) return 'invalid IPv6 host';
  return undefined;
}

/** A path keeps its own spelling unless it holds a character that must be escaped. */
function escapedPath(path: string): string {
  if (!/[^-\w.~$&+,/:;=@!'()*[\]%]/.test(path)) return path;
  return unescaped(path)
    .toString('latin1')
    .replace(/[^-\w.~$&+,/:;=@]/g, (octet) => `%${octet.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

/** What is wrong with a text that is neither an absolute URL nor an absolute path. */
export function faultInUrl(text: string): string | undefined {
  const parts = parse(text, true);
  return typeof parts === 'string' ? parts : undefined;
}

export const isURL = (text: string): boolean => faultInUrl(text) === undefined;

export function url(text: string): Value {
  chargeText(text.length);
  const [reference, fragment = ''] = cut(text, text.indexOf('#'));
  const parts = faultInUrl(text) ?? (BAD_ESCAPE.test(fragment) ? 'invalid URL escape' : parse(reference, false));
  if (typeof parts === 'string') return new Failure('URL parse error during conversion from string', parts);
  return new Url({ ...parts, fragment });
}

export const getScheme = ({ value }: Url): string => value.scheme;
export const getHost = ({ value }: Url): string => value.host;
export const getEscapedPath = ({ value }: Url): string => value.path;
export const getPort = ({ value }: Url): string => /:(\d*)$/.exec(value.host)?.[1] ?? '';
export const getHostname = ({ value }: Url): string => value.host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/s, '$1');

export function getQuery({ value: { query = '' } }: Url): Value {
  step(query.length * 50);
  const values = new Map<string, string[]>();
  const decode = (text: string): string => unescaped(text.replaceAll('+', ' ')).toString();
  for (const pair of query.split('&')) {
    if (pair === '' || pair.includes(';') || BAD_ESCAPE.test(pair)) continue;
    const [name, value = ''] = cut(pair, pair.indexOf('='));
    remembered(values, decode(name), (): string[] => []).push(decode(value));
  }
  return makeMap([...values]);
}
