/*
 * named_slot.c
 *		A slot that the user has named, and that someone else may make.
 *
 * Patroni makes the slots that its configuration names, makes them again when they are dropped, and
 * restarts standbys to copy them.  So a slot that exists is kept.  A temporary slot, which Patroni
 * leaves alone, then gives a starting point and its snapshot.  That point is later than the named
 * slot's, which is advanced to it.
 *
 * An idle slot may be new or a stopped replicat's, so each replicat claims its own on the source.
 * It does so at every connection, since a failover can lose a claim, and a user can release one.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "remote/connection.h"
#include "remote/named_slot.h"
#include "wire/stream.h"

/* The same on the target's standbys, and in no restored dump or copied database. */
static char *
own_name(const Source *source)
{
	return psprintf("replicat \"%s\" of database %u on system " UINT64_FORMAT, source->replicat,
					MyDatabaseId, GetSystemIdentifier());
}

/* Who had it before the call, or NULL.  With extract NULL it only asks. */
static char *
claim(Source *source, const char *slot, const char *extract)
{
	return single_value(source_query(
		source, psprintf("SELECT ddlgate.claim_slot(%s, %s, %s)", quote_literal_cstr(slot),
						 extract ? quote_literal_cstr(extract) : "NULL",
						 quote_literal_cstr(own_name(source)))));
}

bool
named_slot_claim(Source *source, const Replicat *replicat)
{
	const char *slot = replicat->slot_name;
	const char *reader;

	if (source->is_standby)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("slot_name cannot be used with a standby as the source"),
				errhint("Connect to its primary, or leave the name to ddlgate."));
	if (!source_catalog_is_current(source))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("slot_name needs version 1.1 of ddlgate on the source"),
				errhint("Install it there, and run ALTER EXTENSION ddlgate UPDATE."));
	reader = claim(source, slot, replicat->extract);
	if (reader != NULL && strcmp(reader, own_name(source)) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("replication slot \"%s\" belongs to %s", slot, reader),
				errhint("If that replicat is gone for good, run SELECT ddlgate.release_slot('%s') "
						"on the source.",
						slot));
	return reader == NULL;
}

const QueryRow *
named_slot_find(Source *source, const char *slot)
{
	const QueryRow *row = source_find_slot(source, slot);
	const char *plugin = row ? column_text(row, "plugin") : NULL;

	if (row == NULL)
		return NULL;
	if (plugin == NULL || strcmp(plugin, WIRE_PLUGIN) != 0 ||
		strcmp(column_text(row, "database"), source->database) != 0)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("replication slot \"%s\" exists on the source for another purpose", slot),
				errhint("Choose another name, or have it made as a logical slot in database \"%s\" "
						"with plugin " WIRE_PLUGIN ".",
						source->database));
	source_require_idle(row);
	return row;
}

XLogRecPtr
named_slot_start(Source *source, const char *slot, bool use_snapshot)
{
	const QueryRow *row = named_slot_find(source, slot);
	const char *status = row ? column_text(row, "wal_status") : NULL;
	char *temporary =
		psprintf("ddlgate_start_%d", PQbackendPID(connection_libpq(source->connection)));
	XLogRecPtr start;

	if (status == NULL || strcmp(status, "lost") == 0)
	{
		source_drop_slot(source, slot);
		return source_create_slot(source, slot, false, use_snapshot);
	}
	start = source_create_slot(source, temporary, true, use_snapshot);
	source_query_slot(
		source,
		psprintf("SELECT pg_replication_slot_advance(%s, '%X/%X'), pg_drop_replication_slot('%s')",
				 quote_literal_cstr(slot), LSN_FORMAT_ARGS(start), temporary));
	return start;
}

/* The synchronous standby may have been this very replicat. */
static char *
release_command(const char *slot)
{
	return psprintf("SET synchronous_commit = local; SELECT ddlgate.release_slot(%s)",
					quote_literal_cstr(slot));
}

void
named_slot_drop(Source *source, const char *slot)
{
	const char *reader = source_catalog_is_current(source) ? claim(source, slot, NULL) : NULL;
	const QueryRow *row = source_find_slot(source, slot);
	const char *plugin = row ? column_text(row, "plugin") : NULL;

	if (reader != NULL && strcmp(reader, own_name(source)) != 0)
	{
		ereport(NOTICE, errmsg("replication slot \"%s\" is left to %s", slot, reader));
		return;
	}
	if (plugin != NULL && strcmp(plugin, WIRE_PLUGIN) == 0 &&
		strcmp(column_text(row, "database"), PQdb(connection_libpq(source->connection))) == 0)
		source_drop_slot(source, slot);
	if (reader != NULL)
		source_query(source, release_command(slot));
	ereport(NOTICE, errmsg("replication slot \"%s\" is no longer needed", slot),
			errhint("If Patroni's configuration names it, take it out there.  Otherwise Patroni "
					"makes it again, and it keeps WAL for ever."));
}

bool
named_slot_try_release(Source *source, const char *slot)
{
	return connection_try(source->connection, release_command(slot));
}
