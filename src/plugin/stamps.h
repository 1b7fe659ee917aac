/*
 * stamps.h
 *		The stamps that transactions wrote as they ended, for sending before their changes.
 */
#ifndef DDLGATE_PLUGIN_STAMPS_H
#define DDLGATE_PLUGIN_STAMPS_H

#include "replication/logical.h"
#include "utils/hsearch.h"

#include "wire/stamp.h"

typedef struct Stamps
{
	HTAB *by_xid; /* NULL until there is one */
	int64 until_purge;
} Stamps;

/* Look at the WAL record that is being decoded. */
extern void stamps_note(Stamps *stamps, LogicalDecodingContext *decoding);

/* A committed transaction's, or none. */
extern Stamp stamps_take(Stamps *stamps, TransactionId xid);

#endif
