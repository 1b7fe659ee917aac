/*
 * conflict.c
 *		Seeing that a change has met another end's, and recording it.
 */
#include "postgres.h"

#include "access/commit_ts.h"
#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_role.h"
#include "apply/rows/conflict.h"
#include "store/catalog.h"

/* Well within what jsonb can hold. */
#define LONGEST_SHOWN_ROW (64 * 1024 * 1024)

static const char *const type_names[] = {CONFLICT_TYPE_NAMES};

TupleTableSlot *
conflict_local_row(const RowBinding *binding, const RowRoute *holder, TupleTableSlot *stored)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(binding->tree->root->target->columns, &TTSOpsVirtual);

	row_copy_as_root(holder, stored, slot);
	return slot;
}

Bitmapset *
conflict_differences(const RowBinding *binding, const TupleTableSlot *a, const TupleTableSlot *b)
{
	Bitmapset *differing = NULL;

	for (const ValueReader *reader = binding->readers;
		 reader < binding->readers + binding->nreaders; reader++)
	{
		int i = reader->pair.column - 1;

		if (reader->pair.literal != NULL || reader->attribute->attgenerated ||
			binding->table->wire.columns[reader->pair.source].varies)
			continue;
		if (a->tts_isnull[i] != b->tts_isnull[i] ||
			(!a->tts_isnull[i] && !row_same_value(reader, a->tts_values[i], b->tts_values[i])))
			differing = bms_add_member(differing, i + 1);
	}
	return differing;
}

bool
row_was_written_later(const RowBinding *binding, TupleTableSlot *stored)
{
	const Applier *applier = binding->applier;
	TimestampTz time;
	RepOriginId origin;

	return track_commit_timestamp && !applier->link.loading && applier == MyApplier &&
		   TTS_IS_BUFFERTUPLE(stored) &&
		   TransactionIdGetCommitTsData(
			   HeapTupleHeaderGetXmin(ExecFetchSlotHeapTuple(stored, false, NULL)->t_data), &time,
			   &origin) &&
		   origin != applier->origin && time > applier->txn.circumstances.commit_time;
}

static char *
as_json(TupleTableSlot *row)
{
	text *json = DatumGetTextPP(DirectFunctionCall1(row_to_json, ExecFetchSlotHeapTupleDatum(row)));

	return VARSIZE_ANY(json) > LONGEST_SHOWN_ROW ? pstrdup("\"too long to show\"")
												 : text_to_cstring(json);
}

/* A type's cast to json is a user's code, so this runs as the table's role. */
List *
conflict_describe(RowBinding *binding, const RowRoute *holder, TupleTableSlot *stored,
				  const WireValue *remote)
{
	Bitmapset *unsent = NULL;

	row_role_enter(binding->applier, binding->tree->root->target->role);
	binding->applier->txn.open.code_has_run = true;
	return list_make2(stored ? as_json(conflict_local_row(binding, holder, stored)) : NULL,
					  remote ? as_json(row_read_image(binding, remote, &unsent)) : NULL);
}

void
conflict_record(RowBinding *binding, ConflictKind type, const char *resolution, List *rows)
{
	Applier *applier = binding->applier;
	const char *arguments[] = {
		applier->name,	  row_relation_name(binding->tree->root->target->relation),
		type_names[type], resolution,
		linitial(rows),	  lsecond(rows)};

	applier->txn.counts[COUNTER_CONFLICTS]++;
	binding->counts[COUNTER_CONFLICTS]++;
	row_role_leave(applier);
	if (catalog_is_current())
		catalog_execute(
			"INSERT INTO ddlgate.conflict (process, table_name, type, resolution, local_row, remote_row)"
			" VALUES ($1, $2, $3, $4, $5::jsonb, $6::jsonb)",
			lengthof(arguments), arguments);
}

/* REPERROR knows it as the error that it would be without conflict rules. */
void
conflict_refuse(const RowBinding *binding, ConflictKind type, const char *why, const char *hint)
{
	ereport(
		ERROR,
		errcode(type == CONFLICT_INSERT_EXISTS ? ERRCODE_UNIQUE_VIOLATION : ERRCODE_NO_DATA_FOUND),
		errmsg("conflict %s in table %s cannot be resolved: %s", type_names[type],
			   row_relation_name(binding->tree->root->target->relation), why),
		errhint("%s", hint));
}
