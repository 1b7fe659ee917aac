/*
 * stamps.c
 *		The stamps that transactions wrote as they ended, for sending before their changes.
 *
 * The origin filter sees each record as it is read, which is before its transaction is replayed.
 */
#include "postgres.h"

#include "replication/message.h"

#include "plugin/stamps.h"
#include "publish/wal_message.h"

#define PURGE_INTERVAL 10000

typedef struct NotedStamp
{
	TransactionId xid;
	XLogRecPtr lsn;
	Stamp stamp;
} NotedStamp;

/* A transaction that was rolled back, or was sent before, never takes its stamp. */
static void
purge(Stamps *stamps, ReorderBuffer *buffer)
{
	const ReorderBufferTXN *oldest = ReorderBufferGetOldestTXN(buffer);
	HASH_SEQ_STATUS scan;
	NotedStamp *noted;

	hash_seq_init(&scan, stamps->by_xid);
	while ((noted = hash_seq_search(&scan)) != NULL)
		if (oldest == NULL || noted->lsn < oldest->first_lsn)
			(void) hash_search(stamps->by_xid, &noted->xid, HASH_REMOVE, NULL);
	stamps->until_purge = PURGE_INTERVAL + hash_get_num_entries(stamps->by_xid);
}

void
stamps_note(Stamps *stamps, LogicalDecodingContext *decoding)
{
	XLogReaderState *record = decoding->reader;
	const xl_logical_message *data = (const xl_logical_message *) XLogRecGetData(record);
	TransactionId xid = XLogRecGetXid(record);
	WalMessage message;

	if (XLogRecGetRmid(record) != RM_LOGICALMSG_ID ||
		strcmp(data->message, WAL_STAMP_PREFIX) != 0 ||
		!wal_message_open(data->message + data->prefix_size, data->message_size, xid, &(uint64){0},
						  &message) ||
		message.kind != WAL_MESSAGE_OWN_STAMP)
		return;
	if (stamps->by_xid == NULL)
		stamps->by_xid = hash_create("ddlgate stamps", 64,
									 &(HASHCTL){.keysize = sizeof(TransactionId),
												.entrysize = sizeof(NotedStamp),
												.hcxt = decoding->context},
									 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	if (--stamps->until_purge < 0)
		purge(stamps, decoding->reorder);
	*(NotedStamp *) hash_search(stamps->by_xid, &xid, HASH_ENTER, NULL) =
		(NotedStamp){xid, record->ReadRecPtr, wire_get_stamp(&message.payload)};
}

Stamp
stamps_take(Stamps *stamps, TransactionId xid)
{
	const NotedStamp *noted =
		stamps->by_xid ? hash_search(stamps->by_xid, &xid, HASH_REMOVE, NULL) : NULL;

	return noted != NULL ? noted->stamp : (Stamp){0};
}
