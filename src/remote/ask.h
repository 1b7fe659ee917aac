/*
 * ask.h
 *		Calling the source's ddlgate.source_* functions, which answer with wire messages.
 */
#ifndef DDLGATE_REMOTE_ASK_H
#define DDLGATE_REMOTE_ASK_H

#include "remote/source.h"
#include "wire/buffer.h"

/*
 * A WireReader, or NULL, for each row of function(extract, arguments).  arguments is SQL, or NULL
 * if there are no more.
 */
extern List *ask_source(Source *source, const char *function, const char *extract,
						const char *arguments);

/* SQL for a bytea argument. */
extern char *ask_bytes(const StringInfoData *bytes);

/*
 * Call function(extract, table, arguments), which may run long, and wait for its one answer.  That
 * lasts until the next is awaited.  Its next is NULL if there is none.
 */
extern void ask_about_table(Source *source, const char *function, const char *extract, Oid table,
							const char *arguments);
extern WireReader ask_await(Source *source);

/* Of LoadTable: the extract's permanent or unlogged tables, as the snapshot has them. */
extern List *ask_listing(Source *source, const char *extract, bool unlogged);

/* Tell the source what a slot's reader needs of its logging.  Returns false if it cannot hear that.
 */
extern bool ask_for_logging(Source *source, const char *extract, const char *slot,
							const char *requests);

#endif
