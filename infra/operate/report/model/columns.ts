// The form in which a page holds its data. A fleet's findings and requests repeat most of their text.

import type { ReportData, RequestGroup, StoredFinding } from './data.ts';

/** Rows, with each distinct value of a key written once. */
interface Columns<T> {
  length: number;
  columns: { key: keyof T; values: unknown[]; indexes: number[] }[];
}

export type PageData = Omit<ReportData, 'findings' | 'requests'> & {
  findings: Columns<StoredFinding>;
  requests: Columns<RequestGroup>;
};

export function toPageData(data: ReportData): PageData {
  return { ...data, findings: toColumns(data.findings), requests: toColumns(data.requests) };
}

export function fromPageData(data: PageData): ReportData {
  return { ...data, findings: fromColumns(data.findings), requests: fromColumns(data.requests) };
}

function toColumns<T extends object>(rows: readonly T[]): Columns<T> {
  const keys = new Set<keyof T>();
  for (const row of rows) for (const key in row) keys.add(key);
  const columns = [...keys].map((key) => {
    const values: unknown[] = [];
    const known = new Map<string, number>();
    const indexes = rows.map(({ [key]: value }) => {
      if (value === undefined) return -1;
      const text = JSON.stringify(value);
      if (!known.has(text)) known.set(text, values.push(value) - 1);
      return known.get(text) as number;
    });
    return { key, values, indexes };
  });
  return { length: rows.length, columns };
}

function fromColumns<T>({ length, columns }: Columns<T>): T[] {
  return Array.from({ length }, (_, index) => {
    const row = {} as Record<keyof T, unknown>;
    for (const { key, values, indexes } of columns) row[key] = values[indexes[index] as number];
    return row as T;
  });
}
