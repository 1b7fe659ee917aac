/*
 * source.c
 *		A connection to the source, and what is asked of it besides the stream.
 *
 * Queries give up after wal_receiver_timeout of silence.  Commands that may rightly wait for other
 * sessions, such as the making of a slot, rely on TCP keepalives instead.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "replication/walreceiver.h"
#include "utils/builtins.h"

#include "remote/connection.h"
#include "remote/source.h"
#include "shmem/shared.h"
#include "store/process.h"
#include "wire/stream.h"

#define SESSION_SETTINGS                                                                            \
	"SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0;" \
	"SET idle_session_timeout = 0; SET default_transaction_isolation = 'read committed'"

#define FIRST_VERSION_WITH_TRANSACTION_TIMEOUT 170000

#define START_AFRESH                                                                               \
	"The changes that it kept are lost. Drop the replicat and add it again, with an initial load."

static List *
result_rows(const PGresult *result)
{
	List *names = NIL;
	List *rows = NIL;

	if (PQresultStatus(result) != PGRES_TUPLES_OK)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the source did not answer a query with rows"));
	for (int j = 0; j < PQnfields(result); j++)
		names = lappend(names, pstrdup(PQfname(result, j)));
	for (int i = 0; i < PQntuples(result); i++)
	{
		QueryRow *row = palloc0(sizeof(QueryRow));

		row->names = names;
		for (int j = 0; j < PQnfields(result); j++)
			row->values = lappend(
				row->values, PQgetisnull(result, i, j) ? NULL : pstrdup(PQgetvalue(result, i, j)));
		rows = lappend(rows, row);
	}
	return rows;
}

List *
source_query(Source *source, const char *sql)
{
	return result_rows(connection_execute(source->connection, sql, wal_receiver_timeout));
}

/* Until the walsender of an earlier connection has gone, the slot is in use. */
const PGresult *
source_use_slot(Source *source, const char *command, int timeout)
{
	MemoryContext caller = CurrentMemoryContext;
	const PGresult *volatile result = NULL;

	PG_TRY();
	{
		result = connection_execute(source->connection, command, timeout);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		if (error->sqlerrcode == ERRCODE_OBJECT_IN_USE)
			error->sqlerrcode = ERRCODE_CONNECTION_FAILURE;
		ReThrowError(error);
	}
	PG_END_TRY();
	return result;
}

List *
source_query_slot(Source *source, const char *sql)
{
	return result_rows(source_use_slot(source, sql, CONNECTION_WAIT_FOREVER));
}

/* For a query that always gives one row, with no NULL in it. */
static const QueryRow *
whole_row(List *rows)
{
	if (list_length(rows) != 1 || list_member_ptr(first_row(rows)->values, NULL))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the source did not answer a query with one whole row"));
	return first_row(rows);
}

void
source_execute(Source *source, const char *sql)
{
	connection_execute(source->connection, sql, CONNECTION_WAIT_FOREVER);
}

void
source_copy_start(Source *source, const char *sql)
{
	const PGresult *result = connection_execute(source->connection, sql, CONNECTION_WAIT_FOREVER);

	if (PQresultStatus(result) != PGRES_COPY_OUT)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the source did not start to copy"));
}

int
source_copy_row(Source *source, char **data)
{
	int length;

	while ((length = connection_receive(source->connection, data)) == COPY_NOTHING_YET)
		connection_await(source->connection, wal_receiver_timeout);
	return length;
}

/* Returns libpq's reason if the source refuses, else NULL. */
static char *
try_connecting(Source *source, bool replication)
{
	char *name = psprintf("ddlgate %s", source->replicat);
	char *refusal = NULL;
	const char *settings = SESSION_SETTINGS;
	ListCell *cell;

	source->connection = connection_open(source->conninfo, name, replication, &refusal);
	if (source->connection == NULL)
		return refusal;
	source->server_version = PQserverVersion(connection_libpq(source->connection));
	if (source->server_version >= FIRST_VERSION_WITH_TRANSACTION_TIMEOUT)
		settings = SESSION_SETTINGS "; SET transaction_timeout = 0";
	foreach (cell, value_text_settings())
		settings = psprintf("%s; SET %s = '%s'", settings, ((Setting *) lfirst(cell))->name,
							((Setting *) lfirst(cell))->value);
	connection_execute(source->connection, settings, wal_receiver_timeout);
	return NULL;
}

static void
report_refusal(const char *refusal, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg("could not connect to the source: %s", refusal), errhint("%s", hint));
}

/* What can be checked without the extension. */
static void
check_basics(Source *source)
{
	const QueryRow *row = whole_row(source_query(
		source, "SELECT current_database(), rolname, rolreplication OR rolsuper AS may_replicate,"
				" current_setting('wal_level') AS wal_level,"
				" EXISTS (SELECT FROM pg_extension WHERE extname = 'ddlgate') AS installed"
				" FROM pg_roles WHERE rolname = current_user"));
	const char *role = column_text(row, "rolname");
	const char *level = column_text(row, "wal_level");

	source->database = column_text(row, "current_database");
	if (!column_is_true(row, "may_replicate"))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"%s\" lacks the REPLICATION attribute on the source", role),
				errhint("Run on the source: ALTER ROLE %s REPLICATION.", quote_identifier(role)));
	if (strcmp(level, "logical") != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("wal_level is \"%s\" on the source, and must be \"logical\"", level),
				errhint("Set wal_level = logical on the source and restart it."));
	if (!column_is_true(row, "installed"))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extension ddlgate is not installed in source database \"%s\"",
					   source->database),
				errhint("Run CREATE EXTENSION ddlgate there, and then ddlgate.add_extract()."));
}

