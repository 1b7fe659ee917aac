/*
 * source.h
 *		A connection to the source, and what is asked of it besides the stream.
 *
 * A source that cannot be reached or falls silent raises ERRCODE_CONNECTION_FAILURE; its own
 * errors are raised again with their SQLSTATE.  No message shows a password.
 */
#ifndef DDLGATE_REMOTE_SOURCE_H
#define DDLGATE_REMOTE_SOURCE_H

#include "access/xlogdefs.h"
#include "crypto/key.h"
#include "libpq-fe.h"

#include "store/process.h"
#include "util/query_row.h"
#include "util/value_text.h"
#include "wire/formats.h"

typedef struct Source
{
	struct Connection *connection;
	const char *conninfo; /* leads to this server alone.  In clear: never show it */
	const char *replicat;
	const char *database;
	const char *database_identity;
	const char *key_fingerprint;
	uint8 transport_key[KEY_TRANSPORT_LENGTH];
	WireFormat format;
	int encoding;
	int server_version;
	const char *started_at; /* tells the server from others behind one address */
	bool is_standby;		/* when it was reached */
	bool same_server;
} Source;

/*
 * Connect, and check that the source can serve the extract, naming what to mend if not.  With
 * extract NULL nothing is asked of the extension, which is enough to drop a slot.  A standby that
 * cannot serve the replicat's slot until it is promoted is a passing fault.  Needs a
 * transaction; the result lives in the current memory context, and is disconnected with it.
 *
 * The connection has the target's encoding, the settings of util/value_text.h, and no
 * statement, lock or idle timeout.
 */
extern Source *source_connect(const Replicat *replicat);
extern void source_disconnect(Source *source);

/* The same for queries alone. */
extern Source *source_connect_plainly(const Replicat *replicat);

/* Another connection to the very same server.  One for queries alone takes up no walsender. */
extern Source *source_connect_again(const Source *source, bool replication);

/* Likewise from another process, for queries alone.  Needs a transaction. */
extern Source *source_connect_beside(const Replicat *replicat, const char *address,
									 const char *started_at);

/* For that call.  It holds no secret. */
extern char *source_address(const Source *source);

/*
 * Of such a connection: NULL if it is still there.  If it is gone and the source refuses another,
 * as while it shuts down, the reason.  If it is merely gone, that is raised as an error.
 */
extern const char *source_closing(Source *source);

/* A list of QueryRow. */
extern List *source_query(Source *source, const char *sql);

/* The same for one that may rightly run long. */
extern List *source_query_patiently(Source *source, const char *sql);

/* The same for a command that takes a slot, and may run long.  A slot in use is a passing fault. */
extern const PGresult *source_use_slot(Source *source, const char *command, int timeout);
extern List *source_query_slot(Source *source, const char *sql);

extern void source_execute(Source *source, const char *sql);

/*
 * COPY ... TO STDOUT.  source_copy_row waits for the next row and returns its length, or -1 after
 * the last; *data lasts until the next call.
 */
extern void source_copy_start(Source *source, const char *sql);
extern int source_copy_row(Source *source, char **data);

/*
 * Create a slot and return where its stream starts.  With use_snapshot the connection is left in
 * a REPEATABLE READ transaction that sees the database as of that point.
 */
extern XLogRecPtr source_create_slot(Source *source, const char *slot, bool temporary,
									 bool use_snapshot);

/* The same for a temporary slot, without waiting.  The position is invalid until it is made. */
extern void source_ask_for_snapshot(Source *source);
extern XLogRecPtr source_snapshot_position(Source *source);

/* Its row of pg_replication_slots, or NULL.  Every version has the column failover. */
extern const QueryRow *source_find_slot(Source *source, const char *slot);

/* Raises a passing error if that row's slot is in use. */
extern void source_require_idle(const QueryRow *slot);

/* Have the server's standbys keep copies of the slot, if it can do that and does not yet. */
extern void source_enable_failover(Source *source, const char *slot);

/* Waits for its walsender to leave.  No error if it is not there. */
extern void source_drop_slot(Source *source, const char *slot);

/* The same for a rollback: it raises no error, and returns false rather than wait long. */
extern bool source_try_drop_slot(Source *source, const char *slot);

/* How far the slot has been acknowledged.  Raises an error if it is gone or invalidated. */
extern XLogRecPtr source_slot_position(Source *source, const char *slot);

/* Whether the source has the functions of catalog 1.1. */
extern bool source_catalog_is_current(Source *source);

/* A flushed position after everything that the source has committed. */
extern XLogRecPtr source_sync_point(Source *source);

/* Whether the switchover with that token has fenced it. */
extern bool source_has_handed_over(Source *source, const char *token);

#endif
