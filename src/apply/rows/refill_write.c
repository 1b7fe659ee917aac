/*
 * refill_write.c
 *		Putting a spool's rows into its target.
 *
 * A merge finds each row by columns that the statement left alone, since the values that the target
 * computed for the others need not be the source's, and might be another row's.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "apply/heap/row_role.h"
#include "apply/rows/refill_write.h"
#include "apply/rows/row_change.h"
#include "util/compat.h"

static void
replace_storage(Oid relid)
{
	Relation relation = table_open(relid, AccessExclusiveLock);

	compat_set_new_file(relation, relation->rd_rel->relpersistence);
	table_close(relation, NoLock);
}

static void
reindex(Applier *applier, Oid relid, int flags)
{
	Relation relation = row_open_relation(relid);
	ReindexParams parameters = {0};

	row_role_enter(applier, row_role_for(applier, relation));
	table_close(relation, NoLock);
	compat_reindex(relid, flags, &parameters);
	row_role_leave(applier);
}

void
refill_empty(Applier *applier, Oid relid)
{
	Relation relation = row_open_relation(relid);
	Oid toast = relation->rd_rel->reltoastrelid;

	CheckTableNotInUse(relation, "ALTER TABLE");
	CheckTableForSerializableConflictIn(relation);
	replace_storage(relid);
	if (OidIsValid(toast))
		replace_storage(toast);
	reindex(applier, relid, REINDEX_REL_PROCESS_TOAST);
	pgstat_count_truncate(relation);
	table_close(relation, NoLock);
	CommandCounterIncrement();
}

/*
 * Choose the key, and return its columns that the statement changed but that it cannot do without.
 */
static Bitmapset *
choose_unaltered_key(RowBinding *binding, const AlteredColumns *altered)
{
	RowTree *tree = binding->tree;
	Bitmapset *changed;

	tree->key = row_choose_key(binding->table, binding->rules, binding->pairs,
							   tree->root->target->columns, altered->added);
	changed = bms_intersect(tree->key.columns, altered->changed);
	if (!tree->key.whole_row)
		return changed;

	tree->key.columns = bms_del_members(tree->key.columns, changed);
	return row_tree_has_key(tree) ? NULL : changed;
}

static void
limit_to_altered(RowBinding *binding, const AlteredColumns *altered)
{
	const RowTarget *root = binding->tree->root->target;
	Bitmapset *uncertain = choose_unaltered_key(binding, altered);

	if (!bms_is_empty(uncertain))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("the rows of table %s cannot be given the values that the source computed",
						row_relation_name(root->relation)),
				 errdetail("The table is not a plain copy of the source's, and the statement "
						   "changes column \"%s\", by which its rows would be matched.",
						   NameStr(*attnumAttName(root->relation, bms_next_member(uncertain, -1)))),
				 errhint("Name other columns in KEYCOLS, or make the table a plain copy.")));
	binding->kept = bms_del_members(bms_add_range(NULL, 1, root->columns->natts),
									bms_union(altered->added, altered->changed));
}

static RowBinding *
bind_table(Applier *applier, RowTable *table, const AlteredColumns *altered)
{
	RowBinding *binding;

	row_table_prepare(applier, table);
	binding = row_bind(applier, table, true);

	/* The rights that count are those to run the statement. */
	binding->rights = ACL_ALL_RIGHTS_RELATION;

	/* Of several identical rows, each is overwritten once. */
	binding->tree->spent_since = GetCurrentCommandId(false);
	if (altered != NULL)
		limit_to_altered(binding, altered);
	return binding;
}

/* Returns how many found no place. */
static int64
write_rows(RowBinding *binding, RefillSpool *spool, bool overwrites, bool inserts)
{
	MemoryContext row_context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate refill row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(row_context);
	int64 unplaced = 0;

	spool_rewind(spool->file);
	for (int64 i = 0; i < spool->count; i++)
	{
		RowChange sent = {ROW_INSERT, .ncolumns = spool->table->sent.ncolumns};
		RowChange projected;
		const WireValue *row;

		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(row_context);
		sent.new_row = unconstify(WireValue *, refill_spool_read(spool));
		if (row_project(binding, &sent, &projected) == PASSAGE_NONE)
			continue;
		row = projected.new_row;
		if (overwrites && row_change_overwrite(binding, row))
			continue;
		if (inserts)
			row_change_insert(binding, row);
		else
			unplaced++;
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(row_context);
	return unplaced;
}

static void
write_spool(Applier *applier, RefillSpool *spool, bool overwrites, const AlteredColumns *altered)
{
	RowBinding *binding;
	int64 unplaced;

	CommandCounterIncrement();
	binding = bind_table(applier, spool->table, altered);
	unplaced = write_rows(binding, spool, overwrites, altered == NULL);
	if (unplaced > 0)
		ereport(WARNING,
				(errmsg("table %s lacks " INT64_FORMAT " of the rows that the source rewrote",
						row_relation_name(binding->tree->root->target->relation), unplaced)));
	row_bindings_close(applier);
}

void
refill_insert(Applier *applier, RefillSpool *spool)
{
	write_spool(applier, spool, false, NULL);
}

/* Until its last row is overwritten, a table may have a unique value twice. */
void
refill_merge(Applier *applier, List *spools, List *leaves, const AlteredColumns *altered)
{
	applier->txn.rebuilds_indexes = altered != NULL && spools != NIL;
	foreach_ptr (RefillSpool, spool, spools)
		write_spool(applier, spool, true, altered);
	CommandCounterIncrement();
	foreach_oid (leaf, applier->txn.rebuilds_indexes ? leaves : NIL)
		reindex(applier, leaf, REINDEX_REL_CHECK_CONSTRAINTS);
	applier->txn.rebuilds_indexes = false;
}
