/*
 * error_codes.c
 *		The ways in which DDLERROR and REPERROR name an error.
 *
 * An Oracle number is looked for first: 00942 and 12899 have the form of a SQLSTATE, but belong to
 * no class that the server raises.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "rules/error_codes.h"

#define SQLSTATE_LENGTH 5

typedef struct Condition
{
	const char *sqlstate;
	const char *name;
} Condition;

typedef struct OracleError
{
	int number;
	int sqlstates[MAX_SQLSTATES_PER_CODE];
} OracleError;

/*
 * The server has no table of its condition names.  Left out are those that no rule may swallow
 * (connection, shutdown) and those of XML, SQL/JSON and foreign data, whose SQLSTATEs will do.
 */
static const Condition conditions[] = {
	/* clang-format off */
	{"09000", "triggered_action_exception"}, {"0A000", "feature_not_supported"},
	{"0B000", "invalid_transaction_initiation"}, {"0F000", "locator_exception"},
	{"0F001", "invalid_locator_specification"}, {"0L000", "invalid_grantor"},
	{"0LP01", "invalid_grant_operation"}, {"0P000", "invalid_role_specification"},
	{"0Z000", "diagnostics_exception"},
	{"0Z002", "stacked_diagnostics_accessed_without_active_handler"},
	{"10608", "invalid_argument_for_xquery"}, {"20000", "case_not_found"},
	{"21000", "cardinality_violation"}, {"22000", "data_exception"},
	{"2202E", "array_subscript_error"}, {"22021", "character_not_in_repertoire"},
	{"22008", "datetime_field_overflow"}, {"22012", "division_by_zero"},
	{"22005", "error_in_assignment"}, {"2200B", "escape_character_conflict"},
	{"22022", "indicator_overflow"}, {"22015", "interval_field_overflow"},
	{"2201E", "invalid_argument_for_logarithm"}, {"22014", "invalid_argument_for_ntile_function"},
	{"22016", "invalid_argument_for_nth_value_function"},
	{"2201F", "invalid_argument_for_power_function"},
	{"2201G", "invalid_argument_for_width_bucket_function"},
	{"22018", "invalid_character_value_for_cast"}, {"22007", "invalid_datetime_format"},
	{"22019", "invalid_escape_character"}, {"2200D", "invalid_escape_octet"},
	{"22025", "invalid_escape_sequence"}, {"22P06", "nonstandard_use_of_escape_character"},
	{"22010", "invalid_indicator_parameter_value"}, {"22023", "invalid_parameter_value"},
	{"22013", "invalid_preceding_or_following_size"}, {"2201B", "invalid_regular_expression"},
	{"2201W", "invalid_row_count_in_limit_clause"},
	{"2201X", "invalid_row_count_in_result_offset_clause"},
	{"2202H", "invalid_tablesample_argument"}, {"2202G", "invalid_tablesample_repeat"},
	{"22009", "invalid_time_zone_displacement_value"},
	{"2200C", "invalid_use_of_escape_character"}, {"2200G", "most_specific_type_mismatch"},
	{"22004", "null_value_not_allowed"}, {"22002", "null_value_no_indicator_parameter"},
	{"22003", "numeric_value_out_of_range"}, {"2200H", "sequence_generator_limit_exceeded"},
	{"22026", "string_data_length_mismatch"}, {"22001", "string_data_right_truncation"},
	{"22011", "substring_error"}, {"22027", "trim_error"}, {"22024", "unterminated_c_string"},
	{"2200F", "zero_length_character_string"}, {"22P01", "floating_point_exception"},
	{"22P02", "invalid_text_representation"}, {"22P03", "invalid_binary_representation"},
	{"22P04", "bad_copy_file_format"}, {"22P05", "untranslatable_character"},
	{"23000", "integrity_constraint_violation"}, {"23001", "restrict_violation"},
	{"23502", "not_null_violation"}, {"23503", "foreign_key_violation"},
	{"23505", "unique_violation"}, {"23514", "check_violation"}, {"23P01", "exclusion_violation"},
	{"24000", "invalid_cursor_state"}, {"25000", "invalid_transaction_state"},
	{"25001", "active_sql_transaction"}, {"25002", "branch_transaction_already_active"},
	{"25008", "held_cursor_requires_same_isolation_level"},
	{"25003", "inappropriate_access_mode_for_branch_transaction"},
	{"25004", "inappropriate_isolation_level_for_branch_transaction"},
	{"25005", "no_active_sql_transaction_for_branch_transaction"},
	{"25006", "read_only_sql_transaction"},
	{"25007", "schema_and_data_statement_mixing_not_supported"},
	{"25P01", "no_active_sql_transaction"}, {"25P02", "in_failed_sql_transaction"},
	{"25P03", "idle_in_transaction_session_timeout"}, {"25P04", "transaction_timeout"},
	{"26000", "invalid_sql_statement_name"}, {"27000", "triggered_data_change_violation"},
	{"28000", "invalid_authorization_specification"}, {"28P01", "invalid_password"},
	{"2B000", "dependent_privilege_descriptors_still_exist"},
	{"2BP01", "dependent_objects_still_exist"}, {"2D000", "invalid_transaction_termination"},
	{"2F000", "sql_routine_exception"}, {"2F005", "function_executed_no_return_statement"},
	{"2F002", "modifying_sql_data_not_permitted"}, {"2F003", "prohibited_sql_statement_attempted"},
	{"2F004", "reading_sql_data_not_permitted"}, {"34000", "invalid_cursor_name"},
	{"38000", "external_routine_exception"}, {"38001", "containing_sql_not_permitted"},
	{"38002", "modifying_sql_data_not_permitted"}, {"38003", "prohibited_sql_statement_attempted"},
	{"38004", "reading_sql_data_not_permitted"},
	{"39000", "external_routine_invocation_exception"}, {"39001", "invalid_sqlstate_returned"},
	{"39004", "null_value_not_allowed"}, {"39P01", "trigger_protocol_violated"},
	{"39P02", "srf_protocol_violated"}, {"39P03", "event_trigger_protocol_violated"},
	{"3B000", "savepoint_exception"}, {"3B001", "invalid_savepoint_specification"},
	{"3D000", "invalid_catalog_name"}, {"3F000", "invalid_schema_name"},
	{"40000", "transaction_rollback"}, {"40002", "transaction_integrity_constraint_violation"},
	{"40001", "serialization_failure"}, {"40003", "statement_completion_unknown"},
	{"40P01", "deadlock_detected"}, {"42000", "syntax_error_or_access_rule_violation"},
	{"42601", "syntax_error"}, {"42501", "insufficient_privilege"}, {"42846", "cannot_coerce"},
	{"42803", "grouping_error"}, {"42P20", "windowing_error"}, {"42P19", "invalid_recursion"},
	{"42830", "invalid_foreign_key"}, {"42602", "invalid_name"}, {"42622", "name_too_long"},
	{"42939", "reserved_name"}, {"42804", "datatype_mismatch"},
	{"42P18", "indeterminate_datatype"}, {"42P21", "collation_mismatch"},
	{"42P22", "indeterminate_collation"}, {"42809", "wrong_object_type"},
	{"428C9", "generated_always"}, {"42703", "undefined_column"}, {"42883", "undefined_function"},
	{"42P01", "undefined_table"}, {"42P02", "undefined_parameter"}, {"42704", "undefined_object"},
	{"42701", "duplicate_column"}, {"42P03", "duplicate_cursor"}, {"42P04", "duplicate_database"},
	{"42723", "duplicate_function"}, {"42P05", "duplicate_prepared_statement"},
	{"42P06", "duplicate_schema"}, {"42P07", "duplicate_table"}, {"42712", "duplicate_alias"},
	{"42710", "duplicate_object"}, {"42702", "ambiguous_column"}, {"42725", "ambiguous_function"},
	{"42P08", "ambiguous_parameter"}, {"42P09", "ambiguous_alias"},
	{"42P10", "invalid_column_reference"}, {"42611", "invalid_column_definition"},
	{"42P11", "invalid_cursor_definition"}, {"42P12", "invalid_database_definition"},
	{"42P13", "invalid_function_definition"}, {"42P14", "invalid_prepared_statement_definition"},
	{"42P15", "invalid_schema_definition"}, {"42P16", "invalid_table_definition"},
	{"42P17", "invalid_object_definition"}, {"44000", "with_check_option_violation"},
	{"53000", "insufficient_resources"}, {"53100", "disk_full"}, {"53200", "out_of_memory"},
	{"53300", "too_many_connections"}, {"53400", "configuration_limit_exceeded"},
	{"54000", "program_limit_exceeded"}, {"54001", "statement_too_complex"},
	{"54011", "too_many_columns"}, {"54023", "too_many_arguments"},
	{"55000", "object_not_in_prerequisite_state"}, {"55006", "object_in_use"},
	{"55P02", "cant_change_runtime_param"}, {"55P03", "lock_not_available"},
	{"55P04", "unsafe_new_enum_value_usage"}, {"58000", "system_error"}, {"58030", "io_error"},
	{"58P01", "undefined_file"}, {"58P02", "duplicate_file"}, {"58P03", "file_name_too_long"},
	{"P0000", "plpgsql_error"}, {"P0001", "raise_exception"}, {"P0002", "no_data_found"},
	{"P0003", "too_many_rows"}, {"P0004", "assert_failure"}, {"XX000", "internal_error"},
	{"XX001", "data_corrupted"}, {"XX002", "index_corrupted"}
	/* clang-format on */
};

