/*
 * wal_message.h
 *		Signed, transactional messages in WAL: writing them, and telling ours from forgeries.
 */
#ifndef DDLGATE_PUBLISH_WAL_MESSAGE_H
#define DDLGATE_PUBLISH_WAL_MESSAGE_H

#include "wire/provenance.h"

#define TRAIL_PREFIX "ddlgate"

/* Stored in WAL: never renumber. */
typedef enum TrailKind
{
	TRAIL_STATEMENT = 'S',	 /* a DdlRecord */
	TRAIL_FACTS = 'F',		 /* DdlFacts */
	TRAIL_REWRITE = 'R',	 /* a table's OID: send what is written to it or its transient heap */
	TRAIL_REWRITE_END = 'E', /* empty: forget those OIDs */
	TRAIL_SCRIPT = 'X',		 /* a byte: whether an extension's script is running from here on */
	TRAIL_PROVENANCE = 'P'	 /* a Provenance: this transaction is a replicat's work */
} TrailKind;

typedef struct TrailMessage
{
	TrailKind kind;
	const char *extract; /* NULL if it is for all of them */
	WireReader payload;
} TrailMessage;

extern void trail_write(TrailKind kind, const char *extract, const StringInfoData *payload);

/*
 * Check and open a message of the top-level transaction xid.  *counter starts at 0 for each
 * transaction.  False for a forged or repeated one, which raises no error.
 */
extern bool trail_open(const char *data, Size length, TransactionId xid, uint64 *counter,
					   TrailMessage *message);

#endif
