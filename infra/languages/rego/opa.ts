// OPA's own compiler is the front end. What it makes of each program is cached, by the program's text.

import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { preparePrivateFolder, privatePath } from '../../input/private-files.ts';
import { replaceFile } from '../../input/replace-file.ts';
import type { Plan } from './plan.ts';

export interface PlanRequest {
  /** The text of each module. Errors and the plan call them `0.rego`, `1.rego` and so on. */
  modules: readonly string[];
  version: 'v0' | 'v1';
  /** As in `package/rule`. */
  entryPoint: string;
}

export class OpaMissing extends Error {}

/** Its message is what `opa` wrote. */
export class OpaRefusal extends Error {}

export async function planOf(request: PlanRequest, projectDir: string): Promise<Plan> {
  const cached = privatePath(
    projectDir,
    'rego',
    `${createHash('sha256').update(JSON.stringify(request)).digest('hex')}.json`,
  );
  try {
    return JSON.parse(readFileSync(cached, 'utf8'));
  } catch {
    const text = await build(request);
    remember(projectDir, cached, text);
    return JSON.parse(text);
  }
}

function remember(projectDir: string, path: string, text: string): void {
  try {
    preparePrivateFolder(projectDir);
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, text);
  } catch {
    // A project that cannot be written to is only slower to build.
  }
}

let capabilities: Promise<string> | undefined;

function opa(args: string[], cwd: string): Promise<string> {
  return promisify(execFile)('opa', args, { cwd, maxBuffer: 2 ** 26 }).then(
    ({ stdout }) => stdout,
    ({ code, stdout = '', stderr = '', message }) => {
      capabilities = undefined;
      throw code === 'ENOENT' ? new OpaMissing() : new OpaRefusal(`${stdout}${stderr}`.trim() || message);
    },
  );
}

async function build({ modules, version, entryPoint }: PlanRequest): Promise<string> {
  const cwd = mkdtempSync(join(tmpdir(), 'pratique-rego-'));
  try {
    const files = modules.map((text, index) => {
      writeFileSync(join(cwd, `${index}.rego`), text);
      return `${index}.rego`;
    });
    // Gatekeeper reads v0 with all of today's features, which the flag alone would turn off.
    capabilities ??= opa(['capabilities', '--current'], tmpdir());
    writeFileSync(join(cwd, 'capabilities.json'), await capabilities);
    const flags = ['--capabilities', 'capabilities.json', ...(version === 'v0' ? ['--v0-compatible'] : [])];
    await opa(['build', '--target', 'plan', '--entrypoint', entryPoint, ...flags, ...files], cwd);
    return planIn(gunzipSync(readFileSync(join(cwd, 'bundle.tar.gz'))));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** In a tar archive, each file follows a header of 512 bytes that has its name and its size. */
function planIn(archive: Buffer): string {
  for (let at = 0; at < archive.length; ) {
    const size = Number.parseInt(archive.toString('latin1', at + 124, at + 136), 8);
    if (/^\/?plan\.json\0/.test(archive.toString('latin1', at, at + 100)))
      return archive.toString('utf8', at + 512, at + 512 + size);
    at += 512 + Math.ceil(size / 512) * 512;
  }
  throw new OpaRefusal('it wrote no plan');
}
