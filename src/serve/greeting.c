/*
 * greeting.c
 *		What a replicat calls on its source.
 *
 * No privilege can be granted to "every role with REPLICATION", so these functions are open to
 * PUBLIC and check for that attribute themselves.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogrecovery.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"

#include "crypto/key.h"
#include "serve/answer.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/process.h"
#include "store/slots.h"
#include "wire/formats.h"

PG_FUNCTION_INFO_V1(ddlgate_greet_replicat);
PG_FUNCTION_INFO_V1(ddlgate_sync_point);

static Datum
transport_key_in_hex(void)
{
	uint8 key[KEY_TRANSPORT_LENGTH];
	char hex[2 * KEY_TRANSPORT_LENGTH];

	key_for_transport(key);
	hex_encode((const char *) key, sizeof(key), hex);
	return PointerGetDatum(cstring_to_text_with_len(hex, sizeof(hex)));
}

static Datum
greeting(TupleDesc columns)
{
	Datum values[] = {
		Int32GetDatum(WIRE_OLDEST_VERSION),		  Int32GetDatum(GetDatabaseEncoding()),
		CStringGetTextDatum(database_identity()), CStringGetTextDatum(server_identity()),
		CStringGetTextDatum(key_fingerprint()),	  transport_key_in_hex()};
	bool nulls[lengthof(values)] = {0};

	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}

Datum
ddlgate_greet_replicat(PG_FUNCTION_ARGS)
{
	TupleDesc columns;

	answer_require_replication();
	catalog_require();
	answer_extract(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	plugin_require();
	get_call_result_type(fcinfo, NULL, &columns);
	return greeting(columns);
}

/* The insert position lies past the header of a page that is still empty; no record ends there. */
static XLogRecPtr
end_of_last_record(void)
{
	XLogRecPtr next = GetXLogInsertRecPtr();

	if (XLogSegmentOffset(next, wal_segment_size) == SizeOfXLogLongPHD)
		return next - SizeOfXLogLongPHD;
	return next % XLOG_BLCKSZ == SizeOfXLogShortPHD ? next - SizeOfXLogShortPHD : next;
}

/* The flush brings in what was committed with synchronous_commit off. */
Datum
ddlgate_sync_point(PG_FUNCTION_ARGS)
{
	XLogRecPtr point;

	answer_require_replication();
	if (RecoveryInProgress())
		PG_RETURN_LSN(GetXLogReplayRecPtr(NULL));
	point = end_of_last_record();
	XLogFlush(point);
	PG_RETURN_LSN(point);
}

PG_FUNCTION_INFO_V1(ddlgate_has_handed_over);
Datum
ddlgate_has_handed_over(PG_FUNCTION_ARGS)
{
	const char *token = text_to_cstring(PG_GETARG_TEXT_PP(0));

	answer_require_replication();
	PG_RETURN_BOOL(catalog_query("SELECT FROM ddlgate.fence WHERE token = $1", 1, &token) != NIL);
}
