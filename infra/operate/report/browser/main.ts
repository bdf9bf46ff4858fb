// The fleet page's script. It draws whatever the URL asks for, and every control only changes the URL.

import { fromPageData } from '../model/columns.ts';
import { coverage } from './coverage.ts';
import { byId, fill, reveal } from './dom.ts';
import { drillDown } from './drill-down.ts';
import { exceptions } from './exceptions.ts';
import { filters } from './filters.ts';
import { heatMap, heatMapOnPaper } from './heat-map.ts';
import { readiness } from './readiness.ts';
import { standing } from './standing.ts';
import { requestTrend, trend } from './trend.ts';
import { chosen, chosenKeys, closePlace, openedPlace, PLACE_KEYS, viewOf } from './view.ts';

const data = fromPageData(JSON.parse(byId('data').textContent ?? ''));
const dialog = byId('drill-down') as HTMLDialogElement;
const paper = matchMedia('print');

let drawn: string | undefined;
let isOnPaper = paper.matches;

function drawFleet(): void {
  const view = viewOf(data);
  const focused = document.activeElement?.id;
  fill(byId('filters'), filters(data));
  fill(byId('readiness'), readiness(view));
  fill(byId('standing'), standing(view));
  fill(byId('trend'), trend(view));
  fill(byId('map'), heatMap(view));
  fill(byId('denials'), view.source === 'scans' && requestTrend(view));
  fill(byId('exceptions'), exceptions(view));
  fill(byId('coverage'), coverage(view));
  if (focused) document.getElementById(focused)?.focus();
}

function draw(): void {
  // The map is left alone when a cell opens or closes, so that it keeps its scroll and focus.
  const keys = chosenKeys().filter((key) => !PLACE_KEYS.includes(key));
  const choices = JSON.stringify(keys.map((key) => [key, chosen(key)]));
  if (drawn !== choices) drawFleet();
  drawn = choices;
  fill(byId('map-on-paper'), isOnPaper && heatMapOnPaper(viewOf(data)));
  const place = openedPlace();
  if (place) {
    fill(
      byId('drill-content'),
      drillDown(viewOf(data, place), () => dialog.close(), isOnPaper),
    );
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  } else dialog.close();
}

function moveTo(onPaper: boolean): void {
  if (onPaper === isOnPaper) return;
  isOnPaper = onPaper;
  draw();
}

dialog.addEventListener('close', () => !dialog.open && openedPlace() && closePlace());
dialog.addEventListener('focusin', ({ target }) => {
  const header = dialog.querySelector('header') as HTMLElement;
  const focused = target as Element;
  if (focused.matches(':focus-visible') && !header.contains(focused)) reveal(focused, dialog, header.offsetHeight + 8);
});
// A click on the backdrop has the dialog itself as its target.
dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close());
addEventListener('popstate', draw);
// Browsers differ in which of these they send, and when.
addEventListener('beforeprint', () => moveTo(true));
addEventListener('afterprint', () => moveTo(false));
paper.addEventListener('change', () => moveTo(paper.matches));
draw();
