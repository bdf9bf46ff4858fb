import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { CONFIG_DIR, PORT, SECRET_DIR } from '../../infra/deploy/relay/nginx.ts';
import { eventually, start } from './processes.ts';
import { scratch, writeFiles } from './scratch.ts';
import { findTool } from './tools.ts';

/** A real nginx with the files of the relay's two volumes. Only their folders and the address to listen at are changed. */
export async function startNginx(files, host = '127.0.0.1', port = PORT) {
  const folder = scratch();
  const configuration = files['nginx.conf']
    .replaceAll('/tmp/', `${folder}/`)
    .replaceAll(CONFIG_DIR, folder)
    .replaceAll(SECRET_DIR, folder)
    .replace(`listen ${PORT}`, `listen ${host}:${port}`);
  writeFiles(folder, { ...files, 'nginx.conf': configuration });
  // One process, which one signal ends. As root it would look up a group that Debian lacks.
  const settings = 'daemon off; master_process off; user root;';
  const args = ['-e', 'stderr', '-c', join(folder, 'nginx.conf'), '-g', settings];
  const nginx = start(findTool('nginx'), args);
  await eventually(async () => {
    if (nginx.child.exitCode !== null) return;
    const socket = connect(port, host);
    await once(socket, 'connect');
    socket.destroy();
  });
  assert.equal(nginx.child.exitCode, null, nginx.stderr);
  return nginx;
}
