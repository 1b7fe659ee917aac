/*
 * copier.c
 *		The replicat's side of loads and reloads, as steps between source transactions.
 *
 * Tables are copied in rounds.  A round gets a snapshot, lets the stream come exactly to its
 * position, and has jobs copy the requested tables under it.  Until then the stream brings those
 * tables' DDL but not their rows (copy_filter.c), so the target has them as the snapshot does.
 * Whatever a round leaves unfinished keeps its request, and the next round copies it.
 *
 * A snapshot can take long, and the stream goes on meanwhile.  It must not pass the snapshot's
 * position, which is not known yet.  But if the snapshot is still not there a while after the
 * source had written something, its position is later than that.  If this guess fails, another
 * is taken.
 *
 * On a two-way link a reload's job first locks its tables.  The snapshot is asked for when the
 * source has applied this end's writes, so it holds them all.
 *
 * A round may also serve to lend its snapshot to a verify.  That waits until nothing is left to
 * copy.  Only a resync's first snapshot is lent before, to show what the copying is going to mend.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "shmem/live.h"
#include "shmem/loan.h"
#include "store/catalog.h"
#include "store/copy_state.h"
#include "sync/copier.h"
#include "sync/copy_filter.h"
#include "sync/initial.h"
#include "sync/job/progress.h"
#include "sync/round.h"
#include "sync/rows/target_table.h"
#include "sync/rows/two_way.h"
#include "sync/sequences.h"

#define FIRST_PATIENCE_MS 200
#define MOST_PATIENCE_MS 1600

/* Between two rounds, if the first came to nothing. */
#define PAUSE_MS 500

/* How long a reload may keep this end's writers waiting before it has even begun to copy. */
#define LONGEST_FENCE_MS 5000

/* How long the stream stands still for a verify to take its snapshots. */
#define LONGEST_LOAN_MS 2000

typedef enum Phase
{
	PHASE_IDLE,
	PHASE_FENCING, /* a reload's job is locking its tables, or the source catching up with them */
	PHASE_ASKING,  /* for a snapshot */
	PHASE_CATCHING_UP,
	PHASE_COPYING,
	PHASE_LENDING
} Phase;

struct Copier
{
	Applier *applier;
	Source *source;
	Watch *watch;
	CopyFilter filter;
	MemoryContext context;
	bool is_busy;
	Phase phase;
	TimestampTz next_step;
	TimestampTz next_round;
	XLogRecPtr let_through;		  /* the commit of the latest transaction */
	char reason[BOARD_TEXT_SIZE]; /* why the latest round left a table, or empty */

	/* Of the round */
	MemoryContext round_context;
	SourceSnapshot *snapshot;
	Round *round;

	/* While a snapshot is being made */
	XLogRecPtr horizon; /* its position is taken to be no earlier */
	XLogRecPtr next_horizon;
	TimestampTz next_horizon_at;
	int patience;

	/* On a two-way link */
	List *slots;		   /* by which the source reads the tables to reload */
	XLogRecPtr own_writes; /* that it must have applied before the next step; or invalid */
	TimestampTz fence_until;

	uint64 loan; /* the number of the ask to serve, or 0 */
	bool lends_first;
	bool is_for_loan; /* the round was begun with nothing to copy */
	TimestampTz loan_until;
};

void
copier_look(Copier *copier)
{
	MemoryContext caller = CurrentMemoryContext;
	Applier *applier = copier->applier;
	bool is_loading = applier->link.replicat->pending_load != LOAD_NONE;
	bool has_requests;

	StartTransactionCommand();
	has_requests = copy_filter_refresh(&copier->filter, copier->source);
	if (copier->is_busy && !has_requests && !is_loading && copier->round == NULL)
	{
		marks_clear(applier->name, MARK_STALE);
		progress_forget(applier->name);
		copier->own_writes = InvalidXLogRecPtr;
	}
	copier->is_busy = has_requests || is_loading ||
					  (copier->is_busy && marks_read(applier->name, MARK_REFRESH) != NIL);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	applier->link.awaits = is_loading ? AWAITS_LOAD : has_requests ? AWAITS_RELOAD : AWAITS_NOTHING;
}

