import { relative } from 'node:path';
import { isRecord } from '../../../lib/json/json.ts';
import type { Defined } from '../../../lib/policy/define.ts';
import type { Policy } from '../../../lib/policy/policy.ts';
import { messageOf } from '../../../lib/support/errors.ts';
import { bundle, isOwnRunTimeCode } from '../../codegen/bundle.ts';
import { importCode, positionInPolicies } from '../../codegen/import-code.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import type { Source } from '../../input/source.ts';
import { not } from '../../prefilter/predicate.ts';
import type { Prefilter } from '../../prefilter/scene.ts';
import { compileCondition } from '../cel/index.ts';
import { judgeText, namesOf } from '../cel/prefilter.ts';
import type { CodeLanguage, Contact, LoadContext, Loaded } from '../language.ts';
import { checkDefinition, definitionSource } from './definition-check.ts';

type Exports = Record<string, unknown>;

export const typescript: CodeLanguage = { claimsFile: (path) => /(?<!\.d)\.[cm]?[jt]s$/.test(path), loadFiles };

/** Runs each file's top level, since only that tells what a file defines. */
async function loadFiles(paths: readonly string[], { projectDir, diagnostics }: LoadContext): Promise<Loaded> {
  const found: Required<Omit<Loaded, 'uses' | 'embeds' | 'exceptions'>> = { policies: [], authorizers: [], inputs: [] };
  if (paths.length === 0) return found;
  const projectModule = `export default [${paths.map((path) => `() => import(${JSON.stringify(path)})`)}];`;
  const { code, sourceMap, inputs, imported } = await bundle({ projectDir, projectModule, sourceMap: true });
  const loaders = (await importCode<{ default: (() => Promise<Exports>)[] }>('policies', code, sourceMap)).default;
  found.inputs = inputs.filter((path) => !isOwnRunTimeCode(path));

  const seen = new Set<unknown>();
  for (const [index, path] of paths.entries()) {
    const file = relative(projectDir, path);
    const exports = await loaders[index]?.().catch((error: unknown) => {
      diagnostics.error(positionInPolicies(error) ?? { file }, `the file fails to load: ${messageOf(error)}`);
    });
    if (!exports) continue;
    const defined = definitionsIn(exports, path);
    if (defined.length === 0 && !imported.includes(path)) {
      diagnostics.error(
        { file, line: 1 },
        'the file exports no policy, and no policy imports it',
        'write "export default defineValidation({ ... })"',
      );
    }
    for (const { value, emit } of defined.filter(({ value }) => !seen.has(value) && seen.add(value))) {
      const source = definitionSource(value.definition ?? value, file, readText(path, file));
      const { name } = value;
      const at = source.at('name');
      if ((value.phase as string) === 'authorize') found.authorizers.push({ name, at, value, emit });
      else if (checkDefinition(source, value.phase, diagnostics)) {
        const { owner, link } = source.value as Contact;
        found.policies.push({
          name,
          owner,
          link,
          at,
          inForceUnlisted: true,
          instances: [
            {
              traits: value,
              emit,
              prefilter: statedPrefilter(source, diagnostics),
              native: 'it is TypeScript, not CEL',
            },
          ],
        });
      }
    }
  }
  return found;
}

/** A file may export several policies, by name or in a list. */
function definitionsIn(exports: Exports, path: string): { value: Policy & Defined; emit: Emit }[] {
  return Object.entries(exports).flatMap(([name, exported]) =>
    [exported].flat().flatMap((value, index) => {
      if (!isRecord(value) || !['validate', 'mutate', 'generate', 'authorize'].includes(value.phase as string))
        return [];
      const emit: Emit = (module) => module.import(path, name) + (Array.isArray(exported) ? `[${index}]` : '');
      return { value: value as unknown as Policy & Defined, emit };
    }),
  );
}

function statedPrefilter(definition: Source, diagnostics: Diagnostics): Prefilter | undefined {
  const source = definition.child<string | undefined>('skipWhen');
  const { value: text } = source;
  if (!text || !compileCondition(source as Source<string>, ['object', 'oldObject', 'request', 'params'], diagnostics))
    return undefined;
  return { doubt: (scene, params) => not(judgeText(text, namesOf(scene, params)).yes) };
}
