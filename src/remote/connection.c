/*
 * connection.c
 *		libpq as a server process must use it: every wait can be interrupted, and can time out.
 *
 * What libpq allocates hangs from the Connection, and that from a memory context, so an error at
 * any point leaks neither memory nor a socket.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "replication/walreceiver.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "remote/connection.h"
#include "remote/hosts.h"

/* How long the source may take over what is done for a command that has already failed. */
#define CLEANUP_TIMEOUT_MS 3000

struct Connection
{
	PGconn *libpq;
	const char *conninfo; /* leads to this server alone */
	PGresult *result;
	char *received;
	WaitHook hook;
	MemoryContextCallback on_delete;
};

void
connection_report_silence(int timeout)
{
	ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg("the source has not answered for %d ms", timeout),
			errhint("Check the source and the network, or raise wal_receiver_timeout."));
}

static void
report_loss(const Connection *connection)
{
	ereport(
		ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
		errmsg("lost the connection to the source: %s", pchomp(PQerrorMessage(connection->libpq))));
}

/*
 * Two of the server's errors have a SQLSTATE that does not say that the fault will pass.  A
 * walsender that waits for synchronized_standby_slots gives up at a shutdown.  And version 15
 * cannot take a new slot's snapshot if the configuration was reloaded meanwhile.
 */
static int
sqlstate_of(const PGresult *result, const char *code)
{
	const char *function = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);

	if (function && strcmp(function, "StandbySlotsHaveCaughtup") == 0)
		return ERRCODE_ADMIN_SHUTDOWN;
	if (function && strcmp(function, "SnapBuildInitialSnapshot") == 0)
		return ERRCODE_T_R_SERIALIZATION_FAILURE;
	return MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
}

static void
report_result(const Connection *connection)
{
	const char *code = PQresultErrorField(connection->result, PG_DIAG_SQLSTATE);
	const char *message = PQresultErrorField(connection->result, PG_DIAG_MESSAGE_PRIMARY);
	const char *detail = PQresultErrorField(connection->result, PG_DIAG_MESSAGE_DETAIL);
	const char *hint = PQresultErrorField(connection->result, PG_DIAG_MESSAGE_HINT);

	if (code == NULL || strlen(code) != 5 || message == NULL)
		report_loss(connection);
	else
		ereport(ERROR, errcode(sqlstate_of(connection->result, code)),
				errmsg("on the source: %s", message), detail ? errdetail_internal("%s", detail) : 0,
				hint ? errhint("%s", hint) : 0);
}

static int
wait_for(const Connection *connection, int socket_events, long timeout)
{
	int events = WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | socket_events;
	int happened;

	if (PQsocket(connection->libpq) < 0)
		report_loss(connection);
	happened = WaitLatchOrSocket(MyLatch, events | (timeout >= 0 ? WL_TIMEOUT : 0),
								 PQsocket(connection->libpq), timeout, PG_WAIT_EXTENSION);
	if (happened & WL_LATCH_SET)
		ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	return happened;
}

/* Output that did not fit the socket is pushed on whenever there is occasion to wait. */
static int
wanted_events(PGconn *libpq)
{
	return WL_SOCKET_READABLE | (PQflush(libpq) == 1 ? WL_SOCKET_WRITEABLE : 0);
}

int
connection_wait(Connection *connection, long timeout)
{
	return wait_for(connection, wanted_events(connection->libpq), timeout);
}

void
connection_await(Connection *connection, int timeout)
{
	int socket_events = wanted_events(connection->libpq);
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), timeout);
	int happened = 0;

	while (!(happened & socket_events))
	{
		long left = timeout > 0 ? TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline)
								: PG_INT32_MAX;

		if ((happened & WL_TIMEOUT) && left == 0)
			connection_report_silence(timeout);
		if ((happened & WL_TIMEOUT) && connection->hook.call)
			connection->hook.call(connection->hook.argument);
		happened = wait_for(connection, socket_events,
							connection->hook.call ? Min(left, WAIT_HOOK_MS) : left);
	}
}

void
connection_set_hook(Connection *connection, WaitHook hook)
{
	connection->hook = hook;
}

static void
release(void *arg)
{
	Connection *connection = arg;

	if (connection->libpq == NULL)
		return;
	PQclear(connection->result);
	PQfreemem(connection->received);
	PQfinish(connection->libpq);
	connection->libpq = NULL;
	ReleaseExternalFD();
}

void
connection_close(Connection *connection)
{
	release(connection);
}

static void
ignore_notice(void *arg, const char *message)
{
}

