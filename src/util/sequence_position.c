/*
 * sequence_position.c
 *		Where a sequence stands.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/sequence.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "util/sequence_position.h"

/*
 * Some minor releases leave an unlogged sequence blank on a promoted standby, because recovery
 * copies its init fork before that is on disk.  This is the copy that was meant.
 */
static void
reset_if_blank(Relation sequence, Buffer buffer)
{
	Buffer initial = ReadBufferExtended(sequence, INIT_FORKNUM, 0, RBM_NORMAL, NULL);

	LockBuffer(initial, BUFFER_LOCK_SHARE);
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	if (PageIsNew(BufferGetPage(buffer)))
	{
		memcpy(BufferGetPage(buffer), BufferGetPage(initial), BLCKSZ);
		MarkBufferDirty(buffer);
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	UnlockReleaseBuffer(initial);
}

/* nextval() overwrites the sequence's one row in place, so it is read under the buffer's lock. */
SequencePosition
sequence_position(Relation sequence)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	Page page = BufferGetPage(buffer);
	HeapTupleData tuple;
	Form_pg_sequence_data data;
	SequencePosition position;

	if (sequence->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED)
		reset_if_blank(sequence, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (PageGetMaxOffsetNumber(page) < FirstOffsetNumber)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("sequence \"%s\" has no value", RelationGetRelationName(sequence)),
				errhint("Drop it and create it again."));
	tuple.t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, FirstOffsetNumber));
	data = (Form_pg_sequence_data) GETSTRUCT(&tuple);
	position = (SequencePosition){data->last_value, data->is_called};
	UnlockReleaseBuffer(buffer);
	return position;
}