Copier *
copier_create(Applier *applier, Source *source, SourceSnapshot *snapshot)
{
	Copier *copier = palloc0(sizeof(Copier));

	*copier = (Copier){.applier = applier,
					   .source = source,
					   .watch = watch_create(source),
					   .context = CurrentMemoryContext,
					   .is_busy = true,
					   .phase = snapshot ? PHASE_CATCHING_UP : PHASE_IDLE,
					   .round_context = AllocSetContextCreate(CurrentMemoryContext, "ddlgate round",
															  ALLOCSET_DEFAULT_SIZES),
					   .snapshot = snapshot,
					   .patience = FIRST_PATIENCE_MS};
	loan_offer(applier->name, 0, NULL);
	copier->lends_first = snapshot && applier->link.replicat->pending_load == LOAD_NONE;
	if (copier->lends_first)
		copier->loan = live_loan().number;
	copy_filter_init(&copier->filter, applier);
	copier_look(copier);
	if (!copier->is_busy)
		return copier;
	if (snapshot == NULL)
		watch_dismiss(copier->watch);
	applier_begin(applier);
	target_discard_parts(applier);
	progress_forget(applier->name);
	MemoryContextSwitchTo(copier->context);
	position_commit(applier, NULL);
	return copier;
}

bool
copier_is_busy(const Copier *copier)
{
	return copier->is_busy || (copier->phase != PHASE_IDLE && !copier->is_for_loan);
}

bool
copier_is_active(const Copier *copier)
{
	return copier->is_busy || copier->phase != PHASE_IDLE || copier->loan != 0;
}

void
copier_lend(Copier *copier, uint64 number)
{
	copier->loan = number;
}

bool
copier_is_due(const Copier *copier, XLogRecPtr reached, TimestampTz now)
{
	if (!copier_is_active(copier))
		return false;
	return now >= copier->next_step ||
		   (copier->phase == PHASE_ASKING && reached >= copier->horizon) ||
		   (copier->phase == PHASE_CATCHING_UP && reached >= copier->snapshot->position);
}

bool
copier_lets_pass(Copier *copier, WireMessage *message)
{
	copier->let_through = copier->applier->txn.place.commit_lsn;
	if (copier->round != NULL)
		round_heed(copier->round, message);
	return copy_filter_lets_pass(&copier->filter, message);
}

/* reason is why a table is left for the next round, or NULL. */
static void
end_round(Copier *copier, const char *reason)
{
	copier->reason[0] = '\0';
	if (reason != NULL)
	{
		snprintf(copier->reason, sizeof(copier->reason), "waiting to copy again: %s", reason);
		ereport(LOG,
				errmsg("ddlgate replicat \"%s\" is %s", copier->applier->name, copier->reason));
	}
	copier->next_round = reason ? TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PAUSE_MS) : 0;
	snapshot_release(copier->snapshot);
	copier->snapshot = NULL;
	copier->round = NULL;
	copier->fence_until = 0;
	copier->filter.spooled = NIL;
	copier->filter.spool = NULL;
	copier->phase = PHASE_IDLE;
	MemoryContextSwitchTo(copier->context);
	MemoryContextReset(copier->round_context);
	MemoryContextSwitchTo(copier->round_context);
	if (!copier->is_for_loan)
		sequences_forget();
	copier->is_for_loan = copier->lends_first = false;
	copier_look(copier);
}

static void
ask(Copier *copier)
{
	snapshot_release(copier->snapshot);
	copier->snapshot = NULL;
	copier->snapshot = snapshot_ask(copier->source);
	copier->horizon = copier->next_horizon = InvalidXLogRecPtr;
	copier->next_horizon_at = 0;
	copier->phase = PHASE_ASKING;
}

/* Returns the slot whose reader lacks some of this end's writes, or NULL. */
static const char *
find_lagging(const Copier *copier)
{
	const char *slot;

	if (XLogRecPtrIsInvalid(copier->own_writes))
		return NULL;
	StartTransactionCommand();
	slot = two_way_lagging(copier->slots, copier->own_writes);
	CommitTransactionCommand();
	MemoryContextSwitchTo(copier->round_context);
	return slot;
}

static void
note_own_writes(Copier *copier)
{
	catalog_begin();
	copier->own_writes = two_way_written();
	catalog_commit();
}

static void
begin_round(Copier *copier, TimestampTz now)
{
	const char *slot = find_lagging(copier);

	if (slot != NULL)
		snprintf(
			copier->reason, sizeof(copier->reason),
			"waiting for the source to read this end's own writes from slot %s; see that its replicat is running",
			slot);
	else if ((copier->is_busy || copier->loan != 0) && now >= copier->next_round)
	{
		copier->is_for_loan = !copier->is_busy;
		ask(copier);
	}
}

