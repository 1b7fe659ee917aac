/*
 * standby_wait.c
 *		Holding a transaction back until the source's synchronous standbys have it.
 *
 * A walsender decodes whatever is flushed locally, so a target can apply a commit that a failover
 * then loses, even with synchronous replication.  Version 17 has synchronized_standby_slots against
 * that.  This serves older servers, and cluster managers that choose the standby themselves.
 *
 * A plugin cannot tell that the server is shutting down, which waits for its walsenders.  So the
 * wait ends in an error after a few seconds, which also tells the replicat why nothing comes.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "plugin/output.h"
#include "plugin/standby_wait.h"

#define POLL_MS 1
#define PATIENCE_MS 5000

static bool enabled;

void
standby_wait_init(void)
{
	DefineCustomBoolVariable(
		"ddlgate.wait_for_standbys",
		"Sends a transaction to replicats only once the synchronous standbys have it.", NULL,
		&enabled, false, PGC_SIGHUP, 0, NULL, NULL, NULL);
}

/* A replicat that counts as a synchronous standby would wait for itself. */
static bool
must_wait(XLogRecPtr position)
{
	static XLogRecPtr confirmed = InvalidXLogRecPtr;

	if (!enabled || position <= confirmed || !am_walsender || RecoveryInProgress() ||
		SyncRepStandbyNames[0] == '\0' || MyWalSnd->sync_standby_priority > 0)
		return false;
	LWLockAcquire(SyncRepLock, LW_SHARED);
	confirmed = WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH];
	LWLockRelease(SyncRepLock);
	return position > confirmed;
}

void
standby_wait(XLogRecPtr position)
{
	TimestampTz start = 0;

	while (must_wait(position))
	{
		if (start == 0)
			start = GetCurrentTimestamp();
		if (TimestampDifferenceExceeds(start, GetCurrentTimestamp(), PATIENCE_MS))
			ereport(
				ERROR, errcode(ERRCODE_CANNOT_CONNECT_NOW),
				errmsg("the synchronous standbys have not confirmed position %X/%X",
					   LSN_FORMAT_ARGS(position)),
				errhint("With ddlgate.wait_for_standbys, replicats get nothing until they do."));
		output_flush();
		(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, POLL_MS, PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
			SyncRepInitConfig();
		}
	}
}
