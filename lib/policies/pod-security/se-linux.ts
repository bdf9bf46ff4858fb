// Restricts the type, user and role in securityContext.seLinuxOptions of the Pod and of each container.

import { type Check, violation } from './check.ts';

export const TYPES: readonly string[] = ['container_t', 'container_init_t', 'container_kvm_t'];

export const seLinux: Check = {
  id: 'seLinuxOptions',
  name: 'seLinuxOptions',
  level: 'baseline',
  *find({ scopes }, version) {
    for (const scope of scopes) {
      const options = scope.context.seLinuxOptions;
      if (!options) continue;
      const types = version >= 31 ? [...TYPES, 'container_engine_t'] : TYPES;
      if (options.type && !types.includes(options.type)) {
        yield violation(
          scope,
          'seLinuxOptions.type',
          `must use one of ${types.join(', ')}, not ${JSON.stringify(options.type)}`,
        );
      }
      for (const key of ['user', 'role'] as const) {
        const demand = `must leave it out, not set it to ${JSON.stringify(options[key])}`;
        if (options[key]) yield violation(scope, `seLinuxOptions.${key}`, demand);
      }
    }
  },
};
