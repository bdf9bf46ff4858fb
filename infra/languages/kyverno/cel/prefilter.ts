// When a ValidatingPolicy or a MutatingPolicy may have something to say.

import { given, not, or, type Predicate } from '../../../prefilter/predicate.ts';
import { changesTemplate, type Prefilter, podScene, type Scene, withRequest } from '../../../prefilter/scene.ts';
import { field, type Term } from '../../../prefilter/terms.ts';
import { doubtOfLogic, meetsConditions, mergesIntoKeptSpec } from '../../native/prefilter.ts';
import type { CelPolicySpec } from './documents.ts';

/** `exceptions` are the PolicyExceptions that name it. With `mutatesTemplates`, autogen applies it to workloads. */
export function celPrefilter(
  spec: CelPolicySpec,
  exceptions: readonly Pick<CelPolicySpec, 'matchConditions' | 'variables'>[],
  mutatesTemplates: boolean,
): Prefilter {
  const doubtOf = (scene: Scene): Predicate => doubtOfLogic(spec, scene, null, false);
  return {
    metersText: true,
    doubt(scene) {
      if (!mutatesTemplates || !scene.workload) return doubtOf(scene);
      // The template is mutated as a Pod that has the workload's kind.
      return given(changesTemplate(scene), () => {
        const pod = podScene(scene, scene.operation);
        const type = { apiVersion: field(scene.object, 'apiVersion'), kind: field(scene.object, 'kind') };
        const [object, oldObject] = [pod.object, pod.oldObject].map((each) =>
          each.known ? { ...each, known: { ...each.known, ...type } } : each,
        ) as [Term, Term];
        return doubtOf(withRequest({ ...pod, object, oldObject }, { object, oldObject }));
      });
    },
    passesOver: (scene) => mergesIntoKeptSpec(spec, scene),
    excepted: (scene) => or(...exceptions.map((exception) => not(meetsConditions(exception, scene).no))),
  };
}
