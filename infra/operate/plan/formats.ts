import { truncate } from '../../../lib/admission/messages.ts';
import { stringifyJson } from '../../../lib/json/json.ts';
import { paint, printable } from '../../terminal/output.ts';
import type { Plan } from './plan.ts';
import { conclusionsOf, type Item, sectionsOf } from './sections.ts';

/** GitHub takes a comment of 65,536 characters. */
const MAX_MARKDOWN_LENGTH = 50_000;
const MAX_DETAILS = 5;
const MAX_LINE_LENGTH = 600;

export const PLAN_FORMATS = { text: asText, json: (plan: Plan): string => stringifyJson(plan), markdown: asMarkdown };

function asText(plan: Plan): string {
  const sections = sectionsOf(plan).flatMap(({ title, isBad, groups }) =>
    groups.flatMap(({ clusters, items }) => [
      paint(isBad ? 'red' : 'bold', `${title}, in ${clusters}:`),
      ...items.flatMap(({ subject, details }) => [
        `  ${printable(subject)}`,
        ...details.map((line) => `    ${printable(line)}`),
      ]),
      '',
    ]),
  );
  return [...sections, ...conclusionsOf(plan)].join('\n');
}

function asMarkdown(plan: Plan): string {
  const lines = [
    `## Pratique plan against ${code(plan.against)}`,
    '',
    ...conclusionsOf(plan).map((line) => `- ${line.replaceAll('_', '\\_')}`),
  ];
  let room = MAX_MARKDOWN_LENGTH;
  let omitted = 0;
  for (const { title, groups } of sectionsOf(plan)) {
    lines.push('', `### ${title}`);
    for (const { clusters, items } of groups) {
      const heading = ['', `In ${clusters.replaceAll('_', '\\_')}:`, ''];
      for (const [index, item] of items.entries()) {
        const text = [...(index === 0 ? heading : []), ...bullets(item)].join('\n');
        room -= text.length;
        if (room < 0) omitted++;
        else lines.push(text);
      }
    }
  }
  return [
    ...lines,
    ...(omitted > 0 ? ['', `${omitted} more are left out. \`pratique plan\` lists them all.`] : []),
  ].join('\n');
}

function bullets({ subject, details }: Item): string[] {
  const more = details.length > MAX_DETAILS ? [`  - and ${details.length - MAX_DETAILS} more`] : [];
  return [`- ${code(subject)}`, ...details.slice(0, MAX_DETAILS).map((line) => `  - ${code(line)}`), ...more];
}

/** Users' text as a code span, in which it can make no link, mention or HTML. */
function code(text: string): string {
  const line = truncate(printable(text), MAX_LINE_LENGTH);
  const fence = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}
