import { withoutManagedFields } from '../../../lib/cluster/answers.ts';
import type { StateNeed } from '../../../lib/cluster/state.ts';
import { groupOf, isKindOf } from '../../../lib/kubernetes/resources.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { type Diagnostics, UserError } from '../../input/diagnostics.ts';
import { readNamedFile } from '../../input/named-files.ts';
import { checkSchema } from '../../input/schema.ts';
import { having, text } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { parseObjects } from '../../input/yaml.ts';

const WRITE_AGAIN = 'write the snapshot again with "pratique scan --write-state"';

const textMap = { type: ['object', 'null'], additionalProperties: { type: 'string' } };

const metadata = having({ name: text }, { namespace: { type: 'string' }, labels: textMap, annotations: textMap });
const objectSchema = having({ apiVersion: text, kind: text, metadata });

/** The objects of the file that `source` names. */
export function loadSnapshot(source: Source, projectDir: string, diagnostics: Diagnostics): Source<KubernetesObject>[] {
  const content = readNamedFile(source, projectDir, diagnostics);
  if (content?.trim() === '') {
    diagnostics.warn(source.at(), `${source.value} is empty, so policies will find nothing`, WRITE_AGAIN);
  }
  return parseSnapshot(content ?? '', String(source.value), diagnostics);
}

export function parseSnapshot(text: string, file: string, diagnostics: Diagnostics): Source<KubernetesObject>[] {
  return parseObjects(text, file, diagnostics).filter((object) =>
    checkSchema<KubernetesObject>(object, objectSchema, diagnostics),
  );
}

export function neededObjects(
  objects: readonly Source<KubernetesObject>[],
  needs: readonly StateNeed[],
): KubernetesObject[] {
  const needed = objects.filter(({ value }) => needs.some((need) => isOfType(value, need)));
  for (const need of needs) {
    // Only an API server can convert between versions, and an empty answer would be a wrong one.
    const other = objects.find(({ value }) => isKindOf(value.kind, need) && isOfGroup(value, need));
    if (other && !needed.some(({ value }) => isOfType(value, need))) {
      const message = `a policy reads ${need.kind} as ${need.apiVersion}, not ${other.value.apiVersion}`;
      throw new UserError(message, WRITE_AGAIN, other.at('apiVersion'));
    }
    // A plural can be anything, and objects that were missed would give a wrong answer too.
    const stray = objects.find((each) => each.value.apiVersion === need.apiVersion && !needed.includes(each));
    if (stray && !other && need.kind === need.resource) {
      const message = `cannot tell whether ${stray.value.kind} is served as "${need.resource}", which a policy reads`;
      throw new UserError(
        message,
        `put the CustomResourceDefinition of "${need.resource}" under policies/`,
        stray.at('kind'),
      );
    }
  }
  return needed.map(({ value }) => withoutManagedFields(value));
}

function isOfType({ apiVersion, kind }: KubernetesObject, need: StateNeed): boolean {
  return apiVersion === need.apiVersion && isKindOf(kind, need);
}

function isOfGroup({ apiVersion }: KubernetesObject, need: StateNeed): boolean {
  return groupOf(apiVersion) === groupOf(need.apiVersion);
}
