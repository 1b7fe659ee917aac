/*
 * way_back.c
 *		The link that runs the other way after a switchover.
 *
 * It is made beforehand: an extract here, which is fenced, and a replicat on the source, which is
 * stopped.  What the forward link applies meanwhile came from that source, and so does not go back.
 * The source's extract stays, and serves the next switchover.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "admin/setup.h"
#include "apply/rows/rerouted.h"
#include "compare/table_group.h"
#include "params/params.h"
#include "params/reverse.h"
#include "publish/captured.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/slots.h"
#include "switchover/switchover.h"
#include "util/query_row.h"
#include "util/steps.h"
#include "util/text.h"

static RuleSet *
compile(const char *name, ProcessKind kind, const char *database, const char *text)
{
	RuleSet *rules = rules_create(name, kind, database);

	(void) rules_read(rules, &(ParamText){.text = text, .origin = PARAMS_STORED, .quiet = true});
	return rules;
}

void
way_back_probe(const void *argument)
{
	Switchover *state = switchover_of(argument);
	const Replicat back = switchover_way_back(state);

	if (state->reverse_conninfo == NULL)
		return;
	if (admin_query(state, psprintf("SELECT FROM ddlgate.process WHERE name = %s",
									quote_literal_cstr(back.name))) != NIL)
		add_problem(
			state,
			"the source has a process \"%s\" already; if an earlier switchover to it was cut short, repeat that call there",
			back.name);
	if (back.run_as && admin_query(state, psprintf("SELECT FROM pg_roles WHERE rolname = %s",
												   quote_literal_cstr(back.run_as))) == NIL)
		add_problem(state, "run_as role \"%s\" does not exist on the source", back.run_as);
	if (process_exists(back.extract) && process_kind(back.extract) != PROCESS_EXTRACT)
		add_problem(state, "a replicat here has the extract's name, \"%s\"", back.extract);
	setup_require_slot();
	setup_require_source();
	if (!same_name(admin_which_database(),
				   single_value(
					   admin_query(state, psprintf("SELECT ddlgate.probe_source(%s)",
												   quote_literal_cstr(state->reverse_conninfo))))))
		add_problem(state, "reverse_conninfo does not lead to this database");
}

/* The name that a table of this database would have on the source; all NULL if it would not get
 * there. */
static QualifiedName
name_there(const RuleSet *extract, const RuleSet *replicat, Oid relid)
{
	const SourceTable *table = ddl_source_table(relid);
	const TableRules *line =
		table && rules_for_table(extract, table) ? rules_for_table(replicat, table) : NULL;

	return line ? line->target : (QualifiedName){0};
}

/* Whether it has the source's partitions, though its rows lie in other ones. */
static bool
is_rerouted(const TableGroup *group, QualifiedName there)
{
	if (get_rel_relkind(group->target) != RELKIND_PARTITIONED_TABLE)
		return false;
	foreach_ptr (const Sender, sender, group->senders)
		if (there.name == NULL || !relation_is_under(sender->table->source, there))
			return false;
	foreach_oid (partition, find_inheritance_children(group->target, NoLock))
		if (rerouted_ancestor(partition) != group->target)
			return false;
	return true;
}

static void
check_group(Switchover *state, const Comparison *comparison, TableGroup *group, QualifiedName there)
{
	const LoadTable *table = ((const Sender *) linitial(group->senders))->table;
	bool reroutes = is_rerouted(group, there);

	if (reroutes)
		state->rerouted = lappend(state->rerouted, pstrdup(relation_label(there)));
	if (!reroutes && list_length(group->senders) > 1)
		add_problem(state, "table %s takes the rows of several, and could not send them back",
					group->name);
	else if (!reroutes && !same_qualified_name(there, table->source->name))
		add_problem(state, "the reversed rules would not lead table %s back to %s", group->name,
					relation_label(table->source->name));
	else if (group->has_own_columns)
		add_problem(state,
					"table %s has a column that the source lacks, whose values could not go back",
					group->name);
	else if (group->keeps_extra && comparison_is_shared(comparison, group->target))
		add_problem(state, "table %s could not send its rows back, since %s", group->name,
					group->keeps_extra);
}

/* Returns exclusions for the tables that only this end has, and that the rules would send. */
static const char *
exclude_own_tables(Switchover *state, const RuleSet *extract, const RuleSet *replicat,
				   const char *targets)
{
	StringInfo exclusions = makeStringInfo();

	foreach_ptr (
		const QueryRow, row,
		catalog_query(
			"SELECT oid FROM pg_class WHERE relkind = 'r' AND oid >= 16384 AND oid NOT IN (SELECT unnest($1::oid[])) ORDER BY oid",
			1, &targets))
	{
		Oid relid = column_oid(row, "oid");
		QualifiedName there = table_can_be_captured(relid) ? name_there(extract, replicat, relid)
														   : (QualifiedName){0};
		QualifiedName name;

		if (there.name == NULL ||
			admin_query(state, psprintf("SELECT WHERE to_regclass(%s) IS NOT NULL",
										quote_literal_cstr(relation_label(there)))) != NIL)
			continue;
		name = ddl_source_table(relid)->name;
		appendStringInfoString(exclusions, params_table_exclusion(name));
		if (state->reverse_extract)
			add_remark(state, "table %s is only here, and will not go back", relation_label(name));
		else
			add_problem(
				state,
				"table %s is only here, and extract \"%s\" would send it; add a TABLEEXCLUDE",
				relation_label(name), extract->process);
	}
	return exclusions->data;
}

