// The builds that a function holds: its own, and the kept ones beside it, each of which is loaded on first use.

import type { Route } from './route.ts';

export type ImportKept = (file: string) => Promise<{ route: Route }>;
export type RouteOf = (build: string, phase: Route['phase']) => Route | Promise<Route>;

/** From the function's own bundle. */
export function keptFile(build: string, phase: Route['phase']): string {
  return `kept/${build}/${phase}.mjs`;
}

export function routesOf(ownBuild: string, own: Route, importKept: ImportKept = importBeside): RouteOf {
  return (build, phase) =>
    build === ownBuild && phase === own.phase ? own : importKept(keptFile(build, phase)).then(({ route }) => route);
}

function importBeside(file: string): ReturnType<ImportKept> {
  return import(new URL(file, import.meta.url).href);
}
