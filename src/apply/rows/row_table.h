/*
 * row_table.h
 *		The source's tables, and where their rows go.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_TABLE_H
#define DDLGATE_APPLY_ROWS_ROW_TABLE_H

#include "apply/state/applier.h"
#include "datatype/timestamp.h"
#include "nodes/bitmapset.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"
#include "wire/changes.h"

/* A column by which errors name a row. */
typedef struct ShownColumn
{
	int column;
	Oid receive; /* with output, to show a binary value without the catalogs */
	Oid output;
} ShownColumn;

/*
 * The column pairing that NOTARGETDDLNOTIFY keeps between transactions, so that DDL on the target
 * does not change it.  The sets hold positions in the list of pairs.
 */
typedef struct PairingMemory
{
	const TableRules *rules; /* that the rest holds for; NULL if nothing is remembered */
	Bitmapset *missing;		 /* what the target lacked when last seen */
	Bitmapset *left_out;	 /* what it lacked when the pairing was fixed */
	TimestampTz fixed_at;
	uint64 fixed_in; /* the applier's ddl_serial at that time */
} PairingMemory;

typedef struct RowTable
{
	MemoryContext context;
	WireTable sent;	  /* as the source described it */
	WireTable wire;	  /* once prepared, with the columns that its MAP computes */
	const char *name; /* qualified and quoted */

	/* set by row_table_prepare */
	uint64 prepared_for; /* the applier's rules_serial at that time; else 0 */
	List *rules;		 /* of TableRules: its own, then its ancestors'; NIL if it is not mapped */
	List *further;		 /* of RowTable: the same table once more for each further MAP line */
	bool is_further;
	int nshown;
	ShownColumn shown[ROW_SHOWN_COLUMNS];

	PairingMemory pairing;
	bool reported_missing;
	struct RowBinding *binding; /* valid only while the open tables have the serial bound_in */
	uint64 bound_in;
} RowTable;

/* A copy of a description, in a memory context of its own under parent. */
extern RowTable *row_table_create(const WireTable *wire, MemoryContext parent);
extern bool row_table_matches(const RowTable *table, const WireTable *wire);

/* The described tables, by their ids.  One must not be bound when it is replaced or removed. */
extern RowTable *row_table_find(Applier *applier, Oid id);
extern void row_table_store(Applier *applier, const WireTable *wire);
extern void row_table_remove(Applier *applier, Oid id);

static inline bool
row_table_is_bound(const Applier *applier, const RowTable *table)
{
	return table->binding != NULL && table->bound_in == applier->txn.open.serial;
}

/* Those of its own line, once it is prepared; NULL if none covers it. */
static inline const TableRules *
row_table_line(const RowTable *table)
{
	return table->rules != NIL ? linitial(table->rules) : NULL;
}

/* The rules of its own line, or NULL if none covers it. */
extern const TableRules *row_table_prepare(const Applier *applier, RowTable *table);

/* The mapped name, unless nothing has it and an extension has the relation elsewhere. */
extern QualifiedName row_table_home(const SourceTable *source, QualifiedName mapped);

/* What RowTable.rules holds, for any table. */
extern List *row_table_rules(const Applier *applier, const SourceTable *source);

/* Lock the first target of those rules that exists, and say whose it is; else InvalidOid. */
extern Oid row_table_locate(List *rules, LOCKMODE lock, const TableRules **used);

/* The same for a prepared table.  A missing target is an error, or InvalidOid if it is ignored. */
extern Oid row_table_require_target(const Applier *applier, RowTable *table, LOCKMODE lock,
									const TableRules **used);

#endif
