// A rule's `validate`.

import { type Emit, emitList, emitRecord } from '../../../codegen/module-writer.ts';
import type { Diagnostics } from '../../../input/diagnostics.ts';
import { checkSchema } from '../../../input/schema.ts';
import type { Source } from '../../../input/source.ts';
import { emitCall } from '../common/index.ts';
import { compileCel } from './cel.ts';
import { compileConditions, compileMessage, type RuleBody, type RuleCompiler } from './compiler.ts';
import { compileLoop } from './context-entries.ts';
import { CHECK_LOOP, type Checks, type Loop, type RuleSpec, type Validation } from './documents.ts';
import { compilePodSecurity } from './pod-security.ts';
import { compileValue } from './templates.ts';

const ALL = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] as const;
const WITH_OBJECT = ['CREATE', 'UPDATE', 'CONNECT'] as const;

export function validateRule(rule: Source<RuleSpec>, compiler: RuleCompiler): RuleBody[] {
  const source = rule.child<Validation>('validate');
  if (!source.value) return [];
  const { diagnostics } = compiler;
  const { podSecurity, cel, deny, foreach } = source.value;
  const lacking = ['manifests', 'assert'].find((key) => key in source.value);
  if (lacking) {
    diagnostics.error(source.atKey(lacking), `cannot run validate.${lacking}`, 'leave this rule to Kyverno');
    return [];
  }
  const phase = 'validate';
  if (podSecurity)
    return [
      { phase, emit: compilePodSecurity(podSecurity, rule.value.name), operations: WITH_OBJECT, allowsExisting: true },
    ];
  if (cel) return [{ phase, emit: compileCel(rule, compiler), operations: ALL }];
  const wording = compileWording(rule.value.name, source.child('message'), diagnostics);
  const emit = compileChecks(source, wording, 0, compiler);
  return [{ phase, emit, operations: deny || foreach ? ALL : WITH_OBJECT, allowsExisting: true }];
}

export function compileWording(rule: string, message: Source<string>, diagnostics: Diagnostics): Emit {
  return emitRecord({ rule, message: compileMessage(message, diagnostics) });
}

export function compileChecks(source: Source<Checks>, wording: Emit, depth: number, compiler: RuleCompiler): Emit {
  const { diagnostics } = compiler;
  const { deny, pattern, anyPattern, foreach } = source.value;
  if (deny)
    return emitCall('rules/checks.denyCheck', wording, compileConditions(source.child('deny', 'conditions'), compiler));
  if (pattern !== undefined)
    return emitCall('rules/checks.patternCheck', wording, compileValue(source.child('pattern'), diagnostics, true));
  if (anyPattern) {
    const patterns = anyPattern.map((_, i) => compileValue(source.child('anyPattern', i), diagnostics));
    return emitCall('rules/checks.anyPatternCheck', wording, emitList(patterns));
  }
  if (!foreach) diagnostics.error(source.at(), 'this checks nothing', 'add pattern, anyPattern, deny or foreach');
  const loops = (foreach ?? []).flatMap((_, i) => {
    const loop = source.child('foreach', i);
    if (!checkSchema<Loop & Checks & { elementScope?: boolean }>(loop, CHECK_LOOP, diagnostics)) return [];
    const check = compileChecks(loop, wording, depth + 1, compiler);
    return emitRecord({ ...compileLoop(loop, depth, compiler), elementScope: loop.value.elementScope, check });
  });
  return emitCall('rules/checks.foreachCheck', emitList(loops));
}
