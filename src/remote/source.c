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
#include "remote/hosts.h"
#include "remote/source.h"
#include "shmem/shared.h"
#include "store/slots.h"
#include "wire/stream.h"

#define SESSION_SETTINGS                                                                            \
	"SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0;" \
	"SET idle_session_timeout = 0; SET default_transaction_isolation = 'read committed'"

#define FIRST_VERSION_DECODING_ON_STANDBY 160000
#define FIRST_VERSION_WITH_FAILOVER_SLOTS 170000
#define FIRST_VERSION_WITH_TRANSACTION_TIMEOUT 170000

#define START_AFRESH "The changes that it kept are lost. CALL ddlgate.resync() on the target."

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

List *
source_query_patiently(Source *source, const char *sql)
{
	return result_rows(connection_execute(source->connection, sql, CONNECTION_WAIT_FOREVER));
}

/* Until the walsender of an earlier connection has gone, the slot is in use. */
const PGresult *
source_use_slot(Source *source, const char *command, int timeout)
{
	const PGresult *volatile result = NULL;

	PG_TRY();
	{
		result = connection_execute(source->connection, command, timeout);
	}
	PG_CATCH();
	{
		if (geterrcode() == ERRCODE_OBJECT_IN_USE)
			errcode(ERRCODE_CONNECTION_FAILURE);
		PG_RE_THROW();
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
	const QueryRow *server;

	source->connection = connection_open(source->conninfo, name, replication, &refusal);
	if (source->connection == NULL)
		return refusal;
	source->server_version = PQserverVersion(connection_libpq(source->connection));
	if (source->server_version >= FIRST_VERSION_WITH_TRANSACTION_TIMEOUT)
		settings = SESSION_SETTINGS "; SET transaction_timeout = 0";
	foreach_ptr (Setting, setting, value_text_settings())
		settings = psprintf("%s; SET %s = '%s'", settings, setting->name, setting->value);
	server = whole_row(source_query(
		source, psprintf("%s; SELECT pg_postmaster_start_time(), pg_is_in_recovery()", settings)));
	source->conninfo = connection_conninfo(source->connection);
	source->started_at = column_text(server, "pg_postmaster_start_time");
	source->is_standby = column_is_true(server, "pg_is_in_recovery");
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

const QueryRow *
source_find_slot(Source *source, const char *slot)
{
	return first_row(
		source_query(source, psprintf("SELECT *%s FROM pg_replication_slots WHERE slot_name = %s",
									  source->server_version < FIRST_VERSION_WITH_FAILOVER_SLOTS
										  ? ", false AS failover"
										  : "",
									  quote_literal_cstr(slot))));
}

/*
 * A standby serves only a slot that was made on it.  A failover slot there is a copy of its
 * primary's, or is left from when it was the primary; a named one is Patroni's copy.  Whatever else
 * such a server lacks, such as the key or the extract, may be mended by the time it is promoted, so
 * this is asked first.
 */
static void
check_standby(Source *source, const Replicat *replicat)
{
	const QueryRow *slot =
		replicat->slot_name ? source_find_slot(source, replicat->slot_name) : NULL;
	bool makes_slot = replicat->slot_name == NULL || !replicat->has_position;

	if (source->server_version < FIRST_VERSION_DECODING_ON_STANDBY ||
		(replicat->slot_name && slot_is_named(replicat->slot_name)) ||
		(slot ? column_is_true(slot, "failover") : !makes_slot))
		ereport(ERROR, errcode(ERRCODE_CANNOT_CONNECT_NOW),
				errmsg("the source is a standby that cannot serve replicat \"%s\"", replicat->name),
				errhint("Promote it, or give a connection string that leads to its primary."));
}

static Source *
connect_and_check(const Replicat *replicat, bool replication)
{
	Source *source = palloc0(sizeof(Source));
	char *refusal;

	source->conninfo = replicat->conninfo;
	source->replicat = pstrdup(replicat->name);
	refusal = try_connecting(source, replication);
	if (refusal)
		explain_refusal(source, refusal);
	if (source->is_standby)
		check_standby(source, replicat);
	if (replicat->extract)
	{
		check_basics(source);
		greet(source, replicat->extract);
	}
	return source;
}

Source *
source_connect(const Replicat *replicat)
{
	return connect_and_check(replicat, true);
}

Source *
source_connect_plainly(const Replicat *replicat)
{
	return connect_and_check(replicat, false);
}

Source *
source_connect_again(const Source *source, bool replication)
{
	Source *again = palloc(sizeof(Source));
	char *refusal;

	*again = *source;
	refusal = try_connecting(again, replication);
	if (refusal && replication)
		explain_refusal(again, refusal);
	if (refusal)
		report_refusal(refusal, "A replicat needs an ordinary connection beside its stream.");
	if (strcmp(again->started_at, source->started_at) != 0)
		report_refusal("a second connection to its address has reached another server",
					   "Have the proxy lead every connection to the primary.");
	return again;
}

char *
source_address(const Source *source)
{
	return hosts_address(connection_libpq(source->connection));
}

Source *
source_connect_beside(const Replicat *replicat, const char *address, const char *started_at)
{
	const char *conninfo = psprintf("%s%s", hosts_spell_out(replicat->conninfo), address);
	Source *source = source_connect_again(
		&(Source){.conninfo = conninfo, .replicat = replicat->name, .started_at = started_at},
		false);

	check_basics(source);
	greet(source, replicat->extract);
	return source;
}

const char *
source_closing(Source *source)
{
	Source again = *source;
	const char *refusal;

	if (connection_is_alive(source->connection))
		return NULL;
	refusal = try_connecting(&again, false);
	if (refusal == NULL)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("lost the ordinary connection to the source"));
	return refusal;
}

void
source_disconnect(Source *source)
{
	connection_close(source->connection);
}

/*
 * Left alone, a walsender that waits for running transactions would make the slot after all.  If
 * Patroni has just made a slot of that name, the next attempt will take it.
 */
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
		if (geterrcode() == ERRCODE_DUPLICATE_OBJECT)
			errcode(ERRCODE_T_R_SERIALIZATION_FAILURE);
		PG_RE_THROW();
	}
	PG_END_TRY();
	return result;
}

