import { X509Certificate } from 'node:crypto';
import { type Diagnostics, UserError } from './diagnostics.ts';
import { readText } from './files.ts';
import { readNamedFile } from './named-files.ts';
import type { Source } from './source.ts';

/** Only the certificates, so that a key in the same file never reaches a cluster. */
export function readCertificates(file: string): string {
  const blocks = readText(file).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  try {
    return (blocks ?? ['']).map((block) => new X509Certificate(block).toString()).join('');
  } catch {
    throw new UserError(`${file} holds no certificate in PEM form`);
  }
}

/** Only the certificates of the PEM file that `source` names: a key beside them stays out of bundles. */
export function loadAuthority(source: Source, projectDir: string, diagnostics: Diagnostics): string | undefined {
  return readNamedFile(source, projectDir, diagnostics, readCertificates);
}
