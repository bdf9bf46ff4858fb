/** HTML that `html` wrote. Anything else that is put into a page is text. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = string | number | Markup | undefined | false | readonly Part[];

export function html(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.reduce((page, literal, index) => page + write(parts[index - 1]) + literal));
}

function write(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(write).join('');
  if (part === undefined || part === false) return '';
  return String(part).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}
