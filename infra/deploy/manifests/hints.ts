// The webhook entries that tell the reconcile function where to look. They can neither refuse a write nor hold it long.

import { GENERATION_LABEL } from '../../../lib/background/generation/marks.ts';
import { HINT_SCOPES } from '../../../lib/background/jobs.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import { accountIn, HINTS, WRITER } from '../../../lib/installation/names.ts';
import type { Target } from '../../../lib/installation/url.ts';
import { groupOf, pluralOf } from '../../../lib/kubernetes/resources.ts';
import { intersectRules, type Rule } from '../../../lib/kubernetes/rule.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { generationsIn, isWritten } from '../../project/background.ts';
import type { Project } from '../../project/project.ts';
import { namespaceExclusion, systemConditions } from './exclusions.ts';
import { acceptedRules } from './platforms.ts';
import { webhookRules } from './rules.ts';
import { clientConfig, configurationOf, pathOf, sparingEndpoint } from './webhooks.ts';

const ALL = ['*'];
const WRITES: Rule = { apiGroups: ALL, apiVersions: ALL, resources: ALL, operations: ['CREATE', 'UPDATE', 'DELETE'] };

/** None unless the function generates in this cluster. */
export function hintConfigurations(
  project: Project,
  cluster: Cluster,
  target: Target,
  urlToken: string | undefined,
): KubernetesObject[] {
  const generations = generationsIn(project, cluster);
  if (!isWritten(project, cluster) || generations.length === 0) return [];
  const triggers = generations.flatMap(({ match, instance }) =>
    // What is kept in step also follows its trigger's edits and its deletion. So does what awaits that deletion.
    match.rules.map((rule) =>
      instance.traits.repeats === 'always' || instance.traits.deletions
        ? { ...rule, operations: WRITES.operations }
        : rule,
    ),
  );
  const generated = generations
    .flatMap(({ instance }) => instance.traits.writes ?? [])
    .filter(({ effect }) => effect === 'own')
    .map(
      (need): Rule => ({
        ...WRITES,
        apiGroups: [groupOf(need.apiVersion)],
        resources: [pluralOf(need)],
        operations: ['UPDATE', 'DELETE'],
      }),
    );
  const notOwnWrites = {
    name: 'exclude-the-writer',
    expression: `!(has(request.userInfo.username) && request.userInfo.username == '${accountIn(cluster, WRITER)}')`,
  };

  const entry = (about: keyof typeof HINT_SCOPES, wanted: Rule[], more?: object): Record<string, unknown>[] => {
    const rules = webhookRules(acceptedRules(intersectRules(wanted, [WRITES]), cluster.platform), cluster.sendSecrets);
    if (rules.length === 0) return [];
    const path = pathOf('validate', cluster, target, urlToken, HINT_SCOPES[about]);
    const conditions = systemConditions(cluster, rules);
    return [
      {
        name: `${about}.hints.pratique.internal`,
        clientConfig: clientConfig(target, path),
        rules,
        namespaceSelector: namespaceExclusion(sparingEndpoint(cluster, target)),
        matchConditions: about === 'generated' ? [...conditions, notOwnWrites] : conditions,
        ...more,
        failurePolicy: 'Ignore',
        timeoutSeconds: 1,
        sideEffects: 'NoneOnDryRun',
        admissionReviewVersions: ['v1', 'v1beta1'],
      },
    ];
  };
  const objectSelector = { matchExpressions: [{ key: GENERATION_LABEL, operator: 'Exists' }] };
  const webhooks = [...entry('trigger', triggers), ...entry('generated', generated, { objectSelector })];
  return [configurationOf('validate', HINTS, cluster, webhooks)];
}
