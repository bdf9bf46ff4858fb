// Evaluates a cluster's prefilters as its API server would, with our own CEL.

import { tmpdir } from 'node:os';
import type { Cluster } from '../../lib/fleet/definition.ts';
import type { Fleet } from '../../lib/fleet/fleet.ts';
import type { Phase } from '../../lib/fleet/plan.ts';
import { PHASES } from '../../lib/fleet/plan.ts';
import type { AdmissionRequest } from '../../lib/kubernetes/request.ts';
import { matchesRule } from '../../lib/kubernetes/rule.ts';
import type { Labels } from '../../lib/kubernetes/selector.ts';
import type { evaluateCondition, Program } from '../../lib/languages/cel/program.ts';
import { selectsNamespace } from '../../lib/policy/namespace-selection.ts';
import { bundle } from '../codegen/bundle.ts';
import { importCode } from '../codegen/import-code.ts';
import { ModuleWriter } from '../codegen/module-writer.ts';
import { ownModule } from '../codegen/own-files.ts';
import { layoutOf } from '../deploy/manifests/layout.ts';
import { compile } from '../languages/cel/index.ts';
import { DYN } from '../languages/cel/types.ts';

/** One webhook entry that a request would call. */
export interface EntryCall {
  index: number;
  failsOpen: boolean;
  /** The names of its policies. */
  policies: string[];
}

/** A namespace whose labels are not given meets each selector that its name does not rule out. */
export type Caller = (phase: Phase, request: AdmissionRequest, namespaceLabels?: Labels) => EntryCall[];

const ENVIRONMENT = { variables: new Map(['object', 'oldObject', 'request'].map((name) => [name, { type: DYN }])) };

/** As if the cluster had `prefilter: true`. */
export async function callerOf(fleet: Fleet, given: Cluster): Promise<Caller> {
  const cluster = given.prefilter ? given : { ...given, prefilter: true };
  const { layout, assignment } = layoutOf(fleet, cluster);
  const texts = PHASES.flatMap((phase) => layout[phase].flatMap(({ prefilter }) => prefilter?.expression ?? []));
  const module = new ModuleWriter();
  const projectModule = module.finish({
    programs: `[${texts.map((text) => compile(text, ENVIRONMENT).emit(module))}]`,
    // The programs count their cost on the meter of their own bundle.
    evaluate: module.import(ownModule('lib/languages/cel/program'), 'evaluateCondition'),
  });
  const { code } = await bundle({ projectDir: tmpdir(), projectModule });
  const { programs, evaluate } = await importCode<{ programs: Program[]; evaluate: typeof evaluateCondition }>(
    'prefilter',
    code,
  );

  return (phase, request, namespaceLabels) => {
    const { object = null, oldObject = null, ...rest } = request;
    return layout[phase].flatMap(({ rules, namespaceSelector, prefilter, failurePolicy }, index) => {
      if (!rules.some((rule) => matchesRule(rule, request, undefined))) return [];
      if (selectsNamespace(namespaceSelector, request, namespaceLabels) === false) return [];
      const program = prefilter && (programs[texts.indexOf(prefilter.expression)] as Program);
      const isCalled = !program || evaluate(program, { object, oldObject, request: rest });
      if (typeof isCalled !== 'boolean')
        throw new Error(`the prefilter of ${phase} entry ${index + 1} fails: ${isCalled.message}`);
      const planned = (assignment[phase][index] ?? []).flatMap(([from, to]) =>
        fleet.plan(cluster, phase).policies.slice(from, to),
      );
      return isCalled
        ? { index, failsOpen: failurePolicy === 'Ignore', policies: planned.map(({ policy }) => policy.name) }
        : [];
    });
  };
}
