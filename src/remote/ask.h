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

#endif
