import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { type BuildFailure, build, type Message, type Metafile, type Plugin, transform } from 'esbuild';
import { type Diagnostic, UserError } from '../input/diagnostics.ts';
import { CODE_ROOT, ownModule } from './own-files.ts';

/** All that our own run-time code may take from npm. */
export const RUN_TIME_PACKAGES: readonly string[] = [
  '@middy/core',
  '@noble/hashes/sha2.js',
  're2js',
  'yaml',
  'aws4fetch',
  'fastest-levenshtein',
  '@sigstore/bundle',
  '@sigstore/protobuf-specs',
  '@sigstore/verify',
];

const PROJECT_MODULE = 'pratique:project';

// A policy's CommonJS dependency may require Node's own modules, which an ES module cannot do unaided.
const REQUIRE = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";

/** Short lines let the log still say where a fault of ours arose. */
const MINIFIED = { minify: true, lineLimit: 200 };

export interface Bundle {
  code: string;
  sourceMap: string | undefined;
  /** The absolute paths of the files in it. */
  inputs: string[];
  /** Those that another of the files imports. */
  imported: string[];
}

interface BundleRequest {
  projectDir: string;
  /** The source of the generated project module, which is the entry unless `entry` is given. */
  projectModule: string;
  /** One of our modules, such as `functions/validate`. */
  entry?: string;
  sourceMap?: boolean;
  /** The source to take in place of some of our modules, which are named as for `entry`. */
  replacements?: Record<string, string>;
  /** Unlike `minify` afterwards, this also drops the paths that name CommonJS modules. */
  minified?: boolean;
}

export async function bundle({
  projectDir,
  projectModule,
  entry,
  sourceMap,
  replacements,
  minified,
}: BundleRequest): Promise<Bundle> {
  const result = await build({
    entryPoints: [entry ? ownModule(entry) : PROJECT_MODULE],
    absWorkingDir: projectDir,
    outfile: 'bundle.mjs',
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    sourcemap: sourceMap && 'external',
    logLevel: 'silent',
    ...(minified && MINIFIED),
    plugins: [projectPlugin(projectDir, projectModule), leanMiddy, ...(replacements ? [replacing(replacements)] : [])],
  }).catch((failure: BuildFailure) => {
    throw failure.errors ? new UserError(failure.errors.map(toDiagnostic)) : failure;
  });
  refuseBuildTimeCode(result.metafile, projectDir);
  const output = (ending: string): string | undefined =>
    result.outputFiles.find(({ path }) => path.endsWith(ending))?.text;
  const files = Object.entries(result.metafile.inputs).filter(([path]) => path !== PROJECT_MODULE);
  const code = output('.mjs') ?? '';
  return {
    // On the first line, so that the source map still holds.
    code: code.includes('Dynamic require of ') ? `${REQUIRE} ${code}` : code,
    sourceMap: output('.map'),
    inputs: files.map(([path]) => resolve(projectDir, path)),
    imported: files.flatMap(([, { imports }]) => imports.map(({ path }) => resolve(projectDir, path))),
  };
}

/** It takes about 2% off a cold start. */
export async function minify(code: string): Promise<string> {
  return (await transform(code, { ...MINIFIED, format: 'esm', target: 'node20' })).code;
}

function projectPlugin(projectDir: string, contents: string): Plugin {
  return {
    name: 'pratique',
    setup(plugin) {
      // Our own copy, so that a project needs no node_modules and its policies match the engine that runs them.
      plugin.onResolve({ filter: /^pratique$/ }, () => ({ path: ownModule('lib/index') }));
      plugin.onResolve({ filter: /^pratique:project$/ }, () => ({ path: 'project', namespace: 'pratique' }));
      plugin.onLoad({ filter: /./, namespace: 'pratique' }, () => ({ contents, resolveDir: projectDir }));
    },
  };
}

function replacing(replacements: Record<string, string>): Plugin {
  const sources = new Map(Object.entries(replacements).map(([module, source]) => [ownModule(module), source]));
  return {
    name: 'replacements',
    setup(plugin) {
      plugin.onLoad({ filter: /./, namespace: 'file' }, ({ path }) =>
        sources.has(path) ? { contents: sources.get(path) } : undefined,
      );
    },
  };
}

/** middy imports Node's streams for streamed responses alone. We send none, and they slow a cold start by 4 to 5%. */
const leanMiddy: Plugin = {
  name: 'lean-middy',
  setup(plugin) {
    const contents = 'export let Readable, ReadableStream, pipeline; export const { setTimeout } = globalThis;';
    plugin.onResolve({ filter: /^node:(stream|timers)/ }, ({ importer }) =>
      /@middy[\\/]core[\\/]/.test(importer) ? { path: 'middy-imports', namespace: 'lean' } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'lean' }, () => ({ contents }));
  },
};

export function isInside(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps.split(sep)[0] !== '..' && !isAbsolute(steps);
}

export function isOwnRunTimeCode(path: string): boolean {
  return ['lib', 'functions'].some((folder) => isInside(join(CODE_ROOT, folder), path));
}

/** One stray import of `ajv` bundles cleanly and then slows every cold start, so it must fail here. */
export function refuseBuildTimeCode({ inputs }: Pick<Metafile, 'inputs'>, projectDir: string): void {
  for (const [importer, { imports }] of Object.entries(inputs)) {
    if (!isOwnRunTimeCode(resolve(projectDir, importer))) continue;
    for (const { path, original = path, external } of imports) {
      const isAllowed =
        external ||
        original === PROJECT_MODULE ||
        RUN_TIME_PACKAGES.includes(original) ||
        isOwnRunTimeCode(resolve(projectDir, path));
      if (!isAllowed) throw new Error(`build-time code reached a bundle: ${importer} imports ${original}`);
    }
  }
}

function toDiagnostic({ text, location, notes }: Message): Diagnostic {
  const at = location ? { file: location.file, line: location.line, column: location.column + 1 } : undefined;
  const suggestion = location?.suggestion || notes.find((note) => note.text.startsWith('Did you mean'))?.text;
  const message = text
    .replace(/ in ".*lib\/index\.[jt]s"/, ' in "pratique"')
    .replace(/^./, (first) => first.toLowerCase());
  const help = message.startsWith('could not resolve')
    ? 'check the path, or install the package in the project'
    : suggestion && (location?.suggestion ? `try ${suggestion}` : suggestion);
  return { severity: 'error', at, message, help, excerpt: at && { text: location?.lineText ?? '', column: at.column } };
}
