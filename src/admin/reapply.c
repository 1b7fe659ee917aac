/*
 * reapply.c
 *		reapply: one row of ddlgate.discards, in the caller's transaction.
 *
 * It is marked in WAL as the replicat's work, so that it does not go back to where it came from.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "fmgr.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "admin/call.h"
#include "apply/lines/discards.h"
#include "apply/lines/rows.h"
#include "publish/stamping.h"
#include "publish/wal_message.h"
#include "util/value_text.h"

static void
mark(const Provenance *provenance)
{
	StringInfo payload = makeStringInfo();

	wire_put_provenance(payload, provenance);
	if (XLogLogicalInfoActive())
		wal_message_write(WAL_MESSAGE_PROVENANCE, NULL, payload);
}

PG_FUNCTION_INFO_V1(ddlgate_reapply);
Datum
ddlgate_reapply(PG_FUNCTION_ARGS)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate reapply", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Applier *applier;
	Replicat *replicat;
	Discard discard;
	int nest_level;

	call_require_manager();
	call_require_argument(fcinfo, 0, "id");
	discard = discards_take(PG_GETARG_INT64(0));
	replicat = replicat_read(discard.process);
	applier = applier_create_aside(replicat);
	applier->link = (ApplyLink){context, replicat, &(Source){.encoding = discard.encoding}};
	applier->txn.circumstances = discard.circumstances;

	nest_level = setting_override("session_replication_role", "replica");
	mark(&(Provenance){discard.path, applier->rules->options.tag});
	stamping_exempt(true);
	PG_TRY();
	{
		rows_reapply(applier, discard.table, discard.change, discard.target);
		rows_release(applier);
		rows_end_transaction(applier);
	}
	PG_FINALLY();
	{
		stamping_exempt(false);
	}
	PG_END_TRY();
	mark(&(Provenance){NIL, ""});
	AtEOXact_GUC(false, nest_level);
	CommandCounterIncrement();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	PG_RETURN_VOID();
}
