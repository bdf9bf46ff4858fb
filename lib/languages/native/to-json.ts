import { type Json, type JsonObject, setOwn } from '../../json/json.ts';
import { MAX_NESTING } from '../../kubernetes/limits.ts';
import { entryOf, isMap } from '../cel/access.ts';
import { isJoined } from '../cel/arithmetic.ts';
import { string } from '../cel/conversions.ts';
import {
  amountOf,
  Bytes,
  Duration,
  intOf,
  isList,
  KeyedMap,
  Optional,
  Struct,
  Timestamp,
  typeName,
  Uint,
  type Value,
} from '../cel/values.ts';
import { Fault } from './faults.ts';

/** Far more than fits in a patch. A few variables can make a value that is exponentially larger than they are. */
const MAX_VALUES = 1_000_000;

/** Turns the values of one patch into JSON. */
export class JsonWriter {
  #left = MAX_VALUES;

  /** With `name`, each struct must be named after its place, as `Object.spec.containers` is. Throws a Fault. */
  write(value: Value, name?: string, depth = 0): Json {
    if (--this.#left < 0 || depth > MAX_NESTING) throw new Fault('the patch is too large');
    if (typeof value !== 'object' || value === null) {
      if (typeof value !== 'number' || Number.isFinite(value)) return value;
    } else if (isList(value)) {
      // The API server does not look at the names in a list that `+` made.
      return value.map((item) => this.write(item, isJoined(value) ? undefined : name, depth + 1));
    } else if (value instanceof Struct || (isMap(value) && !(value instanceof KeyedMap))) {
      if (value instanceof Struct && name && value.type !== name) throw misnamed(value.type, name);
      const fields = value instanceof Struct ? value.value : value;
      const json = {} as JsonObject;
      for (const key of Object.keys(fields)) {
        const inner = name && value instanceof Struct ? `${name}.${key}` : name;
        setOwn(json, key, this.write(entryOf(fields, key) as Value, inner, depth + 1));
      }
      return json;
    } else if (value instanceof Optional && value.value !== undefined)
      return this.write(value.value, undefined, depth + 1);
    else if (value instanceof Bytes) return btoa(value.value);
    else if (value instanceof Timestamp || value instanceof Duration) return string(value) as string;
    else if (value instanceof Uint) return value.value < 2n ** 63n ? (intOf(value.value) as Json) : Number(value.value);
    else if (typeName(value) === 'double') return amountOf(value) as number;
    throw new Fault(`the patch holds a ${typeName(value)} that cannot be written as JSON`);
  }
}

function misnamed(found: string, wanted: string): Fault {
  return new Fault(
    `type mismatch: unexpected type name "${found}", expected "${wanted}", which matches field name path from root Object type`,
  );
}
