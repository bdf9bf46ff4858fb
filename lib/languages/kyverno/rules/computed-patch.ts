// Apart from the JSON patch itself, so that only a policy that needs it brings the YAML parser into a bundle.

import type { Json } from '../../../json/json.ts';
import { EvaluationError } from '../../jmespath/meter.ts';
import { parseYaml } from '../../jmespath/yaml.ts';

/** For a patch that is one variable, which gives its text. */
export function operationsIn(text: Json): Json[] {
  const operations = typeof text === 'string' ? parseYaml(text) : undefined;
  if (Array.isArray(operations)) return operations;
  throw new EvaluationError('patchesJson6902 is not the text of a list');
}
