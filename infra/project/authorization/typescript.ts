import { ACCESS_REVIEWS } from '../../../lib/cluster/scoped.ts';
import type { AuthorizerDefinition, DefinedAuthorizer } from '../../../lib/policy/define-authorizer.ts';
import { didYouMean } from '../../input/diagnostics.ts';
import { checkSchema } from '../../input/schema.ts';
import { listOf, mapping, stateNeed, text } from '../../input/schema-parts.ts';
import { sourceOf } from '../../input/source.ts';
import { clustersWithoutState, type LoadContext, type Mode } from './mode.ts';

const definitionSchema = mapping(
  {
    name: text,
    description: text,
    reads: listOf(stateNeed),
    failurePolicy: { enum: ['NoOpinion', 'Deny'] },
    authorize: {},
  },
  ['name', 'authorize'],
);

export const typescriptMode: Mode<{ name: string }> = {
  required: ['name'],
  canDeny: true,
  load(entry, context) {
    const { custom, diagnostics } = context;
    const { name } = entry.value;
    const [found, twin] = custom.filter((authorizer) => authorizer.name === name);
    if (!found) {
      const names = custom.map((authorizer) => authorizer.name);
      const help = didYouMean(name, names) ?? 'export a defineAuthorizer from a file under policies/';
      diagnostics.error(entry.at('name'), `no authorizer named "${name}"`, help);
      return undefined;
    }
    if (twin) diagnostics.error(twin.at, `${found.at.file} also defines an authorizer named "${name}"`);
    const { definition, reads = [] } = found.value as DefinedAuthorizer;
    const source = sourceOf(definition, () => found.at);
    if (!checkSchema(source, definitionSchema, diagnostics)) return undefined;
    if (typeof (definition as AuthorizerDefinition).authorize !== 'function')
      diagnostics.error(found.at, 'authorize must be a function');
    if (reads.some(({ kind }) => kind === ACCESS_REVIEWS.kind)) {
      diagnostics.error(
        found.at,
        'an authorizer cannot use checkAccess: the cluster would ask it the same question again',
      );
    }
    const stateless = clustersWithoutState(context);
    if (reads.length > 0 && stateless) {
      diagnostics.error(entry.at(), `"${name}" reads cluster state, and there is no "state" for ${stateless}`);
    }
    return { emit: found.emit, reads };
  },
};

export function warnOfUnplaced(
  entries: readonly { type: string; name?: string }[],
  { custom, diagnostics }: LoadContext,
): void {
  for (const { name, at } of custom) {
    if (entries.some((entry) => entry.type === 'TypeScript' && entry.name === name)) continue;
    diagnostics.warn(
      at,
      `the authorizer "${name}" is never asked`,
      `add { type: TypeScript, name: ${name} } to "authorizers"`,
    );
  }
}
