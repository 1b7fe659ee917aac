/*
 * unstreamed.c
 *		Bringing what the stream does not: unlogged tables, large objects and exact sequences.
 *
 * The first two are brought twice, so that little is left for the time when nobody can write.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/snapmgr.h"

#include "apply/lines/rows.h"
#include "capture/fence.h"
#include "compare/row_mend.h"
#include "store/catalog.h"
#include "switchover/switchover.h"
#include "sync/sequences.h"
#include "util/steps.h"
#include "util/subtransaction.h"
#include "util/value_text.h"
#include "verify/large_object_diff.h"
#include "verify/sequence_diff.h"

typedef struct Transfer
{
	Inquiry *inquiry;
	bool is_final;
	Comparison *comparison;
	List *groups;
	TableGroup *group; /* in hand */
	List *sequences;
} Transfer;

static Transfer *
transfer_of(const void *argument)
{
	return *(Transfer *const *) argument;
}

/* One that shares its target with streamed tables would be in the stream's way until that is
 * drained. */
static void
find_groups(const void *argument)
{
	Transfer *transfer = transfer_of(argument);
	Inquiry *inquiry = transfer->inquiry;
	List *unlogged;

	inquiry_read_now(inquiry);
	transfer->comparison =
		comparison_create(inquiry->applier, inquiry->reader, inquiry_hook(inquiry));
	if ((unlogged = comparison_tables(transfer->comparison, true)) == NIL)
		return;
	foreach_ptr (
		TableGroup, group,
		groups_form(transfer->comparison,
					list_concat_copy(unlogged, comparison_tables(transfer->comparison, false))))
	{
		int count = 0;

		foreach_ptr (const Sender, sender, group->senders)
			count += list_member_ptr(unlogged, sender->table);
		if (count > 0 && (transfer->is_final || count == list_length(group->senders)))
			transfer->groups = lappend(transfer->groups, group);
	}
}

/* As a replicat would write them, and marked as its work is. */
static void
mend_group(const void *argument)
{
	const Transfer *transfer = transfer_of(argument);
	Applier *applier = transfer->inquiry->applier;
	int nest_level = setting_override("session_replication_role", "replica");

	if (!OidIsValid(transfer->group->target))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table %s does not exist on the target", transfer->group->name));
	inquiry_show(transfer->inquiry, "copying unlogged tables", transfer->group->name);
	applier_set_path(applier, NIL);
	applier_begin(applier);
	group_prepare(transfer->comparison, transfer->group);
	(void) rows_mend(transfer->comparison, transfer->group);
	rows_end_transaction(applier);
	applier_reset_transaction(applier, false);
	AtEOXact_GUC(false, nest_level);
}

static ErrorData *
bring_tables(Transfer *transfer)
{
	ErrorData *volatile error = step_try(find_groups, &transfer);

	fence_exempt(true);
	PG_TRY();
	{
		for (int i = 0; error == NULL && i < list_length(transfer->groups); i++)
		{
			transfer->group = list_nth(transfer->groups, i);
			error = step_try(mend_group, &transfer);
		}
	}
	PG_FINALLY();
	{
		fence_exempt(false);
	}
	PG_END_TRY();
	return error;
}

static void
reconnect(const void *argument)
{
	inquiry_connect(transfer_of(argument)->inquiry);
}

void
unstreamed_bring_early(Switchover *state)
{
	Transfer *transfer = &(Transfer){state->inquiry};
	ErrorData *error = bring_tables(transfer);

	if (error != NULL && !error_is_passing(error->sqlerrcode))
		ReThrowError(error);
	if (error != NULL)
		step_run(reconnect, &transfer);
	state->large_objects_mark = large_objects_mend(
		state->inquiry, transfer->comparison && transfer->comparison->has_neighbours, NULL);
	source_execute(state->inquiry->reader, "ROLLBACK");
}

static void
set_some_sequences(const void *argument)
{
	Transfer *transfer = transfer_of(argument);

	for (int i = 0; i < SEQUENCES_PER_TRANSACTION && transfer->sequences != NIL; i++)
	{
		WireReader *answer = llast(transfer->sequences);

		transfer->sequences = list_delete_last(transfer->sequences);
		if (answer == NULL)
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("a sequence is locked on the source"));
		if (!sequence_set_exactly(transfer->inquiry->applier, wire_get_sequence(answer)))
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("a sequence cannot take the source's value"));
	}
}

/* The replicat's commits are not flushed at once.  This one flushes them too. */
static void
make_durable(const void *argument)
{
	catalog_execute("UPDATE ddlgate.handover SET token = token WHERE name = $1", 1,
					&transfer_of(argument)->inquiry->name);
	ForceSyncCommit();
}

void
unstreamed_bring(Switchover *state)
{
	Transfer *transfer = &(Transfer){state->inquiry, .is_final = true};
	ErrorData *error = bring_tables(transfer);

	if (error != NULL)
		ReThrowError(error);
	(void) large_objects_mend(state->inquiry, transfer->comparison->has_neighbours,
							  state->large_objects_mark);
	inquiry_show(state->inquiry, "setting sequences", NULL);
	transfer->sequences = sequences_before(state->inquiry);
	while (transfer->sequences != NIL)
		step_run(set_some_sequences, &transfer);
	step_run(make_durable, &transfer);
}
