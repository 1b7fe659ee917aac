/*
 * watch.c
 *		Watching over what a load or a reload does on the source.
 *
 * Nothing there may wait a second for us.  pg_dump and COPY hold their locks for as long as they
 * run, so another connection looks at the source's locks, and ends whichever of ours is in the way.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "shmem/live.h"
#include "sync/job/watch.h"

#define LOOK_EVERY_MS 90
#define GIVE_WAY_AFTER_MS 450

#define OURS                                                                                       \
	"SELECT pid FROM pg_stat_activity WHERE application_name = %s AND usename = current_user"

/* pg_blocking_pids() also names those that merely wait ahead, and so hold nothing up. */
#define LOCKS_QUERY                                                                                \
	"WITH ours AS (" OURS "), locks AS MATERIALIZED (SELECT pid, granted, waitstart, relation,"    \
	"  transactionid, ROW(locktype, database, relation, virtualxid, classid, objid)::text AS tag"  \
	"  FROM pg_locks), waits AS MATERIALIZED (SELECT *, pg_blocking_pids(pid) AS blockers"         \
	"  FROM locks WHERE NOT granted)"                                                              \
	" SELECT w.pid AS held_up, w.relation::regclass::text AS relation, NULL AS blockers"           \
	" FROM waits w JOIN locks l ON l.tag = w.tag AND l.granted AND l.pid = ANY (w.blockers)"       \
	" WHERE l.pid IN (TABLE ours) AND w.pid NOT IN (TABLE ours) UNION ALL"                         \
	" SELECT NULL, relation::regclass::text, concat_ws(' and ',"                                   \
	"  'process ' || nullif(array_to_string(array_remove(blockers, 0), ', '), ''),"                \
	"  (SELECT 'prepared transaction ' || string_agg(quote_literal(gid), ', ')"                    \
	"   FROM pg_prepared_xacts WHERE 0 = ANY (blockers)"                                           \
	"   AND coalesce(transaction = w.transactionid, true)))"                                       \
	" FROM waits w WHERE pid IN (TABLE ours) AND waitstart < now() - interval '1 s' ORDER BY 1"

char *
watch_label(const char *replicat)
{
	const char *whole =
		psprintf(UINT64_FORMAT " %u %s", GetSystemIdentifier(), MyDatabaseId, replicat);

	/* The server would cut a longer name, and then it would not be found. */
	return psprintf("ddlgate %.40s copy %08x", replicat,
					hash_bytes((const unsigned char *) whole, (int) strlen(whole)));
}

void
watch_cover(Source *source)
{
	source_execute(source, psprintf("SET application_name = %s",
									quote_literal_cstr(watch_label(source->replicat))));
}

Watch *
watch_create(Source *source)
{
	Watch *watch = palloc0(sizeof(Watch));

	watch->source = source;
	watch->context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate watch", ALLOCSET_SMALL_SIZES);
	return watch;
}

void
watch_dismiss(Watch *watch)
{
	source_query(watch->source, psprintf("SELECT pg_terminate_backend(pid) FROM (" OURS ") ours",
										 quote_literal_cstr(watch_label(watch->source->replicat))));
}

static void
give_way(Watch *watch, const char *relation)
{
	watch_dismiss(watch);
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("the copy gave way to process %d of the source, which was waiting for %s",
				   watch->held_up, relation ? psprintf("a lock on %s", relation) : "its snapshot"),
			errhint("It tries again by itself, and needs a gap between migrations that is as long "
					"as pg_dump takes."));
}

static void
heed(Watch *watch, const QueryRow *row)
{
	int held_up = row ? (int) column_oid(row, "held_up") : 0;
	const char *relation = row ? column_text(row, "relation") : NULL;

	if (held_up == 0 || watch->held_up != held_up)
		watch->held_up_since = watch->looked_at;
	watch->held_up = held_up;
	if (TimestampDifferenceExceeds(watch->held_up_since, watch->looked_at, GIVE_WAY_AFTER_MS))
		give_way(watch, relation);
	if (row == NULL || held_up != 0)
		watch->waiting = NULL;
	else if (relation)
		watch->waiting = psprintf("waiting on the source for a lock on %s, behind %s", relation,
								  column_text(row, "blockers"));
	else
		watch->waiting =
			psprintf("waiting on the source for a snapshot, until %s has ended its work",
					 column_text(row, "blockers"));
}

void
watch_look(Watch *watch)
{
	TimestampTz now = GetCurrentTimestamp();
	MemoryContext caller;

	if (!TimestampDifferenceExceeds(watch->looked_at, now, LOOK_EVERY_MS))
		return;
	watch->looked_at = now;
	watch->waiting = NULL;
	MemoryContextReset(watch->context);
	caller = MemoryContextSwitchTo(watch->context);
	heed(watch,
		 first_row(source_query(
			 watch->source,
			 psprintf(LOCKS_QUERY, quote_literal_cstr(watch_label(watch->source->replicat))))));
	MemoryContextSwitchTo(caller);
}

static void
look_and_show(void *argument)
{
	Watch *watch = argument;

	watch_look(watch);
	live_set_waiting(watch->waiting);
}

WaitHook
watch_hook(Watch *watch)
{
	return (WaitHook){look_and_show, watch};
}
