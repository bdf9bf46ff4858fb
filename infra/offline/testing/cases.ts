import { relative } from 'node:path';
import type { Operation } from '../../../lib/kubernetes/request.ts';
import type { Labels } from '../../../lib/kubernetes/selector.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { isManifestFile, readText } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import { flag, labels, listOf, manifestSchema, mapping, matching, text } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import { parseDocuments } from '../../input/yaml.ts';
import { isTestFile, policyFiles } from '../../project/catalog/policy-folder.ts';
import { type StatedImage, statedImagesSchema } from './stated-images.ts';

export interface Manifest {
  apiVersion: string;
  kind: string;
  [key: string]: unknown;
}

/** A request to try. */
export interface Trial {
  object: Manifest;
  oldObject?: Manifest;
  /** UPDATE with an `oldObject`, and otherwise CREATE, unless given. */
  operation?: Operation;
  /** For a subresource, as in `pods/exec` or `deployments.apps/scale`. */
  resource?: string;
  user?: string;
  groups?: string[];
  /** The fleet's first unless given. */
  cluster?: string;
  namespaceLabels?: Labels;
  /** The cluster's objects, in place of its snapshot. Live state is never read. */
  state?: Manifest[];
  /** What the registries would say, by image. They are never asked. */
  images?: Record<string, StatedImage>;
  /** An RFC 3339 time. The present unless given. */
  now?: string;
}

export interface Expectation {
  allowed?: boolean;
  /** A policy that must find a violation, whatever its enforcement. */
  policy?: string;
  /** Text that a denial must hold. */
  message?: string;
  /** Text that a warning must hold. */
  warning?: string;
  /** Part of the object after mutation, where null means absent. Or whether it changed at all. */
  mutated?: object | boolean;
}

export interface TestCase extends Trial {
  name?: string;
  expect: Expectation;
}

const trialKeys: Record<keyof Trial, JsonSchema> = {
  object: manifestSchema,
  oldObject: manifestSchema,
  operation: { enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] },
  resource: text,
  user: text,
  groups: listOf(text),
  cluster: text,
  namespaceLabels: labels,
  state: listOf({ ...manifestSchema, required: ['apiVersion', 'kind', 'metadata'] }),
  images: statedImagesSchema,
  now: matching('^\\d{4}-\\d\\d-\\d\\d(T[\\d:.]+(Z|[-+][\\d:]+))?$', 'write 2027-03-01 or 2027-03-01T12:00:00Z'),
};

const expectation = {
  ...mapping({ allowed: flag, policy: text, message: text, warning: text, mutated: { type: ['object', 'boolean'] } }),
  minProperties: 1,
  description: 'say what should happen, as in "expect: { allowed: false }"',
};

export const trialSchema: JsonSchema = mapping(trialKeys, ['object']);
export const caseSchema: JsonSchema = mapping({ name: text, ...trialKeys, expect: expectation }, ['object', 'expect']);

const fileSchema = mapping({ cases: listOf(caseSchema, { minItems: 1 }) }, ['cases']);

/** The cases in the `*.test.yaml` files under policies/. */
export function readCases(projectDir: string, diagnostics: Diagnostics): Source<TestCase>[] {
  return policyFiles(projectDir)
    .filter((path) => isTestFile(path) && isManifestFile(path))
    .flatMap((path) => {
      const file = relative(projectDir, path);
      return parseDocuments(readText(path, file), file, diagnostics);
    })
    .filter((document) => checkSchema<{ cases: TestCase[] }>(document, fileSchema, diagnostics))
    .flatMap((document) => document.value.cases.map((_, index) => document.child<TestCase>('cases', index)));
}
