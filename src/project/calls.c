/*
 * calls.c
 *		The SQL for a call of a function.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "crypto/enckeys.h"
#include "crypto/key.h"
#include "project/analyze.h"
#include "project/calls.h"
#include "rules/functions.h"

#define NUMBER_PATTERN "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+) *$'"
#define HASH_BLOCK_BYTES 64
#define LEAST_KEY_BITS 128
#define KEY_PURPOSE "ddlgate keyed hash"

typedef struct Call
{
	Inputs *inputs;
	const RowFunction *function;
	List *arguments; /* of Fragment, each read as the function takes it */
	int count;
} Call;

static Fragment *
argument(const Call *call, int number)
{
	return list_nth(call->arguments, number);
}

static const char *
value(const Call *call, int number)
{
	return argument(call, number)->value;
}

static bool
is_named(const Call *call, const char *name)
{
	return strcmp(call->function->name, name) == 0;
}

static Fragment *
result(const Call *call, const char *sql)
{
	return fragment_create(sql, call->function->result, call->arguments);
}

static Fragment *
from_template(const Call *call)
{
	StringInfo sql = makeStringInfo();

	for (const char *at = call->function->sql; *at != '\0'; at++)
		if (*at == '%')
			appendStringInfoString(sql, value(call, *++at - '1'));
		else
			appendStringInfoChar(sql, *at);
	call->inputs->varies |= is_named(call, "DATENOW");
	return result(call, sql->data);
}

static Fragment *
with_state(const Call *call, const char *state)
{
	Fragment *nothing = fragment_create("NULL", InvalidOid, NIL);

	nothing->state = state;
	call->inputs->has_state |= state != NULL;
	call->inputs->varies |= same_name(state, STATE_MISSING);
	return nothing;
}

static Fragment *
invalid_if(const Call *call, Fragment *fragment, const char *condition)
{
	fragment->state = state_either(
		fragment->state, psprintf("(CASE WHEN %s THEN " STATE_INVALID " END)", condition));
	call->inputs->has_state = true;
	return fragment;
}

static Fragment *
compile_colstat(const Call *call)
{
	const char *word = argument(call, 0)->term->text;

	return with_state(call, strcmp(word, "NULL") == 0	   ? NULL
							: strcmp(word, "MISSING") == 0 ? STATE_MISSING
														   : STATE_INVALID);
}

static Fragment *
compile_coltest(const Call *call)
{
	const char *state = psprintf("coalesce(%s, 0)", state_of(argument(call, 0)));
	const char *tests[][2] = {
		{"PRESENT", psprintf("%s = 0 AND %s IS NOT NULL", state, value(call, 0))},
		{"NULL", psprintf("%s = 0 AND %s IS NULL", state, value(call, 0))},
		{"MISSING", psprintf("%s = " STATE_MISSING, state)},
		{"INVALID", psprintf("%s = " STATE_INVALID, state)},
		{"NAN", psprintf("(%s::text = 'NaN') IS TRUE", value(call, 0))},
		{"INF", psprintf("(%s::text IN ('Infinity', '-Infinity')) IS TRUE", value(call, 0))}};
	StringInfo sql = makeStringInfo();

	for (size_t test = 0; test < lengthof(tests); test++)
		for (int i = 1; i < call->count; i++)
			if (strcmp(argument(call, i)->term->text, tests[test][0]) == 0)
			{
				appendStringInfo(sql, "%s%s", sql->len ? " OR " : "", tests[test][1]);
				break;
			}
	return fragment_create(sql->data, BOOLOID, NIL);
}

/* @IF, @EVAL and @CASE */
static Fragment *
compile_choice(const Call *call)
{
	bool compares = is_named(call, "CASE");
	List *conditions = NIL;
	List *results = NIL;
	int next = compares ? 1 : 0;

	for (; next + 1 < call->count; next += 2)
	{
		conditions = lappend(
			conditions, compares ? fragment_compare(argument(call, 0), "=", argument(call, next))
								 : fragment_as(argument(call, next), ARGUMENT_CONDITION));
		results = lappend(results, argument(call, next + 1));
	}
	return fragment_choose(conditions,
						   lappend(results, next < call->count ? argument(call, next)
															   : with_state(call, STATE_MISSING)));
}

static Fragment *
compile_limit(const Call *call)
{
	return fragment_choose(
		list_make1(fragment_compare(argument(call, 0), is_named(call, "HIGHVAL") ? ">" : "<",
									argument(call, 1))),
		list_make2(argument(call, 1), argument(call, 0)));
}

static Fragment *
compile_valoneof(const Call *call)
{
	StringInfo sql = makeStringInfo();

	for (int i = 1; i < call->count; i++)
		appendStringInfo(sql, "%s%s", i > 1 ? " OR " : "",
						 fragment_compare(argument(call, 0), "=", argument(call, i))->value);
	return result(call, sql->data);
}

