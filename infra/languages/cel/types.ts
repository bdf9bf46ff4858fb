// CEL's gradual types: `dyn` fits anything, and a type variable widens to the most general type that it meets.

export interface Type {
  /** A single capital letter, with or without a number, is a type variable. */
  readonly name: string;
  readonly params: readonly Type[];
}

const SHORT_NAMES: Record<string, string> = {
  timestamp: 'google.protobuf.Timestamp',
  duration: 'google.protobuf.Duration',
  optional: 'optional_type',
};
const NEVER_NULL = new Set(['bool', 'int', 'uint', 'double', 'string', 'bytes', 'list', 'map', 'type']);

export function typeCalled(name: string, ...params: Type[]): Type {
  return { name, params };
}

export const DYN = typeCalled('dyn');
export const BOOL = typeCalled('bool');

/** Reads a list such as `map(string, list(A)), int`. */
export function parseTypes(text: string): Type[] {
  const tokens = text.match(/[\w.]+|[()]/g) ?? [];
  const read = (): Type[] => {
    const types: Type[] = [];
    for (let name = tokens.shift(); name && name !== ')'; name = tokens.shift()) {
      types.push({ name: SHORT_NAMES[name] ?? name, params: tokens[0] === '(' && tokens.shift() ? read() : [] });
    }
    return types;
  };
  return read();
}

export function parseType(text: string): Type {
  return parseTypes(text)[0] as Type;
}

export function formatType({ name, params }: Type): string {
  const short = Object.keys(SHORT_NAMES).find((key) => SHORT_NAMES[key] === name) ?? name;
  return params.length > 0 && name !== 'type' ? `${short}(${params.map(formatType).join(', ')})` : short;
}

function isVariable({ name }: Type): boolean {
  return /^[A-Z]\d*$/.test(name);
}

export function isOpen(type: Type): boolean {
  return type.name === 'dyn' || isVariable(type);
}

/** Whether `a` says no more than `b`. */
function isAsGeneral(a: Type, b: Type): boolean {
  if (isOpen(a) || isOpen(b)) return isOpen(a);
  return a.name === b.name && a.params.every((param, i) => isAsGeneral(param, b.params[i] as Type));
}

export function moreGeneral(a: Type, b: Type): Type {
  return isAsGeneral(a, b) ? a : b;
}

/** What is known of the type variables of one expression. */
export class Inference {
  #bound = new Map<string, Type>();
  #count = 0;

  /** Gives the variables of a signature names of their own. */
  instantiate(types: readonly Type[]): Type[] {
    const suffix = this.#count++;
    const rename = (type: Type): Type =>
      isVariable(type) ? typeCalled(type.name + suffix) : { ...type, params: type.params.map(rename) };
    return types.map(rename);
  }

  fresh(): Type {
    return typeCalled(`V${this.#count++}`);
  }

  /** Learns from the pairs only if all of them fit. */
  fit(left: readonly Type[], right: readonly Type[]): boolean {
    const learned = new Map<string, Type>();
    if (!this.#fitAll(left, right, learned)) return false;
    for (const [name, type] of learned) this.#bound.set(name, type);
    return true;
  }

  /** With `unknown`, variables that are still free become that. */
  resolve(type: Type, unknown?: Type): Type {
    if (!isVariable(type)) return { ...type, params: type.params.map((param) => this.resolve(param, unknown)) };
    const bound = this.#bound.get(type.name);
    return bound ? this.resolve(bound, unknown) : (unknown ?? type);
  }

  #fitAll(left: readonly Type[], right: readonly Type[], learned: Map<string, Type>): boolean {
    return left.length === right.length && left.every((type, i) => this.#fit(type, right[i] as Type, learned));
  }

  #fit(a: Type, b: Type, learned: Map<string, Type>): boolean {
    if (isVariable(a) || isVariable(b)) return isVariable(b) ? this.#bind(b, a, learned) : this.#bind(a, b, learned);
    if (a.name === 'dyn' || b.name === 'dyn') return true;
    if (a.name === 'null_type' || b.name === 'null_type') return !NEVER_NULL.has(a.name) && !NEVER_NULL.has(b.name);
    return a.name === b.name && this.#fitAll(a.params, b.params, learned);
  }

  #bind(variable: Type, type: Type, learned: Map<string, Type>): boolean {
    const boundTo = ({ name }: Type): Type | undefined => learned.get(name) ?? this.#bound.get(name);
    const leadsBack = (other: Type | undefined): boolean =>
      other !== undefined &&
      (other.name === variable.name || leadsBack(isVariable(other) ? boundTo(other) : undefined));
    const holds = (other: Type | undefined): boolean =>
      other !== undefined &&
      (other.name === variable.name || [...other.params, isVariable(other) ? boundTo(other) : undefined].some(holds));
    if (leadsBack(type)) return true;
    const known = boundTo(variable);
    if (known && !this.#fit(type, known, learned)) return false;
    const widened = known ? moreGeneral(type, known) : type;
    if (holds(widened)) return known !== undefined;
    learned.set(variable.name, widened);
    return true;
  }
}
