/*
 * refill_spool.c
 *		The rows of the source's rewrite, kept on disk until their statement runs.
 *
 * Each table has a temporary file.  It belongs to the top transaction, since a statement may be
 * tried again after its subtransaction has been rolled back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "apply/rows/refill_spool.h"

/* In the file, the data of a present value follows, with its zero byte. */
typedef struct ValueHeader
{
	WireValueKind kind;
	int length;
} ValueHeader;

static MemoryContext spool_context = NULL;
static List *spools = NIL;

static void
forget_spools(void *argument)
{
	spool_context = NULL;
	spools = NIL;
}

static MemoryContext
spool_memory(void)
{
	static MemoryContextCallback at_deletion = {.func = forget_spools};

	if (spool_context == NULL)
	{
		spool_context =
			AllocSetContextCreate(TopTransactionContext, "ddlgate spool", ALLOCSET_DEFAULT_SIZES);
		MemoryContextRegisterResetCallback(spool_context, &at_deletion);
	}
	return spool_context;
}

static Spool *
create_spool(const RowTable *table)
{
	MemoryContext caller = MemoryContextSwitchTo(spool_memory());
	ResourceOwner owner = CurrentResourceOwner;
	Spool *spool = palloc0(sizeof(Spool));

	spool->table = row_table_create(&table->wire, spool_context);
	CurrentResourceOwner = TopTransactionResourceOwner;
	spool->file = BufFileCreateTemp(false);
	CurrentResourceOwner = owner;
	spools = lappend(spools, spool);
	MemoryContextSwitchTo(caller);
	return spool;
}

Spool *
refill_spool_find(const SourceTable *table)
{
	/* Rows come table by table, so the latest is the likeliest. */
	for (int i = list_length(spools) - 1; i >= 0; i--)
	{
		Spool *spool = list_nth(spools, i);

		if (same_qualified_name(spool->table->wire.source->name, table->name))
			return spool;
	}
	return NULL;
}

void
refill_spool_add(const RowTable *table, const WireValue *row)
{
	Spool *spool = refill_spool_find(table->wire.source);
	MemoryContext caller;

	if (spool == NULL)
		spool = create_spool(table);
	if (spool->table->wire.ncolumns != table->wire.ncolumns)
		ereport(ERROR, (errcode(ERRCODE_PROTOCOL_VIOLATION),
						errmsg("table %s changed shape in the middle of a rewrite", table->name)));

	/* A file that outgrows its segment allocates. */
	caller = MemoryContextSwitchTo(spool_context);
	for (int i = 0; i < table->wire.ncolumns; i++)
	{
		ValueHeader header = {row[i].kind, row[i].length};

		BufFileWrite(spool->file, &header, sizeof(header));
		if (header.kind == WIRE_VALUE_PRESENT)
			BufFileWrite(spool->file, (void *) row[i].data, (size_t) header.length + 1);
	}
	MemoryContextSwitchTo(caller);
	spool->count++;
}

void
refill_spool_rewind(Spool *spool)
{
	if (BufFileSeek(spool->file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not rewind the rewritten rows of table %s", spool->table->name)));
}

static void *
read_exactly(Spool *spool, void *buffer, size_t size)
{
	if (BufFileRead(spool->file, buffer, size) != size)
		ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
						errmsg("the rewritten rows of table %s end too soon", spool->table->name)));
	return buffer;
}

WireValue *
refill_spool_read(Spool *spool)
{
	WireValue *row = palloc0(spool->table->wire.ncolumns * sizeof(WireValue));

	for (int i = 0; i < spool->table->wire.ncolumns; i++)
	{
		ValueHeader header;
		size_t size;

		read_exactly(spool, &header, sizeof(header));
		row[i].kind = header.kind;
		row[i].length = header.length;
		size = (size_t) header.length + 1;
		if (header.kind == WIRE_VALUE_PRESENT)
			row[i].data = read_exactly(spool, palloc(size), size);
	}
	return row;
}

void
refill_spool_discard(void)
{
	ListCell *cell;

	/* An abort closes the files, and soon frees the rest. */
	if (spool_context == NULL || !IsTransactionState())
		return;
	foreach (cell, spools)
		BufFileClose(((Spool *) lfirst(cell))->file);
	MemoryContextDelete(spool_context);
}