static void
await_fence(Copier *copier)
{
	if (round_step(copier->round) == RELOAD_STARTING)
		return;
	if (XLogRecPtrIsInvalid(copier->own_writes))
	{
		note_own_writes(copier);
		copier->fence_until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LONGEST_FENCE_MS);
	}
	if (find_lagging(copier) == NULL)
		ask(copier);
}

static bool
await_snapshot(Copier *copier, XLogRecPtr reached, XLogRecPtr source_end, TimestampTz now)
{
	if (snapshot_is_ready(copier->snapshot))
	{
		copier->phase = PHASE_CATCHING_UP;
		if (copier->let_through < copier->snapshot->position)
			return true;
		copier->patience = Min(2 * copier->patience, MOST_PATIENCE_MS);
		ask(copier);
	}
	if (now >= copier->next_horizon_at)
	{
		copier->horizon = copier->next_horizon;
		copier->next_horizon = Max(source_end, reached + 1);
		copier->next_horizon_at = TimestampTzPlusMilliseconds(now, copier->patience);
	}
	return reached >= copier->horizon;
}

static CopyPlan *
make_plan(Copier *copier)
{
	CopyPlan *plan;

	applier_begin(copier->applier);
	MemoryContextSwitchTo(copier->round_context);
	plan = plan_copy(copier->applier, copier->snapshot->source);
	position_commit(copier->applier, NULL);
	copier_look(copier);
	return plan;
}

static List *
targets_of(const CopyPlan *plan)
{
	List *targets = NIL;

	foreach_ptr (const CopyTask, task, plan->tasks)
		if (OidIsValid(task->target))
			targets = lappend_oid(targets, task->target);
	return targets;
}

/* Whether the source's copies of the plan's tables come from here too. */
static bool
is_two_way(Copier *copier, const CopyPlan *plan)
{
	List *targets = targets_of(plan);

	if (!plan->replaces || targets == NIL)
		return false;
	MemoryContextSwitchTo(copier->context);
	catalog_begin();
	copier->slots = two_way_slots(copier->source, targets);
	catalog_commit();
	MemoryContextSwitchTo(copier->round_context);
	return copier->slots != NIL;
}

/* Two ends that copied a table from each other would exchange their rows. */
static bool
gives_way_to_source(Copier *copier, const CopyPlan *plan)
{
	bool is_crossed;

	catalog_begin();
	is_crossed = two_way_is_crossed(copier->snapshot->source, copier->slots, targets_of(plan));
	catalog_commit();
	if (is_crossed)
		end_round(
			copier,
			"the source is to reload the same table from here; on the end whose rows are right, delete its row from ddlgate.reload_request");
	return is_crossed;
}

static void
start_copying(Copier *copier)
{
	Round *round = copier->round;

	foreach_ptr (const CopyTask, task, round->plan->replaces ? round->plan->tasks : NIL)
		copier->filter.spooled = lappend_oid(copier->filter.spooled, task->source);
	copier->filter.spool = round->team->spool;
	copier_look(copier);
	team_give_snapshot(round->team, copier->snapshot->name);
	copier->own_writes = InvalidXLogRecPtr;
	copier->fence_until = 0;
	copier->reason[0] = '\0';
	copier->phase = PHASE_COPYING;
}

/* Writers are locked out only once the source has come close, lest they wait for a stopped link. */
static void
fence(Copier *copier, CopyPlan *plan)
{
	if (gives_way_to_source(copier, plan))
		return;
	if (XLogRecPtrIsInvalid(copier->own_writes))
	{
		note_own_writes(copier);
		end_round(copier, NULL);
		return;
	}
	copier->own_writes = InvalidXLogRecPtr;
	copier->round = round_create(copier->applier, plan);
	copier->phase = PHASE_FENCING;
	snapshot_release(copier->snapshot);
	copier->snapshot = NULL;
	if (!round_launch(copier->round))
		end_round(copier, "a reload on a two-way link needs a free background worker");
}

static void
conclude(Copier *copier)
{
	const char *reason = round_conclude(copier->round);
	const CopyPlan *plan = copier->round->plan;

	if (reason == NULL && !plan->replaces && !plan->postpones)
		load_finish(copier->applier, copier->snapshot, copier->watch, plan);
	end_round(copier, reason);
}

