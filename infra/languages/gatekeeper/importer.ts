// What `import` must know of Gatekeeper's objects and webhooks.

import { getOwn, isRecord } from '../../../lib/json/json.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import { type LabelRequirement, NAMESPACE_NAME_LABEL } from '../../../lib/kubernetes/selector.ts';
import { requirementsOf } from '../../../lib/kubernetes/selector-logic.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import {
  type EngineSettings,
  type EntrySettings,
  essenceOf,
  type Importer,
  type Origin,
  SETTINGS_GROUP,
} from '../migration.ts';
import { commonScope } from '../native/webhook-scope.ts';
import { ENFORCEMENTS } from './constraint.ts';
import { CONSTRAINTS, type ConstraintSpec } from './documents.ts';
import { engine, ownWebhooksIn, WEBHOOKS } from './engine.ts';

/** Gatekeeper heeds only the Config in its own namespace. One elsewhere may be a tenant's, and so must be asked for. */
const HOMES = ['gatekeeper-system', 'openshift-gatekeeper-system'];

const IGNORE = 'admission.gatekeeper.sh/ignore';

export const importer: Importer = {
  roleOf({ kind, apiVersion, metadata }) {
    if (groupOf(apiVersion) === SETTINGS_GROUP) return 'setting';
    if (/^(constraints|mutations)\./.test(apiVersion)) return 'policy';
    if (kind !== 'Config') return 'part';
    if (metadata.name !== 'config') return undefined;
    return HOMES.includes(metadata.namespace ?? '') ? 'setting' : 'exception';
  },
  paramsOf: () => [],
  essenceOf: (object) => essenceOf(object, /requires-sync-data$/),
  entries: {
    read: readEntry,
    write(object, { enforcement, params }) {
      const [enforcementAction] = Object.entries(ENFORCEMENTS).find(([, each]) => each === enforcement) ?? [];
      return { ...object, spec: { ...specOf(object), enforcementAction, ...(params && { parameters: params }) } };
    },
    overrides: (object) => object.kind === 'ExpansionTemplate' && Boolean(specOf(object).enforcementAction),
  },
  settingsIn,
  engine,
};

function specOf({ spec }: Unstructured): ConstraintSpec {
  return isRecord(spec) ? spec : {};
}

function readEntry(object: Unstructured): EntrySettings | undefined {
  const { enforcementAction, parameters } = specOf(object);
  const enforcement = getOwn(ENFORCEMENTS, enforcementAction || 'deny');
  if (groupOf(object.apiVersion) !== CONSTRAINTS || !enforcement) return undefined;
  return { enforcement, params: isRecord(parameters) && Object.keys(parameters).length > 0 ? parameters : undefined };
}

/** Only Gatekeeper keeps tenants from setting its `ignore` label, so the namespaces that have it now are named instead. */
async function settingsIn(origin: Origin): Promise<EngineSettings> {
  const webhooks = await ownWebhooksIn(origin);
  const isIgnore = ({ key, operator }: LabelRequirement): boolean => key === IGNORE && operator === 'DoesNotExist';
  const ignores = webhooks.some(({ namespaceSelector }) => requirementsOf(namespaceSelector).some(isIgnore));
  const namespaces = ignores ? await origin.find({ apiVersion: 'v1', kind: 'Namespace' }) : [];
  const values = namespaces.flatMap(({ metadata }) =>
    getOwn(metadata.labels, IGNORE) === undefined ? [] : (metadata.name as string),
  );
  const byName: LabelRequirement[] =
    values.length > 0 ? [{ key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values }] : [];
  const scopes = Object.keys(WEBHOOKS).flatMap((phase) => {
    const own = webhooks.filter((webhook) => webhook.phase === phase);
    const scope = commonScope(
      own.map((webhook) => {
        const requirements = requirementsOf(webhook.namespaceSelector);
        const matchExpressions = requirements.flatMap((each) => (isIgnore(each) ? byName : each));
        return { ...webhook, namespaceSelector: { matchExpressions } };
      }),
    );
    return scope ? [[phase, scope]] : [];
  });
  const omitted =
    ignores && namespaces.length === 0
      ? `add the Namespaces to the dump, to spare those that have ${IGNORE}`
      : undefined;
  if (scopes.length === 0 && !omitted) return {};
  const type = { apiVersion: `${SETTINGS_GROUP}/v1`, kind: 'GatekeeperSettings' };
  return { object: { ...type, metadata: { name: 'gatekeeper' }, spec: Object.fromEntries(scopes) }, omitted };
}
