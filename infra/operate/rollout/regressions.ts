// What a build refuses or fails on, and the one before it did not. The endpoint asks that one about each such request, so
// nothing rests on what was usual, and no amount of other traffic makes a bad build look good.

import { isProbe } from '../../../lib/admission/probe.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { plural } from '../../terminal/words.ts';
import { type AdmissionLine, type DecisionLine, parseLine, targetOf } from '../report/lines.ts';

export interface Tolerance {
  /** Requests that one policy newly refuses. */
  denials: number;
  /** Requests that one policy newly fails on, and faults of the endpoint. */
  errors: number;
}

const MAX_SHOWN = 5;

/** It may be given a line more than once, and lines in any order. */
export class Regressions {
  /** Of the latest line. */
  latest = 0;
  /** Some request was refused or failed with no baseline to ask. */
  lacksBaseline = false;
  readonly #build: string;
  readonly #wasRunning: boolean;
  /** By their text. */
  readonly #troubles = new Map<string, DecisionLine>();
  readonly #faults = new Set<string>();
  /** Requests that this build's mutations made unacceptable. */
  readonly #spoiled = new Set<string>();

  /** With `wasRunning`, the build is new only to the clusters that it has a baseline for. */
  constructor(build: string, wasRunning: boolean) {
    this.#build = build;
    this.#wasRunning = wasRunning;
  }

  /** Whether it is a request that the build judged. */
  add(text: string, since: number): boolean {
    const line = parseLine(text);
    if (typeof line === 'string' || Date.parse(line.time) < since) return false;
    this.latest = Math.max(this.latest, Date.parse(line.time));
    if (line.event === 'fault' && (line.build ?? this.#build) === this.#build) this.#faults.add(text);
    if (line.event !== 'decision' || line.build !== this.#build) return false;
    if (line.phase !== 'authorize' && isProbe(line)) return false;
    if (line.phase === 'mutate' && line.baseline?.refusesResult) this.#spoiled.add(requestKey(line));
    const isTrouble = line.verdict === 'denied' || failedIn(line).length > 0;
    if (isTrouble && (line.baseline || !this.#wasRunning)) {
      this.#troubles.set(text, line);
      this.lacksBaseline ||= !line.baseline;
    }
    return true;
  }

  /** A sentence for each kind of trouble that is past its tolerance, and then its first requests. */
  beyond({ denials, errors }: Tolerance, crashes = 0): string[] {
    const refused = new Map<string, DecisionLine[]>();
    const failed = new Map<string, DecisionLine[]>();
    for (const line of this.#troubles.values()) {
      const note = (lines: typeof refused, name: string): number =>
        remembered(lines, name, (): DecisionLine[] => []).push(line);
      for (const name of this.#isNewRefusal(line) ? refusersIn(line) : []) note(refused, name);
      for (const name of failedIn(line)) if (!line.baseline?.failed.includes(name)) note(failed, name);
    }
    const describe = (byName: typeof refused, verb: string, most: number): string[] =>
      [...byName].flatMap(([name, lines]) =>
        lines.length > most
          ? [
              `${name} newly ${verb} ${plural(lines.length, 'request')}`,
              ...lines.slice(0, MAX_SHOWN).map(describeRequest),
            ]
          : [],
      );
    return [
      ...describe(refused, 'refused', denials),
      ...describe(failed, 'failed on', errors),
      ...(this.#faults.size > errors ? [`the endpoint failed on ${plural(this.#faults.size, 'call')}`] : []),
      ...(crashes > errors ? [`${plural(crashes, 'call')} timed out, crashed or had no capacity`] : []),
    ];
  }

  #isNewRefusal(line: DecisionLine): boolean {
    if (line.verdict !== 'denied') return false;
    return line.baseline?.verdict !== 'denied' || (line.phase === 'validate' && this.#spoiled.has(requestKey(line)));
  }
}

function refusersIn(line: DecisionLine): string[] {
  if (line.phase === 'authorize') return [line.authorizer ?? 'an authorizer'];
  const refusing = line.policies.filter(
    ({ violations, action, exception }) => violations && action === 'deny' && !exception,
  );
  return [...new Set(refusing.map(({ name }) => name))];
}

function failedIn(line: DecisionLine): string[] {
  return line.phase === 'authorize'
    ? line.steps.flatMap(({ authorizer, error }) => (error ? authorizer : []))
    : [...new Set(line.policies.flatMap(({ name, outcome }) => (outcome === 'error' ? name : [])))];
}

/** The calls for one request have different ids, and a generated name is whole only in the later ones. */
function requestKey({ cluster, user, operation, group, resource, namespace, name = '' }: AdmissionLine): string {
  return JSON.stringify([cluster, user, operation, group, resource, namespace, name.replace(/-(\w{5})?$/, '')]);
}

function describeRequest(line: DecisionLine): string {
  const verb = line.phase === 'authorize' ? line.verb : line.operation;
  return `  ${line.cluster}: ${verb} ${targetOf(line)}${line.namespace ? ` in ${line.namespace}` : ''} by ${line.user} (id: ${line.uid})`;
}
