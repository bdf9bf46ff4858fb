// A scope is the part of a webhook's URL that tells the endpoint which entry is calling:
//
//   s3.<digest of the cluster's layout>.<index of the entry>.<digest of its namespace selector, or 0>
//
// Clusters keep their URLs across releases, so a format never changes, and a new one gets a new prefix.

export interface Scope {
  /** Absent in the formats of earlier releases. */
  layout?: string;
  /** '' for none. */
  selector: string;
  /** Among the entries of its phase. */
  index?: number;
  /** In place of `index`: how many policies the entries before it have. */
  offset?: number;
}

export function isScope(segment: string): boolean {
  return /^s\d+\./.test(segment);
}

/** Such entries only send hints, and stand for no policy. */
export function isHintScope(text: string): boolean {
  return text.startsWith('s0.');
}

export function writeScope(layout: string, index: number, selector: string): string {
  return `s3.${layout}.${index}.${selector || 0}`;
}

/** Undefined for a text that this release cannot read. */
export function readScope(text: string): Scope | undefined {
  const [, layout, index, selector = ''] = /^s3\.(\w+)\.(\d+)\.(?:0|(\w{6}))$/.exec(text) ?? [];
  if (layout) return { layout, index: Number(index), selector };
  // A long scope of the earlier formats goes on in further segments.
  const [format, ...fields] = text.replace(/\/s[12]\./g, '').split('.');
  return format === 's1' ? readS1(fields) : format === 's2' ? readS2(fields) : undefined;
}

/** A digest of the plan, the entry's index, and then every entry, each of which starts with its selector. */
function readS1([, index, ...entries]: string[]): Scope | undefined {
  const found = /^(?:0|(\w{6}))-./.exec(entries[Number(index)] ?? '');
  return found ? { index: Number(index), selector: found[1] ?? '' } : undefined;
}

/** Each field is a letter and its value. `d` and `w` list the entry's policies. */
function readS2(fields: string[]): Scope | undefined {
  const { d, w, n = '', o = 0 } = Object.fromEntries(fields.map((field) => [field[0], field.slice(1)]));
  return d || w ? { offset: Number(o), selector: n } : undefined;
}
