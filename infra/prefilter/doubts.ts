// When each policy of a plan must be asked. This is where all that the endpoint does around a policy is accounted for:
// its match, the templates of workloads, the mutations that a validation is shown, and forged owners.

import { createHash } from 'node:crypto';
import type { Cluster, PolicyWithSettings } from '../../lib/fleet/definition.ts';
import type { Fleet } from '../../lib/fleet/fleet.ts';
import type { PlannedPolicy } from '../../lib/fleet/plan.ts';
import { applySettings } from '../../lib/fleet/settings.ts';
import { WORKLOADS } from '../../lib/kubernetes/pod-spec.ts';
import { listed, type Rule, splitResource } from '../../lib/kubernetes/rule.ts';
import type { Match } from '../../lib/policy/match.ts';
import type { Policy, ValidatingPolicy } from '../../lib/policy/policy.ts';
import { isReinvoked } from '../../lib/policy/policy.ts';
import { matchesPodCreation } from '../../lib/policy/workloads.ts';
import { remembered } from '../../lib/support/remembered.ts';
import type { Position } from '../input/diagnostics.ts';
import { and, FALSE, given, not, or, type Predicate, TRUE, Untranslatable, unknown } from './predicate.ts';
import {
  type Cell,
  cellName,
  cellsOf,
  changesTemplate,
  groupsBeside,
  mayMatch,
  type Prefilter,
  podScene,
  type Scene,
  sceneOf,
} from './scene.ts';
import { limitsOf, settled, simplify } from './simplify.ts';
import type { Cause } from './terms.ts';

/** A configured policy as the commands load it. No bundle has these further fields. */
export interface LoadedPolicy extends PolicyWithSettings {
  prefilter?: Prefilter;
  at?: Position;
}

/** One reason to call, for the requests of one cell. */
export interface Disjunct {
  cell: Cell;
  test: Predicate;
  digest: string;
  /** The policy that it comes from, which may be a mutation that a validation is shown. */
  policy: string;
  /** It comes from an exception, and adding one of those must not wait for an apply. */
  optional: boolean;
  /** The first construct that could not be translated. */
  cause?: Cause;
}

const NO_STATEMENT = 'it does not say when it can be skipped';

const finished = new Map<string, Pick<Disjunct, 'test' | 'digest'>>();
const MAX_FINISHED = 20_000;

/** The policy's own doubt, with the requests that may be too much for its meters. */
function lower(loaded: LoadedPolicy, scene: Scene, part: 'doubt' | 'excepted' = 'doubt'): Predicate {
  const { prefilter, settings } = loaded;
  if (!prefilter) return part === 'doubt' ? unknown(NO_STATEMENT) : FALSE;
  const test = prefilter[part]?.(scene, settings.params ?? {}) ?? FALSE;
  const isPassedOver = (part === 'doubt' && prefilter.passesOver?.(scene)) || FALSE;
  return and(not(isPassedOver), or(test, limitsOf(test, prefilter.metersText === true)));
}

function disjunctOf(loaded: LoadedPolicy, cell: Cell, optional: boolean, make: () => Predicate): Disjunct[] {
  let cause: Cause | undefined;
  let result: Pick<Disjunct, 'test' | 'digest'>;
  const finish = (raw: Predicate): typeof result => {
    if (finished.size > MAX_FINISHED) finished.clear();
    return remembered(finished, raw.key, () => {
      const test = simplify(settled(raw));
      return { test, digest: createHash('sha256').update(test.key).digest('base64url').slice(0, 12) };
    });
  };
  try {
    const raw = make();
    cause = raw.cause;
    result = finish(raw);
  } catch (error) {
    if (!(error instanceof Untranslatable)) throw error;
    cause = { what: error.message };
    result = finish(TRUE);
  }
  if (result.test === FALSE) return [];
  return [
    { ...result, cell, optional, policy: loaded.policy.name, cause: cause && { ...cause, at: cause.at ?? loaded.at } },
  ];
}

/** Rules for any group name a built-in resource, and hardly a custom one of the same name. */
function isNamesake(cell: Cell): boolean {
  return groupsBeside(cell).length > 0;
}

/** The workloads that a cell with wildcards takes in. Only cells of their own know their templates. */
function withWorkloadCells(rules: readonly Rule[]): Cell[] {
  const more = rules.flatMap((rule) =>
    WORKLOADS.filter(
      ({ group, resource }) =>
        listed(rule.apiGroups, group) &&
        rule.resources
          .map(splitResource)
          .some(([name, sub]) => listed([name], resource) && (sub === '' || sub === '*')),
    ).map(({ group, resource }) => ({ ...rule, apiGroups: [group], resources: [resource] })),
  );
  return cellsOf([...rules, ...more]);
}

/** A configured policy, taken apart as the endpoint puts it together. */
class Judge {
  readonly loaded: LoadedPolicy;
  /** With the workloads, and without what exceptions add. */
  readonly applied: Policy;
  readonly #own: Match;
  readonly #addsWorkloads: boolean;
  readonly #disjuncts = new Map<string, Disjunct[]>();

