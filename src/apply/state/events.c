/*
 * events.c
 *		What EVENTACTIONS do.
 *
 * A suspension is stored as an abend is, and start_replicat stores its approval as a skip is
 * stored. Each statement needs its own, since nobody has seen the next one yet.
 */
#include "postgres.h"

#include "apply/state/events.h"
#include "secrets/secrets.h"

static void
halt(Applier *applier, bool suspends, int statement, const char *what)
{
	const char *skip = statement > 0 ? "skip_ddl" : "skip_transaction";

	applier->link.halts = true;
	applier->link.failed_statement = statement;
	if (suspends)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg(SUSPENSION "%s", what),
			errhint(
				"Let it through with ddlgate.start_replicat('%s'), or leave it out with ddlgate.%s('%s').",
				applier->name, skip, applier->name));
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("EVENTACTIONS (ABORT) stopped the replicat before %s", what),
		errhint("Change the rule, or leave it out with ddlgate.%s('%s').", skip, applier->name));
}

ErrorResponse
events_fire(Applier *applier, EventActions actions, int statement, const char *what)
{
	XLogRecPtr commit_lsn = applier->txn.place.commit_lsn;

	if (applier->link.loading || applier != MyApplier)
		return RESPONSE_ABEND;
	what = ddl_mask_secrets(what);
	if ((actions & EVENT_ABORT) ||
		((actions & EVENT_SUSPEND) &&
		 !places_hold(applier->link.replicat->skips,
					  place_approval((StreamPlace){commit_lsn, statement}))))
		halt(applier, !(actions & EVENT_ABORT), statement, what);
	if (actions & (EVENT_LOG | EVENT_WARN))
		ereport(actions & EVENT_WARN ? WARNING : LOG,
				errmsg("ddlgate replicat \"%s\" has met an event: %s", applier->name, what));
	if (actions & EVENT_IGNORE_TRANSACTION)
	{
		applier_divert(applier,
					   (Diversion){commit_lsn, RESPONSE_IGNORE, (actions & EVENT_STOP) != 0, 0,
								   what, "EVENTACTIONS (IGNORE TRANSACTION)"});
		applier->link.halts = true;
		ereport(ERROR, errmsg("the transaction is to be ignored"));
	}
	if (actions & EVENT_REPORT)
		journal_report(applier->name, psprintf("Event: %s", what));
	applier->txn.stops |= (actions & EVENT_STOP) != 0;
	return actions & EVENT_DISCARD	? RESPONSE_DISCARD
		   : actions & EVENT_IGNORE ? RESPONSE_IGNORE
									: RESPONSE_ABEND;
}
