// A rule's `mutate`, for the object of the request.

import { isScalar, parseDocument, visit } from 'yaml';
import { OPS } from '../../../../lib/languages/kyverno/rules/json-patch.ts';
import { type Emit, emitList, emitRecord } from '../../../codegen/module-writer.ts';
import { Diagnostics } from '../../../input/diagnostics.ts';
import { checkSchema } from '../../../input/schema.ts';
import { anyText, having, listOf, when } from '../../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../../input/source.ts';
import { parseDocuments } from '../../../input/yaml.ts';
import { generateJson } from '../../jmespath/generate.ts';
import { HOLE } from '../../jmespath/parse.ts';
import { emitCall } from '../common/index.ts';
import type { RuleBody, RuleCompiler } from './compiler.ts';
import { compileLoop } from './context-entries.ts';
import { CHANGE_LOOP, type Changes, type RuleSpec } from './documents.ts';
import { checked, compileValue, cutHoles, holedCode, loneHole } from './templates.ts';

export function mutateRule(rule: Source<RuleSpec>, compiler: RuleCompiler): RuleBody[] {
  const { mutate } = rule.value;
  if (!mutate || mutate.targets?.length) return [];
  return [
    { phase: 'mutate', emit: compileChanges(rule.child('mutate'), 0, compiler), operations: ['CREATE', 'UPDATE'] },
  ];
}

/** Writes a Change. */
export function compileChanges(source: Source<Changes>, depth: number, compiler: RuleCompiler): Emit {
  const { diagnostics } = compiler;
  const { foreach, patchStrategicMerge, patchesJson6902 } = source.value;
  if (!foreach?.length && patchStrategicMerge !== undefined) {
    return emitCall(
      'rules/strategic-merge.strategicMerge',
      compileValue(source.child('patchStrategicMerge'), diagnostics),
    );
  }
  if (!foreach?.length && patchesJson6902) {
    return emitCall('rules/json-patch.jsonPatch', compileJsonPatch(source.child('patchesJson6902'), diagnostics));
  }
  if (!foreach)
    diagnostics.error(source.at(), 'this changes nothing', 'add patchStrategicMerge, patchesJson6902 or foreach');
  const loops = (foreach ?? []).flatMap((_, i) => {
    const loop = source.child('foreach', i);
    if (!checkSchema<NonNullable<Changes['foreach']>[number]>(loop, CHANGE_LOOP, diagnostics)) return [];
    const { list, order, patchStrategicMerge: merges } = loop.value;
    return emitRecord({
      ...compileLoop(loop, depth, compiler),
      text: list,
      // A merge puts its item first, so going backwards keeps the list's order.
      descending: order ? order === 'Descending' : merges !== undefined,
      change: compileChanges(loop, depth + 1, compiler),
    });
  });
  return emitCall('rules/mutating.foreachChange', emitList(loops));
}

/** An operation, or its `op`, may be a variable. */
const HOLED = { type: 'string', pattern: HOLE.source };
const OPERATIONS = listOf(
  when(HOLED, {}, having({ op: when(HOLED, {}, { enum: OPS }), path: anyText }, { from: anyText })),
);

/** The YAML is read once, with holes, so that no value can add to the patch. */
function compileJsonPatch(source: Source<string>, diagnostics: Diagnostics): Emit | undefined {
  const { text, holes } = cutHoles(source.value.replaceAll('\\$(', '$('));
  if (loneHole(text.trim()) !== undefined) {
    return checked(source, diagnostics, (module) => {
      const written = holedCode({ text: text.trim(), holes }, module, text !== text.trim());
      return `(s)=>${emitCall('rules/computed-patch.operationsIn', () => written)(module)}`;
    });
  }
  const faults = new Diagnostics();
  const [document] = parseDocuments(text, 'patchesJson6902', faults);
  for (const { message } of faults.all) diagnostics.error(source.at(), `patchesJson6902 is ${message}`);
  const operations = sourceOf(document?.value ?? [], () => source.at());
  if (!checkSchema(operations, OPERATIONS, diagnostics, 'patchesJson6902')) return undefined;
  const unquoted = new Set<unknown>();
  visit(parseDocument(text), (key, node) => {
    if (key !== 'key' && isScalar(node) && node.type === 'PLAIN' && HOLE.test(String(node.value)))
      unquoted.add(node.value);
  });
  return checked(source, diagnostics, (module) => {
    const write = (part: string): string => {
      const code = holedCode({ text: part, holes }, module, true);
      return unquoted.has(part) ? emitCall('rules/json-patch.asPlainScalar', () => code)(module) : code;
    };
    return `(s)=>${generateJson(operations.value, module, write)}`;
  });
}
