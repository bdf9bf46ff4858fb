// `validate.podSecurity`: the Pod Security Standards, less the controls that a rule or an exception waives.

import { isRecord, type Json } from '../../../json/json.ts';
import { containersOf } from '../../../kubernetes/pod-spec.ts';
import type { Pod } from '../../../kubernetes/types.ts';
import type { Violation } from '../../../policy/policy.ts';
import { EvaluationError, spend } from '../../jmespath/meter.ts';
import { field as member, type Result } from '../../jmespath/operators.ts';
import { matchesAny } from '../../jmespath/wildcard.ts';
import { stepsToPod } from '../variables.ts';
import type { Check, Waiver } from './checks.ts';

/** The checks are those of the built-in policy, which the build hands in. */
export interface Standard<View> {
  rule: string;
  /** Such as `baseline:v1.30`. */
  label: string;
  minor: number;
  viewOf(pod: Pod): View;
  controls: readonly [
    name: string,
    check: { linuxOnly?: boolean; find(view: View, minor: number): Iterable<Violation> },
  ][];
  waivers: readonly Waiver[];
}

/** What one check has against one field. */
interface Breach {
  control: string;
  check: number;
  field: string;
  messages: string[];
  image?: string;
}

export function podSecurityCheck<View>(standard: Standard<View>): Check {
  return ({ review }, { value, waivers = [] }) => {
    if (value === null) return 'none';
    const steps = stepsToPod(review.request.kind.kind);
    if (!steps) throw new EvaluationError('podSecurity judges only Pods and the workloads that make them');
    const pod = (steps.reduce<Result>(member, value) ?? {}) as unknown as Pod;
    const waive = (left: Breach[], waiver: Waiver): Breach[] => withoutWaived(left, waiver, pod, standard);
    const breaches = standard.waivers.reduce(waive, breachesOf(pod, standard));
    const left = waivers.reduce(waive, breaches);
    if (left.length === 0) return breaches.length === 0 ? 'pass' : 'skip';
    return left.map(({ control, field, messages, image }) => ({
      message: `${messages.join('; ')} (rule ${standard.rule}, PodSecurity "${standard.label}": ${control})`,
      field: [...steps, field].join('.'),
      image,
    }));
  };
}

function breachesOf<View>(pod: Pod, { viewOf, controls, minor }: Standard<View>): Breach[] {
  const view = viewOf(pod);
  const images = new Map(containersOf(pod.spec).map(({ field, container }) => [field, container.image]));
  const breaches = new Map<string, Breach>();
  for (const [check, [control, { find, linuxOnly }]] of controls.entries()) {
    if (linuxOnly && minor >= 25 && pod.spec?.os?.name === 'windows') continue;
    for (const { field = '', message } of findings(
      control,
      (each) => [...find(each === pod ? view : viewOf(each), minor)],
      pod,
    )) {
      const image = images.get(field.slice(0, field.indexOf(']') + 1));
      const breach = breaches.get(`${check} ${field}`) ?? { control, check, field, messages: [], image };
      breach.messages.push(message);
      breaches.set(`${check} ${field}`, breach);
    }
  }
  return [...breaches.values()];
}

/** Kyverno's own copy of the checks counts two things in another way, which shows once a waiver takes some away. */
function findings(control: string, find: (pod: Pod) => Violation[], pod: Pod): Violation[] {
  const found = find(pod);
  if (control === 'Seccomp') {
    const stated = found.filter(({ field = '' }) => valueAt(field, pod));
    return stated.length > 0 ? stated : found;
  }
  const { runAsNonRoot, ...securityContext } = pod.spec?.securityContext ?? {};
  if (control !== 'Running as Non-root' || runAsNonRoot !== false) return found;
  // A container that inherits `false` is at fault itself.
  return [found[0] as Violation, ...find({ ...pod, spec: { ...pod.spec, securityContext } })];
}

function withoutWaived<View>(breaches: Breach[], waiver: Waiver, pod: Pod, standard: Standard<View>): Breach[] {
  const { controlName, images = [], restrictedField, values = [] } = waiver;
  const covers = (breach: Breach, holder: Pod): boolean => {
    if (breach.control !== controlName) return false;
    const [field, found] = offending(breach, holder);
    return (
      (!restrictedField || restrictedField === field) &&
      (values.length === 0 || found.every((each) => matchesAny(values, each)))
    );
  };
  spend(breaches.length);
  if (images.length > 0) {
    return breaches.filter((breach) => !(breach.image && matchesAny(images, breach.image) && covers(breach, pod)));
  }
  // Kyverno judges the Pod with one blank container, and each breach that it waives there cancels one like it.
  const bare = {
    ...pod,
    spec: { ...pod.spec, containers: [{ name: 'blank' }], initContainers: [], ephemeralContainers: [] },
  };
  const left = new Set(breaches);
  for (const waived of breachesOf(bare, standard).filter((breach) => covers(breach, bare))) {
    const isAlike = ({ check, field }: Breach): boolean =>
      check === waived.check &&
      (waived.field.startsWith('spec.containers') ? starred(field) === starred(waived.field) : field === waived.field);
    left.delete([...left].find(isAlike) as Breach);
  }
  return [...left];
}

function starred(field: string): string {
  return field.replace(/\d+/g, '*');
}

function valueAt(field: string, pod: Pod): Result {
  const steps = field.match(/(?<=\[)[^\]]+|[^.[\]]+/g) ?? [];
  return steps.reduce<Result>(
    (node, step) => (Array.isArray(node) ? node[Number(step)] : member(node, step)),
    pod as unknown as Json,
  );
}

/** The field as a waiver names it, and the values there that are not allowed. Where there is none, any `values` cover it. */
function offending({ field, messages }: Breach, pod: Pod): [string, string[]] {
  const value = valueAt(field, pod);
  const [context, escalation] = field.split('.allowPrivilegeEscalation') as [string, string?];
  if (escalation !== undefined && value !== true && valueAt(context, pod)) return [starred(field), ['nil']];
  if (Array.isArray(value)) {
    const named = field.endsWith('.add')
      ? value.filter((each) => messages.some((text) => text.includes(JSON.stringify(each))))
      : value;
    return [starred(field), named.map(String)];
  }
  if (!isRecord(value)) return [starred(field), (value ?? '') === '' ? [] : [String(value)]];
  if (field.endsWith('.hostPath')) return [starred(field), [String(value.path)]];
  return [`${starred(field)}.${Object.keys(value).find((key) => key !== 'name') ?? 'unknown'}`, []];
}
