// Apart from the other libraries, so that only a policy that calls it brings the parser into a bundle.

import type { Value } from '../../cel/values.ts';
import { parseYaml } from '../../jmespath/yaml.ts';
import { borrowed, withDoubles } from './utilities.ts';

export const parse = (text: string): Value => borrowed(text.length * 5, () => withDoubles(parseYaml(text)));