/* @STRCAT and @STRNCAT */
static Fragment *
compile_concatenation(const Call *call)
{
	StringInfo sql = makeStringInfo();

	for (int i = 0; i < call->count; i += call->function->repeated)
		appendStringInfo(sql, "%s%s", i > 0 ? " || " : "",
						 is_named(call, "STRCAT")
							 ? value(call, i)
							 : psprintf("substr(%s, 1, %s)", value(call, i), value(call, i + 1)));
	return result(call, sql->data);
}

static Fragment *
compile_strfind(const Call *call)
{
	const char *from = call->count > 2 ? psprintf("int4larger(%s, 1)", value(call, 2)) : "1";
	const char *found =
		psprintf("strpos(substr(%s, %s), %s)", value(call, 0), from, value(call, 1));

	return result(call, psprintf("CASE %s WHEN 0 THEN 0 ELSE %s + %s - 1 END", found, found, from));
}

/* The server's escape strings have the same three forms for a character.  Other backslashes stay.
 */
static const char *
with_escapes(const Fragment *fragment)
{
	StringInfo sql = makeStringInfo();

	if (fragment->term == NULL || fragment->term->kind != TERM_STRING)
		return fragment->value;
	for (const char *at = fragment->term->text; *at != '\0'; at++)
	{
		if (*at == '\'' || (*at == '\\' && (at[1] == '\0' || strchr("xu01234567", at[1]) == NULL)))
			appendStringInfoChar(sql, *at);
		appendStringInfoChar(sql, *at);
	}
	return psprintf("E'%s'", sql->data);
}

static Fragment *
compile_strsub(const Call *call)
{
	StringInfo sql = makeStringInfo();

	for (int i = 1; i < call->count; i += 2)
		appendStringInfoString(sql, "replace(");
	appendStringInfoString(sql, value(call, 0));
	for (int i = 1; i < call->count; i += 2)
		appendStringInfo(sql, ", %s, %s)", with_escapes(argument(call, i)),
						 with_escapes(argument(call, i + 1)));
	return result(call, sql->data);
}

static Fragment *
compile_strnum(const Call *call)
{
	const char *word = argument(call, 1)->term->text;
	const char *sign = psprintf("CASE WHEN %s < 0 THEN '-' ELSE '' END", value(call, 0));
	const char *digits = psprintf("abs(%s)::text", value(call, 0));
	const char *padding = psprintf(
		"repeat('%c', %s - length(%s))", strcmp(word, "RIGHTZERO") == 0 ? '0' : ' ',
		call->count > 2 ? value(call, 2) : psprintf("%d - length(%s)", call->inputs->width, sign),
		digits);

	if (strcmp(word, "LEFT") == 0)
		return result(call, psprintf("%s || %s", sign, digits));
	if (strcmp(word, "LEFTSPACE") == 0)
		return result(call, psprintf("%s || %s || %s", sign, digits, padding));
	return result(call, strcmp(word, "RIGHT") == 0
							? psprintf("%s || %s || %s", padding, sign, digits)
							: psprintf("%s || %s || %s", sign, padding, digits));
}

static Fragment *
compile_numstr(const Call *call)
{
	const char *is_number = psprintf("%s COLLATE \"C\" ~ " NUMBER_PATTERN, value(call, 0));

	return invalid_if(
		call,
		result(call, psprintf("(CASE WHEN %s THEN %s END)::numeric", is_number, value(call, 0))),
		psprintf("NOT %s", is_number));
}

static Fragment *
compile_date(const Call *call)
{
	StringInfo given = makeStringInfo();
	Fragment *date;

	for (int i = 1; i < call->count; i++)
		appendStringInfo(given, "%s%s::text", i > 1 ? ", " : "", value(call, i));
	date = result(call, psprintf("ddlgate.convert_date(%s, %s)", value(call, 0), given->data));
	return invalid_if(call, date,
					  psprintf("num_nulls(%s) = 0 AND %s IS NULL", given->data, date->value));
}

static Fragment *
compile_datediff(const Call *call)
{
	const char *from = psprintf("(%s::timestamptz AT TIME ZONE 'UTC')", value(call, 1));
	const char *to = psprintf("(%s::timestamptz AT TIME ZONE 'UTC')", value(call, 2));

	call->inputs->uses_time = true;
	if (pg_strcasecmp(argument(call, 0)->term->text, "DD") == 0)
		return result(call, psprintf("(%s::date - %s::date)::numeric", to, from));
	return result(call, psprintf("trunc(extract(epoch FROM %s - %s))", to, from));
}

static const char *
leading_bits(const char *bytes)
{
	return psprintf("(('x' || encode(%s, 'hex'))::bit(64)::int8 & 9223372036854775807)", bytes);
}

