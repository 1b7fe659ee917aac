/*
 * stretch.h
 *		Reading a table under a long snapshot, with a lock that lasts only for a moment.
 */
#ifndef DDLGATE_SERVE_STRETCH_H
#define DDLGATE_SERVE_STRETCH_H

#include "access/htup.h"
#include "utils/relcache.h"

#include "wire/answers.h"

/* Its functions are called with the catalogs as of the snapshot. */
typedef struct RowVisitor
{
	void (*begin)(void *argument, Relation table);

	/* The row holds no TOAST pointer.  Memory lasts for the call.  False ends the stretch. */
	bool (*visit)(void *argument, Relation table, HeapTuple row);
	void *argument;
} RowVisitor;

/*
 * Visit rows from *place on, and move that past them; to end_block once all are done.  False if the
 * table's access method has no blocks to read.  Both calls read under the active snapshot, and
 * raise ERRCODE_T_R_SERIALIZATION_FAILURE if new storage hides the rows from it.
 */
extern bool stretch_read(Oid relid, ReadPlace *place, BlockNumber end_block,
						 const RowVisitor *visitor);

/* Visit rows that such a call has seen. */
extern void stretch_fetch(Oid relid, const ItemPointerData *rows, int count,
						  const RowVisitor *visitor);

/* Raise that failure.  how completes "the table was". */
extern void stretch_report_overtaken(Relation table, const char *how);

#endif
