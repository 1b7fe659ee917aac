/*
 * backlog.h
 *		Decoding a backlog of WAL in runs of many records.
 */
#ifndef DDLGATE_PLUGIN_BACKLOG_H
#define DDLGATE_PLUGIN_BACKLOG_H

#include "plugin/output.h"

/*
 * For the origin filter.  True if it has decoded the record in hand and some that follow, which
 * the server must then be told to pass over.
 */
extern bool backlog_decode(Output *output);

/* Register ddlgate.decode_in_runs. */
extern void backlog_init(void);

#endif
