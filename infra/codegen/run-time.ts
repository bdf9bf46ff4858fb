// Generated code calls the run time by name. These types check the names, and load none of it.

import type { RunTime } from './run-time.generated.ts';

export type FileIn<Folder extends string, Path = keyof RunTime> = Path extends `${Folder}/${infer File}` ? File : never;

export type ExportOf<Module> = Module extends keyof RunTime ? keyof RunTime[Module] & string : never;

/** What a table of functions must also be. Where the module lacks one of the names, the error shows which. */
export type Exporting<Module, Names> = [Exclude<Names, ExportOf<Module>>] extends [never]
  ? unknown
  : { module: Module; lacks: Exclude<Names, ExportOf<Module>> };

/** The parts of a text between its spaces and line breaks. */
export type Words<Text extends string, Found = never> = Text extends `${infer Word} ${infer Rest}`
  ? Words<Rest, Found | (Word extends `${infer Last}\n` ? Last : Word)>
  : Found | Text;

type Joined<Name, Mark extends string> = Name extends `${infer Head}${Mark}${infer Rest}`
  ? `${Head}${Capitalize<Joined<Rest, Mark> & string>}`
  : Name;

export type CamelCase<Name> = Joined<Joined<Name, '.'>, '_'>;

export function camelCase(name: string): string {
  return name.replace(/[._](.)/g, (_, letter: string) => letter.toUpperCase());
}

/** Lines of a table, for each of some words. Their types keep the text, so that the names in it can be checked. */
export function each<Text extends string, Line extends string>(
  words: Text,
  declare: (word: Words<Text>) => Line | readonly Line[],
): Line[] {
  return (words.split(' ') as Words<Text>[]).flatMap(declare);
}
