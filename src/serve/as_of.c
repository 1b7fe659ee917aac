/*
 * as_of.c
 *		Looking at the catalogs as the transaction's snapshot sees them.
 *
 * The catalog caches follow the latest commits, except under logical decoding's historic snapshot.
 * An ordinary snapshot serves as one, so long as its transaction has written nothing.  The server
 * then gives it to every query too, as it does in a transaction that decodes.  Such a transaction
 * has no snapshot of its own, so this one's is hidden meanwhile.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "serve/as_of.h"
#include "util/subtransaction.h"

typedef struct Call
{
	void (*run)(const void *argument);
	const void *argument;
	SnapshotData snapshot;
} Call;

static void
set_back(const void *argument)
{
	const Call *call = argument;

	SetupHistoricSnapshot(unconstify(SnapshotData *, &call->snapshot), NULL);
	FirstSnapshotSet = false;
	InvalidateSystemCaches();
	call->run(call->argument);
}

static void
come_back(int code, Datum argument)
{
	TeardownHistoricSnapshot(false);
	FirstSnapshotSet = true;
	InvalidateSystemCaches();
}

void
as_of_snapshot(void (*run)(const void *argument), const void *argument)
{
	ErrorData *volatile error;
	Call call = {run, argument};

	if (!IsolationUsesXactSnapshot() || TransactionIdIsValid(GetTopTransactionIdIfAny()) ||
		HistoricSnapshotActive())
	{
		run(argument);
		return;
	}

	/* Whoever keeps this one makes a copy. */
	call.snapshot = *GetActiveSnapshot();
	call.snapshot.copied = false;

	/* A process that is ended here may yet have temporary tables to drop. */
	PG_ENSURE_ERROR_CLEANUP(come_back, 0);
	{
		error = subtransaction_look(set_back, &call);
	}
	PG_END_ENSURE_ERROR_CLEANUP(come_back, 0);
	come_back(0, 0);
	if (error != NULL)
		ReThrowError(error);
}

void
as_of_require_snapshot(const char *function)
{
	if (!XactReadOnly || !IsolationUsesXactSnapshot() ||
		TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("%s needs a read-only transaction that is REPEATABLE READ", function));
}

/* The server clears the flag when the transaction ends. */
void
as_of_shun_indexes(void)
{
	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	MyProc->statusFlags |= PROC_IN_SAFE_IC;
	ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
	LWLockRelease(ProcArrayLock);
}
