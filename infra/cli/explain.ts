import { UserError } from '../input/diagnostics.ts';
import { explanation } from '../operate/report/explanation.ts';
import type { DecisionLine, FailureLine } from '../operate/report/lines.ts';
import type { Command } from './command.ts';
import { projectDirOf } from './command.ts';
import { type LogOptions, readLog, withLogOptions } from './log-options.ts';

interface Options extends LogOptions {
  output: 'text' | 'json';
}

/** The API server's ids are unique. Only hand-made reviews repeat one. */
const MAX_SHOWN = 20;

export function register(program: Command): void {
  withLogOptions(
    program
      .command('explain')
      .description('show one decision from the log, policy by policy')
      .argument('<uid>', 'the id that ends a denial'),
  )
    .outputs('text', 'json')
    .examples(
      'pratique explain 705ab4f5-6393-11e8-b7cc-42010a800002 --cloudwatch',
      'pratique explain 705ab4f5-6393-11e8-b7cc-42010a800002 -f decisions.log',
    )
    .action(explain);
}

async function explain(typed: string, paths: string[], options: Options, command: Command): Promise<void> {
  // As it may be copied from a denial, with its label and brackets.
  const [, uid] = /^\s*\(?(?:id: *)?([-\w.]+)\)?\s*$/.exec(typed) ?? [];
  if (!uid) throw new UserError(`${JSON.stringify(typed)} is not the id of a decision`, 'a denial ends in "(id: ...)"');
  const found: DecisionLine[] = [];
  const keep = (line: DecisionLine | FailureLine): void => {
    if (line.event === 'decision' && line.uid === uid && found.push(line) > MAX_SHOWN) found.shift();
  };
  await readLog(paths, { ...options, project: projectDirOf(command) }, keep, uid);
  if (found.length === 0) {
    const help = options.cloudwatch
      ? 'a new line can take some seconds to arrive; for an old one, widen --since'
      : undefined;
    throw new UserError(`no decision in this log has the id ${uid}`, help);
  }
  console.log(
    options.output === 'json' ? JSON.stringify({ decisions: found }, null, 2) : found.map(explanation).join('\n\n'),
  );
}
