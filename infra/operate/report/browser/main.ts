// The fleet page's script. It draws whatever the URL asks for, and every control only changes the URL.

import { coverage } from './coverage.ts';
import { fromColumns, type PageData } from './data.ts';
import { byId, fill } from './dom.ts';
import { drillDown } from './drill-down.ts';
import { exceptions } from './exceptions.ts';
import { filters } from './filters.ts';
import { heatMap } from './heat-map.ts';
import { standing } from './standing.ts';
import { requestTrend, trend } from './trend.ts';
import { chosen, chosenKeys, openedPlace, openPlace, PLACE_KEYS, type View, viewOf } from './view.ts';

const data: PageData = JSON.parse(byId('data').textContent ?? '');
const findings = fromColumns(data.findings);
const dialog = byId('drill-down') as HTMLDialogElement;

let drawn: { choices: string; view: View } | undefined;

function drawFleet(): View {
  const view = viewOf(data, findings);
  const focused = document.activeElement?.id;
  fill(byId('filters'), filters(data, findings));
  fill(byId('standing'), standing(view));
  fill(byId('trend'), trend(view));
  fill(byId('map'), view.clusters.length > 0 && heatMap(view));
  fill(byId('exceptions'), exceptions(view));
  fill(byId('coverage'), coverage(view));
  if (data.log) fill(byId('denials'), view.source === 'scans' && requestTrend(data));
  if (focused) document.getElementById(focused)?.focus();
  return view;
}

function draw(): void {
  // The map is left alone when a cell opens or closes, so that it keeps its scroll and focus.
  const keys = chosenKeys().filter((key) => !PLACE_KEYS.includes(key));
  const choices = JSON.stringify(keys.map((key) => [key, chosen(key)]));
  if (drawn?.choices !== choices) drawn = { choices, view: drawFleet() };
  const place = openedPlace();
  if (place) {
    fill(byId('drill-content'), drillDown(drawn.view, place));
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  } else dialog.close();
}

dialog.addEventListener('close', () => !dialog.open && openedPlace() && openPlace(undefined));
// A click on the backdrop has the dialog itself as its target.
dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close());
addEventListener('popstate', draw);
draw();