/* What stands before dbname is a default; what follows it overrides the connection string. */
static Connection *
start_connecting(const char *conninfo, const char *name, bool replication)
{
	const char *const keys[] = {
		"keepalives_idle", "keepalives_interval", "keepalives_count", "fallback_application_name",
		"dbname",		   "replication",		  "client_encoding",  NULL};
	const char *const values[] = {"30",
								  "10",
								  "3",
								  name,
								  conninfo,
								  replication ? "database" : "false",
								  GetDatabaseEncodingName(),
								  NULL};
	Connection *connection = palloc0(sizeof(Connection));

	connection->on_delete = (MemoryContextCallback){.func = release, .arg = connection};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &connection->on_delete);
	connection->libpq = PQconnectStartParams(keys, values, true);
	if (connection->libpq == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	ReserveExternalFD();
	PQsetNoticeProcessor(connection->libpq, ignore_notice, NULL);
	return connection;
}

static int
polled_event(PostgresPollingStatusType status)
{
	return status == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE;
}

/* In ms, for each address. */
static int
connect_timeout(PGconn *libpq)
{
	const char *seconds = hosts_option(libpq, "connect_timeout");

	if (seconds[0] == '\0')
		return wal_receiver_timeout;
	return (int) Min(Max(strtol(seconds, NULL, 10), 0), PG_INT32_MAX / 1000) * 1000;
}

/* False if the address that libpq is at has used up its time. */
static bool
finish_connecting(Connection *connection, const char *conninfo, int timeout)
{
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	TimestampTz deadline = 0;

	while (status != PGRES_POLLING_OK && PQstatus(connection->libpq) != CONNECTION_BAD)
	{
		const char *current = psprintf("%s%s", conninfo, hosts_address(connection->libpq));
		TimestampTz now = GetCurrentTimestamp();
		int happened;

		if (connection->conninfo == NULL || strcmp(current, connection->conninfo) != 0)
			deadline = TimestampTzPlusMilliseconds(now, timeout);
		connection->conninfo = current;
		happened = wait_for(connection, polled_event(status),
							timeout > 0 ? TimestampDifferenceMilliseconds(now, deadline) : -1);
		if (happened & polled_event(status))
			status = PQconnectPoll(connection->libpq);
		else if (happened & WL_TIMEOUT)
			return false;
	}
	return true;
}

Connection *
connection_open(const char *conninfo, const char *name, bool replication, char **refusal)
{
	const char *hosts = hosts_spell_out(conninfo);
	Connection *connection = start_connecting(hosts, name, replication);
	int timeout = connect_timeout(connection->libpq);
	const char *silent = "";

	while (!finish_connecting(connection, hosts, timeout))
	{
		hosts = hosts_except_current(hosts, connection->libpq);
		if (hosts == NULL)
			connection_report_silence(timeout);
		silent = psprintf("%sserver \"%s\" has not answered for %d ms\n", silent,
						  PQhost(connection->libpq), timeout);
		connection_close(connection);
		connection = start_connecting(hosts, name, replication);
	}
	if (PQstatus(connection->libpq) == CONNECTION_OK &&
		PQsetnonblocking(connection->libpq, true) == 0)
		return connection;
	*refusal = psprintf("%s%s", silent, pchomp(PQerrorMessage(connection->libpq)));
	connection_close(connection);
	return NULL;
}

const char *
connection_conninfo(const Connection *connection)
{
	return connection->conninfo;
}

PGconn *
connection_libpq(const Connection *connection)
{
	return connection->libpq;
}

/* The first read may bring only the peer's last words. */
bool
connection_is_alive(Connection *connection)
{
	(void) PQconsumeInput(connection->libpq);
	return PQconsumeInput(connection->libpq);
}

static bool
is_copying(const PGresult *result)
{
	return PQresultStatus(result) == PGRES_COPY_OUT || PQresultStatus(result) == PGRES_COPY_BOTH ||
		   PQresultStatus(result) == PGRES_COPY_IN;
}

/* False if the connection broke first. */
static bool
await_result(Connection *connection, int timeout)
{
	while (PQisBusy(connection->libpq))
	{
		connection_await(connection, timeout);
		if (!PQconsumeInput(connection->libpq))
			return false;
	}
	return true;
}

static bool
has_failed(const Connection *connection)
{
	return connection->result && PQresultStatus(connection->result) == PGRES_FATAL_ERROR;
}

/*
 * Read up to the end of the command, or the start of a COPY, keeping the first error.  A walsender
 * hangs up as soon as it has ended its stream.
 */
static void
read_results(Connection *connection, int timeout)
{
	bool was_streaming = PQresultStatus(connection->result) == PGRES_COPY_BOTH;
	bool connected;
	PGresult *result;

	PQclear(connection->result);
	connection->result = NULL;
	while ((connected = await_result(connection, timeout)) &&
		   (result = PQgetResult(connection->libpq)) != NULL)
	{
		bool copying = is_copying(result);

		if (has_failed(connection))
			PQclear(result);
		else
		{
			PQclear(connection->result);
			connection->result = result;
		}
		if (copying || PQstatus(connection->libpq) == CONNECTION_BAD)
			break;
	}
	if (has_failed(connection))
		report_result(connection);
	if (!(connected || was_streaming) || connection->result == NULL)
		report_loss(connection);
}