static const OracleError oracle_errors[] = {
	{1, {ERRCODE_UNIQUE_VIOLATION}},
	{54, {ERRCODE_LOCK_NOT_AVAILABLE, ERRCODE_OBJECT_IN_USE}},
	{60, {ERRCODE_T_R_DEADLOCK_DETECTED}},
	{100, {ERRCODE_NO_DATA_FOUND}},
	{904, {ERRCODE_UNDEFINED_COLUMN}},
	{942, {ERRCODE_UNDEFINED_TABLE, ERRCODE_UNDEFINED_SCHEMA}},
	{955, {ERRCODE_DUPLICATE_TABLE, ERRCODE_DUPLICATE_OBJECT, ERRCODE_DUPLICATE_FUNCTION}},
	{957, {ERRCODE_DUPLICATE_COLUMN}},
	{959, {ERRCODE_UNDEFINED_OBJECT}},
	{1031, {ERRCODE_INSUFFICIENT_PRIVILEGE}},
	{1400, {ERRCODE_NOT_NULL_VIOLATION}},
	{1403, {ERRCODE_NO_DATA_FOUND}},
	{1407, {ERRCODE_NOT_NULL_VIOLATION}},
	{1408, {ERRCODE_DUPLICATE_TABLE}},
	{1418, {ERRCODE_UNDEFINED_OBJECT, ERRCODE_UNDEFINED_TABLE}},
	{1430, {ERRCODE_DUPLICATE_COLUMN}},
	{1432, {ERRCODE_UNDEFINED_OBJECT, ERRCODE_UNDEFINED_TABLE}},
	{1434, {ERRCODE_UNDEFINED_OBJECT, ERRCODE_UNDEFINED_TABLE}},
	{1435, {ERRCODE_UNDEFINED_SCHEMA, ERRCODE_UNDEFINED_OBJECT}},
	{1438, {ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE}},
	{1452, {ERRCODE_UNIQUE_VIOLATION}},
	{1476, {ERRCODE_DIVISION_BY_ZERO}},
	{1543, {ERRCODE_DUPLICATE_OBJECT}},
	{1722, {ERRCODE_INVALID_TEXT_REPRESENTATION}},
	{1758, {ERRCODE_NOT_NULL_VIOLATION}},
	{1917, {ERRCODE_UNDEFINED_OBJECT}},
	{1918, {ERRCODE_UNDEFINED_OBJECT, ERRCODE_UNDEFINED_SCHEMA}},
	{1919, {ERRCODE_UNDEFINED_OBJECT}},
	{1920, {ERRCODE_DUPLICATE_OBJECT, ERRCODE_DUPLICATE_SCHEMA}},
	{1921, {ERRCODE_DUPLICATE_OBJECT}},
	{2260, {ERRCODE_INVALID_TABLE_DEFINITION}},
	{2264, {ERRCODE_DUPLICATE_OBJECT, ERRCODE_DUPLICATE_TABLE}},
	{2275, {ERRCODE_DUPLICATE_OBJECT}},
	{2289, {ERRCODE_UNDEFINED_TABLE}},
	{2290, {ERRCODE_CHECK_VIOLATION}},
	{2291, {ERRCODE_FOREIGN_KEY_VIOLATION}},
	{2292, {ERRCODE_FOREIGN_KEY_VIOLATION}},
	{2293, {ERRCODE_CHECK_VIOLATION}},
	{2296, {ERRCODE_NOT_NULL_VIOLATION}},
	{2298, {ERRCODE_FOREIGN_KEY_VIOLATION}},
	{2443, {ERRCODE_UNDEFINED_OBJECT}},
	{2449, {ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST}},
	{4043, {ERRCODE_UNDEFINED_OBJECT, ERRCODE_UNDEFINED_FUNCTION, ERRCODE_UNDEFINED_TABLE}},
	{4080, {ERRCODE_UNDEFINED_OBJECT}},
	{4081, {ERRCODE_DUPLICATE_OBJECT}},
	{12899, {ERRCODE_STRING_DATA_RIGHT_TRUNCATION}},
	{14400, {ERRCODE_CHECK_VIOLATION}},
	{30006, {ERRCODE_LOCK_NOT_AVAILABLE}}};

