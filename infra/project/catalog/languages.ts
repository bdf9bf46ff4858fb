import { gatekeeper } from '../../languages/gatekeeper/index.ts';
import { kyverno } from '../../languages/kyverno/index.ts';
import type { Language } from '../../languages/language.ts';
import { native } from '../../languages/native/index.ts';
import { typescript } from '../../languages/typescript/index.ts';

export const LANGUAGES: readonly Language[] = [typescript, native, kyverno, gatekeeper];
