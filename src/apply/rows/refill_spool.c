/*
 * refill_spool.c
 *		The rows of the source's rewrite, kept on disk until their statement runs.
 *
 * Each table has a temporary file.  It belongs to the top transaction, since a statement may be
 * tried again after its subtransaction has been rolled back.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/resowner.h"

#include "apply/rows/refill_spool.h"

static RefillSpool *
create_spool(Applier *applier, const RowTable *table)
{
	RowTable *copy = row_table_create(&table->sent, applier->transaction_context);
	MemoryContext caller = MemoryContextSwitchTo(copy->context);
	RefillSpool *spool = palloc0(sizeof(RefillSpool));

	Assert(CurrentResourceOwner == TopTransactionResourceOwner);
	spool->table = copy;
	spool->file = BufFileCreateTemp(false);
	MemoryContextSwitchTo(applier->transaction_context);
	applier->txn.spools = lappend(applier->txn.spools, spool);
	MemoryContextSwitchTo(caller);
	return spool;
}

RefillSpool *
refill_spool_find(const Applier *applier, const SourceTable *table)
{
	/* Rows come table by table, so the latest is the likeliest. */
	for (int i = list_length(applier->txn.spools) - 1; i >= 0; i--)
	{
		RefillSpool *spool = list_nth(applier->txn.spools, i);

		if (same_qualified_name(spool->table->wire.source->name, table->name))
			return spool;
	}
	return NULL;
}

void
refill_spool_add(Applier *applier, const RowTable *table, const RowChange *change)
{
	RefillSpool *spool = refill_spool_find(applier, table->wire.source);
	StringInfoData bytes;

	if (spool == NULL)
		spool = create_spool(applier, table);
	if (spool->table->sent.ncolumns != table->sent.ncolumns)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the columns of table %s changed in the middle of a rewrite", table->name));
	initStringInfo(&bytes);
	wire_put_change(&bytes, change);
	spool_write(spool->file, bytes.data, bytes.len);
	spool->count++;
}

const WireValue *
refill_spool_read(RefillSpool *spool)
{
	StringInfoData bytes = spool_read(spool->file);
	WireReader in = wire_reader(&bytes);
	RowChange change;

	wire_get_change(&in, &change);
	return change.new_row;
}

void
refill_spool_discard(Applier *applier)
{
	foreach_ptr (RefillSpool, spool, applier->txn.spools)
	{
		BufFileClose(spool->file);
		MemoryContextDelete(spool->table->context);
	}
	list_free(applier->txn.spools);
	applier->txn.spools = NIL;
}
