/*
 * connection.h
 *		libpq as a server process must use it: every wait can be interrupted, and can time out.
 *
 * A connection that is lost or falls silent raises ERRCODE_CONNECTION_FAILURE.  The peer's errors
 * are raised again with their SQLSTATE, detail and hint.
 */
#ifndef DDLGATE_REMOTE_CONNECTION_H
#define DDLGATE_REMOTE_CONNECTION_H

#include "libpq-fe.h"

#include "util/wait_hook.h"

typedef struct Connection Connection;

#define CONNECTION_WAIT_FOREVER 0

/*
 * Returns NULL and the reason if the peer refuses.  The connection is closed when the current
 * memory context goes, if not before.  Each address that conninfo names gets connect_timeout, or
 * else wal_receiver_timeout.
 */
extern Connection *connection_open(const char *conninfo, const char *name, bool replication,
								   char **refusal);
extern void connection_close(Connection *connection);

extern PGconn *connection_libpq(const Connection *connection);

/* A connection string for the one address that it has reached.  In clear: never show it. */
extern const char *connection_conninfo(const Connection *connection);

/* Of a connection that is running no command.  Never waits. */
extern bool connection_is_alive(Connection *connection);

/* The last result of sql, which lasts until the next call.  timeout is of silence, in ms. */
extern const PGresult *connection_execute(Connection *connection, const char *sql, int timeout);

/* The same in steps.  The last result stays readable until the next connection_finish. */
extern void connection_start(Connection *connection, const char *sql, bool binary);
extern bool connection_has_answer(Connection *connection);
extern const PGresult *connection_finish(Connection *connection, int timeout);

/* Have a hook called while a command's answer is awaited. */
extern void connection_set_hook(Connection *connection, WaitHook hook);

/*
 * These two are for cleaning up after an error, when interrupts may be held off.  They raise none,
 * and give up after a few seconds or at the next request to cancel.  The first returns whether sql
 * succeeded; the second asks the peer to give up the command that it is running.
 */
extern bool connection_try(Connection *connection, const char *sql);
extern void connection_cancel(Connection *connection);

#define COPY_NOTHING_YET 0
#define COPY_ENDED (-1)

/* The length of the next COPY message, without waiting.  *data lasts until the next call. */
extern int connection_receive(Connection *connection, char **data);

/* Never waits, and leaves a failure for connection_receive to report. */
extern void connection_send(Connection *connection, const char *data, int length);

/* Wait for input or the latch, for at most timeout ms unless that is -1.  Returns WL_ flags. */
extern int connection_wait(Connection *connection, long timeout);

/* Wait for input; raises an error after timeout ms of silence. */
extern void connection_await(Connection *connection, int timeout);

extern void connection_report_silence(int timeout);

#endif
