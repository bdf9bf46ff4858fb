// When a constraint or a mutator may have something to say.

import type { Constraint } from '../../../lib/languages/gatekeeper/constraint.ts';
import type { Step } from '../../../lib/languages/gatekeeper/location.ts';
import type { Criteria } from '../../../lib/languages/gatekeeper/match.ts';
import type { Change, Mutator } from '../../../lib/languages/gatekeeper/mutator.ts';
import { every, itemsOf } from '../../prefilter/cases.ts';
import {
  and,
  compare,
  equals,
  escapePattern,
  FALSE,
  given,
  has,
  is,
  isTruthy,
  matches,
  not,
  or,
  type Predicate,
  same,
  some,
  startsWith,
  TRUE,
  truth,
  unknown,
} from '../../prefilter/predicate.ts';
import { type Prefilter, type Scene, selectsLabels, withRequest } from '../../prefilter/scene.ts';
import {
  ABSENT,
  constant,
  constantIn,
  field,
  LIST,
  MAP,
  NOTHING,
  opaque,
  path,
  STRING,
  type Term,
} from '../../prefilter/terms.ts';
import type { Plan } from '../rego/plan.ts';
import { mayGiveMembers } from '../rego/prefilter.ts';

/** A template's code, for a request that its constraint matches. */
export type CodeDoubt = (scene: Scene, constraint: Constraint) => Predicate;

/** A star counts only at either end. */
function fitsAny(term: Term, patterns: readonly string[]): Predicate {
  const tests = patterns.map((pattern) => {
    const opens = pattern.startsWith('*');
    const closes = pattern.endsWith('*');
    const fixed = constant(pattern.slice(opens ? 1 : 0, closes ? -1 : undefined));
    return compare(opens ? (closes ? 'contains' : 'endsWith') : closes ? 'startsWith' : 'same', term, fixed);
  });
  return or(...tests);
}

/** It leaves out the parts of a match that spare few calls. */
function mayMatchObject(
  { namespaces, excludedNamespaces = [], labelSelector, name }: Criteria,
  object: Term,
  { request }: Scene,
): Predicate {
  // For a Namespace, the request names the Namespace itself.
  const namespace = field(request, 'namespace');
  const isOutside = or(
    namespaces?.length ? not(fitsAny(namespace, namespaces)) : FALSE,
    fitsAny(namespace, excludedNamespaces),
  );
  const own = path(object, 'metadata.name');
  const isNamed = name
    ? or(fitsAny(own, [name]), not(isTruthy(own)), has(path(object, 'metadata.generateName')))
    : TRUE;
  return and(
    is(object, MAP),
    not(and(isTruthy(namespace), isOutside)),
    selectsLabels(labelSelector, path(object, 'metadata.labels')),
    isNamed,
  );
}

export function constraintPrefilter(constraint: Constraint, code: CodeDoubt, metersText: boolean): Prefilter {
  return {
    metersText,
    doubt(scene) {
      const isMatched = or(
        ...[scene.object, scene.oldObject].map((object) => mayMatchObject(constraint.spec.match, object, scene)),
      );
      return given(isMatched, () => code(scene, constraint));
    },
  };
}

export function mutatorPrefilter({ match, steps, change }: Mutator): Prefilter {
  return {
    doubt: (scene) => and(mayMatchObject(match, scene.object, scene), not(isWritten(scene.object, steps, change))),
  };
}

/** The location has what the mutator would write there, or a path test fails on the way to it. */
function isWritten(node: Term, [step, ...rest]: readonly Step[], change: Change): Predicate {
  if (!step) return holdsAlready(node, change);
  const { field: name, key, value, mustExist } = step;
  const isAbsent = not(has(node));
  /** Nothing is made for what is not there, if that or a later part of the path must exist. */
  const needsMore = truth(
    mustExist === true || (mustExist === undefined && rest[0]?.mustExist === true && rest[0].field !== undefined),
  );
  if (name !== undefined) {
    const member = field(node, name);
    const isAllItems = truth(rest[0]?.key !== undefined && rest[0].value === undefined);
    const below = mustExist === false ? has(member) : and(has(member), isWritten(member, rest, change));
    return and(or(isAbsent, is(node, MAP)), or(below, and(not(has(member)), or(needsMore, isAllItems))));
  }
  const isNamed = (item: Term): Predicate => (value === undefined ? TRUE : equals(field(item, key as string), value));
  const areWritten = every(itemsOf(node), (item) =>
    or(not(isNamed(item)), mustExist === false ? TRUE : isWritten(item, rest, change)),
  );
  return and(is(node, LIST), areWritten, or(truth(value === undefined || mustExist === true), some(node, isNamed)));
}

function holdsAlready(old: Term, change: Change): Predicate {
  const includes = (value: unknown): Predicate => some(old, (item) => same(item, constant(value)));
  if ('value' in change) return same(old, constant(change.value));
  if ('merge' in change) return and(is(old, LIST), ...change.merge.map(includes));
  if ('prune' in change) return and(is(old, LIST), not(or(...change.prune.map(includes))));
  if (!('image' in change) || change.image.path) return unknown('the value that it assigns');
  const { domain, tag } = change.image;
  return and(
    domain ? startsWith(old, `${domain}/`) : TRUE,
    tag ? matches(old, `^([^/:@]+/)*[^/:@]+${escapePattern(tag)}$`) : TRUE,
  );
}

export function regoDoubt(plan: Plan): CodeDoubt {
  return (scene, { spec }) => {
    const object = scene.operation === 'DELETE' ? scene.oldObject : scene.object;
    // The review of a Namespace names none.
    const kind = constantIn(path(scene.request, 'kind.kind'));
    const hidden = opaque({ what: 'the namespace of a request for any kind' }, STRING | ABSENT);
    const namespace = kind === undefined ? hidden : kind === 'Namespace' ? NOTHING : field(scene.request, 'namespace');
    const review = withRequest(scene, { object, namespace }).request;
    const input = opaque({ what: 'the whole input' }, MAP, { review, parameters: constant(spec.parameters ?? {}) });
    return mayGiveMembers(plan, 'template.violation', input);
  };
}
