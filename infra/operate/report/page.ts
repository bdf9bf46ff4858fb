// The fleet page: one file that holds its style, its script and its data, and may load nothing else.

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { once } from '../../../lib/support/remembered.ts';
import { PACKAGE_ROOT, VERSION } from '../../codegen/own-files.ts';
import { html, Markup } from './markup.ts';
import { toPageData } from './model/columns.ts';
import type { ReportData } from './model/data.ts';
import { count, formatMinute } from './model/words.ts';
import type { Report } from './report.ts';
import { type Cell, type Table, tablesOf, textOf, totalsOf } from './tables.ts';

const assets = once(() => ({ script: bundled('main.ts'), style: bundled('page.css') }));

export function fleetPage(data: ReportData, report: Report): string {
  const { script, style } = assets();
  const digest = createHash('sha256').update(script.source).digest('base64');
  // With no "<" in it, no name can end the element that holds the data.
  const json = new Markup(JSON.stringify(toPageData(data)).replaceAll('<', '\\u003c'));
  const scanned = data.clusters.filter(({ scan }) => scan.time).length;
  const basis = [data.hasScans && `scans of ${count(scanned, 'cluster')}`, data.log && 'the decision log'];
  const title = data.audience ? `Policy report for ${data.audience}` : 'Fleet policy report';
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${digest}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Pratique ${VERSION}">
<title>${title}, ${data.time.slice(0, 10)}</title>
<style>${style}</style>
<header class="top">
<div><h1>${title}</h1>
<p class="note">${formatMinute(data.time)} UTC, from ${basis.filter(Boolean).join(' and ')}</p></div>
<div id="filters" class="filters" role="search" aria-label="Filters"></div>
</header>
<main>
<noscript><section>The heat map, the findings and the exceptions need JavaScript, which is turned off here.</section>${section(tablesOf(report).readiness)}</noscript>
<section id="readiness" aria-live="polite" hidden></section>
<div class="row"><section id="standing" hidden></section><section id="trend" hidden></section></div>
<section id="map" hidden></section>
<section id="map-on-paper" hidden></section>
<section id="denials" hidden></section>
<section id="exceptions" hidden></section>
<section id="coverage" hidden></section>
${logPart(report)}
</main>
<dialog id="drill-down" aria-labelledby="drill-title"><div id="drill-content"></div></dialog>
<script id="data" type="application/json">${json}</script>
<script>${script}</script>
</html>
`.source;
}

/** The browser's files are published as source, since they are checked against the DOM's types and not Node's. */
function bundled(file: string): Markup {
  const entryPoints = [join(PACKAGE_ROOT, 'infra/operate/report/browser', file)];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, minify: true, write: false, format: 'iife' });
  return new Markup(outputFiles.map(({ text }) => text).join(''));
}

function logPart(report: Report): Markup | undefined {
  if (!report.from || !report.to) return undefined;
  const tables = tablesOf(report);
  const totals = totalsOf(report).map(([label, total]) => html`<p><b>${count(total)}</b>${label}</p>`);
  return html`<div class="part"><h2>The decision log</h2>
<p class="note">${formatMinute(report.from)} to ${formatMinute(report.to)} UTC. The filters do not apply to this part.</p></div>
<section><div class="figures">${totals}</div></section>
<div class="row">${tables.offenders.map(section)}</div>
${section(tables.latency)}`;
}

function section({ title, columns, rows, note }: Table): Markup {
  const align = (index: number): string | false => typeof rows[0]?.[index] === 'number' && 'number';
  const content = (cell: Cell): Markup | string =>
    typeof cell === 'object' && cell.tone ? html`<span class="badge ${cell.tone}">${cell.text}</span>` : textOf(cell);
  const head = columns.map((column, index) => html`<th scope="col" class="${align(index)}">${column}</th>`);
  const body = rows.map(
    (row) => html`<tr>${row.map((cell, index) => html`<td class="${align(index)}">${content(cell)}</td>`)}</tr>\n`,
  );
  return html`<section><div class="heading"><h2>${title}</h2></div>
<div class="scroll" tabindex="0" role="region" aria-label="${title}"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>
${note && html`<p class="note">${note}</p>`}</section>`;
}
