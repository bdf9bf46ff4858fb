import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { refuseIfQuick } from './quick.ts';

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'pratique');
export const IS_CI = process.env.CI === 'true';

/** Programs that tests need, in groups that conda-forge installs together. */
export const TOOL_SETS: Record<string, { programs: string[]; packages: string[] }> = {
  tools: {
    programs: ['kube-apiserver', 'kube-controller-manager', 'etcd', 'kubectl', 'moto_server'],
    packages: [
      'kubernetes-server=1.34.3',
      'kubernetes-client=1.34.3',
      'etcd=3.4.16',
      'moto=5.1.22',
      // moto imports these only when it needs them, and answers 500 without them.
      'flask=3.1.3',
      'flask-cors=6.0.2',
      'cfn-lint=1.47.1',
      'python=3.14',
    ],
  },
  opa: { programs: ['opa'], packages: ['opa=1.17.0'] },
  images: { programs: ['cosign', 'crane', 'oras'], packages: ['cosign=3.0.4', 'crane=0.21.6', 'oras=1.2.3'] },
  cosign2: { programs: ['cosign2'], packages: ['cosign=2.6.0'] },
  kyverno: { programs: ['kyverno'], packages: ['kyverno-cli=1.17.1'] },
  kustomize: { programs: ['kustomize'], packages: ['kustomize=5.8.1'] },
  helm: { programs: ['helm'], packages: ['kubernetes-helm=4.2.0'] },
  nginx: { programs: ['nginx'], packages: ['nginx=1.30.0'] },
  actionlint: { programs: ['actionlint'], packages: ['actionlint=1.7.12'] },
};

/** Two versions of a program have one file name, so tests ask for the older one by another. */
const FILE_NAMES = { cosign2: 'cosign' };

/** Where an install is found. The path exists only once the install has finished. */
export const prefixOf = (name) => join(CACHE, name);

/** The digest keeps a cache that was made from another list of packages from passing for this one. */
const installNameOf = (set) =>
  `${set}-${createHash('sha256').update(TOOL_SETS[set].packages.join(' ')).digest('hex').slice(0, 12)}`;

const findIn = (folders, file) =>
  folders.map((folder) => folder && join(folder, file)).find((path) => path && existsSync(path));

const findOnPath = (name) => findIn((process.env.PATH ?? '').split(delimiter), name);

/**
 * The path of a program. Under CI, one that belongs to a set is only ever the project's own copy, since another could
 * hide a fault in the set. Elsewhere KUBEBUILDER_ASSETS, which is a deliberate choice, comes first and PATH last.
 */
export function findTool(name) {
  refuseIfQuick(name);
  const set = Object.keys(TOOL_SETS).find((candidate) => TOOL_SETS[candidate].programs.includes(name));
  if (!set) return findOnPath(name);
  const own = findIn([join(prefixOf(installNameOf(set)), 'bin')], FILE_NAMES[name] ?? name);
  return IS_CI ? own : (findIn([process.env.KUBEBUILDER_ASSETS], name) ?? own ?? findOnPath(name));
}

/** An environment whose PATH leads to these programs first: `run(command, args, { env: envWith('opa') })`. */
export function envWith(...programs) {
  const folders = programs.map((name) => {
    const path = findTool(name);
    if (!path) throw new Error(`${name} not found: give the test needs('${name}')`);
    return dirname(path);
  });
  return { ...process.env, PATH: [...folders, process.env.PATH].join(delimiter) };
}

/**
 * A conda prefix cannot be moved, so each attempt gets a folder of its own, and a link to it marks success. When two
 * processes install at once, the first link stays. After a failure the caller finds the programs missing.
 */
export function installPackages(name, packages) {
  const micromamba = findTool('micromamba');
  if (!micromamba) {
    console.error(`Cannot install ${packages.join(', ')}: micromamba is not on PATH. See https://mamba.readthedocs.io`);
    return;
  }
  console.error(`Installing ${packages.join(', ')} from conda-forge into ${prefixOf(name)}`);
  mkdirSync(join(CACHE, 'installs'), { recursive: true });
  const attempt = mkdtempSync(join(CACHE, 'installs', `${name}-`));
  const prefix = join(attempt, 'prefix');
  const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
  try {
    if (spawnSync(micromamba, args, { stdio: ['ignore', 2, 2] }).status === 0) {
      symlinkSync(prefix, prefixOf(name));
      return;
    }
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
  }
  rmSync(attempt, { recursive: true });
}

/** Installs a set unless the cache has it, and returns the programs that still cannot be found. */
export function installTools(set) {
  const { programs, packages } = TOOL_SETS[set];
  const name = installNameOf(set);
  if (!existsSync(prefixOf(name))) {
    // A link is left dangling when its install is deleted.
    if (lstatSync(prefixOf(name), { throwIfNoEntry: false }) && !existsSync(prefixOf(name))) unlinkSync(prefixOf(name));
    installPackages(name, packages);
  }
  return programs.filter((program) => !findTool(program));
}

/** Options for a suite that needs these programs. Without them it is skipped, and under CI it fails. */
export function needs(...programs) {
  const missing = programs.filter((name) => !findTool(name));
  if (missing.length === 0) return {};
  const reason = `${missing.join(', ')} not found`;
  if (IS_CI) throw new Error(reason);
  return { skip: `SKIPPED: ${reason}` };
}

export const needsCluster = () => needs('kube-apiserver', 'kube-controller-manager', 'etcd', 'kubectl');
