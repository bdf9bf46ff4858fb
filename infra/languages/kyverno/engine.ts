// What `cutover` must know of a running Kyverno: its reports, and how to remove it.

import { stringifyJson } from '../../../lib/json/json.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { TTL_LABEL } from '../../../lib/languages/kyverno/ttl.ts';
import type { Engine, Origin, Step, StoredVerdicts } from '../migration.ts';
import { CEL_GROUP } from './cel/documents.ts';
import type { RulesSpec } from './rules/documents.ts';
import { RULES_GROUP } from './rules/documents.ts';
import { homeIn } from './settings.ts';

interface Subject {
  apiVersion?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  uid?: string;
}

interface Report extends Unstructured {
  scope?: Subject;
  results?: { policy?: string; rule?: string; result?: string; source?: string; resources?: Subject[] }[];
}

const REPORTS = {
  'wgpolicyk8s.io': ['PolicyReport', 'ClusterPolicyReport'],
  'openreports.io': ['Report', 'ClusterReport'],
};

/** A scan is made by nobody, so it cannot agree with what such a policy said of a request. */
const NEEDS_USER = /userInfo|"(subjects|roles|clusterRoles)"|request\.(roles|clusterRoles)|\{\{\s*serviceAccountName/;

export const engine: Engine = {
  name: 'Kyverno',
  verdictsIn,
  deletesBy: {
    label: TTL_LABEL,
    // An exception with this label ends by itself here.
    except: [RULES_GROUP, CEL_GROUP],
    fix: (kind) => `list ${kind} in a TtlPolicy under policies/, or take the label off`,
  },
  removalIn,
};

async function verdictsIn(origin: Origin): Promise<StoredVerdicts | undefined> {
  const lists = await Promise.all(Object.entries(REPORTS).map(([group, kinds]) => origin.list(group, kinds)));
  const policies = await Promise.all([
    origin.list(RULES_GROUP, ['ClusterPolicy', 'Policy']),
    origin.list(CEL_GROUP, ['ValidatingPolicy', 'NamespacedValidatingPolicy']),
  ]);
  const byUser = policies
    .flat()
    .flatMap(({ metadata, spec }) => (NEEDS_USER.test(stringifyJson(spec ?? {})) ? metadata.name : []));
  const isOtherRule = (policy: string, rule: string | undefined): boolean =>
    policies
      .flat()
      .some(
        ({ metadata, spec }) =>
          metadata.name === policy &&
          (spec as Partial<RulesSpec> | undefined)?.rules?.some(
            ({ name, validate, verifyImages }) =>
              name === rule?.replace(/^autogen-(cronjob-)?/, '') && !validate && !verifyImages,
          ),
      );
  const results = (lists.flat() as Report[]).flatMap(({ metadata, scope, results: own }) =>
    (own ?? []).flatMap(({ policy: key = '', rule, result = '', source = 'kyverno', resources }) => {
      const policy = key.replace(/^.*\//, '');
      if (!/kyverno/i.test(source) || !['pass', 'fail', 'warn'].includes(result) || byUser.includes(policy)) return [];
      // What a rule that mutates or generates has done is no verdict.
      if (isOtherRule(policy, rule)) return [];
      return (resources?.length ? resources : scope ? [scope] : []).map(
        ({ apiVersion = 'v1', kind = '', name = '', ...rest }) => ({
          policy,
          object: { apiVersion, kind, name, namespace: rest.namespace ?? metadata.namespace },
          uid: rest.uid,
          fails: result !== 'pass',
        }),
      );
    }),
  );
  return results.length > 0 ? { results, complete: [] } : undefined;
}

/**
 * When a policy is deleted, as it is with its CRD, the background controller deletes what that policy keeps in step.
 * And the admission controller puts its webhook configurations back for as long as it runs.
 */
async function removalIn(origin: Origin, cluster: string, context: string): Promise<Step[]> {
  const home = await homeIn(origin);
  const kubectl = ['kubectl', '--context', context];
  const stop = (...parts: string[]): string[] => {
    const selector = `app.kubernetes.io/component in (${parts.map((part) => `${part}-controller`)})`;
    return [...kubectl, '-n', home, 'scale', 'deployment', '-l', selector, '--replicas=0'];
  };
  const configurations = 'validatingwebhookconfigurations,mutatingwebhookconfigurations';
  return [
    {
      text: 'Suspend any GitOps tool that manages Kyverno or its policies, and stop the controllers that delete. Until their Pods are gone, delete no policy or CRD of Kyverno: it would delete what that policy generated.',
      commands: [stop('background', 'cleanup')],
    },
    {
      text: 'Adopt what Kyverno has generated or labelled again in the meantime.',
      commands: [['pratique', 'reconcile', '--adopt', '--cluster', cluster, '--context', context]],
    },
    {
      text: 'Stop the rest, and at once delete its webhook configurations, which may refuse writes until then. Delete them again if a stopping Pod puts them back.',
      commands: [
        stop('admission', 'reports'),
        [...kubectl, 'delete', configurations, '-l', 'webhook.kyverno.io/managed-by=kyverno'],
      ],
    },
    {
      text: `Uninstall it, by the name of your release. Its policies, exceptions and reports go with its CRDs. Keep the namespace ${home} if a policy reads or copies from there.`,
      commands: [['helm', '--kube-context', context, '-n', home, 'uninstall', 'kyverno']],
    },
  ];
}
