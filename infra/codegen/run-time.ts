// Generated code calls the run time by name. These types check the names, and load none of it.

/** The modules that generated code may import, by their paths. A language adds its own in its `run-time.ts`. */
export interface RunTime {
  'functions/eks': typeof import('../../functions/eks.ts');
  'functions/registries': typeof import('../../functions/registries.ts');
  'functions/secrets': typeof import('../../functions/secrets.ts');
  'lib/admission/preview': typeof import('../../lib/admission/preview.ts');
  'lib/authorization/abac': typeof import('../../lib/authorization/abac.ts');
  'lib/authorization/always': typeof import('../../lib/authorization/always.ts');
  'lib/authorization/deny': typeof import('../../lib/authorization/deny.ts');
  'lib/authorization/node': typeof import('../../lib/authorization/node.ts');
  'lib/authorization/rbac': typeof import('../../lib/authorization/rbac.ts');
  'lib/authorization/webhook': typeof import('../../lib/authorization/webhook.ts');
  'lib/background/scheduled-scan': typeof import('../../lib/background/scheduled-scan.ts');
  'lib/cluster/client': typeof import('../../lib/cluster/client.ts');
  'lib/cluster/live': typeof import('../../lib/cluster/live.ts');
  'lib/cluster/snapshot': typeof import('../../lib/cluster/snapshot.ts');
  'lib/fleet/fleet': typeof import('../../lib/fleet/fleet.ts');
  'lib/http/client': typeof import('../../lib/http/client.ts');
  'lib/images/evidence': typeof import('../../lib/images/evidence.ts');
  'lib/images/live': typeof import('../../lib/images/live.ts');
  'lib/json/json': typeof import('../../lib/json/json.ts');
  'lib/kubernetes/registry/index': typeof import('../../lib/kubernetes/registry/index.ts');
  'lib/languages/native/apply-configuration': typeof import('../../lib/languages/native/apply-configuration.ts');
  'lib/languages/native/json-patch': typeof import('../../lib/languages/native/json-patch.ts');
  'lib/languages/native/mutating': typeof import('../../lib/languages/native/mutating.ts');
  'lib/languages/native/validating': typeof import('../../lib/languages/native/validating.ts');
  'lib/policies/verify-images': typeof import('../../lib/policies/verify-images.ts');
  'lib/policy/with-images': typeof import('../../lib/policy/with-images.ts');
  'lib/support/remembered': typeof import('../../lib/support/remembered.ts');
}

/** The modules of one folder, by their paths from there, as entries of RunTime. */
export type Under<Folder extends string, Modules> = {
  [File in keyof Modules & string as `${Folder}/${File}`]: Modules[File];
};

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