  constructor(loaded: LoadedPolicy) {
    const { policy, settings } = loaded;
    this.loaded = loaded;
    this.applied = applySettings(policy, settings);
    this.#own = applySettings(policy, { ...settings, workloads: false }).match;
    this.#addsWorkloads =
      policy.phase === 'validate' && Boolean(settings.workloads ?? policy.workloads) && matchesPodCreation(this.#own);
  }

  /** For a request as it comes. */
  direct(cell: Cell, part: 'doubt' | 'excepted' = 'doubt'): Disjunct[] {
    return this.#remember(part, cell, part === 'excepted', (scene) => {
      if (isNamesake(cell)) return part === 'doubt' ? mayMatch(this.#own, scene) : FALSE;
      const asPods = (): Predicate =>
        or(
          this.#doubt(podScene(scene, 'CREATE'), part),
          scene.operation === 'UPDATE' ? this.#doubt(podScene(scene, 'UPDATE'), part) : FALSE,
        );
      const own = this.#doubt(scene, part);
      if (!this.#addsWorkloads) return own;
      // A wildcard's cell has no template to look at, and leaves the workloads to their own cells.
      return or(own, unlessUnchanged(scene, asPods));
    });
  }

  /** For the request that a workload's controller will make from its template, or with `old` from its old one. */
  onPods(cell: Cell, old = false): Disjunct[] {
    return this.#remember(`pods ${old}`, cell, false, (scene) =>
      unlessUnchanged(scene, () =>
        this.#doubt(podScene(scene, 'CREATE', true, old ? scene.oldObject : scene.object), 'doubt'),
      ),
    );
  }

  #doubt(scene: Scene, part: 'doubt' | 'excepted'): Predicate {
    return given(mayMatch(this.#own, scene), () => lower(this.loaded, scene, part));
  }

  #remember(use: string, cell: Cell, optional: boolean, make: (scene: Scene) => Predicate): Disjunct[] {
    return remembered(this.#disjuncts, `${use} ${cellName(cell)}`, () =>
      disjunctOf(this.loaded, cell, optional, () => make(sceneOf(cell))),
    );
  }
}

/** Scaling a workload makes no other Pods. */
function unlessUnchanged(scene: Scene, doubt: () => Predicate): Predicate {
  return given(changesTemplate(scene), doubt);
}

const judges = new WeakMap<object, Judge>();

function judgeOf(fleet: Fleet, { settings }: PlannedPolicy): Judge {
  return remembered(judges, settings, () => {
    return new Judge(fleet.definition.policies.find((each) => each.settings === settings) as LoadedPolicy);
  });
}

/** Why running this mutation on its own result may change that further. */
export function compoundingOf(fleet: Fleet, planned: PlannedPolicy): Cause | undefined {
  const { prefilter, at } = judgeOf(fleet, planned).loaded;
  return prefilter?.compounds && planned.action !== 'audit' ? { what: prefilter.compounds, at } : undefined;
}

/** The reasons to call one policy. They do not depend on any enforcement, so that lowering one never waits for an apply. */
export function disjunctsOf(fleet: Fleet, cluster: Cluster, planned: PlannedPolicy): Disjunct[] {
  const judge = judgeOf(fleet, planned);
  const { applied } = judge;
  const judgesTemplates = (policy: Policy): boolean => (policy as ValidatingPolicy).judgesTemplates === true;
  const cellsFor = (rules: readonly Rule[]): Cell[] =>
    judgesTemplates(planned.policy) ? withWorkloadCells(rules) : cellsOf(rules);
  const cells = cellsFor(applied.match.rules);
  const needed = new Set((judgesTemplates(applied) ? cells : cellsOf(applied.match.rules)).map(cellName));
  const forged = cellsOf(planned.policy.match.rules.filter((rule) => rule.optional));
  // A mutation that is skipped would not be called again after another entry's change.
  const seesMutations = applied.phase === 'validate' || isReinvoked(applied);
  const mutations = seesMutations ? fleet.plan(cluster, 'mutate').policies.map((each) => judgeOf(fleet, each)) : [];
  const optional = (disjuncts: Disjunct[]): Disjunct[] => disjuncts.map((each) => ({ ...each, optional: true }));

  /** A template is judged as the mutations of Pods leave it, and so is the old one for a policy that compares the two. */
  const previews = (cell: Cell): Disjunct[] => {
    if (!judgesTemplates(planned.policy)) return [];
    const readsOld =
      cell.operation === 'UPDATE' && judge.direct(cell).some(({ test }) => /oldPod<[^>]*>\[/.test(test.key));
    return mutations.flatMap((mutation) => [
      ...mutation.onPods(cell),
      ...(readsOld ? mutation.onPods(cell, true) : []),
    ]);
  };
  return [
    ...cells.flatMap((cell) => {
      // Under audit, any object is judged as the mutations would leave it.
      const asMutated = cell.operation === 'DELETE' ? [] : mutations.flatMap((mutation) => mutation.direct(cell));
      const own = [...judge.direct(cell), ...judge.direct(cell, 'excepted'), ...asMutated];
      return [
        ...(needed.has(cellName(cell)) ? own : optional(own)),
        ...(judgesTemplates(applied) ? previews(cell) : optional(previews(cell))),
      ];
    }),
    ...optional(
      forged.flatMap((cell) => [
        ...judge.onPods(cell),
        ...previews(cell),
        ...mutations.flatMap((mutation) => mutation.direct(cell)),
      ]),
    ),
  ];
}
