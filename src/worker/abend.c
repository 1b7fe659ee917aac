/*
 * abend.c
 *		Telling people of a replicat's faults.
 *
 * The server's own report of the error is never emitted: its parts may quote a password, and each
 * is masked here.
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/stringinfo.h"

#include "secrets/secrets.h"
#include "shmem/stats.h"
#include "worker/abend.h"

static void
add_part(StringInfo text, const char *label, const char *part)
{
	if (part)
		appendStringInfo(text, "\n%s: %s", label, ddl_mask_secrets(part));
}

const char *
fault_describe(const Fault *fault)
{
	const ErrorData *error = fault->error;
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "%s (SQLSTATE %s)", ddl_mask_secrets(error->message),
					 unpack_sql_state(error->sqlerrcode));
	add_part(&text, "DETAIL", error->detail);
	add_part(&text, "CONTEXT", error->context);
	if (!XLogRecPtrIsInvalid(fault->place.commit_lsn))
		appendStringInfo(&text, "\nSOURCE: transaction %u, committed at %X/%X", fault->xid,
						 LSN_FORMAT_ARGS(fault->place.commit_lsn));
	add_part(&text, "HINT", error->hint);
	return text.data;
}

/* Said unless the error's own hint has said it, or no restart could help. */
static const char *
next_step(const char *replicat, const Fault *fault)
{
	const char *hint = fault->error->hint;

	if (XLogRecPtrIsInvalid(fault->place.commit_lsn) ||
		fault->error->sqlerrcode == ERRCODE_PROTOCOL_VIOLATION)
		return hint ? ""
					: psprintf("\nHINT: Mend the cause and call ddlgate.start_replicat('%s').",
							   replicat);
	if (hint && strstr(hint, "skip_"))
		return "";
	return psprintf("%sMend the cause and call ddlgate.start_replicat('%s'), or go past it with "
					"ddlgate.%s('%s').",
					hint ? " " : "\nHINT: ", replicat,
					fault->place.statement > 0 ? "skip_ddl" : "skip_transaction", replicat);
}

void
abend(const char *replicat, const Fault *fault)
{
	HistoryEntry entry = fault->noted ? *fault->noted : (HistoryEntry){0};
	bool suspends = is_suspension(fault->error->message);

	StartTransactionCommand();
	entry.process = replicat;
	entry.source_lsn = fault->place.commit_lsn;
	entry.outcome = suspends ? OUTCOME_SUSPENDED : OUTCOME_FAILED;
	entry.error = psprintf("%s%s", fault_describe(fault), next_step(replicat, fault));
	ereport(WARNING, errcode(fault->error->sqlerrcode),
			errmsg("ddlgate replicat \"%s\" %s %s", replicat,
				   suspends ? "is" : "abended:", entry.error));
	journal_history(&entry);
	stats_add(replicat, COUNTER_ERRORS, suspends ? 0 : 1);
	replicat_set_abended(replicat, entry.error, fault->place);
	CommitTransactionCommand();
}
