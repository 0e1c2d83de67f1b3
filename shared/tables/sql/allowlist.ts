import type { Config } from "../../config/schema.ts";
import { keyOf, type QualifiedName } from "../names.ts";

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** The kinds of node that a plain read is made of. */
export const NODE_KINDS = words(`
  SelectStmt CommonTableExpr ResTarget SortBy WindowDef GroupingSet GroupingFunc
  RangeVar RangeSubselect RangeFunction RangeTableSample RangeTableFunc RangeTableFuncCol JoinExpr ColumnDef
  A_ArrayExpr A_Const A_Expr A_Indices A_Indirection A_Star BoolExpr BooleanTest CaseExpr CaseWhen CoalesceExpr
  CollateClause ColumnRef FuncCall MinMaxExpr NamedArgExpr NullTest RowExpr SQLValueFunction SubLink TypeCast
  XmlExpr XmlSerialize JsonArgument JsonArrayAgg JsonArrayConstructor JsonArrayQueryConstructor JsonFuncExpr
  JsonIsPredicate JsonKeyValue JsonObjectAgg JsonObjectConstructor JsonParseExpr JsonScalarExpr JsonSerializeExpr
  JsonTable JsonTableColumn JsonValueExpr List String Integer Float Boolean BitString
`);

const AGGREGATES = words(`
  any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every max min mode
  percentile_cont percentile_disc range_agg range_intersect_agg regr_avgx regr_avgy regr_count regr_intercept regr_r2
  regr_slope regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance
`);

/**
 * What Postgres 15 to 18 ship for computing with values. Left out is whatever reads files, settings, sequences,
 * statistics or the catalog, runs SQL from a string, sleeps, locks or writes.
 */
const FUNCTIONS = words(`
  cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number

  abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh cot cotd degrees
  div erf erfc exp factorial floor gamma gcd lcm lgamma ln log log10 min_scale mod pi pow power radians random
  random_normal round scale sign sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket

  ascii bit_count bit_length btrim casefold cash_words char_length character_length chr concat concat_ws convert
  convert_from convert_to crc32 crc32c decode encode format get_bit get_byte initcap is_normalized left length like
  like_escape lower lpad ltrim md5 normalize notlike octet_length overlay parse_ident position quote_ident quote_literal
  quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
  regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim set_bit set_byte sha224 sha256 sha384
  sha512 similar_escape similar_to_escape split_part starts_with string_to_array string_to_table strpos substr substring
  to_ascii to_bin to_char to_hex to_number to_oct translate unicode_assigned unistr upper

  age clock_timestamp date_add date_bin date_part date_subtract date_trunc extract isfinite justify_days justify_hours
  justify_interval make_date make_interval make_time make_timestamp make_timestamptz now overlaps statement_timestamp
  timeofday timezone to_date to_timestamp transaction_timestamp

  array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
  array_prepend array_remove array_replace array_reverse array_sample array_shuffle array_sort array_to_string
  array_upper cardinality generate_series generate_subscripts trim_array unnest

  isempty lower_inc lower_inf multirange range_merge upper_inc upper_inf enum_first enum_last enum_range

  array_to_json row_to_json to_json to_jsonb json_agg json_agg_strict json_array_elements json_array_elements_text
  json_array_length json_build_array json_build_object json_each json_each_text json_extract_path
  json_extract_path_text json_object json_object_agg json_object_agg_strict json_object_agg_unique
  json_object_agg_unique_strict json_object_keys json_populate_record json_populate_recordset json_strip_nulls
  json_to_record json_to_recordset json_typeof jsonb_agg jsonb_agg_strict jsonb_array_elements
  jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_concat jsonb_contained
  jsonb_contains jsonb_delete jsonb_delete_path jsonb_each jsonb_each_text jsonb_exists jsonb_exists_all
  jsonb_exists_any jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object jsonb_object_agg
  jsonb_object_agg_strict jsonb_object_agg_unique jsonb_object_agg_unique_strict jsonb_object_keys jsonb_path_exists
  jsonb_path_exists_tz jsonb_path_match jsonb_path_match_tz jsonb_path_query jsonb_path_query_array
  jsonb_path_query_array_tz jsonb_path_query_first jsonb_path_query_first_tz jsonb_path_query_tz jsonb_populate_record
  jsonb_populate_record_valid jsonb_populate_recordset jsonb_pretty jsonb_set jsonb_set_lax jsonb_strip_nulls
  jsonb_to_record jsonb_to_recordset jsonb_typeof

  array_to_tsvector json_to_tsvector jsonb_to_tsvector numnode phraseto_tsquery plainto_tsquery querytree setweight
  strip to_tsquery to_tsvector ts_delete ts_filter ts_headline ts_lexize ts_rank ts_rank_cd tsquery_phrase
  tsvector_to_array websearch_to_tsquery

  xml_is_well_formed xml_is_well_formed_content xml_is_well_formed_document xmlagg xmlcomment xmlexists xmltext xpath
  xpath_exists

  area bound_box center diagonal diameter height isclosed ishorizontal isopen isparallel isperp isvertical npoints pclose
  popen radius slope width

  abbrev broadcast family host hostmask inet_merge inet_same_family macaddr8_set7bit masklen netmask network set_masklen

  gen_random_uuid uuid_extract_timestamp uuid_extract_version uuidv4 uuidv7
  num_nonnulls num_nulls pg_collation_for pg_column_size pg_size_bytes pg_size_pretty
`);

/** Each is also a function, that builds or casts to it. */
export const TYPES = words(`
  bool int2 int4 int8 float4 float8 numeric money oid text varchar bpchar char name bytea bit varbit uuid
  date time timetz timestamp timestamptz interval json jsonb jsonpath xml tsvector tsquery regconfig regdictionary
  point line lseg box path polygon circle inet cidr macaddr macaddr8 pg_lsn record
  int4range int8range numrange daterange tsrange tstzrange
  int4multirange int8multirange nummultirange datemultirange tsmultirange tstzmultirange
`);

/** Types whose values are looked up in the catalog, so that a cast tells whether a name exists. */
export const CATALOG_TYPES = words(`
  aclitem regclass regcollation regdatabase regnamespace regoper regoperator regproc regprocedure regrole regtype
`);

/** askgate's own, which only `semantic_sql` answers. */
export const AI_FUNCTIONS = [
  "ai_filter",
  "ai_classify",
  "ai_extract",
  "ai_extract_number",
  "ai_extract_date",
  "ai_score",
  "ai_similarity",
  "ai_cluster",
] as const;
export type AiFunction = (typeof AI_FUNCTIONS)[number];

export const SYSTEM_COLUMNS = words("tableoid ctid xmin xmax cmin cmax");

export function isBuiltInAggregate(name: string): boolean {
  return AGGREGATES.has(name) || (FUNCTIONS.has(name) && /^(json.*_agg|xmlagg)/.test(name));
}

/** Whether it is a harmless built-in, or one that the operator vouches for. */
export function functionIsAllowed(
  called: QualifiedName,
  { sql_functions = [] }: Pick<Config, "sql_functions">,
): boolean {
  const { schema, name } = called;
  return (
    (schema === "pg_catalog" && [FUNCTIONS, AGGREGATES, TYPES].some((names) => names.has(name))) ||
    sql_functions.includes(keyOf(called))
  );
}
