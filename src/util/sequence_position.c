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

/* nextval() overwrites the sequence's one row in place, so it is read under the buffer's lock. */
SequencePosition
sequence_position(Relation sequence)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	Page page = BufferGetPage(buffer);
	HeapTupleData tuple;
	Form_pg_sequence_data data;
	SequencePosition position;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	tuple.t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, FirstOffsetNumber));
	data = (Form_pg_sequence_data) GETSTRUCT(&tuple);
	position = (SequencePosition){data->last_value, data->is_called};
	UnlockReleaseBuffer(buffer);
	return position;
}
