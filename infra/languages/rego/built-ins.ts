// The built-in functions, by their file in lib/languages/rego/built-ins. Each is exported under its name in camel case.

import { type Emit, emitListed } from '../../codegen/module-writer.ts';
import { type CamelCase, camelCase, type Exporting, type Words } from '../../codegen/run-time.ts';

export const BUILT_INS: ReadonlyMap<string, Emit> = readNames({
  types: `equal neq lt lte gt gte is_array is_boolean is_null is_number is_object is_set is_string type_name to_number
    cast_array cast_boolean cast_null cast_object cast_set cast_string trace internal.print`,
  numbers: `plus minus mul div rem abs ceil floor round sum product format_int numbers.range numbers.range_step
    bits.and bits.or bits.xor bits.negate bits.lsh bits.rsh`,
  collections: `count sort all any max min internal.member_2 internal.member_3 array.concat array.flatten array.reverse
    array.slice and or set_diff union intersection walk graph.reachable graph.reachable_paths`,
  objects: 'object.get object.keys object.union object.union_n object.filter object.remove object.subset',
  'json-paths': 'json.filter json.remove json.patch',
  strings: `concat contains startswith endswith indexof indexof_n substring lower upper split replace trim trim_left
    trim_right trim_prefix trim_suffix trim_space strings.any_prefix_match strings.any_suffix_match strings.count
    strings.replace_n strings.reverse internal.template_string`,
  sprintf: 'sprintf',
  regex: `regex.match re_match regex.is_valid regex.find_n regex.find_all_string_submatch_n regex.split regex.replace
    regex.template_match`,
  glob: 'glob.match glob.quote_meta',
  json: 'json.marshal json.marshal_with_options json.unmarshal json.is_valid',
  encodings: `base64.encode base64.decode base64.is_valid base64url.encode base64url.encode_no_pad base64url.decode
    hex.encode hex.decode urlquery.encode urlquery.decode urlquery.encode_object urlquery.decode_object io.jwt.decode`,
  hashes: `crypto.md5 crypto.sha1 crypto.sha256 crypto.hmac.md5 crypto.hmac.sha1 crypto.hmac.sha256 crypto.hmac.sha512
    crypto.hmac.equal`,
  yaml: 'yaml.marshal yaml.unmarshal yaml.is_valid',
  uri: 'uri.parse uri.is_valid',
  units: 'units.parse units.parse_bytes',
  semver: 'semver.compare semver.is_valid',
  network: `net.cidr_contains net.cidr_contains_matches net.cidr_expand net.cidr_intersects net.cidr_is_valid
    net.cidr_merge net.cidr_overlap`,
  time: `time.now_ns time.parse_ns time.parse_rfc3339_ns time.parse_duration_ns time.format time.date time.clock
    time.weekday time.add_date time.diff`,
});

type Checked<Table extends Record<string, string>> = {
  [File in keyof Table & string]: Exporting<
    `lib/languages/rego/built-ins/${File}`,
    CamelCase<Exclude<Words<Table[File]>, ''>>
  >;
};

function readNames<const Table extends Record<string, string>>(
  table: Table & NoInfer<Checked<Table>>,
): Map<string, Emit> {
  return new Map(
    Object.entries<string>(table).flatMap(([file, names]) =>
      names.split(/\s+/).map((name) => [name, emitListed(`lib/languages/rego/built-ins/${file}`, camelCase(name))]),
    ),
  );
}
