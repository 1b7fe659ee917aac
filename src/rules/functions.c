/*
 * functions.c
 *		The functions of WHERE, FILTER and COLMAP.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "rules/functions.h"

#define COMPARISON(a, b) "sign(bttextcmp(rtrim(" a ") COLLATE \"C\", rtrim(" b "))::numeric)"

/* clang-format off */
static const RowFunction functions[] = {
	{"AFTER", "c", 1},
	{"BEFORE", "c", 1},
	{"BEFOREAFTER", "c", 1},
	{"BINARY", "v", 1},
	{"BINTOHEX", "y", 1, 0, TEXTOID, "upper(encode(%1, 'hex'))"},
	{"CASE", "vvv", 3, 1},
	{"COLSTAT", "w", 1, .words = " NULL MISSING INVALID "},
	{"COLTEST", "vw", 2, 1, BOOLOID, .words = " PRESENT NULL MISSING INVALID NAN INF "},
	{"COMPUTE", "n", 1, 0, NUMERICOID, "%1"},
	{"DATE", "sst", 3, 2, TEXTOID},
	{"DATEDIFF", "stt", 3, 0, NUMERICOID},
	{"DATENOW", "", 0, 0, TEXTOID, "to_char(clock_timestamp() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')"},
	{"EVAL", "vv", 2, 1},
	{"GETENV", "ss", 1, 0, TEXTOID},
	{"HEXTOBIN", "t", 1, 0, BYTEAOID, "decode(%1, 'hex')"},
	{"HIGHVAL", "vv", 2},
	{"IF", "vvv", 3},
	{"KEYEDHASH", "ts", 1, 0, TEXTOID},
	{"KEYEDNUMBER", "ts", 1, 0, INT8OID},
	{"LOWVAL", "vv", 2},
	{"NUMBIN", "y", 1, 0, INT8OID, "('x' || lpad(encode(%1, 'hex'), greatest(16, 2 * length(%1)), '0'))::varbit::bit(64)::int8"},
	{"NUMSTR", "t", 1, 0, NUMERICOID},
	{"RANGE", "iit", 2, 1, BOOLOID},
	{"SQL", "s", 1},
	{"STRCAT", "t", 1, 1, TEXTOID},
	{"STRCMP", "tt", 2, 0, NUMERICOID, COMPARISON("%1", "%2")},
	{"STRCMPNULL", "tt", 2, 0, NUMERICOID, "coalesce(" COMPARISON("%1", "%2") ", 0)"},
	{"STREQ", "tt", 2, 0, BOOLOID, "rtrim(%1) = rtrim(%2)"},
	{"STREXT", "tii", 3, 0, TEXTOID, "substr(%1, %2, int4larger(%3 - %2 + 1, 0))"},
	{"STRFIND", "tti", 2, 0, INT4OID},
	{"STRLEN", "t", 1, 0, INT4OID, "length(%1)"},
	{"STRLTRIM", "t", 1, 0, TEXTOID, "ltrim(%1)"},
	{"STRNCAT", "ti", 2, 2, TEXTOID},
	{"STRNCMP", "tti", 3, 0, NUMERICOID, COMPARISON("substr(%1, 1, %3)", "substr(%2, 1, %3)")},
	{"STRNUM", "nwi", 2, 0, TEXTOID, .words = " LEFT LEFTSPACE RIGHT RIGHTZERO "},
	{"STRRTRIM", "t", 1, 0, TEXTOID, "rtrim(%1)"},
	{"STRSUB", "ttt", 3, 2, TEXTOID},
	{"STRTRIM", "t", 1, 0, TEXTOID, "btrim(%1)"},
	{"STRUP", "t", 1, 0, TEXTOID, "upper(%1)"},
	{"TOKEN", "s", 1, 0, TEXTOID},
	{"VALONEOF", "vv", 2, 1, BOOLOID},
};

static const char *const refusals[][2] = {
	{"GETVAL", "It reads the result of a stored procedure.  Call a function in @SQL on the replicat."},
	{"OGG_SHA1", "A hash without a key can be undone by guessing.  Use @KEYEDHASH, or sha256() in @SQL."},
	{"DDL", "It is for DDL events, and a row has no statement."},
};
/* clang-format on */

const RowFunction *
function_find(const char *name)
{
	for (size_t i = 0; i < lengthof(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			return &functions[i];
	return NULL;
}

List *
function_names(void)
{
	List *names = NIL;

	for (size_t i = 0; i < lengthof(functions); i++)
		names = lappend(names, psprintf("@%s", functions[i].name));
	return names;
}

const char *
function_refusal(const char *name)
{
	for (size_t i = 0; i < lengthof(refusals); i++)
		if (strcmp(refusals[i][0], name) == 0)
			return refusals[i][1];
	return NULL;
}

char
function_argument(const RowFunction *function, int number)
{
	int listed = (int) strlen(function->arguments);

	if (number < listed)
		return function->arguments[number];
	if (function->repeated == 0)
		return '\0';
	return function
		->arguments[listed - function->repeated + (number - listed) % function->repeated];
}

bool
function_takes(const RowFunction *function, int count)
{
	int more = count - (int) strlen(function->arguments);

	return count >= function->least &&
		   (more <= 0 || (function->repeated > 0 && more % function->repeated == 0));
}
