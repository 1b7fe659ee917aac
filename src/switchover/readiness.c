/*
 * readiness.c
 *		What stands in the way of a switchover, and what it will not bring.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "compare/table_group.h"
#include "remote/ask.h"
#include "store/catalog.h"
#include "store/copy_state.h"
#include "switchover/switchover.h"
#include "sync/rows/copy.h"
#include "sync/rows/large_objects.h"
#include "sync/rows/two_way.h"
#include "util/query_row.h"
#include "util/steps.h"
#include "util/subtransaction.h"
#include "util/text.h"
#include "verify/await.h"
#include "verify/sequence_diff.h"

#define MOST_NAMED 10

#define LEFT_BEHIND_QUERY                                                                                               \
	"SELECT count(*), array_to_string((array_agg(c.oid::regclass ORDER BY c.oid))[:%d], ', ') AS names FROM pg_class c" \
	" WHERE relkind IN (%s) AND relpersistence <> 't' AND c.oid >= 16384 AND relnamespace <> 'ddlgate'::regnamespace"   \
	" AND %s NOT IN (SELECT unnest('{%s}'::oid[]))"                                                                     \
	" AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')"

static void
check_replicat(Switchover *state)
{
	const char *name = state->inquiry->name;
	const QueryRow *status = first_row(catalog_query(
		"SELECT state, last_error, pg_size_pretty(lag_bytes) AS lag FROM ddlgate.status WHERE name = $1",
		1, &name));

	await_require_started(name);
	if (switchover_replicat(state)->pending_load != LOAD_NONE || requests_read(name) != NIL)
		add_problem(state, "the replicat has tables still to copy; see ddlgate.load_progress");
	if (column_text(status, "lag") != NULL)
		add_remark(state, "the replicat is %s behind", column_text(status, "lag"));
	if (catalog_query(
			"SELECT FROM ddlgate.difference WHERE process = $1 AND kind <> 'unjudged' AND NOT repaired LIMIT 1",
			1, &name) != NIL)
		add_remark(state, "the last verify left differences; see ddlgate.differences");
	(void) source_slot_position(state->inquiry->source, switchover_replicat(state)->slot_name);
}

/* These would write past the fence, or keep it from closing. */
static void
check_other_writers(Switchover *state)
{
	List *from_here = two_way_slots(state->inquiry->source, NIL);

	foreach_ptr (const QueryRow, row,
				 admin_query(state, "SELECT name, slot_name, state FROM ddlgate.replicat_status()"))
	{
		bool follows_us = text_is_listed(from_here, column_text(row, "slot_name"));

		if (follows_us && state->reverse_conninfo)
			add_problem(
				state,
				"the source's replicat \"%s\" follows this database already; leave out reverse_conninfo",
				column_text(row, "name"));
		else if (!follows_us && strcmp(column_text(row, "state"), "stopped") != 0)
			add_problem(
				state,
				"what the source's replicat \"%s\" applies would no longer come here; stop it first",
				column_text(row, "name"));
	}
	foreach_ptr (
		const QueryRow, row,
		admin_query(
			state,
			"SELECT subname FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE subenabled AND datname = current_database()"))
		add_problem(
			state,
			"what the source's subscription \"%s\" applies would no longer come here; disable it first",
			column_text(row, "subname"));
	foreach_ptr (
		const QueryRow, row,
		admin_query(
			state,
			"SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND prepared < now() - interval '1 min'"))
		add_problem(state,
					"prepared transaction \"%s\" is open on the source; commit it or roll it back",
					column_text(row, "gid"));
	foreach_ptr (
		const QueryRow, row,
		admin_query(
			state,
			psprintf(
				"SELECT slot_name FROM ddlgate.status WHERE kind = 'extract' AND slot_name <> %s",
				quote_literal_cstr(switchover_replicat(state)->slot_name))))
		add_remark(
			state,
			"the target that reads slot \"%s\" stays with the former source, and gets what goes back there only under GETREPLICATES",
			column_text(row, "slot_name"));
}