static bool
has_failover_slots(const Source *source)
{
	return source->server_version >= FIRST_VERSION_WITH_FAILOVER_SLOTS && !source->is_standby;
}

/* Begins the transaction that the command needs. */
static char *
slot_command(Source *source, const char *slot, bool temporary, bool use_snapshot)
{
	if (use_snapshot)
		source_execute(source, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
	return psprintf("CREATE_REPLICATION_SLOT %s %s LOGICAL " WIRE_PLUGIN " (SNAPSHOT '%s'%s)",
					quote_identifier(slot), temporary ? "TEMPORARY" : "",
					use_snapshot ? "use" : "nothing",
					!temporary && has_failover_slots(source) ? ", FAILOVER true" : "");
}

static XLogRecPtr
start_of_slot(const PGresult *result)
{
	const QueryRow *row = first_row(result_rows(result));

	if (row == NULL || column_text(row, "consistent_point") == NULL)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the source did not say where a new slot starts"));
	return column_lsn(row, "consistent_point");
}

XLogRecPtr
source_create_slot(Source *source, const char *slot, bool temporary, bool use_snapshot)
{
	return start_of_slot(
		execute_or_cancel(source, slot_command(source, slot, temporary, use_snapshot)));
}

void
source_ask_for_snapshot(Source *source)
{
	char *slot = psprintf("ddlgate_copy_%d", PQbackendPID(connection_libpq(source->connection)));

	connection_start(source->connection, slot_command(source, slot, true, true), false);
}

XLogRecPtr
source_snapshot_position(Source *source)
{
	if (!connection_has_answer(source->connection))
		return InvalidXLogRecPtr;
	return start_of_slot(connection_finish(source->connection, wal_receiver_timeout));
}

void
source_require_idle(const QueryRow *slot)
{
	if (column_text(slot, "active_pid"))
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("on the source: replication slot \"%s\" is active for PID %s",
					   column_text(slot, "slot_name"), column_text(slot, "active_pid")));
}

/* ALTER_REPLICATION_SLOT would wait for as long as the slot is in use. */
void
source_enable_failover(Source *source, const char *slot)
{
	const QueryRow *row = has_failover_slots(source) ? source_find_slot(source, slot) : NULL;

	if (row == NULL || column_is_true(row, "failover"))
		return;
	source_require_idle(row);
	connection_execute(
		source->connection,
		psprintf("ALTER_REPLICATION_SLOT %s (FAILOVER true)", quote_identifier(slot)),
		wal_receiver_timeout);
}

void
source_drop_slot(Source *source, const char *slot)
{
	if (source_find_slot(source, slot))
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
	const QueryRow *row = source_find_slot(source, slot);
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

bool
source_catalog_is_current(Source *source)
{
	return source_query(source, "SELECT WHERE to_regproc('ddlgate.claim_slot') IS NOT NULL") != NIL;
}

XLogRecPtr
source_sync_point(Source *source)
{
	return column_lsn(whole_row(source_query(source, "SELECT ddlgate.sync_point()")), "sync_point");
}

bool
source_has_handed_over(Source *source, const char *token)
{
	return source_query(source, psprintf("SELECT WHERE ddlgate.has_handed_over(%s)",
										 quote_literal_cstr(token))) != NIL;
}
