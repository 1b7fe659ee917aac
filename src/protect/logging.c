/*
 * logging.c
 *		What replicats' rules need of this database's logging.
 *
 * The table is read inside any role's statements, so that is done without SQL.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/rel.h"

#include "protect/logging.h"
#include "protect/protection.h"
#include "rules/compiled.h"
#include "rules/row_rules.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "util/catalog_rows.h"
#include "util/text.h"

enum
{
	REQUEST_SCHEMA = 3,
	REQUEST_TABLE,
	REQUEST_WHOLE_ROWS
};

static bool
is_named(const NamePattern *pattern, const SourceTable *table)
{
	foreach_ptr (const QualifiedName, ancestor, table->ancestors)
		if (pattern_matches(pattern, table->database, *ancestor))
			return true;
	return pattern_matches(pattern, table->database, table->name);
}

LoggingNeed
logging_requested(const SourceTable *table)
{
	LoggingNeed need = LOGGING_PLAIN;
	Relation requests;

	if (!catalog_is_current())
		return need;
	requests = table_open(catalog_table("logging_request"), AccessShareLock);
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(RelationGetRelid(requests), InvalidOid, 0, InvalidOid))
		if (is_named(
				&(NamePattern){NULL,
							   TextDatumGetCString(catalog_value(requests, row, REQUEST_SCHEMA)),
							   TextDatumGetCString(catalog_value(requests, row, REQUEST_TABLE))},
				table))
			need = Max(need, DatumGetBool(catalog_value(requests, row, REQUEST_WHOLE_ROWS))
								 ? LOGGING_WHOLE_ROWS
								 : LOGGING_CONVERTED_ROWS);
	table_close(requests, AccessShareLock);
	return need;
}

/* The target cannot convert a mask, nor know which rows a filter lets through afterwards. */
bool
logging_wants_conversion(List *commands, Oid relid)
{
	foreach_node (AlterTableCmd, command, commands)
		foreach_ptr (const RuleSet, extract,
					 command->subtype == AT_AlterColumnType ? rule_store_extracts() : NIL)
		{
			const TableRules *rules = protection_of(extract, relid);

			if (rules != NULL && (rows_map_for(rules, command->name) ||
								  text_is_listed(rows_read(rules), command->name) ||
								  logging_requested(ddl_source_table(relid)) != LOGGING_PLAIN))
				return true;
		}
	return false;
}

/* The requests of a slot that is gone go too.  A load asks before its slot is there, and again
 * after. */
bool
logging_store(const char *extract, const char *slot, const char *requests)
{
	const char *args[] = {extract, slot, requests};

	if (catalog_query(
			"WITH wanted AS (SELECT $1::name, $2::name, * FROM json_to_recordset($3::json) r (s text, t text, w boolean)),"
			" stored AS (SELECT * FROM ddlgate.logging_request WHERE slot_name = $2"
			"  OR slot_name NOT IN (SELECT slot_name FROM pg_replication_slots))"
			" (TABLE wanted EXCEPT TABLE stored) UNION ALL (TABLE stored EXCEPT TABLE wanted)",
			lengthof(args), args) == NIL)
		return false;
	catalog_execute("DELETE FROM ddlgate.logging_request WHERE slot_name = $2"
					" OR slot_name NOT IN (SELECT slot_name FROM pg_replication_slots);"
					"INSERT INTO ddlgate.logging_request SELECT DISTINCT $1::name, $2::name, *"
					" FROM json_to_recordset($3::json) r (s text, t text, w boolean)",
					lengthof(args), args);
	return true;
}

static bool
needs_whole_rows(const TableRules *rules)
{
	return rules->filters != NIL || rows_map_needs_whole(rules) || rows_keep_history(rules) ||
		   rules->inserts_missing;
}

char *
logging_wanted(const RuleSet *replicat)
{
	StringInfo json = makeStringInfo();

	foreach_ptr (const NameLine, line, replicat->compiled->lines)
	{
		if (line->rows.exceptions_only ||
			!(rows_are_computed(&line->rows) || needs_whole_rows(&line->rows)))
			continue;
		appendStringInfo(json, "%s{\"s\": ", json->len ? ", " : "");
		escape_json(json, line->source.schema);
		appendStringInfoString(json, ", \"t\": ");
		escape_json(json, line->source.object);
		appendStringInfo(json, ", \"w\": %s}", needs_whole_rows(&line->rows) ? "true" : "false");
	}
	return psprintf("[%s]", json->data);
}
