/*
 * round.c
 *		One round of copying: the jobs that work on a plan, and what the replicat does for them.
 *
 * The stream stands still while an initial load's tables are copied, so each is committed at the
 * replicat's position.  It goes on beside a reload.  A statement that needs one of its tables then
 * waits for the job's lock, and the job gives way.  After two such tries the stream stands still
 * for the third, so that a reload ends although migrations keep coming.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "apply/rows/rerouted.h"
#include "apply/txn/position.h"
#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "store/catalog.h"
#include "sync/round.h"
#include "sync/rows/copy.h"
#include "sync/rows/target_table.h"
#include "util/catalog_rows.h"

#define DEFAULT_LOAD_JOBS 4
#define TRIES_BESIDE_STREAM 2
#define SHOW_EVERY_MS 500

/* Until a reload's job has its locks, any statement calls it off.  So the stream waits a while. */
#define LONGEST_START_MS 1000

/* The stream stands still for a reload's job when it has no more than this left to apply. */
#define LAST_STRETCH_BYTES (1024 * 1024)

static bool
holds_named_values(Oid relid)
{
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(AttributeRelationId, AttributeRelidNumIndexId,
							  Anum_pg_attribute_attrelid, relid))
	{
		Oid type = ((Form_pg_attribute) GETSTRUCT(row))->atttypid;
		Oid element = OidIsValid(get_element_type(type)) ? get_element_type(type) : type;

		if (element >= FirstGenbkiObjectId || element == ACLITEMOID ||
			(OidIsValid(element) && strncmp(format_type_be(element), "reg", strlen("reg")) == 0))
			return true;
	}
	return false;
}

Round *
round_create(Applier *applier, CopyPlan *plan)
{
	Round *round = palloc0(sizeof(Round));
	bool may_split;

	*round = (Round){.applier = applier,
					 .plan = plan,
					 .is_beside_stream = plan->replaces && !plan->holds &&
										 applier->reload_tries < TRIES_BESIDE_STREAM,
					 .shown = palloc0(list_length(plan->tasks) * sizeof(TaskState))};
	catalog_begin();

	/* Readers of this database would get the parts of an interrupted table twice. */
	may_split = applier->link.replicat->load_jobs != 1 && !target_has_readers();
	foreach_ptr (const CopyTask, task, plan->replaces ? plan->tasks : NIL)
		round->holds_named_values |= holds_named_values(task->target);
	catalog_commit();
	round->team = team_create(applier, plan->tasks, plan->replaces, may_split);
	round->team->board->mends = plan->mends;
	return round;
}

bool
round_launch(Round *round)
{
	int jobs = round->applier->link.replicat->load_jobs;

	round->launched_at = GetCurrentTimestamp();
	round->applier->reload_tries += round->plan->replaces;
	return team_launch(round->team, round->plan->replaces ? 1
									: jobs > 0			  ? jobs
														  : DEFAULT_LOAD_JOBS);
}

ReloadStep
round_step(const Round *round)
{
	ReloadStep step;

	BOARD_DO(round->team->board, step = round->team->board->step);
	return step;
}

bool
round_is_starting(const Round *round)
{
	return round_step(round) == RELOAD_STARTING &&
		   !TimestampDifferenceExceeds(round->launched_at, GetCurrentTimestamp(), LONGEST_START_MS);
}

/* Returns whether some table is not finished. */
static bool
write_progress(Round *round)
{
	Board *board = round->team->board;
	bool unfinished = round->plan->postpones;

	for (int i = 0; i < board->ntasks; i++)
	{
		const LoadTable *table = list_nth(round->plan->tables, i);
		CopyTask task;
		Progress progress;

		BOARD_DO(board, task = board->tasks[i]);
		unfinished |= task.state != TASK_DONE;
		if (task.state == TASK_WAITING || task.state == TASK_DONE ||
			round->shown[i] == TASK_SPOILED)
			continue;
		round->shown[i] = task.state;
		progress = task.state == TASK_SPOILED
					   ? (Progress){0, task.rows_estimated, 0, task.bytes_estimated, -1}
					   : copy_progress(&task);
		progress_write(round->applier->name, table->source->name,
					   task.state == TASK_SPOILED ? "waiting" : "copying", &progress);
	}
	return unfinished;
}

