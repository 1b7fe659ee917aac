/*
 * attached.c
 *		Which of a partition's indexes the server attached, where it had a choice.
 *
 * A partitioned index adopts the first index that fits, in the order of OIDs.  A load, a concurrent
 * rebuild or overlapping transactions give the target another order.  So the outcome travels among
 * the statement's facts for each index that has a rival.  It does for each that was built too,
 * since the target may have a rival that this statement could not see.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_index.h"
#include "utils/lsyscache.h"

#include "publish/attached.h"
#include "util/catalog_rows.h"

static bool
has_rival(const FormData_pg_index *index, const List *rows)
{
	foreach_ptr (HeapTupleData, row, rows)
	{
		Form_pg_index other = (Form_pg_index) GETSTRUCT(row);

		if (other != index && other->indisunique == index->indisunique &&
			other->indnatts == index->indnatts &&
			memcmp(other->indkey.values, index->indkey.values, index->indnatts * sizeof(int16)) ==
				0)
			return true;
	}
	return false;
}

static AttachedIndex *
describe(const FormData_pg_index *index)
{
	AttachedIndex *attached = palloc(sizeof(AttachedIndex));

	*attached = (AttachedIndex){ddl_source_table(index->indrelid), get_rel_name(index->indexrelid),
								get_rel_name(get_partition_parent(index->indexrelid, true))};
	return attached;
}

static bool
is_made_since(HeapTuple row, CommandId since)
{
	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data)) &&
		   HeapTupleHeaderGetCmin(row->t_data) >= since;
}

List *
attached_indexes(const List *tables, CommandId since)
{
	List *found = NIL;

	foreach_oid (table, tables)
	{
		List *rows =
			catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, table);

		foreach_ptr (HeapTupleData, row, rows)
		{
			Form_pg_index index = (Form_pg_index) GETSTRUCT(row);

			if (get_rel_relispartition(index->indexrelid) &&
				(has_rival(index, rows) || is_made_since(row, since)))
				found = lappend(found, describe(index));
		}
	}
	return found;
}