static bool
is_made_of(const char *text, const char *characters)
{
	return *text != '\0' && text[strspn(text, characters)] == '\0';
}

static int
pack(const char *sqlstate)
{
	return MAKE_SQLSTATE(sqlstate[0], sqlstate[1], sqlstate[2], sqlstate[3], sqlstate[4]);
}

/* 942, -942, 00942 and ORA-00942 are all written. */
static const char *
parse_oracle_number(const char *text, int *sqlstates)
{
	long number;

	text += pg_strncasecmp(text, "ORA-", strlen("ORA-")) == 0 ? strlen("ORA") : 0;
	text += *text == '-' ? 1 : 0;
	if (!is_made_of(text, "0123456789"))
		return NULL;
	number = strtol(text, NULL, 10);
	for (size_t i = 0; i < lengthof(oracle_errors); i++)
	{
		if (oracle_errors[i].number == number)
		{
			memcpy(sqlstates, oracle_errors[i].sqlstates, sizeof(oracle_errors[i].sqlstates));
			return psprintf("%ld", number);
		}
	}
	return NULL;
}

/* A few names stand for two SQLSTATEs. */
static const char *
parse_condition(const char *text, int *sqlstates)
{
	const char *name = NULL;
	int count = 0;

	for (size_t i = 0; i < lengthof(conditions) && count < MAX_SQLSTATES_PER_CODE; i++)
	{
		if (pg_strcasecmp(text, conditions[i].name) == 0)
		{
			name = conditions[i].name;
			sqlstates[count++] = pack(conditions[i].sqlstate);
		}
	}
	return name;
}

