/*
 * inquiry.c
 *		A running verify, resync or switchover, and its connections to the source.
 *
 * Its locks last for moments, but its transactions for long.  A CONCURRENTLY command that has seen
 * one such lock waits for the whole transaction, so that gives way on either end.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "remote/connection.h"
#include "shmem/control.h"
#include "shmem/loan.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "util/compat.h"
#include "util/steps.h"
#include "verify/inquiry.h"

static void
enrol(const void *name)
{
	const ReplicatState *state = replicat_state(name);

	if (state != NULL && !OidIsValid(shared_copy(name).database) && replicat_enrol(state) &&
		state->started)
		worker_want(MyDatabaseId, name);
}

static void
release(int code, Datum name)
{
	LWLockReleaseAll();
	loan_release(DatumGetCString(name));
}

void
inquiry_run(const char *name, InquiryFunction run, void *argument)
{
	Inquiry *inquiry = palloc(sizeof(Inquiry));
	int other;

	*inquiry = (Inquiry){.name = name,
						 .deadline = DT_NOEND,
						 .link_context = AllocSetContextCreate(
							 CurrentMemoryContext, "ddlgate inquiry", ALLOCSET_DEFAULT_SIZES)};
	step_run(enrol, name);
	if ((other = loan_claim(name)) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("process %d is running a verify, resync or switchover of replicat \"%s\"",
					   other, name),
				errhint("Wait for it, or cancel it.  See ddlgate.verify_progress."));
	PG_ENSURE_ERROR_CLEANUP(release, CStringGetDatum(name));
	{
		run(inquiry, argument);
	}
	PG_END_ENSURE_ERROR_CLEANUP(release, CStringGetDatum(name));
	loan_release(name);
	MemoryContextDelete(inquiry->link_context);
}

/* Left alone, the source would hash a large table to its end. */
static void
cancel_reading(void *reader)
{
	Connection *connection = ((Source *) reader)->connection;

	if (PQtransactionStatus(connection_libpq(connection)) == PQTRANS_ACTIVE)
		connection_cancel(connection);
}

void
inquiry_require_current(Source *source)
{
	if (!source_catalog_is_current(source))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this needs version 1.1 of ddlgate on the source"),
				errhint("Install it there, and run ALTER EXTENSION ddlgate UPDATE."));
}

void
inquiry_connect(Inquiry *inquiry)
{
	MemoryContext caller = MemoryContextSwitchTo(inquiry->link_context);
	MemoryContextCallback *at_end;
	Replicat *replicat;

	inquiry->comparison = NULL;
	MemoryContextReset(inquiry->link_context);
	if ((replicat = replicat_read(inquiry->name)) == NULL)
		process_report_missing(inquiry->name);
	inquiry->source = source_connect_plainly(replicat);
	inquiry_require_current(inquiry->source);

	/* The replicat's own watch must not take these connections for its jobs'. */
	inquiry->source->replicat = psprintf("%s verify", inquiry->name);
	inquiry->watch = watch_create(inquiry->source);
	inquiry->reader = source_connect_again(inquiry->source, false);
	connection_set_hook(inquiry->reader->connection, inquiry_hook(inquiry));
	at_end = palloc(sizeof(MemoryContextCallback));
	*at_end = (MemoryContextCallback){.func = cancel_reading, .arg = inquiry->reader};
	MemoryContextRegisterResetCallback(inquiry->link_context, at_end);

	inquiry->applier = applier_create_aside(replicat);
	applier_reset_link(inquiry->applier, inquiry->link_context);
	inquiry->applier->link.replicat = replicat;
	inquiry->applier->link.source = inquiry->source;
	MemoryContextSwitchTo(caller);
}

void
inquiry_read_now(Inquiry *inquiry)
{
	source_execute(inquiry->reader, "ROLLBACK");
	watch_cover(inquiry->reader);
	source_execute(
		inquiry->reader,
		"BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ; SELECT ddlgate.source_shun_indexes()");
}

static bool
is_awaited_here(void)
{
	VirtualTransactionId own;
	LOCKTAG tag;

	GET_VXID_FROM_PGPROC(own, *MyProc);
	SET_LOCKTAG_VIRTUALTRANSACTION(tag, own);
	return LockWaiterCount(&tag) > 1;
}

static void
heed(void *argument)
{
	Inquiry *inquiry = argument;
	TimestampTz looked_at = inquiry->watch->looked_at;

	CHECK_FOR_INTERRUPTS();
	watch_look(inquiry->watch);
	if (inquiry->watch->looked_at == looked_at)
		return;
	if (inquiry->watch->looked_at > inquiry->deadline)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("timeout while %s", NameStr(inquiry->progress.phase)));
	if (is_awaited_here())
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the comparison gave way to a CONCURRENTLY command on the target"));
	if (inquiry->comparison != NULL)
		inquiry->progress.rows = inquiry->comparison->rows;
	loan_show(inquiry->name, &inquiry->progress);
}

WaitHook
inquiry_hook(Inquiry *inquiry)
{
	return (WaitHook){heed, inquiry};
}

void
inquiry_show(Inquiry *inquiry, const char *phase, const char *table)
{
	namestrcpy(&inquiry->progress.phase, phase);
	strlcpy(inquiry->progress.table, table ? table : "", sizeof(inquiry->progress.table));
	loan_show(inquiry->name, &inquiry->progress);
}
