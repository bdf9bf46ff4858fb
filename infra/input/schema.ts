import { Ajv, type ErrorObject } from 'ajv';
import { isRecord } from '../../lib/json/json.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';
import { Diagnostics, didYouMean } from './diagnostics.ts';
import { type Path, type Source, sourceOf } from './source.ts';

const ajv = new Ajv({
  allErrors: true,
  verbose: true,
  useDefaults: true,
  strict: false,
  validateSchema: false,
  meta: false,
  // A command uses each schema only a few times, so tidying its code costs more than it saves.
  code: { optimize: false },
});

const TYPE_NAMES: Record<string, string> = {
  object: 'a mapping',
  array: 'a list',
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};

/**
 * Checks a source against a JSON Schema and fills in its defaults. A schema's `patternHelp` says in words what its
 * `pattern` wants, and `writeOnly` keeps a wrong value, which may be a secret, out of the message.
 * Choose between forms with if/then/else, since `anyOf` would report the errors of every form.
 * `root` is what messages call the source itself.
 */
export function checkSchema<T>(
  source: Source,
  schema: JsonSchema,
  diagnostics: Diagnostics,
  root = '',
): source is Source<T> {
  const validate = ajv.compile(schema);
  if (validate(source.value)) return true;
  const errors = (validate.errors ?? []).filter(({ keyword }) => keyword !== 'if' && keyword !== 'propertyNames');
  const misspelt = errors.flatMap((error) => (error.keyword === 'additionalProperties' && suggestKey(error)) || []);
  for (const error of errors) {
    // A misspelt required key is one mistake, not two.
    const explained =
      error.keyword === 'required' && misspelt.some((help) => help.includes(`"${error.params.missingProperty}"`));
    if (!explained) report(error, source, diagnostics, root);
  }
  return false;
}

/** For a value with no positions of its own. Throws a UserError that names `file`, unless the value fits. */
export function demandSchema<T>(value: T, schema: JsonSchema, file: string): T {
  const diagnostics = new Diagnostics();
  const source = sourceOf(value, () => ({ file }));
  checkSchema(source, schema, diagnostics);
  diagnostics.throwIfErrors();
  return value;
}

function suggestKey({ params, parentSchema }: ErrorObject): string | undefined {
  return didYouMean(params.additionalProperty, Object.keys(parentSchema?.properties ?? {}));
}

function report(error: ErrorObject, source: Source, diagnostics: Diagnostics, root: string): void {
  const { keyword, params, parentSchema, propertyName } = error;
  const path = error.instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const subject =
    propertyName === undefined ? describe(root ? [root, ...path] : path) : `the key ${show(propertyName)}`;
  const at = propertyName === undefined ? source.at(...path) : source.atKey(...path, propertyName);
  if (keyword !== 'additionalProperties') {
    const [complaint, help] = complaintOf(error);
    diagnostics.error(at, `${subject} ${complaint}`, help);
    return;
  }
  const known = Object.keys(parentSchema?.properties ?? {});
  const help =
    suggestKey(error) ?? (known.length > 0 ? `the keys here are ${known.join(', ')}` : 'no keys belong here');
  diagnostics.error(
    source.atKey(...path, params.additionalProperty),
    `unknown key ${show(params.additionalProperty)}`,
    help,
  );
}

/** What is wrong with a value, in words that follow its name. */
function complaintOf({
  keyword,
  params,
  parentSchema,
  data,
  message,
}: ErrorObject): [complaint: string, help?: string] {
  switch (keyword) {
    case 'required': {
      const wanted = parentSchema?.properties?.[params.missingProperty];
      const help = wanted?.enum ? `use one of ${wanted.enum.join(', ')}` : wanted?.description;
      return [`lacks the key ${show(params.missingProperty)}`, help];
    }
    case 'enum':
    case 'const': {
      const allowed: string[] = (params.allowedValues ?? [params.allowedValue]).map(String);
      return [`must be ${allowed.join(' or ')}, not ${show(data)}`, didYouMean(String(data), allowed)];
    }
    case 'type': {
      const wanted = [params.type].flat().map((type: string) => TYPE_NAMES[type] ?? type);
      return [`must be ${wanted.join(' or ')}, not ${show(data)}`, adviseOnType(params.type, data)];
    }
    case 'pattern': {
      const help = parentSchema?.patternHelp ?? `it must match ${params.pattern}`;
      return [parentSchema?.writeOnly ? 'has the wrong form' : `cannot be ${show(data)}`, help];
    }
    case 'minItems':
    case 'minLength':
    case 'minProperties':
      return [params.limit === 1 ? 'must not be empty' : String(message), parentSchema?.description];
    default:
      return [String(message).replace('NOT', 'not'), parentSchema?.description];
  }
}

function adviseOnType(wanted: unknown, found: unknown): string | undefined {
  if (found === null) return 'give it a value, or remove the key';
  if (typeof found === 'object') return undefined;
  if (wanted === 'string') return 'put it in quotes';
  return wanted === 'array' ? `write [${found}]` : undefined;
}

function describe(path: Path): string {
  const steps = path.map((step) => (/^\d+$/.test(String(step)) ? `[${step}]` : `.${step}`));
  return steps.join('').replace(/^\./, '') || 'this';
}

function show(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (isRecord(value)) return 'a mapping';
  return typeof value === 'string' ? JSON.stringify(value) : String(value);
}
