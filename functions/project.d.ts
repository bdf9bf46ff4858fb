/** The module that the build generates from a project. Each handler's bundle holds only its own part. */
declare module 'pratique:project' {
  export const fleet: import('../lib/fleet/fleet.ts').Fleet;
  export const preview: import('../lib/admission/evaluation.ts').Preview | undefined;
  export const background: import('./reconcile-jobs.ts').Background;
  export const scopes: Record<string, string>;
  export const authorizers: readonly import('../lib/policy/authorizer.ts').ChainLink[];
}

/** The first line of a bundle declares it. It is undefined in a kept build, which only the newest one calls. */
declare const PRATIQUE_ROUTING: import('../lib/installation/routing.ts').Routing | undefined;