/* The reversed rules are tried on every table. */
void
way_back_check(Switchover *state, Comparison *comparison, List *groups)
{
	const Replicat *forward = switchover_replicat(state);
	const char *database = state->inquiry->source->database;
	const char *text = single_value(admin_query(
		state, psprintf("SELECT ddlgate.get_params(%s)", quote_literal_cstr(forward->extract))));
	Reversal reversal = rules_reverse(compile(forward->extract, PROCESS_EXTRACT, database, text),
									  state->inquiry->applier->rules);
	const RuleSet *extract = rule_store_load(switchover_way_back(state).extract);
	const RuleSet *replicat;
	StringInfo targets = makeStringInfo();
	const char *exclusions;

	state->problems = list_concat(state->problems, reversal.problems);
	if (reversal.problems != NIL)
		return;
	state->reverse_replicat = reversal.replicat;
	state->reverse_extract = extract ? NULL : reversal.extract;
	extract = extract ? extract
					  : compile(forward->extract, PROCESS_EXTRACT, get_database_name(MyDatabaseId),
								reversal.extract);
	replicat = compile(forward->name, PROCESS_REPLICAT, database, reversal.replicat);
	foreach_ptr (TableGroup, group, groups)
	{
		if (!OidIsValid(group->target))
			continue;
		appendStringInfo(targets, "%s%u", targets->len ? "," : "", group->target);
		check_group(state, comparison, group, name_there(extract, replicat, group->target));
	}
	exclusions = exclude_own_tables(state, extract, replicat, psprintf("{%s}", targets->data));
	if (state->reverse_extract)
		state->reverse_extract = psprintf("%s%s", exclusions, reversal.extract);
}

static void
prepare_here(const void *argument)
{
	Switchover *state = switchover_of(argument);
	const Replicat back = switchover_way_back(state);
	const char *args[] = {back.extract, state->reverse_extract};
	char token[2 * sizeof(uint64) + 1];

	random_hex(token, sizeof(uint64));
	state->token = pstrdup(token);
	if (state->reverse_extract)
		(void) catalog_query("SELECT ddlgate.add_extract($1, $2)", lengthof(args), args);
	handover_insert(switchover_replicat(state),
					&(Handover){state->token, state->reverse_conninfo != NULL,
								state->reverse_extract != NULL, slots_reading(back.extract)});
	ForceSyncCommit();
}

static const char *
literal_or_null(const char *text)
{
	return text ? quote_literal_cstr(text) : "NULL";
}

/* This transaction has no id, which the making of the slot would wait for. */
static void
prepare_there(const void *argument)
{
	Switchover *state = switchover_of(argument);
	const Replicat back = switchover_way_back(state);
	bool keeps_slot_name = slot_is_named(back.slot_name) && !state->inquiry->source->same_server;

	(void) admin_query(
		state,
		psprintf(
			"SELECT ddlgate.add_replicat(%s, %s, %s, %s, initial_load => 'none', start => false, run_as => %s, slot_name => %s)",
			quote_literal_cstr(back.name), quote_literal_cstr(state->reverse_conninfo),
			quote_literal_cstr(back.extract), quote_literal_cstr(state->reverse_replicat),
			literal_or_null(back.run_as),
			literal_or_null(keeps_slot_name ? back.slot_name : NULL)));
	foreach_ptr (const char, table, state->rerouted)
		(void) admin_query(
			state,
			psprintf(
				"INSERT INTO ddlgate.rerouted_table VALUES (%s) ON CONFLICT DO NOTHING RETURNING 1",
				quote_literal_cstr(table)));
}

void
way_back_prepare(Switchover *state)
{
	switchover_begin_phase(state, "making the way back");
	step_run(prepare_here, &state);
	if (state->reverse_conninfo)
		step_run(prepare_there, &state);
}

typedef struct Undoing
{
	Switchover *state;
	const Handover *handover;
} Undoing;

/* With force, since a slot that it leaves is dropped from here. */
static void
undo_there(const void *argument)
{
	const Undoing *undoing = argument;

	(void) admin_query(
		undoing->state,
		psprintf(
			"SELECT ddlgate.drop_replicat(name, force => true) FROM ddlgate.replicat WHERE name = %s",
			quote_literal_cstr(switchover_way_back(undoing->state).name)));
}

/* A crash of the source while it made the slot leaves that slot to nobody. */
static void
drop_orphans(const Replicat *replicat, const Handover *handover)
{
	foreach_ptr (const char, slot, slots_reading(replicat->extract))
	{
		const char *args[] = {slot, psprintf("ddlgate_%s_%s_", replicat->extract, replicat->name)};

		if (text_is_listed(handover->earlier_slots, slot) ||
			(strcmp(slot, replicat->slot_name) != 0 &&
			 strncmp(slot, args[1], strlen(args[1])) != 0))
			continue;
		catalog_execute(
			"SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE slot_name = $1;"
			"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1;"
			"DELETE FROM ddlgate.slot_claim WHERE slot_name = $1",
			1, args);
	}
}

static void
undo_here(const void *argument)
{
	const Undoing *undoing = argument;
	const Replicat back = switchover_way_back(undoing->state);

	if (undoing->handover->reverses)
		drop_orphans(&back, undoing->handover);
	handover_delete(undoing->state->inquiry->name, undoing->handover);
	if (undoing->handover->made_extract && process_exists(back.extract))
		(void) catalog_query("SELECT ddlgate.drop_extract($1)", 1, &back.extract);
}

void
way_back_undo(Switchover *state, const Handover *handover)
{
	if (handover->reverses)
		step_run(undo_there, &(Undoing){state, handover});
	step_run(undo_here, &(Undoing){state, handover});
}
