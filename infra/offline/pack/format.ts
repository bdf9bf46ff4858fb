// A pack is one JavaScript module: a project's policies, and the `check` of the release that compiled them. So no
// release has to run another's policies. Its first line says what it is, and can be read without running it.

import { messageOf } from '../../../lib/support/errors.ts';
import { importCode } from '../../codegen/import-code.ts';
import { VERSION } from '../../codegen/own-files.ts';
import { UserError } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';

export interface Pack {
  /** Takes the arguments of `check`, prints the result, and gives the exit status. */
  main(args: readonly string[]): Promise<number>;
}

const HEADER = /^\/\/ Pratique pack, build (\w+), made by pratique (\d+\.\d+\.\d+)\S*\r?\n/;

export function headerOf(buildId: string): string {
  return `// Pratique pack, build ${buildId}, made by pratique ${VERSION}\n`;
}

export async function openPack(file: string): Promise<Pack> {
  const refuse = (message: string, help?: string): never => {
    throw new UserError(message, help, { file });
  };
  const code = readText(file);
  const [, build, version = ''] =
    HEADER.exec(code) ?? refuse('is not a pack', '"pratique build --pack FILE" writes one');
  if (version.localeCompare(VERSION, 'en', { numeric: true }) > 0) {
    refuse(
      `was made by pratique ${version}, which is newer than this one, ${VERSION}`,
      `upgrade pratique to ${version}`,
    );
  }
  const damaged = (cause: string): never => refuse(`the pack of build ${build} is damaged: ${cause}`, 'fetch it again');
  const pack = await importCode<Partial<Pack>>('pack', code).catch((error) => damaged(messageOf(error)));
  return typeof pack.main === 'function' ? (pack as Pack) : damaged('it was cut short');
}
