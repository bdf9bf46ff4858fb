// A context entry's `apiCall`, as a read of cluster state. The kind that it reads must be known at build time.

import { ACCESS_REVIEWS } from '../../../../lib/cluster/scoped.ts';
import type { LabelRequirement } from '../../../../lib/kubernetes/selector.ts';
import { type Emit, emitData } from '../../../codegen/module-writer.ts';
import { checkSchema } from '../../../input/schema.ts';
import { anyText, having, listOf, mapping } from '../../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../../input/source.ts';
import { parseSelectorText } from '../../../kubernetes/selector-text.ts';
import { generateJson } from '../../jmespath/generate.ts';
import { HOLE } from '../../jmespath/parse.ts';
import { emitCall, NAME_THE_PLURAL, typeOfResource } from '../common/index.ts';
import type { RuleCompiler } from './compiler.ts';
import { checked, compileQuery, compileValue, cutHoles, holedCode } from './templates.ts';

interface ApiCall {
  urlPath?: string;
  method?: 'GET' | 'POST';
  data?: { key: string; value: unknown }[];
  service?: unknown;
  jmesPath?: string;
  default?: unknown;
}

const API_CALL = mapping({
  urlPath: anyText,
  method: { enum: ['GET', 'POST'] },
  data: listOf(having({ key: anyText })),
  service: {},
  jmesPath: anyText,
  default: {},
});

const PATH = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+)(?=\/.))?\/([^/]+)(?:\/([^/]+))?\/?$/;
const ACCESS_REVIEWS_PATH = /^\/apis\/authorization\.k8s\.io\/v1\/subjectaccessreviews\/?$/;

export function apiCall(source: Source, compiler: RuleCompiler): Emit | undefined {
  const { diagnostics } = compiler;
  if (!checkSchema<ApiCall>(source, API_CALL, diagnostics)) return undefined;
  const { service, method, default: fallback } = source.value;
  if (service) {
    diagnostics.error(source.atKey('service'), 'cannot run a call to a service', 'write this rule in TypeScript');
    return undefined;
  }
  const call = method === 'POST' ? accessReview(source, compiler) : read(source.child('urlPath'), compiler);
  const transform = compileQuery(source.child('jmesPath'), diagnostics);
  return call && emitCall('rules/context-entries.apiCallEntry', call, transform, emitData(fallback));
}

function accessReview(source: Source<ApiCall>, { diagnostics, needs, home }: RuleCompiler): Emit | undefined {
  const { urlPath = '', data = [] } = source.value;
  if (home || !ACCESS_REVIEWS_PATH.test(urlPath)) {
    diagnostics.error(
      source.at('method'),
      'cannot run this POST',
      'a ClusterPolicy can post a SubjectAccessReview, and nothing else',
    );
    return undefined;
  }
  needs.push({ reads: [{ ...ACCESS_REVIEWS, purpose: 'its apiCall' }] });
  const body = sourceOf(Object.fromEntries(data.map(({ key, value }) => [key, value])), () => source.at('data'));
  return emitCall('rules/context-entries.accessReviewCall', compileValue(body, diagnostics));
}

function read(source: Source<string | undefined>, { diagnostics, kinds, needs, home }: RuleCompiler): Emit | undefined {
  const refuse = (message: string, help?: string): undefined => void diagnostics.error(source.at(), message, help);
  const { text, holes } = cutHoles(source.value?.trim() ?? '');
  const [path = '', parameters] = text.split('?');
  const [, core, grouped, namespace, resource, name] = PATH.exec(path) ?? [];
  const apiVersion = core ?? grouped;
  if (!apiVersion || !resource || HOLE.test(apiVersion + resource)) {
    return refuse(
      'cannot run an apiCall with this path',
      'it must get or list one resource, with variables only for names and selectors',
    );
  }
  const type = typeOfResource(apiVersion, resource, kinds);
  if (!type) return refuse(`${apiVersion} has no resource "${resource}"`, NAME_THE_PLURAL);
  if (home && namespace !== home && !HOLE.test(namespace ?? ''))
    return refuse(`a Policy in ${home} can read only that namespace`);
  const selectors = selectorsIn(new URLSearchParams(parameters));
  if (!selectors)
    return refuse('cannot run an apiCall with these parameters', 'use labelSelector, fieldSelector with "=", or limit');
  needs.push({ reads: [{ ...type, verbs: [name ? 'get' : 'list'], purpose: 'its apiCall' }] });
  const query = checked(source, diagnostics, (module) => {
    const fields = { namespace, name, ...(!name && selectors) };
    return `(s)=>${generateJson(fields, module, (part) => holedCode({ text: part, holes }, module, true))}`;
  });
  return emitCall('rules/context-entries.readCall', type, query, home);
}

/** Undefined for what a read of state cannot ask. A variable is one key or value, and never a whole requirement. */
function selectorsIn(parameters: URLSearchParams): object | undefined {
  const terms = (name: string): string[] =>
    (parameters.get(name) ?? '').match(/(?:\([^)]*\)|[^,])+/g)?.map((term) => term.trim()) ?? [];
  const matchExpressions = terms('labelSelector').flatMap(parseSelectorText);
  const fields = terms('fieldSelector').map((term) => /^([\w.]+)==?(.*)$/.exec(term)?.slice(1));
  const isKnown = [...parameters.keys()].every((key) => ['labelSelector', 'fieldSelector', 'limit'].includes(key));
  if (!isKnown || !matchExpressions.every(canAsk) || fields.includes(undefined)) return undefined;
  return { labelSelector: { matchExpressions }, fields: Object.fromEntries(fields as string[][]) };
}

function canAsk({ key, values }: LabelRequirement): boolean {
  return /^[-\w./]+$/.test(key) && (values?.every((value) => /^[-\w.]*$/.test(value)) ?? !HOLE.test(key));
}
