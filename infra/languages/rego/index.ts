// Compiles Rego that stands in a user's YAML, and reports its faults at their lines there.

import { remembered } from '../../../lib/support/remembered.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import { formatPosition, type Position } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import type { LoadContext } from '../language.ts';
import { BUILT_INS } from './built-ins.ts';
import { generate } from './generate.ts';
import { OpaMissing, OpaRefusal, type PlanRequest, planOf } from './opa.ts';
import { allStatements, type Location, type Plan } from './plan.ts';

interface CompiledRego {
  plan: Plan;
  /** Writes the Program. */
  emit: Emit;
  positionOf(at: Location): Position;
}

const GET_OPA =
  'install OPA 1.0 or later: "brew install opa", "conda install -c conda-forge opa", or see https://www.openpolicyagent.org/docs#1-download-opa. Only the build needs it';

const NO_CALLS =
  'a policy makes no calls of its own: read the cluster through data.inventory, or write this policy in TypeScript';

/** `sources` are where the request's modules were written. The two may differ within a line. */
export async function compileRego(
  request: PlanRequest,
  sources: readonly Source<string>[],
  { projectDir, diagnostics }: LoadContext,
): Promise<CompiledRego | undefined> {
  const locate = (file: string | undefined, row: number, column = 1): Position => {
    const source = sources[Number.parseInt(file ?? '0', 10)] as Source<string>;
    const lines = source.value.split('\n');
    const start = lines.slice(0, Math.max(row - 1, 0)).reduce((offset, line) => offset + line.length + 1, 0);
    return source.within(start + Math.max(column - 1, lines[row - 1]?.search(/\S/) ?? 0));
  };
  let plan: Plan;
  try {
    plan = await planOf(request, projectDir);
  } catch (error) {
    if (error instanceof OpaMissing)
      diagnostics.error(undefined, 'this project has Rego, and "opa" is not on the PATH', GET_OPA);
    else if (!(error instanceof OpaRefusal)) throw error;
    else {
      for (const { file, row, message } of faultsIn(error.message))
        diagnostics.error(locate(file, row), message, adviceOn(message, request));
    }
    return undefined;
  }
  const positionOf = ({ file, row, col }: Location): Position => locate(plan.static.files?.[file]?.value, row, col);
  const own = new Set(plan.funcs.funcs?.map(({ name }) => name));
  const lacking = allStatements(plan).flatMap(({ type, stmt }) =>
    type === 'CallStmt' && !own.has(stmt.func) && !BUILT_INS.has(stmt.func) ? stmt : [],
  );
  for (const call of lacking) {
    const help = /^(http|net|opa)\./.test(call.func) ? NO_CALLS : 'do without it, or write this policy in TypeScript';
    diagnostics.error(positionOf(call), `cannot run the built-in function ${call.func}`, help);
  }
  if (lacking.length > 0) return undefined;
  const placeOf = (at: Location): string =>
    formatPosition({ ...positionOf(at), column: undefined }).replaceAll('\\', '/');
  const written = new WeakMap<object, string>();
  return {
    plan,
    positionOf,
    emit: (module) => remembered(written, module, () => generate(plan, module, placeOf)),
  };
}

/** A fault's indented lines quote the source, or give the types that did not fit. */
function faultsIn(output: string): { file?: string; row: number; message: string }[] {
  const faults = [...output.matchAll(/(\d+)\.rego:(\d+): (?:rego_\w+: )?(.*)((?:\n\t.*)*)/g)].map(
    ([, file, row, cause, more]) => {
      const types = more
        ?.match(/(?<=\t)(have|want|left|right)\b.*?:.*/g)
        ?.join('; ')
        .replace(/\s+/g, ' ');
      return { file, row: Number(row), message: `Rego: ${cause}${types ? ` (${types})` : ''}` };
    },
  );
  return faults.length > 0
    ? faults
    : [{ row: 1, message: `opa failed: ${output.replace(/^error: /i, '').split('\n')[0]}` }];
}

function adviceOn(message: string, { version, modules }: PlanRequest): string | undefined {
  if (message.includes('undefined function external_data')) return NO_CALLS;
  if (message.includes('unknown flag')) return GET_OPA;
  if (version === 'v1')
    return message.includes('keyword is required') ? 'remove "version: v1" if this is older Rego' : undefined;
  const looksLikeV1 = (text: string): boolean =>
    /\sif\s+\{|^\s*\w+ contains /m.test(text) && !/import (rego\.v1|future)/.test(text);
  return modules.some(looksLikeV1) || message.includes('future.keywords')
    ? 'Gatekeeper reads Rego as v0: for "if", "contains" and "in", give the source "version: v1", or import rego.v1'
    : undefined;
}
