/*
 * reload_table.c
 *		reload_table: check that a table can be copied, and leave a request for the worker.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/varlena.h"

#include "admin/call.h"
#include "admin/pending.h"
#include "admin/reload_table.h"
#include "store/copy_state.h"
#include "store/rule_store.h"
#include "sync/rows/copy.h"

static QualifiedName
read_name(const char *text)
{
	List *parts;

	if (!SplitIdentifierString(pstrdup(text), '.', &parts) || parts == NIL ||
		list_length(parts) > 2)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid table name \"%s\"", text),
				errhint("Give it as schema.table, as the source knows it."));
	return (QualifiedName){list_length(parts) == 1 ? "public" : linitial(parts), llast(parts)};
}

static const char *
find_on_source(Source *source, QualifiedName name)
{
	List *rows = source_query(
		source, psprintf("SELECT c.oid::text, relkind IN ('r', 'p') AND c.oid >= 16384 AS is_table"
						 " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
						 " WHERE nspname = %s AND relname = %s",
						 quote_literal_cstr(name.schema), quote_literal_cstr(name.name)));

	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table %s does not exist on the source", relation_label(name)),
				errhint("Give it as schema.table, as the source knows it."));
	if (!column_is_true(first_row(rows), "is_table"))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("%s is not a user's table on the source", relation_label(name)),
				errhint("Refresh a materialized view here.  Sequences follow by themselves."));
	return column_text(first_row(rows), "oid");
}

/* Returns the OIDs of the table or its partitions. */
static List *
require_replicated(Source *source, const Replicat *replicat, QualifiedName name)
{
	const RuleSet *rules = rule_store_load(replicat->name);
	List *captured = copy_list_tables(source, replicat->extract);
	List *taken = NIL;
	List *ids = NIL;
	bool any_captured = false;

	foreach_ptr (LoadTable, table, captured)
	{
		if (!relation_is_under(table->source, name))
			continue;
		any_captured = true;
		if (copy_takes_rows(rules, table))
			taken = lappend(taken, table);
	}
	if (!any_captured)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extract \"%s\" captures no rows of table %s", replicat->extract,
					   relation_label(name)),
				errhint("Name it in a TABLE line on the source, as with ddlgate.add_table()."));
	if (taken == NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" takes no rows of table %s", replicat->name,
					   relation_label(name)),
				errhint("Name it in a MAP line, as with ddlgate.add_map()."));
	copy_require_readable(source, taken);
	foreach_ptr (const LoadTable, table, taken)
		ids = lappend_oid(ids, table->id);
	return ids;
}

List *
table_argument(Source *source, const Replicat *replicat, const char *text, QualifiedName *name)
{
	Oid id;

	*name = read_name(text);
	id = atooid(find_on_source(source, *name));
	return lcons_oid(id, require_replicated(source, replicat, *name));
}

PG_FUNCTION_INFO_V1(ddlgate_reload_table);
Datum
ddlgate_reload_table(PG_FUNCTION_ARGS)
{
	const ReplicatState *state = call_lock_replicat(fcinfo);
	const char *text = call_text(fcinfo, 1, "table_name");
	const Replicat *replicat = replicat_read(state->name);
	Source *source = source_connect(replicat);
	CopyRequest request = {0};

	request.table = linitial_oid(table_argument(source, replicat, text, &request.name));
	source_disconnect(source);
	request_add(state->name, &request);

	/* A table that is missing or out of step is a usual cause of an abend, so a reload ends it. */
	if (state->error)
	{
		replicat_set_started(state->name, true);
		pending_restart(state->name);
	}
	else
		pending_wake(state->name);
	PG_RETURN_VOID();
}
