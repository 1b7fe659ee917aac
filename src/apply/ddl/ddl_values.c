/*
 * ddl_values.c
 *		Reading the values in a statement's facts as the source meant them.
 *
 * A computed default or partition bound is put into the statement as a literal, so it is read under
 * the statement's settings, as are the literals that were written there.  Most settings read what
 * they printed.  The exceptions are dealt with here.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_type.h"
#include "utils/guc.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "apply/ddl/ddl_values.h"
#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "util/types.h"

/* Give one setting the value that rows are read under, until the statement has run. */
static void
read_as_rows_do(const char *name)
{
	foreach_ptr (Setting, setting, value_text_settings())
		if (strcmp(setting->name, name) == 0)
			(void) set_config_option(name, setting->value, PGC_USERSET, PGC_S_SESSION,
									 GUC_ACTION_SAVE, true, 0, false);
}

/*
 * Whether an array in a text may have the word NULL as an element, however it is spaced or cased.
 */
static bool
may_have_null_element(const char *text)
{
	const char *array = text ? strchr(text, '{') : NULL;

	for (; array && *array; array++)
		if (pg_strncasecmp(array, "null", strlen("null")) == 0)
			return true;
	return false;
}

/* A null element prints as NULL, which is a string when array_nulls is off. */
static void
allow_null_elements(const char *text, const DdlFacts *facts)
{
	bool needed = may_have_null_element(facts->bound);
	SqlTokens *tokens;

	foreach_ptr (ColumnValue, computed, facts->values)
		needed |= may_have_null_element(computed->value);
	if (!needed || strcmp(GetConfigOption("array_nulls", false, false), "on") == 0)
		return;
	tokens = tokens_scan(text);
	for (int i = 0; i < tokens->count; i++)
		if (tokens->items[i].kind == SQL_STRING && may_have_null_element(tokens->items[i].value))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("literal \"%s\" needs array_nulls off, but a value that the source computed "
					   "needs it on",
					   tokens->items[i].value),
				errhint("Run the statement on the target with the source's values, then use "
						"skip_ddl()."));
	read_as_rows_do("array_nulls");
}

static bool
holds_money(Oid type)
{
	return OidIsValid(type) && list_member_oid(type_parts(type), MONEYOID);
}

static bool
bound_holds_money(const Node *tree)
{
	Relation parent = relation_openrv(IsA(tree, AlterTableStmt)
										  ? ((const AlterTableStmt *) tree)->relation
										  : linitial(((const CreateStmt *) tree)->inhRelations),
									  AccessShareLock);
	PartitionKey key = RelationGetPartitionKey(parent);
	bool found = false;

	for (int i = 0; key && i < key->partnatts; i++)
		found |= holds_money(key->parttypid[i]);
	relation_close(parent, AccessShareLock);
	return found;
}

static bool
values_hold_money(const Node *tree, List *values)
{
	foreach_node (AlterTableCmd, command,
				  IsA(tree, AlterTableStmt) ? ((const AlterTableStmt *) tree)->cmds : NIL)
	{
		const ColumnDef *column = (const ColumnDef *) command->def;

		foreach_ptr (ColumnValue, computed, command->subtype == AT_AddColumn ? values : NIL)
			if (computed->value && strcmp(computed->column, column->colname) == 0 &&
				holds_money(LookupTypeNameOid(NULL, column->typeName, true)))
				return true;
	}
	return false;
}

/* A statement runs without a locale that is lacking here, but 12,50 could then be read as 1250. */
static void
require_monetary_locale(Node *tree, const DdlRecord *record, const DdlFacts *facts)
{
	RangeVar *partition;

	foreach_ptr (const Setting, setting, record->settings)
	{
		if (strcmp(setting->name, "lc_monetary") == 0 &&
			strcmp(setting->value, GetConfigOption(setting->name, false, false)) != 0 &&
			(values_hold_money(tree, facts->values) ||
			 (facts->bound && ddl_partition_bound(tree, &partition) && bound_holds_money(tree))))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("locale \"%s\" is needed to read an amount of money that the source "
						   "computed",
						   setting->value),
					errhint("Install that locale on the target, then start the replicat."));
	}
}

void
values_make_readable(const char *text, Node *tree, const DdlRecord *record, const DdlFacts *facts)
{
	if (facts->values == NIL && facts->bound == NULL)
		return;
	Assert(InLocalUserIdChange());
	require_monetary_locale(tree, record, facts);
	allow_null_elements(text, facts);

	/* Whatever was a document is content too, so the statement's own literals read the same. */
	read_as_rows_do("xmloption");
}
