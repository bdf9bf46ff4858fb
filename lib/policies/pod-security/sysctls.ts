// Restricts spec.securityContext.sysctls[*].name to those that cannot affect another Pod.

import { getOwn } from '../../index.ts';
import type { Check } from './check.ts';

export const SAFE_SINCE: Record<string, number> = {
  'kernel.shm_rmid_forced': 0,
  'net.ipv4.ip_local_port_range': 0,
  'net.ipv4.ip_unprivileged_port_start': 0,
  'net.ipv4.ping_group_range': 0,
  'net.ipv4.tcp_syncookies': 0,
  'net.ipv4.ip_local_reserved_ports': 27,
  'net.ipv4.tcp_fin_timeout': 29,
  'net.ipv4.tcp_keepalive_intvl': 29,
  'net.ipv4.tcp_keepalive_probes': 29,
  'net.ipv4.tcp_keepalive_time': 29,
  'net.ipv4.tcp_rmem': 32,
  'net.ipv4.tcp_wmem': 32,
};

export const sysctls: Check = {
  id: 'sysctls',
  name: 'forbidden sysctls',
  level: 'baseline',
  *find({ spec }, version) {
    for (const [index, { name }] of (spec.securityContext?.sysctls ?? []).entries()) {
      if (version >= (getOwn(SAFE_SINCE, name) ?? Number.POSITIVE_INFINITY)) continue;
      const message = `the Pod must not set ${JSON.stringify(name)}; remove it`;
      yield { field: `spec.securityContext.sysctls[${index}].name`, message };
    }
  },
};
