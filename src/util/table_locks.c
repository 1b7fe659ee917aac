/*
 * table_locks.c
 *		Locking many tables without making another transaction the victim of a deadlock.
 *
 * The application locks tables in an order of its own, so a wait for one while others are held can
 * close a cycle.  The server ends whichever member looks for the cycle first, and each looks once,
 * after deadlock_timeout.  So this process looks much more often.  When it finds one, it gives up
 * the locks and starts again, with the table that it was waiting for.  It waits in the queue rather
 * than poll, because a table whose writers overlap is never free.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "util/subtransaction.h"
#include "util/table_locks.h"

#define CHECK_INTERVAL_MS 5

typedef struct Attempt
{
	List *tables;
	LOCKMODE mode;
	int *taken;
} Attempt;

static TimeoutId check_timer = MAX_TIMEOUTS;

static void
wait_watchfully(Oid table, LOCKMODE mode)
{
	bool logs_waits = log_lock_waits;

	if (check_timer == MAX_TIMEOUTS)
		check_timer = RegisterTimeout(USER_TIMEOUT, CheckDeadLockAlert);

	/* The server would log the wait at each check. */
	log_lock_waits = false;
	enable_timeout_every(check_timer, GetCurrentTimestamp(), CHECK_INTERVAL_MS);
	PG_TRY();
	{
		LockRelationOid(table, mode);
	}
	PG_FINALLY();
	{
		disable_timeout(check_timer, false);
		log_lock_waits = logs_waits;
	}
	PG_END_TRY();
}

static void
lock_in_order(const void *argument)
{
	const Attempt *attempt = argument;

	foreach_oid (relid, attempt->tables)
	{
		if (!ConditionalLockRelationOid(relid, attempt->mode))
			wait_watchfully(relid, attempt->mode);
		++*attempt->taken;
	}
}

void
lock_tables_giving_way(const List *tables, LOCKMODE mode)
{
	int taken = 0;
	Attempt attempt = {list_copy(tables), mode, &taken};
	ErrorData *error;

	/* With one table there is nothing to give up. */
	if (list_length(tables) <= 1)
	{
		lock_in_order(&attempt);
		return;
	}
	while ((error = subtransaction_try(lock_in_order, &attempt)) != NULL)
	{
		Oid busy = list_nth_oid(attempt.tables, taken);

		/* A cycle at the first table runs through a lock that the caller held before. */
		if (error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED || taken == 0)
			ReThrowError(error);
		FreeErrorData(error);
		attempt.tables = lcons_oid(busy, list_delete_nth_cell(attempt.tables, taken));
		taken = 0;
	}
}
