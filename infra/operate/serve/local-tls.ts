import { existsSync, writeFileSync } from 'node:fs';
import { readText } from '../../input/files.ts';
import { preparePrivateFolder, privatePath, writeSecretFile } from '../../input/private-files.ts';
import { createAuthority, issueCertificate, type KeyPair } from './certificates.ts';

/** A certificate from the project's own CA. The CA is kept, so that applied configurations outlive a restart. */
export async function localTls(
  projectDir: string,
  hosts: readonly string[],
): Promise<{ tls: KeyPair; caFile: string }> {
  const caFile = privatePath(projectDir, 'ca.pem');
  const keyFile = privatePath(projectDir, 'ca-key.pem');
  if (!existsSync(caFile) || !existsSync(keyFile)) {
    const { cert, key } = await createAuthority();
    preparePrivateFolder(projectDir);
    writeSecretFile(keyFile, key);
    writeFileSync(caFile, cert);
  }
  const names = [...new Set(['localhost', '127.0.0.1', '::1', ...hosts])];
  return { tls: await issueCertificate({ cert: readText(caFile), key: readText(keyFile) }, names), caFile };
}