void
connection_start(Connection *connection, const char *sql, bool binary)
{
	if (!(binary ? PQsendQueryParams(connection->libpq, sql, 0, NULL, NULL, NULL, NULL, 1)
				 : PQsendQuery(connection->libpq, sql)))
		report_loss(connection);
}

bool
connection_has_answer(Connection *connection)
{
	return !PQconsumeInput(connection->libpq) || !PQisBusy(connection->libpq);
}

const PGresult *
connection_finish(Connection *connection, int timeout)
{
	read_results(connection, timeout);
	return connection->result;
}

const PGresult *
connection_execute(Connection *connection, const char *sql, int timeout)
{
	connection_start(connection, sql, false);
	return connection_finish(connection, timeout);
}

/* Raises no error.  False at the deadline, or if this process has been told to stop. */
static bool
wait_briefly(PGconn *libpq, int socket_events, TimestampTz deadline)
{
	int happened = 0;

	while (!(happened & socket_events))
	{
		long left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);

		if (left == 0 || PQsocket(libpq) < 0 || QueryCancelPending || ProcDiePending)
			return false;
		happened = WaitLatchOrSocket(
			MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | socket_events,
			PQsocket(libpq), left, PG_WAIT_EXTENSION);
		if (happened & WL_LATCH_SET)
			ResetLatch(MyLatch);
	}
	return true;
}

/* Discard the results of the command in progress, if any.  True if it succeeded in time. */
static bool
finish_briefly(PGconn *libpq, TimestampTz deadline)
{
	bool succeeded = true;

	for (;;)
	{
		PGresult *result;

		while (PQisBusy(libpq))
			if (!wait_briefly(libpq, wanted_events(libpq), deadline) || !PQconsumeInput(libpq))
				return false;
		if ((result = PQgetResult(libpq)) == NULL)
			return succeeded;
		Assert(!is_copying(result));
		succeeded &= PQresultStatus(result) != PGRES_FATAL_ERROR;
		PQclear(result);
	}
}

bool
connection_try(Connection *connection, const char *sql)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CLEANUP_TIMEOUT_MS);

	(void) finish_briefly(connection->libpq, deadline);
	return PQsendQuery(connection->libpq, sql) && finish_briefly(connection->libpq, deadline);
}

/*
 * libpq before version 17 can send a cancel request only by blocking, so a second connection asks
 * for it in SQL.  A proxy may lead that to another server, where the process id is a stranger's.
 */
void
connection_cancel(Connection *connection)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CLEANUP_TIMEOUT_MS);
	const char *sql =
		psprintf("SET search_path = ''; SELECT pg_cancel_backend(pid) FROM pg_stat_activity"
				 " WHERE (pid, usename, datname, application_name) ="
				 " (%d, session_user, current_database(), current_setting('application_name'))"
				 " AND pid <> pg_backend_pid()",
				 PQbackendPID(connection->libpq));
	const char *const keys[] = {"dbname", "replication", "application_name", NULL};
	const char *const values[] = {connection->conninfo, "false",
								  PQparameterStatus(connection->libpq, "application_name"), NULL};
	PGconn *beside = PQconnectStartParams(keys, values, true);
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;

	PQsetNoticeProcessor(beside, ignore_notice, NULL);
	while (status != PGRES_POLLING_OK && status != PGRES_POLLING_FAILED &&
		   wait_briefly(beside, polled_event(status), deadline))
		status = PQconnectPoll(beside);
	if (status == PGRES_POLLING_OK && PQsetnonblocking(beside, true) == 0 &&
		PQsendQuery(beside, sql))
		(void) finish_briefly(beside, deadline);
	PQfinish(beside);
}

int
connection_receive(Connection *connection, char **data)
{
	int length;

	PQfreemem(connection->received);
	length = PQgetCopyData(connection->libpq, &connection->received, true);
	if (length == 0)
		length = PQconsumeInput(connection->libpq)
					 ? PQgetCopyData(connection->libpq, &connection->received, true)
					 : COPY_ENDED - 1;
	if (length < COPY_ENDED)
		report_loss(connection);
	if (length == COPY_ENDED)
		read_results(connection, wal_receiver_timeout);
	*data = connection->received;
	return length;
}

void
connection_send(Connection *connection, const char *data, int length)
{
	if (PQputCopyData(connection->libpq, data, length) > 0)
		(void) PQflush(connection->libpq);
}
