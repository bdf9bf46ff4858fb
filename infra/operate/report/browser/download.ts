import { findingsCsv, requestsCsv } from '../model/csv.ts';
import { element } from './dom.ts';
import type { View } from './view.ts';

export function downloadCsv(view: View): void {
  const isStored = view.source === 'scans';
  const href = URL.createObjectURL(new Blob([isStored ? findingsCsv(view) : requestsCsv(view)], { type: 'text/csv' }));
  const download = `pratique-${isStored ? 'findings' : 'requests'}-${view.data.time.slice(0, 10)}.csv`;
  element('a', { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
