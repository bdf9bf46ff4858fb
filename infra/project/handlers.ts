import { type Bundle, bundle, minify } from '../codegen/bundle.ts';
import { backgroundClusters, emitBackground } from './background.ts';
import { FUNCTIONS, type FunctionName, type Project } from './project.ts';
import { buildIdOf, projectModule } from './project-module.ts';

export interface BuiltHandlers {
  buildId: string;
  /** Each is a whole ES module that exports `handler`. */
  code: Record<FunctionName, string>;
  /** Likewise, for a project that has that function. */
  reconcile?: string;
}

/** The bundles that Lambda and `serve` run. A project that is narrowed to a stage keeps the `buildId` of the whole. */
export async function buildHandlers(project: Project, buildId: string = buildIdOf(project)): Promise<BuiltHandlers> {
  const entries = FUNCTIONS.map(async (name) => {
    const { code, inputs } = await bundleHandler(project, name, buildId);
    // The log names the line at which a policy threw, so a bundle with the project's own code stays readable.
    return [name, inputs.some((path) => project.codeFiles.includes(path)) ? code : await minify(code)];
  });
  const [code, reconcile] = await Promise.all([Promise.all(entries), buildReconciler(project, buildId)]);
  return { buildId, code: Object.fromEntries(code), reconcile };
}

export function bundleHandler(project: Project, name: FunctionName, buildId: string): Promise<Bundle> {
  const hints = name === 'validate' && backgroundClusters(project).written.length > 0 ? '-with-hints' : '';
  const source = projectModule(project, [name], buildId);
  return bundle({ projectDir: project.dir, projectModule: source, entry: `functions/${name}${hints}` });
}

/** The bundle of the reconcile function, for a project that has one. */
export async function buildReconciler(project: Project, buildId: string): Promise<string | undefined> {
  const { scanned, any } = backgroundClusters(project);
  if (!any) return undefined;
  const source = projectModule(project, scanned.length > 0 ? ['mutate', 'validate'] : [], buildId, [], (module) => ({
    background: emitBackground(project, module),
  }));
  return (await bundle({ projectDir: project.dir, projectModule: source, entry: 'functions/reconcile' })).code;
}
