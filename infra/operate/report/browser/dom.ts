// Elements are made only here, and a string becomes a text node, so no name is ever read as HTML.

import { count } from '../model/words.ts';

export type Child = Node | string | false | undefined | readonly Child[];

type Attributes = Record<string, string | number | boolean | undefined>;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) made.setAttribute(name, value === true ? '' : String(value));
  }
  append(made, children);
  return made;
}

function append(parent: Element, child: Child): void {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child) parent.append(child as Node | string);
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

/** Replaces what an element holds. One that is given nothing is hidden. */
export function fill(parent: HTMLElement, ...children: Child[]): void {
  parent.replaceChildren();
  append(parent, children);
  parent.hidden = !parent.hasChildNodes();
}

export function button(label: string, onClick: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const made = element('button', { type: 'button', ...attributes }, label);
  made.addEventListener('click', onClick);
  return made;
}

/** A `div` of a class in the style sheet. */
export function box(name: string, ...children: Child[]): HTMLElement {
  return element('div', { class: name }, children);
}

export function legend(entries: Child): HTMLElement {
  return element('p', { class: 'legend' }, entries);
}

export function note(...children: Child[]): HTMLElement {
  return element('p', { class: 'note' }, children);
}

/** A title, with whatever stands at the other end of its line. */
export function heading(title: string, ...beside: Child[]): HTMLElement {
  return box('heading', element('h2', {}, title), beside);
}

export type Tone = 'done' | 'good' | 'bad' | 'warn' | 'unknown' | 'quiet';

/** The style sheet gives each tone a sign as well as a colour. */
export function badge(tone: Tone, text: string): HTMLElement {
  return element('span', { class: `badge ${tone}` }, text);
}

/** A cell that is a number is aligned as one, and so is its heading. */
export function table(label: string, columns: readonly string[], rows: readonly (Child | number)[][]): HTMLElement {
  const isNumeric = columns.map((_, index) => rows.some((row) => typeof row[index] === 'number'));
  const align = (index: number): Attributes => ({ class: isNumeric[index] && 'number' });
  const head = columns.map((column, index) => element('th', { scope: 'col', ...align(index) }, column));
  const body = rows.map((row) => {
    const cells = row.map((cell, index) => element('td', align(index), typeof cell === 'number' ? count(cell) : cell));
    return element('tr', {}, cells);
  });
  const whole = element('table', {}, element('thead', {}, element('tr', {}, head)), element('tbody', {}, body));
  return element('div', { class: 'scroll', tabindex: 0, role: 'region', 'aria-label': label }, whole);
}

/** Browsers take what lies under a sticky header for visible, and so do not scroll to it when it gets the focus. */
export function reveal(target: Element, scroller: HTMLElement, top: number, left = 0): void {
  scroller.style.scrollPadding = `${top}px 0 0 ${left}px`;
  target.scrollIntoView({ block: 'nearest', inline: 'nearest' });
}

/** Terms and their values. One with no value is left out. */
export function facts(values: Record<string, Child>): HTMLElement {
  const known = Object.entries(values).filter(([, value]) => value);
  return element(
    'dl',
    {},
    known.map(([term, value]) => element('div', {}, element('dt', {}, term), element('dd', {}, value))),
  );
}
