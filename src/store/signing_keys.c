/*
 * signing_keys.c
 *		Under which server keys this database's statements were captured.
 *
 * A server keeps its key until it stops, so each run adds one row.  That is done without SQL, in
 * the middle of any role's statement, and kept out of logical decoding.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "crypto/key.h"
#include "store/catalog.h"
#include "store/signing_keys.h"

static bool
has_this_run(Relation table)
{
	SysScanDesc scan = systable_beginscan(table, InvalidOid, false, SnapshotSelf, 0, NULL);
	bool found = false;
	HeapTuple row;

	while (!found && (row = systable_getnext(scan)) != NULL)
		found = *(TimestampTz *) GETSTRUCT(row) == PgStartTime;
	systable_endscan(scan);
	return found;
}

void
signing_key_note(void)
{
	Relation table;

	if (!catalog_is_current())
		return;
	table = table_open(catalog_table("signing_key"), RowExclusiveLock);
	if (!has_this_run(table))
	{
		Datum values[] = {TimestampTzGetDatum(PgStartTime), LSNGetDatum(GetXLogInsertRecPtr()),
						  CStringGetTextDatum(key_fingerprint())};
		bool nulls[lengthof(values)] = {0};

		if (RelationGetNumberOfAttributes(table) != lengthof(values))
			elog(ERROR, "table \"ddlgate.signing_key\" has been altered");
		heap_insert(table, heap_form_tuple(RelationGetDescr(table), values, nulls),
					GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	}
	table_close(table, RowExclusiveLock);
}

XLogRecPtr
signing_key_other_since(XLogRecPtr position)
{
	const char *args[] = {key_fingerprint(), psprintf("%X/%X", LSN_FORMAT_ARGS(position))};

	return column_lsn(
		first_row(catalog_query("SELECT min(first_lsn) FROM ddlgate.signing_key"
								" WHERE fingerprint <> $1 AND first_lsn >= $2::pg_lsn",
								lengthof(args), args)),
		"min");
}