static bool
is_known_class(const char *sqlstate)
{
	for (size_t i = 0; i < lengthof(conditions); i++)
	{
		if (strncmp(sqlstate, conditions[i].sqlstate, 2) == 0)
			return true;
	}
	return strncmp(sqlstate, "08", 2) == 0 || strncmp(sqlstate, "57", 2) == 0;
}

/*
 * A user's code may raise any SQLSTATE.  But five letters are likelier a misspelt word, and five
 * digits of no known class an Oracle number.
 */
static const char *
parse_sqlstate(const char *text, int *sqlstates)
{
	const char *code = asc_toupper(text, strlen(text));

	if (strlen(code) != SQLSTATE_LENGTH ||
		!is_made_of(code, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") ||
		strpbrk(code, "0123456789") == NULL ||
		(is_made_of(code, "0123456789") && !is_known_class(code)))
		return NULL;
	sqlstates[0] = pack(code);
	return code;
}

const char *
error_code_parse(const char *text, int sqlstates[MAX_SQLSTATES_PER_CODE])
{
	const char *code = parse_oracle_number(text, sqlstates);

	if (code == NULL)
		code = parse_condition(text, sqlstates);
	return code != NULL ? code : parse_sqlstate(text, sqlstates);
}

List *
error_condition_names(void)
{
	List *names = NIL;

	for (size_t i = 0; i < lengthof(conditions); i++)
		names = lappend(names, unconstify(char *, conditions[i].name));
	return names;
}
