// Sorts the objects under policies/. What is a policy of a kind that no language claims fails the build.

import { getOwn, isRecord } from '../../../lib/json/json.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { type Diagnostics, didYouMean } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import { isCrd } from '../../kubernetes/special-kinds.ts';
import type { DocumentLanguage, PolicyDocument } from '../../languages/language.ts';

export interface SortedDocuments {
  claimed: Map<DocumentLanguage, Source<PolicyDocument>[]>;
  crds: Source[];
  /** What may be params. */
  others: Source<KubernetesObject>[];
}

const IN_CEL = 'rewrite it as a ValidatingAdmissionPolicy or MutatingAdmissionPolicy, or in TypeScript';

/** By a pattern for `group kind`: what it is, and the way out. */
const FOREIGN: [RegExp, string, string][] = [
  [/^externaldata\.gatekeeper\.sh /, "Gatekeeper's external data", 'write the policy that calls it in TypeScript'],
  [/^(policies\.kubewarden\.io|policy\.jspolicy\.com) /, 'a', IN_CEL],
  [
    /^admissionregistration\.k8s\.io \w+WebhookConfiguration$/,
    'a',
    'apply it to the cluster, and keep it out of policies/',
  ],
];

export function sortDocuments(
  sources: readonly Source[],
  languages: readonly DocumentLanguage[],
  diagnostics: Diagnostics,
): SortedDocuments {
  const sorted: SortedDocuments = { claimed: new Map(), crds: [], others: [] };
  const groups = languages.flatMap((language) => Object.entries(language.kinds));
  for (const source of sources) {
    const { apiVersion, kind, metadata, spec }: Record<string, unknown> = isRecord(source.value) ? source.value : {};
    const [home] = groups.find(([, kinds]) => kinds !== 'any' && kinds.includes(String(kind))) ?? [];
    if (typeof apiVersion !== 'string' || typeof kind !== 'string') {
      diagnostics.add({
        severity: home || (isRecord(spec) && 'matchConstraints' in spec) ? 'error' : 'warning',
        at: source.at(),
        message: 'this is not used, since it lacks an apiVersion or a kind',
        help: 'add them, or move it out of policies/',
      });
      continue;
    }
    const group = groupOf(apiVersion);
    const language = languages.find(({ kinds }) => claims(getOwn(kinds, group), kind));
    const [, what, wayOut] = FOREIGN.find(([pattern]) => pattern.test(`${group} ${kind}`)) ?? [];
    const siblings = groups.flatMap(([name, kinds]) => (name === group ? kinds : []));
    if (language) remembered(sorted.claimed, language, (): Source[] => []).push(source);
    else if (what) diagnostics.error(source.at('kind'), `cannot run ${what} ${kind}`, wayOut);
    else if (siblings.length > 0)
      diagnostics.error(source.at('kind'), `unknown kind "${kind}"`, didYouMean(kind, siblings));
    else if (home)
      diagnostics.error(source.at('apiVersion'), `"${apiVersion}" has no ${kind}`, `did you mean "${home}/v1"?`);
    else if (isCrd(source.value)) sorted.crds.push(source);
    else if (isRecord(metadata)) sorted.others.push(source as Source<KubernetesObject>);
    else
      diagnostics.warn(source.at(), `this ${kind} is not used, since it has no metadata`, 'move it out of policies/');
  }
  return sorted;
}

export function claims(kinds: readonly string[] | 'any' | undefined, kind: string): boolean {
  return kinds === 'any' || Boolean(kinds?.includes(kind));
}
