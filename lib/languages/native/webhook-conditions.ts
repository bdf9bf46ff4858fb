import { Reads, settle } from '../../policy/reads.ts';
import { throwIfFault } from './faults.ts';
import type { Spares } from './narrowed.ts';
import { type Logic, Scope } from './scope.ts';
import { meetsConditions } from './steps.ts';

/** The match conditions of another engine's webhook. `load` is called on first use. */
export function unlessConditions(load: () => Logic): Spares {
  let loaded: Logic | undefined;
  return (request, context) => {
    loaded ??= load();
    const logic = loaded;
    const reads = new Reads(context);
    return settle(() => !throwIfFault(meetsConditions(logic, new Scope(logic, request, null, reads))));
  };
}
