/*
 * standbys.c
 *		Keeping acknowledgements back until the target's standbys have what they stand for.
 *
 * Apply goes on meanwhile.  A standby that is promoted has the position of its own data, and the
 * source's slot is no further than that, so it fetches the rest again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "replication/slot.h"
#include "replication/syncrep.h"
#include "replication/walsender_private.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "worker/standbys.h"

static char *standby_slots;

static bool
check_slots(char **value, void **extra, GucSource source)
{
	List *names;

	if (SplitIdentifierString(pstrdup(*value), ',', &names))
		return true;
	GUC_check_errdetail("It must be a list of the names of physical replication slots.");
	return false;
}

void
standbys_init(void)
{
	DefineCustomStringVariable(
		"ddlgate.standby_slots",
		"Physical slots of this server that must have a change before its source may forget it.",
		NULL, &standby_slots, "", PGC_SIGHUP, GUC_LIST_INPUT, check_slots, NULL, NULL);
}

/* A physical slot's restart_lsn is what its standby has flushed.  A missing slot has nothing. */
static XLogRecPtr
flushed_by_slot(HeldPositions *held, const char *name)
{
	XLogRecPtr flushed = InvalidXLogRecPtr;
	ReplicationSlot *slot;
	bool exists;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	slot = SearchNamedReplicationSlot(name, false);
	exists = slot != NULL && SlotIsPhysical(slot);
	if (exists)
	{
		SpinLockAcquire(&slot->mutex);
		flushed = slot->data.restart_lsn;
		SpinLockRelease(&slot->mutex);
	}
	LWLockRelease(ReplicationSlotControlLock);
	if (!exists && !held->has_warned)
		ereport(WARNING, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("physical slot \"%s\" of ddlgate.standby_slots does not exist", name),
				errdetail("The source keeps its WAL until it does."),
				errhint("Create the slot, or take it out of the setting."));
	held->has_warned |= !exists;
	return flushed;
}

/* Commits have waited for these standbys already, but idle progress is no commit. */
static XLogRecPtr
confirmed_synchronously(void)
{
	XLogRecPtr confirmed;

	if (!SyncRepRequested() || SyncRepStandbyNames[0] == '\0')
		return PG_UINT64_MAX;
	LWLockAcquire(SyncRepLock, LW_SHARED);
	confirmed =
		WalSndCtl->lsn[synchronous_commit == SYNCHRONOUS_COMMIT_REMOTE_WRITE ? SYNC_REP_WAIT_WRITE
																			 : SYNC_REP_WAIT_FLUSH];
	LWLockRelease(SyncRepLock);
	return confirmed;
}

static XLogRecPtr
held_by_all(HeldPositions *held)
{
	XLogRecPtr all = confirmed_synchronously();
	char *setting = pstrdup(standby_slots);
	List *names;

	(void) SplitIdentifierString(setting, ',', &names);
	foreach_ptr (const char, name, names)
	{
		XLogRecPtr flushed = flushed_by_slot(held, name);

		all = Min(all, flushed);
	}
	list_free(names);
	pfree(setting);
	return all;
}

/* When the queue is full its last entry gives way, which only makes that stretch wait longer. */
XLogRecPtr
standbys_release(HeldPositions *held, XLogRecPtr source, XLogRecPtr local)
{
	XLogRecPtr all = held_by_all(held);
	int done = 0;

	if (source > (held->count > 0 ? held->entries[held->count - 1].source : held->released))
	{
		held->count = Min(held->count + 1, HELD_POSITIONS);
		held->entries[held->count - 1].source = source;
		held->entries[held->count - 1].local = local;
	}
	while (done < held->count && held->entries[done].local <= all)
		held->released = held->entries[done++].source;
	held->count -= done;
	memmove(held->entries, held->entries + done, held->count * sizeof(held->entries[0]));
	return held->released;
}