static void
greet(Source *source, const char *extract)
{
	const QueryRow *row = whole_row(
		source_query(source, psprintf("SELECT coalesce(current_setting('" WIRE_FORMATS_SETTING
									  "', true), stream_version::text) AS formats, *"
									  " FROM ddlgate.greet_replicat(%s)",
									  quote_literal_cstr(extract))));
	const char *key = column_text(row, "transport_key");

	source->format = wire_agree(column_text(row, "formats"));
	source->encoding = pg_strtoint32(column_text(row, "encoding"));
	source->database_identity = column_text(row, "database_identity");
	source->same_server = strcmp(column_text(row, "server_identity"), server_identity()) == 0;
	source->key_fingerprint = column_text(row, "key_fingerprint");
	if (!PG_VALID_BE_ENCODING(source->encoding) || strlen(key) != 2 * KEY_TRANSPORT_LENGTH)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the source's greeting is corrupt"));
	hex_decode(key, strlen(key), (char *) source->transport_key);
	if (source->same_server && strcmp(source->database_identity, database_identity()) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source is the target database itself"),
				errhint("Give a connection string that leads to another database."));
}

/* A refusal comes with no SQLSTATE, so an ordinary connection is asked what is wrong. */
static void
explain_refusal(Source *source, const char *refusal)
{
	if (try_connecting(source, false) != NULL)
		report_refusal(refusal, "Check the connection string, that the source is running, and its "
								"pg_hba.conf.");
	check_basics(source);
	source_disconnect(source);
	report_refusal(refusal,
				   "It accepts ordinary connections. Check that its max_wal_senders leaves "
				   "room for one more.");
}

Source *
source_connect(const char *conninfo, const char *replicat, const char *extract)
{
	Source *source = palloc0(sizeof(Source));
	char *refusal;

	source->conninfo = pstrdup(conninfo);
	source->replicat = pstrdup(replicat);
	refusal = try_connecting(source, true);
	if (refusal)
		explain_refusal(source, refusal);
	if (extract)
	{
		check_basics(source);
		greet(source, extract);
	}
	return source;
}

Source *
source_connect_again(const Source *source)
{
	Source *again = palloc(sizeof(Source));
	char *refusal;

	*again = *source;
	refusal = try_connecting(again, false);
	if (refusal)
		report_refusal(refusal, "A replicat needs an ordinary connection beside its stream.");
	return again;
}

void
source_disconnect(Source *source)
{
	connection_close(source->connection);
}

/* Left alone, a walsender that waits for running transactions would make the slot after all. */
static const PGresult *
execute_or_cancel(Source *source, const char *command)
{
	const PGresult *volatile result = NULL;

	PG_TRY();
	{
		result = connection_execute(source->connection, command, CONNECTION_WAIT_FOREVER);
	}
	PG_CATCH();
	{
		if (PQtransactionStatus(connection_libpq(source->connection)) == PQTRANS_ACTIVE)
			connection_cancel(source->connection);
		PG_RE_THROW();
	}
	PG_END_TRY();
	return result;
}

XLogRecPtr
source_create_slot(Source *source, const char *slot, bool temporary, bool use_snapshot)
{
	const PGresult *result;
	const QueryRow *row;

	if (use_snapshot)
		source_execute(source, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
	result = execute_or_cancel(
		source, psprintf("CREATE_REPLICATION_SLOT %s %s LOGICAL " WIRE_PLUGIN " (SNAPSHOT '%s')",
						 quote_identifier(slot), temporary ? "TEMPORARY" : "",
						 use_snapshot ? "use" : "nothing"));
	row = first_row(result_rows(result));
	if (row == NULL || column_text(row, "consistent_point") == NULL)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the source did not say where slot \"%s\" starts", slot));
	return column_lsn(row, "consistent_point");
}

/* Its confirmed position and its wal_status, or NULL. */
static const QueryRow *
find_slot(Source *source, const char *slot)
{
	return first_row(
		source_query(source, psprintf("SELECT confirmed_flush_lsn, wal_status"
									  " FROM pg_replication_slots WHERE slot_name = %s",
									  quote_literal_cstr(slot))));
}

void
source_drop_slot(Source *source, const char *slot)
{
	if (find_slot(source, slot))
		execute_or_cancel(source,
						  psprintf("DROP_REPLICATION_SLOT %s WAIT", quote_identifier(slot)));
}

bool
source_try_drop_slot(Source *source, const char *slot)
{
	return connection_try(source->connection,
						  psprintf("SELECT pg_drop_replication_slot(slot_name)"
								   " FROM pg_replication_slots WHERE slot_name = %s",
								   quote_literal_cstr(slot)));
}

XLogRecPtr
source_slot_position(Source *source, const char *slot)
{
	const QueryRow *row = find_slot(source, slot);
	const char *status;

	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("replication slot \"%s\" does not exist on the source", slot),
				errhint(START_AFRESH));
	status = column_text(row, "wal_status");
	if (column_text(row, "confirmed_flush_lsn") == NULL || status == NULL ||
		strcmp(status, "lost") == 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("replication slot \"%s\" has been invalidated on the source", slot),
			errhint(START_AFRESH " Raise max_slot_wal_keep_size on the source to prevent this."));
	return column_lsn(row, "confirmed_flush_lsn");
}

XLogRecPtr
source_sync_point(Source *source)
{
	return column_lsn(whole_row(source_query(source, "SELECT ddlgate.sync_point()")), "sync_point");
}