static void
lend(Copier *copier)
{
	loan_offer(copier->applier->name, copier->loan, copier->snapshot->name);
	copier->loan_until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LONGEST_LOAN_MS);
	copier->phase = PHASE_LENDING;
}

/* Ends a round that nobody needs any more, and one whose offer was not taken in time. */
static void
review_loan(Copier *copier, TimestampTz now)
{
	Loan loan = live_loan();
	bool is_lending = copier->phase == PHASE_LENDING;

	if (!loan.is_open || loan.number != copier->loan)
		copier->loan = 0;
	if (is_lending && now > copier->loan_until)
		loan_offer(copier->applier->name, 0, NULL);
	else if (copier->loan != 0 || !(is_lending || copier->is_for_loan))
		return;
	end_round(copier, NULL);
}

static void
reach_snapshot(Copier *copier)
{
	CopyPlan *plan;

	if (copier->loan != 0 && (copier->lends_first || (copier->is_for_loan && !copier->is_busy)))
	{
		lend(copier);
		return;
	}
	copier->is_for_loan = false;
	if (copier->round != NULL)
	{
		if (!gives_way_to_source(copier, copier->round->plan))
			start_copying(copier);
		return;
	}
	plan = make_plan(copier);
	if (plan->missing != NIL)
	{
		load_define_tables(copier->applier, copier->snapshot, copier->watch, plan);
		plan = make_plan(copier);
	}
	if (plan->tasks == NIL)
	{
		bool is_left = plan->postpones || copier->applier->link.awaits == AWAITS_RELOAD;

		if (!is_left)
			load_finish(copier->applier, copier->snapshot, copier->watch, plan);
		end_round(copier, is_left ? "a table was rewritten or dropped before it was copied" : NULL);
	}
	else if (is_two_way(copier, plan))
		fence(copier, plan);
	else
	{
		copier->round = round_create(copier->applier, plan);
		start_copying(copier);
		if (!round_launch(copier->round))
			team_work_alone(copier->round->team);
	}
}

static void
show_waiting(Copier *copier)
{
	const Round *round = copier->round;

	if (copier->phase != PHASE_IDLE)
		watch_look(copier->watch);
	if (copier->phase != PHASE_IDLE && copier->watch->waiting != NULL)
		live_set_waiting(copier->watch->waiting);
	else if (round != NULL && round->waiting[0])
		live_set_waiting(round->waiting);
	else if (round != NULL && round->plan->holds)
		live_set_waiting("waiting for the repair of a table that does not take all changes");
	else if (round != NULL && round->plan->replaces && !round->is_beside_stream)
		live_set_waiting(
			"waiting for a reload, since statements on its table kept interrupting it");
	else
		live_set_waiting(copier->is_busy ? copier->reason : NULL);
}

static bool
step(Copier *copier, XLogRecPtr reached, XLogRecPtr source_end, TimestampTz now)
{
	bool holds = copier->round != NULL && round_attend(copier->round);

	if (copier->round != NULL && team_is_finished(copier->round->team))
	{
		conclude(copier);
		return false;
	}
	if (copier->fence_until != 0 && now > copier->fence_until)
	{
		copier->applier->reload_tries--;
		end_round(copier, "the source was slow to take this end's own writes, or a snapshot");
	}
	review_loan(copier, now);
	switch (copier->phase)
	{
		case PHASE_IDLE:
			begin_round(copier, now);
			return copier->phase != PHASE_IDLE;
		case PHASE_FENCING:
			await_fence(copier);
			return copier->phase != PHASE_FENCING || round_is_starting(copier->round);
		case PHASE_ASKING:
			return await_snapshot(copier, reached, source_end, now);
		case PHASE_CATCHING_UP:
			if (reached < copier->snapshot->position)
				return false;
			reach_snapshot(copier);
			return true;
		case PHASE_LENDING:
			return true;
		case PHASE_COPYING:
			break;
	}
	return holds;
}

bool
copier_step(Copier *copier, XLogRecPtr reached, XLogRecPtr source_end)
{
	MemoryContext caller = MemoryContextSwitchTo(copier->round_context);
	TimestampTz now = GetCurrentTimestamp();
	bool holds;

	Assert(!IsTransactionState());
	holds = step(copier, reached, source_end, now);
	show_waiting(copier);
	copier->next_step = TimestampTzPlusMilliseconds(now, COPIER_STEP_MS);
	MemoryContextSwitchTo(caller);
	return holds;
}
