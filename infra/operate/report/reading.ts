// One reading of the scans and the log, from which a report is made for each audience.

import { isProbe } from '../../../lib/admission/probe.ts';
import type { ScanRecord } from '../../../lib/background/scan-record.ts';
import { matchesGlob } from '../../../lib/support/glob.ts';
import { homeOf } from '../../offline/proposal.ts';
import type { Project } from '../../project/project.ts';
import {
  type Audience,
  audienceOfPatterns,
  audiencesOfLabel,
  type NamespaceLabels,
  namespaceLabelsOf,
} from './audience.ts';
import type { DecisionLine, FailureLine } from './lines.ts';
import type { ReportData } from './model/data.ts';
import { rulesOf } from './project-rules.ts';
import { reportData } from './report-data.ts';
import { type ClusterCalls, noteCall, Tally } from './tally.ts';

export interface ReadingSettings {
  project?: Project;
  records: readonly ScanRecord[];
  /** A cluster that was asked for by name is reported on, even if the fleet file no longer has it. */
  cluster?: string;
  /** Patterns of the only namespaces to report on. */
  namespaces?: readonly string[];
  /** The key of a namespace label, each of whose values gets a report. */
  splitBy?: string;
  since?: number;
  now: Date;
}

export class Reading {
  /** Clusters that the records or the log name, and the fleet file no longer does. */
  readonly departed = new Set<string>();
  /** One for each value of `splitBy`, or else only one. */
  readonly parts: readonly { name: string; audience?: Audience; tally: Tally }[];
  readonly #settings: ReadingSettings;
  readonly #members: ReadonlySet<string | undefined> | undefined;
  readonly #records: readonly ScanRecord[];
  readonly #namespaceLabels: NamespaceLabels;
  readonly #probed = new Set<string>();
  #calls: Map<string, ClusterCalls> | undefined;

  constructor(settings: ReadingSettings) {
    const { project, records, cluster, namespaces, splitBy, now } = settings;
    this.#settings = settings;
    this.#members = project && new Set([cluster, ...project.fleet.value.clusters.map(({ name }) => name)]);
    this.#records = records.filter((record) => this.#isMember(record.cluster));
    const labels = namespaceLabelsOf(this.#records, project);
    this.#namespaceLabels = labels;
    const audiences: Iterable<[string, Audience | undefined]> =
      splitBy === undefined
        ? [['', namespaces && audienceOfPatterns(namespaces, labels)]]
        : audiencesOfLabel(splitBy, labels);
    const rules = rulesOf(project, now);
    this.parts = [...audiences].map(([name, audience]) => ({ name, audience, tally: new Tally(rules) }));
  }

  add(line: DecisionLine | FailureLine): void {
    if (line.event !== 'decision') {
      for (const { audience, tally } of this.parts) if (!audience) tally.add(line);
      return;
    }
    // What `doctor` makes up says nothing of the cluster's own writes.
    if (!this.#isMember(line.cluster)) return;
    if (line.phase !== 'authorize' && isProbe(line)) {
      if (line.phase === 'validate' && !line.drift) this.#probed.add(line.cluster);
      return;
    }
    this.expectLog();
    if (line.phase !== 'authorize') noteCall(this.#calls as Map<string, ClusterCalls>, line);
    this.parts.find(({ audience }) => audience?.includes(line.cluster, line.namespace) ?? true)?.tally.add(line);
  }

  /** From here on, a cluster that the log does not show is in doubt, even if it shows none at all. */
  expectLog(): void {
    this.#calls ??= new Map();
  }

  /** A misspelt namespace would get a report with nothing against it. */
  unknownPatterns(): string[] {
    const { namespaces = [] } = this.#settings;
    if (namespaces.length === 0) return [];
    const known = new Set([
      ...[...this.#namespaceLabels.values()].flatMap((labels) => [...labels.keys()]),
      ...this.#records.flatMap(({ findings }) => findings.map(({ workload }) => homeOf(workload))),
      ...this.parts.flatMap(({ tally }) => tally.requests.list().map(({ namespace }) => namespace)),
    ]);
    return namespaces.filter((pattern) => ![...known].some((name) => name && matchesGlob(pattern, name)));
  }

  dataOf({ audience, tally }: Reading['parts'][number]): ReportData {
    const { project, since, now } = this.#settings;
    return reportData({
      tally,
      calls: this.#calls,
      probed: this.#probed,
      records: this.#records,
      namespaceLabels: this.#namespaceLabels,
      departed: audience ? [] : [...this.departed],
      project,
      audience,
      since,
      now,
    });
  }

  #isMember(cluster: string): boolean {
    if (this.#members?.has(cluster) ?? true) return true;
    this.departed.add(cluster);
    return false;
  }
}
