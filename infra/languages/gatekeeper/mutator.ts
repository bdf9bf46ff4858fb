// Assign, AssignMetadata, ModifySet and AssignImage. What Gatekeeper would not take fails the build.

import { equalJson, getOwn, isRecord } from '../../../lib/json/json.ts';
import { listed } from '../../../lib/kubernetes/rule.ts';
import type { Step } from '../../../lib/languages/gatekeeper/location.ts';
import type { ApplyTo } from '../../../lib/languages/gatekeeper/match.ts';
import { type Change, type Mutator, splitImage } from '../../../lib/languages/gatekeeper/mutator.ts';
import type { Reinvocation } from '../../../lib/policy/policy.ts';
import { emitCallOf, emitLoader, emitOwn } from '../../codegen/module-writer.ts';
import { type Diagnostics, formatPosition } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import type { DocumentContext, PolicyInstance } from '../language.ts';
import { emitTraits } from '../native/catalog.ts';
import { excluding, type Settings } from './config.ts';
import { NO_PARAMS } from './constraint.ts';
import type { MutatorSpec, Written } from './documents.ts';
import { mutatorPrefilter } from './prefilter.ts';
import { matchesFor, rulesFor, WRITES } from './rules.ts';

interface LoadedMutator {
  source: Written<MutatorSpec>;
  mutator: Mutator;
}

export function loadMutator(
  source: Written<MutatorSpec>,
  settings: Settings,
  diagnostics: Diagnostics,
): LoadedMutator[] {
  const { kind, spec } = source.value;
  const steps = parseLocation(source.child('spec', 'location'), diagnostics);
  const change = changeOf(source, diagnostics);
  if (!steps || !change) return [];
  const fault = faultInLocation(kind, steps, change);
  if (fault) diagnostics.error(source.at('spec', 'location'), fault);
  const tested = withPathTests(source, steps, diagnostics);
  // It never replaces a label or an annotation.
  if (kind === 'AssignMetadata') Object.assign(tested.at(-1) as Step, { mustExist: false });
  const match = excluding(spec.match, settings.excluded('mutation-webhook'));
  return [{ source, mutator: { applyTo: spec.applyTo, match, steps: tested, change } }];
}

const IMAGE_PARTS = {
  assignDomain: [/^(\w[-\w]*\.[-\w.]*\w|localhost)(:\d+)?$/, 'a host such as registry.example.com, with no "/"'],
  assignPath: [/^[a-z\d]+(([._/]|__|-+)[a-z\d]+)*$/, 'a repository such as team/app'],
  assignTag: [
    /^(:\w[-\w.]{0,127}|@[A-Za-z][A-Za-z\d]*([-_+.][A-Za-z][A-Za-z\d]*)*:[\dA-Fa-f]{32,})$/,
    'a tag that starts with ":", or a digest that starts with "@"',
  ],
} as const;

function changeOf(source: Written<MutatorSpec>, diagnostics: Diagnostics): Change | undefined {
  const parameters = source.child<MutatorSpec['parameters']>('spec', 'parameters');
  const { assign, values, operation, assignDomain: domain, assignPath: path, assignTag: tag } = parameters.value;
  if (values) return operation === 'prune' ? { prune: values.fromList ?? [] } : { merge: values.fromList ?? [] };
  if (assign?.fromMetadata) return { fromMetadata: assign.fromMetadata.field };
  if (assign && 'value' in assign) return { value: assign.value };
  if (assign) {
    diagnostics.error(
      parameters.atKey('assign', 'externalData'),
      'cannot call an external data provider',
      'write this policy in TypeScript; verify-images pins tags to digests',
    );
    return undefined;
  }
  for (const [key, [form, wanted]] of Object.entries(IMAGE_PARTS)) {
    const part = parameters.child<string | undefined>(key);
    if (part.value && !form.test(part.value)) diagnostics.error(part.at(), `${key} must be ${wanted}`);
  }
  if (!domain && !path && !tag) diagnostics.error(parameters.at(), 'this needs assignDomain, assignPath or assignTag');
  if (!domain && path && splitImage(path).domain)
    diagnostics.error(
      parameters.at('assignPath'),
      'assignPath starts with what reads as a host',
      'give that as assignDomain',
    );
  return { image: { domain, path, tag } };
}

function faultInLocation(kind: string, steps: readonly Step[], change: Change): string | undefined {
  const first = steps[0];
  const second = steps[1];
  const last = steps.at(-1) as Step;
  const before = steps.at(-2);
  if (kind === 'AssignMetadata') {
    const isValid =
      steps.length === 3 &&
      first?.field === 'metadata' &&
      /^(labels|annotations)$/.test(second?.field ?? '') &&
      !last.key;
    return isValid ? undefined : 'an AssignMetadata sets one key under metadata.labels or metadata.annotations';
  }
  if (first?.field === 'metadata') return 'only an AssignMetadata can change metadata';
  if (last.key === undefined)
    return kind !== 'ModifySet' && before?.key === last.field
      ? "a mutator cannot change the key of a list's item"
      : undefined;
  if (!('value' in change)) return 'this location must end at a field, and not at an item of a list';
  if (last.value === undefined) return 'a location cannot end at all the items of a list';
  const isKeyed = isRecord(change.value) && getOwn(change.value, last.key) === last.value;
  return isKeyed ? undefined : `the value must be a mapping whose ${last.key} is ${JSON.stringify(last.value)}`;
}

