// Keeps a registry's redirect from leading into our own network. The check is part of the lookup, so what was checked
// is what is connected to.

import dns from 'node:dns';
import { BlockList, type LookupFunction } from 'node:net';
import { RegistryUnavailable } from './errors.ts';

/** IANA's special ranges. For IPv6, all but global unicast, and the tunnels and examples within that. */
const NOT_PUBLIC = {
  ipv4: `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
    192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3`,
  ipv6: '::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20',
};

export function isPublicAddress(address: string): boolean {
  const family = address.includes(':') ? 'ipv6' : 'ipv4';
  const ranges = new BlockList();
  for (const range of NOT_PUBLIC[family].split(/\s+/)) {
    const [start = '', bits] = range.split('/');
    ranges.addSubnet(start, Number(bits), family);
  }
  return !address.includes('%') && !ranges.check(address, family);
}

/** This machine, and the link-local ranges in which clouds hand out credentials. */
export function isLocalAddress(address: string): boolean {
  return /^(?:(?:::ffff:)?(?:0|127|169\.254)\.|::1?$|fe[89ab]\w:|fd00:ec2:)/i.test(address);
}

/** Gives only the addresses that are in reach. */
export function lookupWithin(reach: 'private' | 'public'): LookupFunction {
  const isInReach = reach === 'public' ? isPublicAddress : (address: string): boolean => !isLocalAddress(address);
  return (host, options, done) =>
    dns.lookup(host, { ...options, all: true }, (error, found = []) => {
      const usable = found.filter(({ address }) => isInReach(address));
      const [first] = usable;
      if (error || !first) done(error ?? refusal(reach), []);
      else if (options.all) done(null, usable);
      else done(null, first.address, first.family);
    });
}

function refusal(reach: 'private' | 'public'): Error {
  return new RegistryUnavailable(
    reach === 'public'
      ? 'it sends us to a private address, which its "blobHosts" in fleet.yaml does not allow'
      : 'it sends us to a local address',
  );
}
