// A stack's template remembers what its clusters' configurations depend on, so that the next deploy can tell whether
// its edit is safe until they are applied again.

import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { type Diagnostic, UserError } from '../../input/diagnostics.ts';
import { instantiate } from '../../project/instantiate.ts';
import type { Project } from '../../project/project.ts';
import { firstFew } from '../../terminal/words.ts';
import { type Layout, layoutOf } from '../edits/layout.ts';
import { describeEdit, type UnsafeEdit, unsafeEdits, unsafeUnderS1 } from '../edits/unsafe-edits.ts';
import { readStack, type StackAddress } from './deployed-stack.ts';
import type { Template } from './template.ts';

export const ALLOW_UNSAFE_EDITS = 'PRATIQUE_ALLOW_UNSAFE_EDITS';

const KEY = 'PratiqueLayouts';

/** Many clusters share one layout, so each is kept once, with their names. */
type Layouts = { clusters: string[]; layout: Layout }[];

async function layoutsOf(project: Project): Promise<Layouts> {
  const { fleet } = await instantiate(project);
  const byText = new Map<string, Layouts[number]>();
  for (const cluster of fleet.definition.clusters) {
    const layout = layoutOf(project, fleet, cluster);
    const text = JSON.stringify(layout);
    byText.set(text, { layout, clusters: [...(byText.get(text)?.clusters ?? []), cluster.name] });
  }
  return [...byText.values()];
}

export async function recordLayouts(template: Template, project: Project): Promise<void> {
  const packed = brotliCompressSync(JSON.stringify(await layoutsOf(project)), {
    params: { [constants.BROTLI_PARAM_QUALITY]: 6 },
  });
  template.Metadata = { ...template.Metadata, [KEY]: packed.toString('base64') };
}

/**
 * Compares the project with the stack as it is deployed, which is taken to be what the clusters have applied.
 * Gives the warnings, and throws for a grave edit unless the environment allows it.
 */
export async function checkEdits(project: Project, stack: StackAddress): Promise<Diagnostic[]> {
  let deployed: Pick<Template, 'Metadata'> | undefined;
  try {
    deployed = (await readStack(stack))?.template;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [{ severity: 'warning', message: `${error.diagnostics[0]?.message}, so this edit is not checked` }];
  }
  if (!deployed) return [];
  const found = editsSince(deployed, await layoutsOf(project));
  const isAllowed = Boolean(process.env[ALLOW_UNSAFE_EDITS]);
  const diagnostics = [...found.values()].map(({ edit, clusters }): Diagnostic => {
    const message = `in ${firstFew(clusters)}, ${describeEdit(edit)}`;
    return edit.isGrave && !isAllowed
      ? {
          severity: 'error',
          message,
          help: `nothing was deployed; to deploy this edit in one step, set ${ALLOW_UNSAFE_EDITS}=1`,
        }
      : { severity: 'warning', message };
  });
  if (diagnostics.some(({ severity }) => severity === 'error')) throw new UserError(diagnostics);
  return diagnostics;
}

/** By message. A template with no layouts is from the release that wrote `s1.` URLs. */
function editsSince(
  { Metadata }: Pick<Template, 'Metadata'>,
  layouts: Layouts,
): Map<string, { edit: UnsafeEdit; clusters: string[] }> {
  const packed = Metadata?.[KEY];
  const earlier: Layouts | undefined =
    typeof packed === 'string' ? JSON.parse(brotliDecompressSync(Buffer.from(packed, 'base64')).toString()) : undefined;
  const found = new Map<string, { edit: UnsafeEdit; clusters: string[] }>();
  for (const { layout, clusters: all } of layouts) {
    for (const before of earlier ?? [{ clusters: all, layout: undefined }]) {
      const clusters = all.filter((name) => before.clusters.includes(name));
      if (clusters.length === 0) continue;
      for (const edit of before.layout ? unsafeEdits(before.layout, layout) : unsafeUnderS1(layout)) {
        found.set(edit.message, { edit, clusters: [...(found.get(edit.message)?.clusters ?? []), ...clusters] });
      }
    }
  }
  return found;
}
