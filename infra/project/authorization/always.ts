import { callOf, type Mode } from './mode.ts';

export const alwaysAllowMode: Mode = {
  load(entry, { diagnostics }) {
    diagnostics.warn(
      entry.at(),
      'AlwaysAllow gives everyone, anonymous users too, whatever no earlier entry denies',
      'keep it to test clusters with a clusterSelector',
    );
    return { emit: callOf('always', 'alwaysAllow') };
  },
};

export const alwaysDenyMode: Mode = { load: () => ({ emit: callOf('always', 'alwaysDeny') }) };
