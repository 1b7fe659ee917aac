/*
 * reused_tids.h
 *		Making the decoder forget catalog rows whose places have been taken again.
 */
#ifndef DDLGATE_PLUGIN_REUSED_TIDS_H
#define DDLGATE_PLUGIN_REUSED_TIDS_H

#include "replication/logical.h"

/* Call it for each record, before the record is acted on. */
extern void reused_tids_mend(const LogicalDecodingContext *decoding);

#endif