static void
show(Round *round)
{
	const char *waiting;

	StartTransactionCommand();
	if (write_progress(round) || round->plan->replaces)
		progress_confirm(round->applier->name);
	waiting = team_waiting(round->team);
	strlcpy(round->waiting, waiting ? waiting : "", sizeof(round->waiting));
	CommitTransactionCommand();
	round->shown_at = GetCurrentTimestamp();
}

/* The target is about to hold what the stream has passed over, so the position must say so. */
static void
hand_over(Round *round)
{
	applier_begin(round->applier);
	(void) GetTopTransactionId();
	position_commit(round->applier, NULL);
	BOARD_DO(round->team->board, round->team->board->spool_is_whole = true);
}

bool
round_attend(Round *round)
{
	MemoryContext caller = CurrentMemoryContext;
	Board *board = round->team->board;
	int64 spooled;
	bool is_near;

	if (!board->spool_is_whole &&
		TimestampDifferenceExceeds(round->shown_at, GetCurrentTimestamp(), SHOW_EVERY_MS))
		show(round);
	if (board->replaces && !board->spool_is_whole)
	{
		spooled = change_spool_flush(round->team->spool);
		BOARD_DO(board, (board->spooled = spooled,
						 is_near = board->step == RELOAD_COPIED &&
								   spooled - board->applied <= LAST_STRETCH_BYTES));
		if (is_near)
			hand_over(round);
	}
	MemoryContextSwitchTo(caller);
	return !round->is_beside_stream || board->spool_is_whole || round_is_starting(round);
}

const char *
round_conclude(Round *round)
{
	MemoryContext caller = CurrentMemoryContext;
	Applier *applier = round->applier;
	Board *board = round->team->board;

	team_stop(round->team);

	/* A statement that the job did not have to give way to may still be why it failed. */
	if (round->was_called_off || (round->met_statement && board->error.sqlstate != 0))
		return "a statement in the stream concerned a table that was being reloaded";
	team_check(round->team);
	applier_begin(applier);
	target_discard_parts(applier);
	for (int i = 0; i < board->ntasks; i++)
		if (OidIsValid(board->tasks[i].misplaced_under))
			(void) rerouted_mark(board->tasks[i].misplaced_under);
	position_commit(applier, NULL);
	show(round);
	MemoryContextSwitchTo(caller);
	applier->careful_load = board->wants_care || (board->careful && board->spoiled_by[0]);
	if (board->spoiled_by[0])
		return pstrdup(board->spoiled_by);
	applier->reload_tries = 0;
	return NULL;
}

/* These change where the job's rows go or what they mean, and wait for none of its locks. */
static bool
would_mislead(const Round *round, const DdlRecord *record)
{
	const Node *tree = ddl_try_parse(record->statement.text);

	if (tree == NULL ||
		(IsA(tree, RenameStmt) && ((const RenameStmt *) tree)->renameType == OBJECT_SCHEMA))
		return true;
	return round->holds_named_values &&
		   (IsA(tree, RenameStmt) || IsA(tree, AlterObjectSchemaStmt) ||
			(IsA(tree, AlterEnumStmt) && ((const AlterEnumStmt *) tree)->oldVal) ||
			ddl_subcommand(tree, AT_DropColumn));
}

void
round_heed(Round *round, const WireMessage *message)
{
	if (round->was_called_off || (message->kind != WIRE_RECORD && message->kind != WIRE_TRUNCATE))
		return;
	round->met_statement = true;
	if (round_step(round) == RELOAD_STARTING ||
		(message->kind == WIRE_RECORD && would_mislead(round, message->record)))
	{
		round->was_called_off = true;
		team_stop(round->team);
	}
}
