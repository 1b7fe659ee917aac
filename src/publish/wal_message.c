/*
 * wal_message.c
 *		Signed, transactional messages in WAL: writing them, and telling ours from forgeries.
 *
 * Any role may emit a logical message, so ours start with a MAC of the rest.  The rest names the
 * database and the top-level transaction, which makes a copy worthless anywhere else, and holds a
 * counter that only goes up, which makes it worthless in the same transaction.
 */
#include "postgres.h"

#include <openssl/crypto.h>

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "crypto/key.h"
#include "publish/wal_message.h"
#include "store/signing_keys.h"
#include "util/compat.h"

#define WAL_MESSAGE_VERSION 1

static uint64 messages_written = 0;

void
wal_message_write(WalMessageKind kind, const char *extract, const StringInfoData *payload)
{
	static const char unsigned_yet[KEY_MAC_LENGTH] = {0};
	StringInfoData out;

	if (kind == WAL_MESSAGE_STATEMENT)
		signing_key_note();
	initStringInfo(&out);
	appendBinaryStringInfo(&out, unsigned_yet, KEY_MAC_LENGTH);
	wire_put_number(&out, WAL_MESSAGE_VERSION);
	wire_put_number(&out, MyDatabaseId);
	wire_put_number(&out, U64FromFullTransactionId(GetTopFullTransactionId()));
	wire_put_number(&out, ++messages_written);
	wire_put_byte(&out, (uint8) kind);
	wire_put_string(&out, extract);
	if (payload)
		appendBinaryStringInfo(&out, payload->data, payload->len);

	key_sign(out.data + KEY_MAC_LENGTH, out.len - KEY_MAC_LENGTH, (uint8 *) out.data);
	compat_log_message(kind == WAL_MESSAGE_OWN_STAMP ? WAL_STAMP_PREFIX : WAL_MESSAGE_PREFIX,
					   out.data, out.len);
	pfree(out.data);
}

static bool
is_signed(const char *data, Size length)
{
	uint8 mac[KEY_MAC_LENGTH];

	if (length <= KEY_MAC_LENGTH)
		return false;
	key_sign(data + KEY_MAC_LENGTH, length - KEY_MAC_LENGTH, mac);
	return CRYPTO_memcmp(mac, data, KEY_MAC_LENGTH) == 0;
}

/* Decoding knows 32 bits of the id; a slot cannot lag by a whole epoch. */
static bool
is_transaction(uint64 full_xid, TransactionId xid)
{
	uint64 next = U64FromFullTransactionId(ReadNextFullTransactionId());

	return (TransactionId) full_xid == xid && next - full_xid <= PG_UINT32_MAX;
}

bool
wal_message_open(const char *data, Size length, TransactionId xid, uint64 *counter,
				 WalMessage *message)
{
	WireReader in;
	uint64 number;

	if (!is_signed(data, length))
		return false;

	in = (WireReader){data + KEY_MAC_LENGTH, data + length, GetDatabaseEncoding()};
	if (wire_get_number(&in) != WAL_MESSAGE_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("WAL holds a message from a later release of ddlgate"),
				errhint("Install that release on the source again."));
	if (wire_get_number(&in) != MyDatabaseId || !is_transaction(wire_get_number(&in), xid))
		return false;
	number = wire_get_number(&in);
	if (number <= *counter)
		return false;

	*counter = number;
	message->kind = (WalMessageKind) wire_get_byte(&in);
	message->extract = wire_get_optional_string(&in);
	message->payload = in;
	return true;
}
