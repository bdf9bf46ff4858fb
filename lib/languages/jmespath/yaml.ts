import { type Json, nestsDeeperThan } from '../../json/json.ts';
import { MAX_NESTING } from '../../kubernetes/limits.ts';
import loadLibrary from '../../kubernetes/yaml-library.cts';
import { resolvePlain } from '../../kubernetes/yaml-scalars.ts';
import { parseLeniently } from '../../kubernetes/yaml-syntax.ts';
import { EvaluationError, spend } from './meter.ts';

/** The first document, as kubectl reads it. */
export function parseYaml(text: string): Json {
  spend(2000 + text.length * 50);
  const { visit } = loadLibrary();
  try {
    const [document] = parseLeniently(text, undefined, { merge: true, logLevel: 'silent' });
    if (!document) return null;
    visit(document, {
      Scalar(_, node) {
        if (node.type === 'PLAIN' && !node.tag && typeof node.value === 'string')
          node.value = resolvePlain(node.value).value;
      },
    });
    const value = document.toJS() as Json;
    if (document.errors.length === 0 && !nestsDeeperThan([value], MAX_NESTING)) return value;
  } catch {}
  throw new EvaluationError('a text is not valid YAML, or nests too deeply');
}
