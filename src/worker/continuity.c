/*
 * continuity.c
 *		Whether the stream can go on from the replicat's position.
 *
 * A replicat streams only from a history that holds all that it has applied, and from a slot that
 * has released nothing that it lacks.  The server checks neither.  It starts wherever it is asked
 * to, or where the slot is if that is later.
 *
 * Timelines show most forks, but a restored copy keeps its timeline.  Its slot then lies before
 * the transactions that were lost, so the last one that was applied must be found there again.  A
 * slot that is past it was moved there by this replicat's acknowledgements, or by hand in such a
 * copy. The WAL behind it tells which, for as long as the source has that.
 *
 * The stream goes on after the last transaction that is proven, rather than where idle progress had
 * got to: another history may have put transactions in that stretch.  A failed check saves nothing,
 * so it fails again until the right server is back.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "remote/history.h"
#include "store/catalog.h"
#include "worker/continuity.h"

#define START_AFRESH "If no server has what is missing, CALL ddlgate.resync() on the target."

/* The source's WAL is not the one that was followed, from here on. */
static void
forget_from(SavedPosition *saved, XLogRecPtr lsn)
{
	saved->released = Min(saved->released, lsn);
	if (saved->seen.end_lsn > lsn)
		saved->seen = saved->applied;
}

/*
 * pg_upgrade has checked that the old slot had nothing left to send, but not who had moved it. That
 * is known if the replicat saw the source shut down.  Else a person must say so.
 */
static void
follow_upgrade(Applier *applier, Source *source, const SourceHistory *history)
{
	SavedPosition *saved = &applier->link.position.saved;
	XLogRecPtr start = history_upgraded_at(source, applier->link.replicat->slot_name);

	if (start < saved->released || XLogRecPtrIsInvalid(start))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the source is another database system than the replicat has followed up to "
					   "%X/%X",
					   LSN_FORMAT_ARGS(position_of_origin())),
				errdetail("Its system identifier is " UINT64_FORMAT ", and was " UINT64_FORMAT ".",
						  history->system_id, saved->system_id),
				errhint("Check the connection string. " START_AFRESH));
	if (!saved->source_drained)
	{
		saved->source_drained = true;
		position_save(applier);
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the source went through pg_upgrade, and the replicat had not followed it "
					   "until it shut down"),
				errdetail("The replicat is at %X/%X and the new slot at %X/%X. Changes in between "
						  "are lost if the old slot was advanced by hand, or the target restored.",
						  LSN_FORMAT_ARGS(saved->released), LSN_FORMAT_ARGS(start)),
				errhint("If neither happened, call ddlgate.start_replicat('%s').", applier->name));
	}
	*saved = (SavedPosition){.released = start};
}

static void
wait_for_standby(const SourceHistory *history, XLogRecPtr needed)
{
	ereport(ERROR, errcode(ERRCODE_CANNOT_CONNECT_NOW),
			errmsg("the source is a standby that has yet to replay up to the replicat's position"),
			errdetail("It is at %X/%X, and the replicat at %X/%X.", LSN_FORMAT_ARGS(history->end),
					  LSN_FORMAT_ARGS(needed)));
}

/* A standby goes over to a new timeline without ending the stream, so that is no fork. */
static void
check_timelines(SavedPosition *saved, const char *followed, const SourceHistory *history)
{
	Fork fork = history_fork(followed, history->timelines);
	XLogRecPtr applied = position_of_origin();

	if (fork.kind == FORK_AHEAD && saved->source_was_standby)
		return;
	if (fork.kind == FORK_BEHIND && history->is_standby)
		wait_for_standby(history, saved->released);
	if (applied > fork.lsn)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the source lacks what the replicat has applied between %X/%X and %X/%X",
					   LSN_FORMAT_ARGS(fork.lsn), LSN_FORMAT_ARGS(applied)),
				errdetail("It is on another timeline from there: it was restored, is a standby "
						  "that was promoted while it was behind, or a former primary."),
				errhint("Check that no former primary is still running. " START_AFRESH));
	forget_from(saved, fork.lsn);

	/* A standby's copy of a slot may lag behind where a load ended, which has no commit to find. */
	if (fork.kind == FORK_AHEAD && XLogRecPtrIsInvalid(saved->applied.commit_lsn))
		saved->applied = (SourceCommit){0};
}

static void
check_end(SavedPosition *saved, const SourceHistory *history)
{
	XLogRecPtr applied = position_of_origin();

	if (history->is_standby && history->end < Max(applied, saved->seen.end_lsn))
		wait_for_standby(history, Max(applied, saved->seen.end_lsn));
	if (history->end < applied)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the source's WAL ends before the replicat's position %X/%X",
					   LSN_FORMAT_ARGS(applied)),
				errdetail("It ends at %X/%X. The source has gone back in time, as after a restore.",
						  LSN_FORMAT_ARGS(history->end)),
				errhint(START_AFRESH));
	if (!history->is_standby)
		forget_from(saved, history->end);
}

void
continuity_check_slot(const Applier *applier, XLogRecPtr slot)
{
	XLogRecPtr released = applier->link.position.saved.released;

	if (slot > released)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("replication slot \"%s\" is at %X/%X, past the replicat's position %X/%X",
				   applier->link.replicat->slot_name, LSN_FORMAT_ARGS(slot),
				   LSN_FORMAT_ARGS(released)),
			errdetail(
				"What it has released in between never reached this target. It was made anew, advanced "
				"or read by someone else, or the target was restored or failed over to a "
				"standby that was behind."),
			errhint(START_AFRESH));
}

