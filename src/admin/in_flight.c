/*
 * in_flight.c
 *		DDL that began before its database had an extract.
 *
 * Such a statement is not captured, so it must end before any slot starts.  Making a slot waits
 * only for transactions that have written, which one that is waiting for a lock, or is between the
 * steps of a concurrent index build, has not.  So it holds a lock that conflicts with nothing, and
 * add_replicat watches pg_locks for it.  To queue for that lock instead would hold a snapshot on
 * the source, for which the index build would wait in turn.
 *
 * Nor could add_extract see the tables that such a statement made or left without a key.  Their
 * replica identity matters only once a slot reads them, so add_replicat then asks for a review.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_extension.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/wait_event.h"

#include "admin/in_flight.h"
#include "publish/identity.h"
#include "serve/answer.h"
#include "store/catalog.h"
#include "store/rule_store.h"

#define POLL_INTERVAL_MS 100

#define HOLDERS_QUERY                                                                              \
	"SELECT coalesce('process ' || pid, 'a prepared transaction') FROM pg_locks"                   \
	" WHERE locktype = 'object' AND classid = 'pg_extension'::regclass AND objid = 0"              \
	" AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"

PG_FUNCTION_INFO_V1(ddlgate_review_identities);

static ProcessUtility_hook_type next_utility;

static bool
goes_uncaptured(const Node *tree, ProcessUtilityContext context)
{
	return context != PROCESS_UTILITY_SUBCOMMAND && IsTransactionState() && !XactReadOnly &&
		   ddl_policy(tree) == DDL_POLICY_REPLICATE && rule_store_extracts() == NIL;
}

/*
 * A statement outside a transaction block may commit as it goes, so it takes a session lock.  An
 * error releases session locks as well.
 */
static void
mark_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
			 ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
			 DestReceiver *destination, QueryCompletion *completion)
{
	bool marked = goes_uncaptured(statement->utilityStmt, context);
	bool may_commit = marked && context == PROCESS_UTILITY_TOPLEVEL && !IsTransactionBlock() &&
					  !IsSubTransaction();
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, InvalidOid, 0);
	if (marked)
	{
		LockAcquire(&tag, AccessShareLock, may_commit, false);
		AcceptInvalidationMessages(); /* capture sees an extract that came before the lock */
	}
	next_utility(statement, text, read_only_tree, context, params, environment, destination,
				 completion);
	if (may_commit)
	{
		LockAcquire(&tag, AccessShareLock, false, false); /* until its last step commits */
		LockRelease(&tag, AccessShareLock, true);
	}
}

void
in_flight_init(void)
{
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = mark_utility;
}

void
in_flight_await(Source *source)
{
	List *holders = source_query(source, HOLDERS_QUERY);

	if (holders != NIL)
		ereport(NOTICE,
				errmsg("waiting for DDL that %s began on the source before it had an extract",
					   single_value(holders)));
	while (holders != NIL)
	{
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, POLL_INTERVAL_MS,
				  PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		holders = source_query(source, HOLDERS_QUERY);
	}
	source_query(source, "SELECT ddlgate.review_identities()");
}

/* Open to every role with REPLICATION: it does only what the extracts' rules already ask for. */
Datum
ddlgate_review_identities(PG_FUNCTION_ARGS)
{
	answer_require_replication();
	catalog_require();
	if (!RecoveryInProgress())
		identity_review_all();
	PG_RETURN_VOID();
}
