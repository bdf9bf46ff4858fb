import { join } from 'node:path';
import { type Document, isAlias, isMap, isSeq, parseDocument, type YAMLMap, type YAMLSeq } from 'yaml';
import type { Credential } from '../../lib/fleet/definition.ts';
import { UserError } from '../input/diagnostics.ts';
import { readText } from '../input/files.ts';
import { replaceFile } from '../input/replace-file.ts';
import { fleetFileName } from './fleet-file.ts';
import type { ClusterEntry, PolicyEntry } from './fleet-schema.ts';

/** Edits a checked fleet file through its syntax tree, so that comments survive. */
export class FleetEditor {
  readonly #path: string;
  readonly #text: string;
  readonly #document: Document;

  constructor(projectDir: string) {
    this.#path = join(projectDir, fleetFileName(projectDir));
    this.#text = readText(this.#path);
    this.#document = parseDocument(this.#text, { merge: true, intAsBigInt: true });
  }

  addCluster(cluster: ClusterEntry): void {
    const clusters = this.#clusters();
    if (clusters.items.length === 0) clusters.flow = false;
    clusters.add(this.#document.createNode(cluster));
  }

  /** `index` is the cluster's place in the file. `current` is what it has now, through an anchor or not. */
  addCredential(index: number, current: readonly Credential[], credential: Credential): void {
    this.#credentials(index, current).add(this.#document.createNode(credential));
  }

  keepCredentials(index: number, current: readonly Credential[], kept: readonly Credential[]): void {
    const credentials = this.#credentials(index, current);
    credentials.items = credentials.items.filter((_, position) => kept.includes(current[position] as Credential));
  }

  addPolicy(entry: PolicyEntry): void {
    const node = this.#document.createNode(entry, { aliasDuplicateObjects: false });
    const clusters = node.get('clusters', true);
    if (isSeq(clusters)) clusters.flow = true;
    const policies = this.#document.get('policies', true);
    if (isAlias(policies))
      throw new UserError('cannot edit "policies" where it comes from an anchor', 'write the list in place');
    if (isSeq(policies) && policies.items.length > 0) policies.add(node);
    else this.#document.set('policies', this.#document.createNode([node]));
  }

  /** Removes every entry of this name. */
  removePolicy(name: string): void {
    const policies = this.#document.get('policies', true);
    if (isSeq(policies)) policies.items = policies.items.filter((item) => !isMap(item) || item.get('name') !== name);
  }

  save(): void {
    const indentSeq = !/^clusters:.*\r?\n(?:\s*#.*\r?\n|\s*\n)*-/m.test(this.#text);
    const text = this.#document.toString({ lineWidth: 0, indentSeq });
    replaceFile(this.#path, this.#text.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text);
  }

  #clusters(): YAMLSeq {
    const clusters = this.#document.get('clusters', true);
    if (!isSeq(clusters))
      throw new UserError('cannot edit "clusters" where it comes from an anchor', 'write the list in place');
    return clusters;
  }

  /** `edited` names what is about to change in it. */
  #cluster(index: number, edited: string): YAMLMap {
    const cluster = this.#clusters().items[index];
    if (isMap(cluster) && !cluster.anchor) return cluster;
    const help = 'share single values between clusters, and not a whole entry';
    throw new UserError(`this cluster is a YAML anchor, so other clusters would get its ${edited} too`, help);
  }

  #credentials(index: number, current: readonly Credential[]): YAMLSeq {
    const cluster = this.#cluster(index, 'credential');
    const own = cluster.get('credentials', true);
    if (isSeq(own) && !isAlias(own) && !own.anchor && own.items.length > 0) return own;
    const list = this.#document.createNode(current) as YAMLSeq;
    cluster.set('credentials', list);
    return list;
  }
}