function withPathTests(source: Written<MutatorSpec>, steps: readonly Step[], diagnostics: Diagnostics): Step[] {
  const tested = steps.map((step) => ({ ...step }));
  source.value.spec.parameters.pathTests?.forEach(({ condition }, index) => {
    const written = source.child<string>('spec', 'parameters', 'pathTests', index, 'subPath');
    const path = parseLocation(written, diagnostics);
    if (!path) return;
    const step = tested[path.length - 1];
    const mustExist = condition === 'MustExist';
    if (!step || !equalJson(path, steps.slice(0, path.length)))
      diagnostics.error(written.at(), 'a subPath must be the start of the location');
    else if (step.mustExist === !mustExist) diagnostics.error(written.at(), 'this path must both exist and not exist');
    else if (
      (mustExist ? tested.slice(0, path.length) : tested.slice(path.length)).some(
        (other) => other.mustExist === !mustExist,
      )
    )
      diagnostics.error(written.at(), 'a path that must exist lies under one that must not, so this can never act');
    else step.mustExist = mustExist;
  });
  return tested;
}

/** What a mutator takes the object to have at each depth of its location. */
function shapesOf({ steps, change }: Mutator): string[] {
  const shapes = steps.map(({ key }) => (key === undefined ? 'a mapping' : `a list keyed by ${key}`));
  if ('image' in change) return [...shapes, 'a string'];
  return 'merge' in change || 'prune' in change ? [...shapes, 'a set'] : shapes;
}

function overlap(a: ApplyTo, b: ApplyTo): boolean {
  const operationsOf = ({ operations }: ApplyTo): string[] =>
    WRITES.filter((each) => !operations?.length || listed(operations, each));
  const sides = (entry: ApplyTo): string[][] => [entry.groups, entry.versions, entry.kinds, operationsOf(entry)];
  return sides(a).every((names, i) => names.some((name) => sides(b)[i]?.includes(name)));
}

/** Gatekeeper runs neither of two mutators that disagree on an object's shape. */
export function reportConflicts(all: readonly LoadedMutator[], diagnostics: Diagnostics): void {
  all.forEach(({ source, mutator }, index) => {
    for (const other of all.slice(0, index)) {
      if (!mutator.applyTo?.some((a) => other.mutator.applyTo?.some((b) => overlap(a, b)))) continue;
      const ours = shapesOf(mutator);
      const theirs = shapesOf(other.mutator);
      const depth = ours.findIndex(
        (shape, i) => shape !== theirs[i] || mutator.steps[i]?.field !== other.mutator.steps[i]?.field,
      );
      if (!theirs[depth] || ours[depth] === theirs[depth]) continue;
      const field = mutator.steps.slice(0, depth).findLast((step) => step.field)?.field;
      const message = `this takes "${field}" for ${ours[depth]}, and "${other.source.value.metadata.name}" takes it for ${theirs[depth]}`;
      diagnostics.error(
        source.at('spec', 'location'),
        message,
        `correct this location, or the one at ${formatPosition(other.source.at('spec', 'location'))}`,
      );
    }
  });
}

/** One that is only for generated objects has rules that match nothing. */
export function mutatorInstances(
  { source, mutator }: LoadedMutator,
  label: string | undefined,
  { kinds }: DocumentContext,
): PolicyInstance[] {
  const { applyTo, match: criteria } = mutator;
  const targets = applyTo?.map(({ groups, kinds }) => ({ apiGroups: groups, kinds })) ?? criteria.kinds;
  const rules = rulesFor(targets, WRITES, kinds).map((rule) => ({
    ...rule,
    resources: rule.resources.filter((each) => each !== 'pods/resize'),
  }));
  return matchesFor(criteria.source === 'Generated' ? [] : rules, criteria).map((match, i) => {
    const traits = { phase: 'mutate' as const, match, reads: [] };
    const shared = { ...traits, failurePolicy: 'Fail', reinvocation: 'UntilStable' satisfies Reinvocation };
    const { kind, metadata } = source.value;
    const binding = [label, i > 0 && 'namespaces'].filter(Boolean).join('.') || undefined;
    const make = emitOwn('lib/languages/gatekeeper/mutator', 'mutatorPolicy');
    return {
      traits: { ...traits, paramsSchema: NO_PARAMS },
      order: { sortKey: `${kind} ${metadata.name}` },
      prefilter: mutatorPrefilter(mutator),
      native: 'it is a Gatekeeper mutator, not CEL',
      emit: emitCallOf(make, emitTraits(shared, metadata.name, binding), emitLoader(mutator)),
    };
  });
}

/** In a location, as in `spec.containers[name: *].env[name: "A"]`. */
const NAME = String.raw`(?:[a-zA-Z_-][-\w]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`;
const SEGMENT = new RegExp(
  String.raw`\s*(${NAME})\s*(?:\[\s*(${NAME})\s*:\s*(\*|\d+|${NAME})\s*\]\s*)?(?:\.(?=\s*\S)|$)`,
  'gsy',
);

const unquoted = (name: string): string => (/^["']/.test(name) ? name.slice(1, -1).replace(/\\(.)/gs, '$1') : name);

function parseLocation(source: Source<string>, diagnostics: Diagnostics): Step[] | undefined {
  const steps: Step[] = [];
  let read = 0;
  for (const [all, field = '', key, value = '*'] of source.value.matchAll(SEGMENT)) {
    steps.push({ field: unquoted(field) });
    if (key)
      steps.push({
        key: unquoted(key),
        ...(value !== '*' && { value: /^\d/.test(value) ? Number(value) : unquoted(value) }),
      });
    read += all.length;
  }
  if (read === source.value.length) return steps;
  const help =
    'write it as in spec.containers[name: *].image, and quote a name that has other characters than letters, digits, "-" and "_"';
  diagnostics.error(source.within(read), `cannot read this path from "${source.value.slice(read, read + 30)}"`, help);
  return undefined;
}
