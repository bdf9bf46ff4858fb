import { bundle } from '../../infra/codegen/bundle.ts';
import { importCode } from '../../infra/codegen/import-code.ts';
import { ModuleWriter } from '../../infra/codegen/module-writer.ts';
import { Diagnostics } from '../../infra/input/diagnostics.ts';
import { sourceOf } from '../../infra/input/source.ts';
import { compileQuery } from '../../infra/languages/kyverno/rules/templates.ts';
import { ROOT } from './pratique.ts';

export const NOW = new Date('2026-03-04T05:06:07Z');

/** Compiles expressions in one bundle. Each runs on a value, whose keys its `{{ }}` variables can name too. */
export async function compileQueries(expressions) {
  const [module, diagnostics] = [new ModuleWriter(), new Diagnostics()];
  const codes = expressions.map((text) =>
    compileQuery(
      sourceOf(text, () => ({ file: text })),
      diagnostics,
      true,
    )(module),
  );
  diagnostics.throwIfErrors();
  const projectModule = module.finish({
    queries: `[${codes}]`,
    start: module.own('lib/languages/jmespath/meter', 'startMeter'),
  });
  const { queries, start } = await importCode<any>('queries', (await bundle({ projectDir: ROOT, projectModule })).code);
  return queries.map((query) => (value) => {
    start({ now: NOW });
    return query({ get: (name) => value[name] }, value);
  });
}