static void
remark_on_rest(Switchover *state, const char *what, const char *kinds, const char *column,
			   const char *coming)
{
	const QueryRow *row = first_row(
		admin_query(state, psprintf(LEFT_BEHIND_QUERY, MOST_NAMED, kinds, column, coming)));
	int count = pg_strtoint32(column_text(row, "count"));

	if (count > 0)
		add_remark(state, "the rules leave out %s: %s%s", what, column_text(row, "names"),
				   count > MOST_NAMED ? psprintf(" and %d more", count - MOST_NAMED) : "");
}

static void
remark_on_left_behind(Switchover *state, List *tables)
{
	Inquiry *inquiry = state->inquiry;
	StringInfo ids = makeStringInfo();

	foreach_ptr (const LoadTable, table, tables)
		appendStringInfo(ids, "%s%u", ids->len ? "," : "", table->id);
	remark_on_rest(state, "the rows of", "'r', 'f'", "c.oid", ids->data);
	resetStringInfo(ids);
	foreach_ptr (WireReader, answer, sequences_before(inquiry))
		if (answer != NULL)
			appendStringInfo(ids, "%s%u", ids->len ? "," : "", wire_get_sequence(answer)->storage);
	remark_on_rest(state, "the values of", "'S'", "relfilenode", ids->data);
	if (!large_objects_are_taken(inquiry->applier, inquiry->source) &&
		admin_query(state, "SELECT FROM pg_largeobject_metadata LIMIT 1") != NIL)
		add_remark(state, "the rules leave out the large objects");
}

/* Leaves unprepared those that the login may not read, which can still be streamed. */
static void
prepare_groups(Switchover *state, const Comparison *comparison, List *groups)
{
	foreach_ptr (TableGroup, group, groups)
	{
		bool is_readable = OidIsValid(group->target);

		foreach_ptr (const Sender, sender, group->senders)
			is_readable &= sender->table->readable;
		if (is_readable && group_try_prepare(comparison, group) && group->lacking)
			add_remark(state,
					   "table %s has no column for the source's \"%s\", whose values stay behind",
					   group->name, group->lacking);
	}
}

static void
check_tables(const void *argument)
{
	Switchover *state = switchover_of(argument);
	Inquiry *inquiry = state->inquiry;
	Comparison *comparison;
	List *unlogged;
	List *tables;
	List *groups;

	PushActiveSnapshot(GetTransactionSnapshot());
	inquiry_read_now(inquiry);
	comparison = comparison_create(inquiry->applier, inquiry->reader, inquiry_hook(inquiry));
	unlogged = comparison_tables(comparison, true);
	tables = list_concat(comparison_tables(comparison, false), unlogged);
	copy_require_readable(inquiry->source, unlogged);
	foreach_ptr (const TableGroup, group, groups_form(comparison, unlogged))
		if (!OidIsValid(group->target))
			add_problem(
				state,
				"table %s, for the rows of an unlogged one, does not exist here; create it, or add a MAPEXCLUDE",
				group->name);
	remark_on_left_behind(state, tables);
	groups = groups_form(comparison, tables);
	prepare_groups(state, comparison, groups);
	if (state->reverse_conninfo)
		way_back_check(state, comparison, groups);
	source_execute(inquiry->reader, "ROLLBACK");
	PopActiveSnapshot();
}

static void
check_processes(const void *argument)
{
	check_other_writers(switchover_of(argument));
	check_replicat(switchover_of(argument));
}

void
readiness_check(Switchover *state)
{
	const Step checks[] = {check_processes, way_back_probe, check_tables};

	switchover_begin_phase(state, "checking");
	for (size_t i = 0; i < lengthof(checks); i++)
	{
		const ErrorData *error = step_try(checks[i], &state);

		if (error != NULL)
			add_problem(state, "%s%s%s%s", checks[i] == way_back_probe ? "for the way back: " : "",
						error->message, error->hint ? ".  " : "", error->hint ? error->hint : "");
	}
}
