// GlobalContextEntry, as a read of the cluster's state, which has a cache of its own.

import { combineNeeds, type Needs } from '../../../../lib/policy/needs.ts';
import { anyMapping, anyText, exactly, listOf, mapping, text } from '../../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';
import type { DocumentContext } from '../../language.ts';
import { documentWith } from '../../native/documents.ts';
import { emitCall, type GlobalEntry, type Globals } from '../common/index.ts';
import { apiCall } from './api-call.ts';
import { compileQuery } from './templates.ts';

interface GlobalSpec {
  kubernetesResource?: { group?: string; version: string; resource: string; namespace?: string };
  apiCall?: Record<string, unknown>;
  projections?: { name: string; jmesPath: string }[];
}

export const GLOBAL_ENTRY = documentWith({
  kubernetesResource: mapping({ group: anyText, version: text, resource: text, namespace: anyText }, [
    'version',
    'resource',
  ]),
  apiCall: anyMapping,
  projections: listOf(exactly({ name: text, jmesPath: text })),
});

export function loadGlobals(sources: readonly Source<Document<GlobalSpec>>[], context: DocumentContext): Globals {
  const globals = new Map<string, GlobalEntry>();
  for (const source of sources) {
    const { metadata, spec } = source.value;
    const needs: Partial<Needs>[] = [];
    const call = sourceOf(callOf(spec), () =>
      source.at('spec', spec.kubernetesResource ? 'kubernetesResource' : 'apiCall'),
    );
    const emit = apiCall(call, { ...context, home: undefined, needs, used: new Set(), globals });
    if (!emit) continue;
    const reads = combineNeeds(needs).reads.map((need) => ({
      ...need,
      purpose: `the GlobalContextEntry ${metadata.name}`,
    }));
    globals.set(metadata.name, { emit, needs: { reads } });
    for (const [i, { name }] of spec.projections?.entries() ?? []) {
      const transform = compileQuery(source.child('spec', 'projections', i, 'jmesPath'), context.diagnostics);
      const projected = emitCall('rules/context-entries.apiCallEntry', emit, transform);
      globals.set(`${metadata.name}.${name}`, { emit: projected, needs: { reads } });
    }
  }
  return globals;
}

function callOf({ kubernetesResource, apiCall: given = {} }: GlobalSpec): object {
  const { refreshInterval: _, retryLimit: _retries, ...call } = given;
  if (!kubernetesResource) return call;
  const { group, version, resource, namespace } = kubernetesResource;
  const steps = [group ? `apis/${group}` : 'api', version, namespace && `namespaces/${namespace}`, resource];
  return { urlPath: `/${steps.filter(Boolean).join('/')}`, jmesPath: 'items' };
}
