/*
 * wal_message.h
 *		Signed, transactional messages in WAL: writing them, and telling ours from forgeries.
 */
#ifndef DDLGATE_PUBLISH_WAL_MESSAGE_H
#define DDLGATE_PUBLISH_WAL_MESSAGE_H

#include "wire/provenance.h"

#define WAL_MESSAGE_PREFIX "ddlgate"

/* Of WAL_MESSAGE_OWN_STAMP, which is read out of turn. */
#define WAL_STAMP_PREFIX "ddlgate stamp"

/* Stored in WAL: never renumber. */
typedef enum WalMessageKind
{
	WAL_MESSAGE_STATEMENT = 'S', /* a DdlRecord */
	WAL_MESSAGE_FACTS = 'F',	 /* DdlFacts */
	WAL_MESSAGE_REWRITE = 'R', /* a table's OID: send what is written to it or its transient heap */
	WAL_MESSAGE_REWRITE_END = 'E', /* empty: forget those OIDs */
	WAL_MESSAGE_SCRIPT = 'X', /* a byte: whether an extension's script is running from here on */
	WAL_MESSAGE_EXCLUDED_USER = 'U', /* empty: the extract takes no more rows of this transaction */
	WAL_MESSAGE_OWN_STAMP = 'O',	 /* a Stamp: that of all the changes before it */
	WAL_MESSAGE_STAMP = 'V',		 /* a Stamp: that of a replicat's changes after it */
	WAL_MESSAGE_PROVENANCE = 'P'	 /* a Provenance: this transaction is a replicat's work */
} WalMessageKind;

typedef struct WalMessage
{
	WalMessageKind kind;
	const char *extract; /* NULL if it is for all of them */
	WireReader payload;
} WalMessage;

extern void wal_message_write(WalMessageKind kind, const char *extract,
							  const StringInfoData *payload);

/*
 * Check and open a message of the top-level transaction xid.  *counter starts at 0 for each
 * transaction.  False for a forged or repeated one, which raises no error.
 */
extern bool wal_message_open(const char *data, Size length, TransactionId xid, uint64 *counter,
							 WalMessage *message);

#endif
