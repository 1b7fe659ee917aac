/*
 * history_table.c
 *		Keeping a history table fit for the rows that come.
 *
 * Most of that is done as the source's statements arrive (ddl_further.c).  But a line can be added
 * later, a table can take another's name or leave its parent, and a statement can begin at this
 * end. So the table is also held against the description of the rows, each time it is opened.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "apply/heap/row_role.h"
#include "apply/lines/history_table.h"
#include "apply/rows/row_binding.h"
#include "rules/environment.h"
#include "rules/row_rules.h"
#include "store/catalog.h"
#include "util/value_text.h"

const char *
history_widening(Oid relid, const char *column, Oid type, int32 typmod)
{
	Oid old;
	int32 old_typmod;
	Oid collation;

	get_atttypetypmodcoll(relid, get_attnum(relid, column), &old, &old_typmod, &collation);
	if (old == TEXTOID || (old == type && (old_typmod < 0 || old_typmod == typmod)))
		return NULL;
	if (old != type && (type == FLOAT4OID || type == FLOAT8OID ||
						!can_coerce_type(1, &old, &type, COERCION_IMPLICIT)))
	{
		if (old_typmod < 0 && TypeCategory(old) == TYPCATEGORY_NUMERIC &&
			can_coerce_type(1, &type, &old, COERCION_IMPLICIT))
			return NULL;
		type = TEXTOID;
	}
	return psprintf("ALTER %s TYPE %s", quote_identifier(column),
					format_type_extended(type, -1, FORMAT_TYPE_TYPEMOD_GIVEN));
}

const char *
history_stamp_type(const Term *term)
{
	EnvironmentKey key =
		term_is(term, TERM_CALL, "GETENV") ? environment_key(term->arguments) : ENVIRONMENT_NONE;

	if (key == ENVIRONMENT_COMMIT_TIME || term_is(term, TERM_CALL, "DATENOW"))
		return "pg_catalog.timestamptz";
	return key == ENVIRONMENT_COMMIT_LSN || key == ENVIRONMENT_CHANGE_NUMBER ||
				   key == ENVIRONMENT_XID || key == ENVIRONMENT_ERROR_NUMBER
			   ? "pg_catalog.int8"
			   : "pg_catalog.text";
}

void
history_note_made(Oid relid)
{
	if (catalog_is_current())
		catalog_execute("INSERT INTO ddlgate.made_table VALUES ($1::oid) ON CONFLICT DO NOTHING", 1,
						(const char *[]){psprintf("%u", relid)});
}

static bool
was_made(Oid relid)
{
	return catalog_is_current() &&
		   catalog_query("SELECT FROM ddlgate.made_table WHERE relid = $1::oid", 1,
						 (const char *[]){psprintf("%u", relid)}) != NIL;
}

static void
add_command(StringInfo commands, const char *command)
{
	if (command != NULL)
		appendStringInfo(commands, "%s%s", commands->len ? ", " : "", command);
}

/* relid is InvalidOid for a table that is yet to be made. */
static const char *
missing_commands(const RowTable *line, Oid relid)
{
	const TableRules *rules = row_table_line(line);
	StringInfo commands = makeStringInfo();

	for (int i = 0; !rules->only_mapped && i < line->sent.ncolumns; i++)
	{
		const WireColumn *column = &line->sent.columns[i];
		bool is_known = SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(column->type));

		if (column->is_token || rows_map_for(rules, column->name) != NULL)
			continue;
		if (get_attnum(relid, column->name) == InvalidAttrNumber)
			add_command(commands,
						psprintf("ADD %s %s", quote_identifier(column->name),
								 is_known ? format_type_with_typemod(column->type, column->typmod)
										  : "pg_catalog.text"));
		else if (is_known)
			add_command(commands,
						history_widening(relid, column->name, column->type, column->typmod));
	}
	foreach_ptr (const ColumnMap, map, rules->colmap)
		if (get_attnum(relid, map->target) == InvalidAttrNumber)
			add_command(commands, psprintf("ADD %s %s", quote_identifier(map->target),
										   history_stamp_type(map->term)));
	return commands->data;
}

/* A new table belongs to the owner of the copy, who is to run the source's statements on both. */
static Oid
choose_role(const Applier *applier, Oid relid)
{
	HeapTuple tuple =
		OidIsValid(applier->run_as) ? NULL : SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	if (tuple != NULL)
		return ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	return OidIsValid(applier->run_as) ? applier->run_as : catalog_owner();
}

static void
run(Applier *applier, Oid role, const char *statement)
{
	int nest_level = setting_override("ddlgate.capture", "off");

	row_role_enter(applier, role);
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	(void) SPI_execute(statement, false, 0);
	SPI_finish();
	PopActiveSnapshot();
	row_role_leave(applier);
	AtEOXact_GUC(false, nest_level);
	CommandCounterIncrement();
}

void
history_fit(Applier *applier, const RowTable *table, const RowTable *line)
{
	const TableRules *rules = row_table_line(line);
	const char *commands;
	Oid relid;
	Oid role;

	if (!rows_keep_history(rules) || rules->shares_target || rules->exceptions_only ||
		!catalog_is_current())
		return;
	row_role_leave(applier);
	relid = relation_named(rules->target);
	commands = missing_commands(line, relid);
	if (*commands == '\0' ||
		(OidIsValid(relid) ? !was_made(relid) : applier->rules->options.ignore_missing_objects))
		return;
	row_bindings_close(applier);
	role = choose_role(applier,
					   OidIsValid(relid) ? relid : relation_named(row_table_line(table)->target));
	if (!OidIsValid(get_namespace_oid(rules->target.schema, true)))
		run(applier, role, psprintf("CREATE SCHEMA %s", quote_identifier(rules->target.schema)));
	if (!OidIsValid(relid))
	{
		run(applier, role, psprintf("CREATE TABLE %s ()", relation_label(rules->target)));
		history_note_made(relation_named(rules->target));
	}
	run(applier, role, psprintf("ALTER TABLE %s %s", relation_label(rules->target), commands));
	applier->ddl_serial++;
}
