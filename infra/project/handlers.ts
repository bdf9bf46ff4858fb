import { type Bundle, bundle, minify } from '../codegen/bundle.ts';
import { backgroundClusters, emitBackground } from './background.ts';
import { FUNCTIONS, type FunctionName, type Project } from './project.ts';
import { projectModule } from './project-module.ts';

/** The bundles that Lambda and `serve` run. Each still needs a first line that declares PRATIQUE_ROUTING. */
export async function bundleHandlers(project: Project, buildId: string): Promise<Record<FunctionName, string>> {
  const entries = FUNCTIONS.map(async (name) => {
    const { code, inputs } = await bundleHandler(project, name, buildId);
    // The log names the line at which a policy threw, so a bundle with the project's own code stays readable.
    return [name, inputs.some((path) => project.codeFiles.includes(path)) ? code : await minify(code)];
  });
  return Object.fromEntries(await Promise.all(entries));
}

export function bundleHandler(project: Project, name: FunctionName, buildId: string): Promise<Bundle> {
  const hints = name === 'validate' && backgroundClusters(project).written.length > 0 ? '-with-hints' : '';
  const source = projectModule(project, [name], buildId);
  return bundle({ projectDir: project.dir, projectModule: source, entry: `functions/${name}${hints}` });
}

/** The bundle of the reconcile function, for a project that has one. `scopes` holds each cluster's `scopesDigest`. */
export async function buildReconciler(
  project: Project,
  buildId: string,
  scopes: Record<string, string>,
): Promise<string | undefined> {
  const { scanned, any } = backgroundClusters(project);
  if (!any) return undefined;
  const source = projectModule(project, scanned.length > 0 ? ['mutate', 'validate'] : [], buildId, [], (module) => ({
    background: emitBackground(project, module),
    scopes: module.data(scopes),
  }));
  return (await bundle({ projectDir: project.dir, projectModule: source, entry: 'functions/reconcile' })).code;
}
