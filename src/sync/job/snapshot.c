/*
 * snapshot.c
 *		A snapshot of the source, and the position in the stream that it stands for.
 *
 * Only a new slot gives both.  The snapshot moves to an ordinary connection at once, so that it
 * takes up neither a slot nor a walsender for as long as tables are copied.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"

#include "remote/connection.h"
#include "sync/job/snapshot.h"
#include "sync/job/watch.h"

/* Left alone, a walsender that waits for running transactions would go on waiting. */
static void
cancel_slot(void *argument)
{
	SourceSnapshot *snapshot = argument;

	if (snapshot->maker != NULL)
		connection_cancel(snapshot->maker->connection);
}

static SourceSnapshot *
create(void)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate snapshot", ALLOCSET_SMALL_SIZES);
	SourceSnapshot *snapshot = MemoryContextAllocZero(context, sizeof(SourceSnapshot));

	snapshot->context = context;
	return snapshot;
}

SourceSnapshot *
snapshot_ask(const Source *source)
{
	SourceSnapshot *snapshot = create();
	MemoryContext caller = MemoryContextSwitchTo(snapshot->context);
	Source *maker = source_connect_again(source, true);

	watch_cover(maker);
	source_ask_for_snapshot(maker);
	snapshot->maker = maker;
	snapshot->on_delete = (MemoryContextCallback){.func = cancel_slot, .arg = snapshot};
	MemoryContextRegisterResetCallback(snapshot->context, &snapshot->on_delete);
	MemoryContextSwitchTo(caller);
	return snapshot;
}

void
snapshot_import(Source *source, const char *name)
{
	const char *shun =
		source_catalog_is_current(source) ? "; SELECT ddlgate.source_shun_indexes()" : "";

	watch_cover(source);
	PG_TRY();
	{
		source_execute(source, psprintf("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ;"
										" SET TRANSACTION SNAPSHOT %s%s",
										quote_literal_cstr(name), shun));
	}
	PG_CATCH();
	{
		/* The connection that held it has been ended. */
		errcode(ERRCODE_CONNECTION_FAILURE);
		PG_RE_THROW();
	}
	PG_END_TRY();
}

static const char *
exported_name(Source *source)
{
	return single_value(source_query(source, "SELECT pg_export_snapshot()"));
}

static void
move(SourceSnapshot *snapshot, Source *maker)
{
	MemoryContext caller = MemoryContextSwitchTo(snapshot->context);

	snapshot->source = source_connect_again(maker, false);
	snapshot_import(snapshot->source, exported_name(maker));
	snapshot->name = exported_name(snapshot->source);
	source_disconnect(maker);
	MemoryContextSwitchTo(caller);
}

bool
snapshot_is_ready(SourceSnapshot *snapshot)
{
	Source *maker = snapshot->maker;

	if (maker == NULL)
		return true;
	snapshot->position = source_snapshot_position(maker);
	if (XLogRecPtrIsInvalid(snapshot->position))
		return false;
	snapshot->maker = NULL;
	move(snapshot, maker);
	return true;
}

SourceSnapshot *
snapshot_take_over(Source *maker, XLogRecPtr position)
{
	SourceSnapshot *snapshot = create();

	snapshot->position = position;
	move(snapshot, maker);
	return snapshot;
}

void
snapshot_release(SourceSnapshot *snapshot)
{
	if (snapshot != NULL)
		MemoryContextDelete(snapshot->context);
}
