/*
 * two_way.c
 *		This database's own writes that are on their way to the source.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"

#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/slots.h"
#include "sync/rows/two_way.h"

/* Anyone may see the source's origins, which tell whether it has replicats, but not their slots. */
static bool
may_be_read_by(Source *source, const char *slot)
{
	const QueryRow *row = first_row(source_query(
		source,
		"SELECT bool_or(has_table_privilege(c.oid, 'SELECT')) AS shown"
		" FROM pg_replication_origin, pg_database d, pg_class c"
		" WHERE datname = current_database() AND starts_with(roname, 'ddlgate_' || d.oid || '_')"
		" AND c.oid = 'ddlgate.replicat'::regclass"));

	if (!column_is_true(row, "shown"))
		return column_text(row, "shown") != NULL;
	return source_query(source, psprintf("SELECT FROM ddlgate.replicat WHERE slot_name = %s",
										 quote_literal_cstr(slot))) != NIL;
}

static bool
captures_any(const RuleSet *extract, List *tables)
{
	foreach_oid (table, tables)
		if (rules_for_table(extract, ddl_source_table(table)) != NULL)
			return true;
	return false;
}

List *
two_way_slots(Source *source, List *targets)
{
	List *slots = NIL;

	foreach_ptr (const RuleSet, extract, rule_store_extracts())
		foreach_ptr (char, slot,
					 targets == NIL || captures_any(extract, targets)
						 ? slots_reading(extract->process)
						 : NIL)
			if (may_be_read_by(source, slot))
				slots = lappend(slots, pstrdup(slot));
	return slots;
}

bool
two_way_is_crossed(Source *source, List *slots, List *targets)
{
	StringInfo ids = makeStringInfo();

	foreach_oid (target, targets)
		foreach_oid (id, list_concat(get_partition_ancestors(target),
									 find_all_inheritors(target, NoLock, NULL)))
			appendStringInfo(ids, "%s%u", ids->len ? "," : "", id);
	foreach_ptr (const char, slot, source_catalog_is_current(source) ? slots : NIL)
		if (source_query(source, psprintf("SELECT WHERE ddlgate.source_awaits(%s, '%s')",
										  quote_literal_cstr(slot), ids->data)) != NIL)
			return true;
	return false;
}

XLogRecPtr
two_way_written(void)
{
	return column_lsn(first_row(catalog_query("SELECT ddlgate.sync_point()", 0, NULL)),
					  "sync_point");
}

/* A replicat reports what it has applied sooner than it lets its slot advance. */
const char *
two_way_lagging(List *slots, XLogRecPtr position)
{
	foreach_ptr (const char, slot, slots)
	{
		const char *args[] = {slot, psprintf("%X/%X", LSN_FORMAT_ARGS(position))};

		if (catalog_query("SELECT FROM pg_replication_slots"
						  " LEFT JOIN pg_stat_replication ON pid = active_pid WHERE slot_name = $1"
						  " AND greatest(confirmed_flush_lsn, replay_lsn) < $2::pg_lsn",
						  lengthof(args), args) != NIL)
			return slot;
	}
	return NULL;
}
