/*
 * pin.c
 *		Spelling out what a statement took from its connection, which the target cannot ask.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/string.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "ddl/lookup.h"
#include "ddl/resolve.h"
#include "ddl/tokens.h"

/* Some settings are lists, whose items SET takes one by one. */
static const char *
setting_as_sql(const char *name)
{
	char *value = GetConfigOptionByName(name, NULL, true);
	StringInfoData sql;
	List *items;

	if (!value)
		return NULL;
	if (!(GetConfigOptionFlags(name, true) & GUC_LIST_QUOTE) ||
		!SplitIdentifierString(pstrdup(value), ',', &items) || !items)
		return quote_literal_cstr(value);
	if (pg_strcasecmp(name, "search_path") != 0 && pg_strcasecmp(name, "temp_tablespaces") != 0)
		SplitGUCList(value, ',', &items); /* file names, which keep their case */
	initStringInfo(&sql);
	foreach_ptr (const char, item, items)
		appendStringInfo(&sql, "%s%s", sql.len ? ", " : "", quote_literal_cstr(item));
	return sql.data;
}

/* The index of FROM in the next SET name FROM CURRENT, or the count. */
static int
find_from_current(const SqlTokens *tokens, int index)
{
	for (; index < tokens->count; index++)
		if (tokens_match(tokens, index, "from") && tokens_match(tokens, index + 1, "current") &&
			(tokens_match(tokens, index - 2, "set") || tokens_match(tokens, index - 2, ".")))
			break;
	return index;
}

static List *
pin_settings(const SqlTokens *tokens, List *settings)
{
	List *edits = NIL;
	int from = 0;

	foreach_node (VariableSetStmt, setting, settings)
	{
		const char *value = setting_as_sql(setting->name);

		from = find_from_current(tokens, from + 1);
		if (value && from < tokens->count)
			edits = edits_add(edits, tokens->items[from].start, tokens->items[from + 1].end,
							  psprintf("TO %s", value));
	}
	return edits;
}

static List *
pin_roles(List *edits, const SqlTokens *tokens, List *roles)
{
	foreach_node (RoleSpec, role, roles)
	{
		int index = tokens_at(tokens, role->location);

		if (tokens_match(tokens, index, "session_user"))
			edits = edits_add(edits, tokens->items[index].start, tokens->items[index].end,
							  quote_identifier(GetUserNameFromId(GetSessionUserId(), false)));
	}
	return edits;
}

/* A role that alters itself must not alter a run_as role instead, at any hop of a cascade. */
static List *
pin_altered_role(List *edits, const SqlTokens *tokens, const Node *tree)
{
	const RoleSpec *role = NULL;

	if (IsA(tree, AlterRoleStmt))
		role = ((const AlterRoleStmt *) tree)->role;
	else if (IsA(tree, AlterRoleSetStmt))
		role = ((const AlterRoleSetStmt *) tree)->role;
	if (!role ||
		(role->roletype != ROLESPEC_CURRENT_ROLE && role->roletype != ROLESPEC_CURRENT_USER))
		return edits;
	return edits_add(edits, role->location, tokens->items[tokens_at(tokens, role->location)].end,
					 quote_identifier(get_rolespec_name(role)));
}

/* The type of the column that a slot ends with, if its table is temporary; else InvalidOid. */
static Oid
temporary_column_type(const NameSlot *slot)
{
	Oid schema = slot->schema ? lookup_schema(slot->schema)
							  : lookup_first_schema(slot, resolve_search_path().searched);
	Oid table = isTempNamespace(schema) ? lookup_object(slot, schema, slot->name, NIL) : InvalidOid;

	return get_atttype(table, get_attnum(table, strVal(llast(slot->names))));
}

/* A routine keeps the type that %TYPE gave it, and outlives the table. */
static List *
pin_column_types(List *edits, const SqlTokens *tokens, List *slots)
{
	foreach_ptr (const NameSlot, slot, slots)
	{
		int first =
			slot->kind == NAME_RELATION && slot->trailing ? tokens_at(tokens, slot->location) : -1;
		int percent = first + 2 * list_length(slot->names) - 1;
		Oid type = first >= 0 && tokens_match(tokens, percent, "%") ? temporary_column_type(slot)
																	: InvalidOid;

		if (OidIsValid(type))
			edits = edits_add(edits, slot->location, tokens->items[percent + 1].end,
							  format_type_be_qualified(type));
	}
	return edits;
}

/* Whether the scanner may have cut an identifier at a place that depends on the encoding. */
static bool
may_be_truncated(const char *text, const SqlToken *token)
{
	const char *spelling = text + token->start;
	int length = token->end - token->start;
	int kept = (int) strlen(token->value);

	if (token->kind != SQL_IDENTIFIER || kept < NAMEDATALEN - MAX_MULTIBYTE_CHAR_LEN)
		return false;
	if (spelling[1] == '&' && spelling[0] != '"')
		return true;
	return !pg_is_ascii(pnstrdup(spelling, length)) && length > kept + (spelling[0] == '"' ? 2 : 0);
}

/* A target with a narrower encoding would keep more of such a name. */
static const char *
pin_truncated(const char *text)
{
	const SqlTokens *tokens;
	List *edits = NIL;

	if (pg_is_ascii(text) && !strstr(text, "&\""))
		return text;
	tokens = tokens_scan(text);
	for (const SqlToken *token = tokens->items; token < tokens->items + tokens->count; token++)
		if (may_be_truncated(text, token))
			edits = edits_add(edits, token->start, token->end,
							  psprintf(" %s ", quote_identifier(token->value)));
	return edits ? edits_apply(text, edits) : text;
}

const char *
ddl_pin_session(const char *text, Node *tree)
{
	const char *lower = asc_tolower(text, strlen(text));
	const Outline *outline;
	const SqlTokens *tokens;
	List *edits;

	if (!strstr(lower, "session_user") && !strstr(lower, "current") && !strchr(text, '%'))
		return pin_truncated(text);
	outline = outline_of(tree, NULL);
	tokens = tokens_scan(text);
	edits = pin_settings(tokens, outline->from_current);
	edits = pin_roles(edits, tokens, outline->session_users);
	edits = pin_altered_role(edits, tokens, tree);
	edits = pin_column_types(edits, tokens, outline->slots);
	return pin_truncated(edits ? edits_apply(text, edits) : text);
}
