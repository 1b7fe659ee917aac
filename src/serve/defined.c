/*
 * defined.c
 *		A database's definitions as statements, alike on both ends, for comparing them.
 *
 * The queries are in src/sql/1.1/.  They run as of the snapshot, so no later DDL shows in what the
 * server prints.  Printing locks tables, so a call takes few objects, and does not wait for one
 * lock while it holds those of other objects.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "ddl/tokens.h"
#include "protect/protection.h"
#include "serve/answer.h"
#include "serve/as_of.h"
#include "serve/defined.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "util/catalog_rows.h"
#include "util/query_row.h"
#include "util/subtransaction.h"
#include "util/text.h"
#include "util/value_text.h"

#define PATIENCE "100ms"

const char defined_objects_query[] =
	"SELECT catalog::oid, o.oid, nspname AS schema, name, coalesce(owner, o.oid) AS root FROM ("
	" SELECT tableoid, oid, relnamespace, relname, (SELECT min(refobjid) FROM pg_depend"
	"  WHERE relkind = 'S' AND classid = c.tableoid AND objid = c.oid AND deptype = 'a')"
	" FROM pg_class c WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S') UNION ALL"
	" SELECT tableoid, oid, typnamespace, typname, NULL FROM pg_type UNION ALL"
	" SELECT tableoid, oid, pronamespace, proname, NULL FROM pg_proc UNION ALL"
	" SELECT tableoid, oid, oid, NULL, NULL FROM pg_namespace UNION ALL"
	" SELECT tableoid, oid, NULL, extname, NULL FROM pg_extension WHERE extname <> 'ddlgate'"
	") o (catalog, oid, namespace, name, owner) LEFT JOIN pg_namespace n ON n.oid = namespace"
	" WHERE (o.oid >= 16384 OR nspname = 'public')"
	" AND coalesce(nspname !~ '^(pg_|ddlgate$|information_schema$)', true)"
	" AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = catalog AND objid = o.oid"
	"  AND objsubid = 0 AND deptype IN ('e', 'i') AND refobjid <> o.oid) ORDER BY 1, 2";

typedef struct Description
{
	Oid catalog;
	List *objects;
	const char *patience;
	const char *extract; /* whose withheld columns are left out, or NULL */
	List **items;
} Description;

static const char *
query_for(Oid catalog)
{
	return psprintf("SELECT * FROM ddlgate.%s($1::oid[]) ORDER BY object, NOT is_whole, kind, part",
					catalog == RelationRelationId	 ? "defined_relations"
					: catalog == TypeRelationId		 ? "defined_types"
					: catalog == ProcedureRelationId ? "defined_routines"
													 : "defined_containers");
}

bool
defined_mentions(const char *statement, List *names)
{
	const SqlTokens *tokens = names != NIL ? tokens_scan(statement) : NULL;

	for (int i = 0; tokens && i < tokens->count; i++)
	{
		const SqlToken *token = &tokens->items[i];

		/* The queries and the server write keywords in upper case, and names in lower or in quotes.
		 */
		if ((token->kind == SQL_IDENTIFIER || token->kind == SQL_KEYWORD) &&
			!isupper((unsigned char) statement[token->start]) &&
			text_is_listed(names, token->value))
			return true;
	}
	return false;
}

/* Of a hidden column only the name goes out, since its default is one of its values. */
static bool
passes_protection(const RuleSet *extract, DefinedItem *item)
{
	const TableRules *rules =
		extract->options.protects && !item->is_whole ? protection_of(extract, item->object) : NULL;
	List *hidden = NIL;

	if (rules == NULL || !rows_are_partial(rules))
		return true;
	if (strcmp(item->kind, "column") == 0 && rows_hide(rules, item->part))
	{
		item->kind = DEFINED_HIDDEN_COLUMN;
		item->statement = psprintf("ALTER TABLE %s ALTER %s DROP DEFAULT",
								   relation_label(rules->target), quote_identifier(item->part));
		return true;
	}
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(AttributeRelationId, AttributeRelidNumIndexId,
							  Anum_pg_attribute_attrelid, item->object))
		if (((Form_pg_attribute) GETSTRUCT(row))->attnum > 0 &&
			rows_hide(rules, NameStr(((Form_pg_attribute) GETSTRUCT(row))->attname)))
			hidden = lappend(hidden, NameStr(((Form_pg_attribute) GETSTRUCT(row))->attname));
	return !defined_mentions(item->statement, hidden);
}

