/*
 * fragment.c
 *		A piece of an expression as SQL, and reading it as another kind of value.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "parser/parse_coerce.h"

#include "project/fragment.h"
#include "rules/functions.h"

/* Some functions repeat their arguments, so a short expression can make a long text. */
#define LONGEST_SQL (1024 * 1024)

const char *
state_either(const char *one, const char *other)
{
	if (one == NULL || other == NULL || strcmp(one, other) == 0)
		return one ? one : other;
	return psprintf("coalesce(%s, %s)", one, other);
}

const char *
state_of(const Fragment *fragment)
{
	return fragment->state ? fragment->state : "NULL::int4";
}

Fragment *
fragment_create(const char *value, Oid type, List *parts)
{
	Fragment *fragment = palloc0(sizeof(Fragment));

	*fragment = (Fragment){psprintf("(%s)", value), NULL, type, type == BOOLOID};
	foreach_ptr (const Fragment, part, parts)
		fragment->state = state_either(fragment->state, part->state);
	if (strlen(value) + strlen(state_of(fragment)) > LONGEST_SQL)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
				errmsg("the expression is too complex"));
	return fragment;
}

static bool
is_number(const Fragment *fragment)
{
	Oid type = fragment->type;

	return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID ||
		   type == FLOAT4OID || type == FLOAT8OID;
}

static bool
is_text(const Fragment *fragment)
{
	return fragment->type == UNKNOWNOID ||
		   (OidIsValid(fragment->type) && TypeCategory(fragment->type) == TYPCATEGORY_STRING);
}

static Fragment *
changed(const Fragment *fragment, const char *suffix, Oid type)
{
	Fragment *result = fragment_create(psprintf("%s%s", fragment->value, suffix), type,
									   list_make1(unconstify(Fragment *, fragment)));

	result->term = fragment->term;
	return result;
}

Fragment *
fragment_as(const Fragment *fragment, char kind)
{
	bool is_boolean = fragment->type == BOOLOID;

	switch (kind)
	{
		case ARGUMENT_TEXT:
			return changed(fragment, fragment->is_condition ? "::int4::text" : "::text", TEXTOID);
		case ARGUMENT_NUMBER:
			return changed(fragment, is_boolean ? "::int4::numeric" : "::numeric", NUMERICOID);
		case ARGUMENT_INTEGER:
			return changed(fragment, "::int4", INT4OID);
		case ARGUMENT_CONDITION:
			return changed(fragment, is_boolean ? "" : "::numeric <> 0", BOOLOID);
		case ARGUMENT_BYTES:
			if (fragment->type == BYTEAOID)
				break;
			return fragment_create(psprintf("convert_to(%s::text, 'UTF8')", fragment->value),
								   BYTEAOID, list_make1(unconstify(Fragment *, fragment)));
		default:
			break;
	}
	return unconstify(Fragment *, fragment);
}

/* A string as written takes the other side's type.  Text is ordered by bytes on every server. */
Fragment *
fragment_compare(const Fragment *left, const char *symbol, const Fragment *right)
{
	bool are_typed = left->type != UNKNOWNOID && right->type != UNKNOWNOID;
	const char *collation = "";

	if (is_number(left) != is_number(right) && are_typed)
	{
		left = fragment_as(left, ARGUMENT_NUMBER);
		right = fragment_as(right, ARGUMENT_NUMBER);
	}
	else if (is_text(left) == is_text(right) ? is_text(left) : are_typed)
	{
		left = fragment_as(left, ARGUMENT_TEXT);
		collation = " COLLATE \"C\"";
		right = fragment_as(right, ARGUMENT_TEXT);
	}
	return fragment_create(psprintf("%s%s %s %s", left->value, collation, symbol, right->value),
						   BOOLOID,
						   list_make2(unconstify(Fragment *, left), unconstify(Fragment *, right)));
}

/* What they can all be read as: ARGUMENT_VALUE if they have one type, which is then set. */
static char
common_kind(List *results, const Fragment **model)
{
	bool are_numbers = true;
	bool are_alike = true;

	foreach_ptr (const Fragment, result, results)
	{
		if (!OidIsValid(result->type))
			continue;
		are_numbers &= is_number(result) || result->is_condition;
		are_alike &=
			result->type != UNKNOWNOID && (*model == NULL || result->type == (*model)->type);
		*model = result;
	}
	if (*model != NULL && are_alike)
		return ARGUMENT_VALUE;
	return *model != NULL && are_numbers ? ARGUMENT_NUMBER : ARGUMENT_TEXT;
}

/* Only the conditions that are reached, and the result that is chosen, give it their state. */
Fragment *
fragment_choose(List *conditions, List *results)
{
	const Fragment *model = NULL;
	char kind = common_kind(results, &model);
	const Fragment *rest = fragment_as(llast(results), kind);
	StringInfo value = makeStringInfo();
	StringInfo state = makeStringInfo();
	bool has_state = rest->state != NULL;
	Fragment *chosen;

	foreach_ptr (const Fragment, condition, conditions)
	{
		const Fragment *result =
			fragment_as(list_nth(results, foreach_current_index(condition)), kind);

		appendStringInfo(value, " WHEN %s THEN %s", condition->value, result->value);
		if (condition->state)
			appendStringInfo(state, " WHEN %s IS NOT NULL THEN %s", condition->state,
							 condition->state);
		appendStringInfo(state, " WHEN %s THEN %s", condition->value, state_of(result));
		has_state |= condition->state || result->state;
	}
	chosen = fragment_create(psprintf("CASE%s ELSE %s END", value->data, rest->value),
							 kind == ARGUMENT_VALUE ? model->type : rest->type, NIL);
	chosen->is_condition = kind == ARGUMENT_VALUE && model->is_condition;
	chosen->state =
		has_state ? psprintf("(CASE%s ELSE %s END)", state->data, state_of(rest)) : NULL;
	return chosen;
}