static bool
is_proven_by_slot(const SourceCommit *commit, XLogRecPtr slot)
{
	return XLogRecPtrIsInvalid(commit->commit_lsn) ? slot >= commit->end_lsn
												   : slot > commit->commit_lsn;
}

static void
report_restore(const SavedPosition *saved, XLogRecPtr since)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the source lacks what the replicat has applied between %X/%X and %X/%X",
				   LSN_FORMAT_ARGS(since), LSN_FORMAT_ARGS(saved->applied.end_lsn)),
			errdetail("Its WAL does not have what came from it last, at %s. It has gone back in "
					  "time, as after a restore.",
					  timestamptz_to_str(saved->applied.time)),
			errhint(START_AFRESH));
}

/* A standby's clock says nothing about its primary's commits. */
static void
check_behind_slot(const Applier *applier, Source *source, XLogRecPtr slot)
{
	const SavedPosition *saved = &applier->link.position.saved;
	const SourceCommit *applied = &saved->applied;
	XLogRecPtr origin = position_of_origin();

	if (!XLogRecPtrIsInvalid(applied->commit_lsn) && slot > applied->commit_lsn &&
		history_lacks_commit(source, applied))
		report_restore(saved, applied->commit_lsn);
	if (saved->heard_at != 0 && !saved->source_was_standby &&
		history_has_later_commit(source, origin, slot, saved->heard_at))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replication slot \"%s\" has released commits between %X/%X and %X/%X that "
					   "the replicat never saw",
					   applier->link.replicat->slot_name, LSN_FORMAT_ARGS(origin),
					   LSN_FORMAT_ARGS(slot)),
				errdetail("The source was restored, and the slot then made anew or advanced."),
				errhint(START_AFRESH));
}

static void
check_signatures(const SavedPosition *saved, Source *source)
{
	XLogRecPtr first = history_signed_otherwise(source, saved->released);

	if (!XLogRecPtrIsInvalid(first))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the source captured DDL under another key, from %X/%X on",
				   LSN_FORMAT_ARGS(first)),
			errdetail("Those statements cannot be verified, and would be left out."),
			errhint("CALL ddlgate.resync() on the target. Or run them on "
					"the target by hand, from the source's ddlgate.history, and then DELETE FROM "
					"ddlgate.signing_key on the source."));
}

/* The slot keeps the WAL from its position on, so a commit there that is not lacking is found. */
static bool
has_commit(Source *source, const SourceCommit *commit)
{
	return !XLogRecPtrIsInvalid(commit->commit_lsn) && !history_lacks_commit(source, commit);
}

/* A source with catalog 1.0 cannot look a commit up, and must decode all that lies before it. */
static void
check_commits(Applier *applier, Source *source, const char *identity, XLogRecPtr slot,
			  bool can_look_up)
{
	SavedPosition *saved = &applier->link.position.saved;
	const SourceCommit commits[] = {saved->applied, saved->seen};
	bool found[lengthof(commits)] = {0};

	if (is_proven_by_slot(&saved->seen, slot))
		return;
	for (size_t i = 0; can_look_up && i < lengthof(commits); i++)
		found[i] = has_commit(source, &commits[i]);
	if (!can_look_up)
		history_find_commits(source, applier->link.replicat, identity, commits, found);
	if (found[1])
		return;
	if (!found[0] && !is_proven_by_slot(&saved->applied, slot))
		report_restore(saved, slot);
	forget_from(saved, Max(slot, position_of_origin()));
}

static void
save_history(Applier *applier, const char *followed, const SourceHistory *history)
{
	Position *position = &applier->link.position;
	bool is_new = followed == NULL || strcmp(followed, history->timelines) != 0 ||
				  position->saved.system_id != history->system_id;

	position->saved.system_id = history->system_id;
	position->saved.source_was_standby = history->is_standby;
	position->saved.source_drained = false;
	if (is_new)
	{
		catalog_begin();
		saved_position_replace(applier->name, &position->saved, history);
		(void) position_acquire(applier);
		catalog_commit();
	}
	position_save(applier);
}

XLogRecPtr
continuity_establish(Applier *applier, Source *source, const char *identity, bool same_run)
{
	const Replicat *replicat = applier->link.replicat;
	SavedPosition *saved = &applier->link.position.saved;
	SourceHistory history = history_read(source);
	const char *followed;
	bool is_exact;
	XLogRecPtr slot;

	catalog_begin();
	followed = position_acquire(applier);
	is_exact = followed != NULL || position_is_exact(replicat);
	catalog_commit();

	if (followed != NULL && saved->system_id != history.system_id)
		follow_upgrade(applier, source, &history);
	else if (followed != NULL)
		check_timelines(saved, followed, &history);
	check_end(saved, &history);

	/* Without a row, a restart has lost the idle progress that was acknowledged. */
	slot = source_slot_position(source, replicat->slot_name);
	if (!is_exact)
		saved->released = Max(saved->released, slot);
	continuity_check_slot(applier, slot);
	if (!same_run)
	{
		bool is_current = source_catalog_is_current(source);

		if (is_current)
		{
			check_behind_slot(applier, source, slot);
			check_signatures(saved, source);
		}
		check_commits(applier, source, identity, slot, is_current);
	}

	save_history(applier, followed, &history);
	position_pass(applier, Max(slot, Max(position_of_origin(), saved->seen.end_lsn)));
	return history.end;
}

void
continuity_restart(Applier *applier, Source *source)
{
	SourceHistory history = history_read(source);

	catalog_begin();
	saved_position_begin(applier->name, &history, InvalidXLogRecPtr);
	(void) position_acquire(applier);
	catalog_commit();
}