static void
describe(const void *argument)
{
	const Description *description = argument;
	bool may_withhold = description->extract && description->catalog == RelationRelationId;
	const RuleSet *extract = may_withhold ? rule_store_require(description->extract) : NULL;
	const Setting settings[] = {{"lock_timeout", description->patience},
								{"jit", "off"},
								{"max_parallel_workers_per_gather", "0"}};
	List *pinned = value_text_settings();
	StringInfo ids = makeStringInfo();
	const char *array;
	int nest_level;

	for (size_t i = 0; i < lengthof(settings); i++)
		pinned = lappend(pinned, unconstify(Setting *, &settings[i]));
	foreach_oid (object, description->objects)
		appendStringInfo(ids, "%s%u", ids->len ? "," : "", object);
	array = psprintf("{%s}", ids->data);
	nest_level = value_text_pin_some(pinned);
	foreach_ptr (const QueryRow, row, catalog_query(query_for(description->catalog), 1, &array))
	{
		DefinedItem *item = palloc(sizeof(DefinedItem));

		*item = (DefinedItem){column_oid(row, "object"), column_text(row, "kind"),
							  column_text(row, "part"),	 column_text(row, "statement"),
							  column_text(row, "undo"),	 column_is_true(row, "is_whole")};
		if (item->statement == NULL)
			elog(ERROR, "could not print %s %s of object %u", item->kind, item->part, item->object);
		if (extract == NULL || passes_protection(extract, item))
			*description->items = lappend(*description->items, item);
	}
	AtEOXact_GUC(false, nest_level);
}

static void
describe_as_of(const void *argument)
{
	as_of_snapshot(describe, argument);
}

static List *
read_items(Oid catalog, List *objects, const char *extract)
{
	List *items = NIL;
	ErrorData *error = subtransaction_try(
		describe_as_of, &(Description){catalog, objects, PATIENCE, extract, &items});

	if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		ReThrowError(error);
	foreach_oid (object, error != NULL ? objects : NIL)
		describe_as_of(&(Description){catalog, list_make1_oid(object), "0", extract, &items});
	return items;
}

List *
defined_items(Oid catalog, List *objects)
{
	return read_items(catalog, objects, NULL);
}

DefinedItem *
wire_get_defined_item(WireReader *in)
{
	DefinedItem *item = palloc0(sizeof(DefinedItem));

	item->object = (Oid) wire_get_number(in);
	item->kind = wire_get_string(in);
	item->part = wire_get_string(in);
	item->statement = wire_get_string(in);
	item->is_whole = wire_get_byte(in) != 0;
	return item;
}

PG_FUNCTION_INFO_V1(ddlgate_source_definitions);
Datum
ddlgate_source_definitions(PG_FUNCTION_ARGS)
{
	const char *extract = pstrdup(answer_begin(fcinfo)->process);
	WireReader in = answer_argument(fcinfo, 2);
	List *objects = NIL;

	as_of_require_snapshot("source_definitions");
	while (in.next < in.end)
		objects = lappend_oid(objects, (Oid) wire_get_number(&in));
	foreach_ptr (const DefinedItem, item, read_items(PG_GETARG_OID(1), objects, extract))
	{
		StringInfo message = makeStringInfo();

		wire_put_number(message, item->object);
		wire_put_string(message, item->kind);
		wire_put_string(message, item->part);
		wire_put_string(message, item->statement);
		wire_put_byte(message, item->is_whole);
		answer_add(fcinfo, message);
	}
	PG_RETURN_VOID();
}
