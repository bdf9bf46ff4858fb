// The fleet page: one file that holds its style, its script and its data, and may load nothing else.

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { PACKAGE_ROOT, VERSION } from '../../codegen/own-files.ts';
import { plural } from '../../terminal/words.ts';
import { html, Markup } from './markup.ts';
import { type PageSources, pageData } from './page-data.ts';
import type { Report } from './report.ts';
import { type Cell, formatMinute, formatNumber, type Table, tablesOf, textOf, totalsOf } from './tables.ts';

export function fleetPage(sources: PageSources): string {
  const { report, records, now } = sources;
  const script = bundled('main.ts');
  const digest = createHash('sha256').update(script.source).digest('base64');
  // With no "<" in it, no name can end the element that holds the data.
  const data = new Markup(JSON.stringify(pageData(sources)).replaceAll('<', '\\u003c'));
  const basis = [records.length > 0 && `scans of ${plural(records.length, 'cluster')}`, report && 'the decision log'];
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${digest}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Pratique ${VERSION}">
<title>Pratique report, ${now.toISOString().slice(0, 10)}</title>
<style>${bundled('page.css')}</style>
<header class="top">
<div><h1>Fleet policy report</h1>
<p class="note">${formatMinute(now.toISOString())} UTC, from ${basis.filter(Boolean).join(' and ')}</p></div>
<div id="filters" class="filters" role="search" aria-label="Filters"></div>
</header>
<main>
<noscript><section>The heat map, the findings and the exceptions need JavaScript, which is turned off here.</section></noscript>
<div class="row"><section id="standing" aria-live="polite" hidden></section><section id="trend" hidden></section></div>
<section id="map" hidden></section>
<section id="exceptions" hidden></section>
<section id="coverage" hidden></section>
${report && logPart(report)}
</main>
<dialog id="drill-down" aria-labelledby="drill-title"><div id="drill-content"></div></dialog>
<script id="data" type="application/json">${data}</script>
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

function logPart(report: Report): Markup {
  const tables = tablesOf(report);
  const totals = totalsOf(report).map(([label, count]) => html`<p><b>${formatNumber(count)}</b>${label}</p>`);
  return html`<div class="part"><h2>The decision log</h2>
<p class="note">${formatMinute(report.from)} to ${formatMinute(report.to)} UTC. The filters do not apply to this part.</p></div>
<section><div class="figures">${totals}</div></section>
<section id="denials" hidden></section>
${section(tables.readiness)}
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
