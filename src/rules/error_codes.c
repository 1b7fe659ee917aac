/*
 * error_codes.c
 *		The ways in which DDLERROR and REPERROR name an error.
 *
 * An Oracle number is looked for first: 00942 and 12899 have the form of a SQLSTATE, but belong to
 * no class that the server raises.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/formatting.h"

#include "rules/error_codes.h"

#define SQLSTATE_LENGTH 5
#define ORACLE_NO_DATA_FOUND 1403

/* Numbers for RAISEERROR.  20000 and 21000 have always been read as SQLSTATEs. */
#define OWN_ERRORS_SHORT 9999
#define FIRST_OWN_ERROR 20001
#define LAST_OWN_ERROR 20999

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

static const Condition conditions[] = {
/* The Makefile generates these from the server's errcodes.txt. */
#include "rules/conditions.inc"

	/* Later servers added these, and a rule must be valid on every version. */
	{"10608", "invalid_argument_for_xquery"},
	{"25P04", "transaction_timeout"},
	{"58P03", "file_name_too_long"}};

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
	if (number == OWN_ERRORS_SHORT)
		sqlstates[0] = pack("R9999");
	else if (number >= FIRST_OWN_ERROR && number <= LAST_OWN_ERROR)
		sqlstates[0] = pack(psprintf("R1%03ld", number % 1000));
	else
		return NULL;
	return psprintf("%ld", number);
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

int
error_oracle_number(int sqlstate)
{
	const char *text = unpack_sql_state(sqlstate);

	if (sqlstate == ERRCODE_NO_DATA_FOUND)
		return ORACLE_NO_DATA_FOUND;
	if (text[0] == 'R' && is_made_of(text + 1, "0123456789"))
		return text[1] == '9' ? OWN_ERRORS_SHORT : FIRST_OWN_ERROR - 1 + pg_strtoint32(text + 2);
	for (size_t i = 0; i < lengthof(oracle_errors); i++)
		if (oracle_errors[i].sqlstates[0] == sqlstate)
			return oracle_errors[i].number;
	return -1;
}