/* A hash of text, and not the type's own, which may differ between servers. */
static Fragment *
compile_range(const Call *call)
{
	const WireTable *table = call->inputs->shape->table;
	List *values = list_copy_tail(call->arguments, 2);
	bool tells_primary = false;
	StringInfo sql = makeStringInfo();

	for (int i = 0; i < table->ncolumns; i++)
		tells_primary |= table->columns[i].primary;
	for (int i = 0; call->count == 2 && i < table->ncolumns; i++)
		if (tells_primary ? table->columns[i].primary : table->columns[i].key)
			values = lappend(values, fragment_as(inputs_column(call->inputs, table->columns[i].name,
															   IMAGE_CURRENT),
												 ARGUMENT_TEXT));
	if (values == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
				errmsg("@RANGE needs columns, since table %s has no key",
					   relation_label(table->source->name)));
	foreach_ptr (const Fragment, part, values)
		appendStringInfo(sql, ", %s", part->value);
	return fragment_create(
		psprintf("%s %% %s + 1 = %s",
				 leading_bits(psprintf("sha256(convert_to(concat_ws(','%s), 'UTF8'))", sql->data)),
				 value(call, 1), value(call, 0)),
		BOOLOID, values);
}

static const char *
padded_key(const Call *call, const CipherKey *key, uint8 padding)
{
	uint8 block[HASH_BLOCK_BYTES] = {0};

	memcpy(block, key->bytes, sizeof(key->bytes));
	for (size_t i = 0; i < sizeof(block); i++)
		block[i] ^= padding;
	return inputs_secret(call->inputs, block, sizeof(block));
}

/* HMAC-SHA-256, spelled out: an SQL function for it would let any role try values against the key.
 */
static Fragment *
compile_keyed(const Call *call)
{
	CipherKey key;
	const char *hash;

	if (call->count > 1)
		key = enckeys_find(argument(call, 1)->term->text, LEAST_KEY_BITS);
	else
		key_sign(KEY_PURPOSE, strlen(KEY_PURPOSE), key.bytes);
	hash = psprintf("sha256(%s || convert_to(%s, 'UTF8'))", padded_key(call, &key, 0x36),
					value(call, 0));
	hash = psprintf("sha256(%s || %s)", padded_key(call, &key, 0x5C), hash);
	return result(call, is_named(call, "KEYEDHASH")
							? psprintf("encode(substr(%s, 1, 16), 'hex')", hash)
							: leading_bits(hash));
}

static Fragment *
compile_sql(const Call *call)
{
	return analyze_users_sql(call->inputs, argument(call, 0)->term->text);
}

static Fragment *
compile_getenv(const Call *call)
{
	List *terms = NIL;

	foreach_ptr (const Fragment, given, call->arguments)
		terms = lappend(terms, unconstify(Term *, given->term));
	return inputs_environment(call->inputs, environment_key(terms));
}

/* A wildcard's tables need not all have it. */
static Fragment *
compile_token(const Call *call)
{
	const char *written = argument(call, 0)->term->text;
	const char *name = psprintf(WIRE_TOKEN_SIGN "%s", asc_toupper(written, strlen(written)));

	call->inputs->varies = true;
	if (wire_column_index(call->inputs->shape->table, name) < 0)
		return result(call, "NULL::text");
	return inputs_column(call->inputs, name, IMAGE_CURRENT);
}

static Fragment *
compile_binary(const Call *call)
{
	return argument(call, 0);
}

static const struct
{
	const char *name;
	Fragment *(*compile)(const Call *call);
} compilers[] = {{"BINARY", compile_binary},
				 {"CASE", compile_choice},
				 {"COLSTAT", compile_colstat},
				 {"COLTEST", compile_coltest},
				 {"DATE", compile_date},
				 {"DATEDIFF", compile_datediff},
				 {"EVAL", compile_choice},
				 {"GETENV", compile_getenv},
				 {"HIGHVAL", compile_limit},
				 {"IF", compile_choice},
				 {"KEYEDHASH", compile_keyed},
				 {"KEYEDNUMBER", compile_keyed},
				 {"LOWVAL", compile_limit},
				 {"NUMSTR", compile_numstr},
				 {"RANGE", compile_range},
				 {"SQL", compile_sql},
				 {"STRCAT", compile_concatenation},
				 {"STRFIND", compile_strfind},
				 {"STRNCAT", compile_concatenation},
				 {"STRNUM", compile_strnum},
				 {"STRSUB", compile_strsub},
				 {"TOKEN", compile_token},
				 {"VALONEOF", compile_valoneof}};

Fragment *
call_compile(Inputs *inputs, const char *name, List *arguments)
{
	Call call = {inputs, function_find(name), NIL, list_length(arguments)};

	foreach_ptr (const Fragment, given, arguments)
		call.arguments = lappend(
			call.arguments,
			fragment_as(given, function_argument(call.function, foreach_current_index(given))));
	for (size_t i = 0; i < lengthof(compilers); i++)
		if (strcmp(compilers[i].name, name) == 0)
			return compilers[i].compile(&call);
	return from_template(&call);
}
