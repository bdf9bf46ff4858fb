// A policy's owner and link.

import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import { checkSchema } from '../../input/schema.ts';
import { contactKeys } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import type { CatalogPolicy, Contact } from '../../languages/language.ts';

const ANNOTATIONS = { owner: 'pratique/owner', link: 'pratique/link' };

const annotationsSchema = {
  properties: { [ANNOTATIONS.owner]: contactKeys.owner, [ANNOTATIONS.link]: contactKeys.link },
};

/** As a denial shows it. */
export function describeContact({ owner, link }: Contact): string | undefined {
  return [owner && `owner: ${owner}`, link && `see ${link}`].filter(Boolean).join(', ') || undefined;
}

/** A policy that is a Kubernetes object has them as annotations, whatever its language. */
export function addContacts(
  policies: readonly CatalogPolicy[],
  documents: readonly Source[],
  diagnostics: Diagnostics,
): void {
  for (const document of documents) {
    const { name, annotations } = (document.value as Partial<KubernetesObject>).metadata ?? {};
    const policy = annotations && policies.find((each) => each.name === name);
    if (!policy || !checkSchema(document.child('metadata', 'annotations'), annotationsSchema, diagnostics)) continue;
    policy.owner ??= annotations[ANNOTATIONS.owner];
    policy.link ??= annotations[ANNOTATIONS.link];
  }
}
