/*
 * rows.h
 *		Applying row changes.
 *
 * Tables stay open, inserts may wait in a buffer, and the owner's role stays in effect from one
 * call to the next, until rows_release().  The caller pushes no snapshot.  Whatever is passed in
 * is copied if it is needed after the call.
 */
#ifndef DDLGATE_APPLY_LINES_ROWS_H
#define DDLGATE_APPLY_LINES_ROWS_H

#include "apply/state/applier.h"
#include "wire/changes.h"

/* Needs no transaction. */
extern void rows_describe_table(Applier *applier, const WireTable *table);

/* The source dropped a table, which need not have been described. */
extern void rows_forget_table(Applier *applier, Oid id);

/* NULL if it has not been described. */
extern const WireTable *rows_description(Applier *applier, Oid id);

/* The table that a source table's rows go to; InvalidOid if there is none.  Takes no lock. */
extern Oid rows_target_table(Applier *applier, const SourceTable *table);

/* A table's MAP lines: its first, its further ones that make a copy, and those that keep a history.
 */
#define LINES_FIRST 0x01
#define LINES_COPIES 0x02
#define LINES_HISTORIES 0x04
typedef int RowLines;

/* The stream's changes go to all lines, and a copy's rows to those that it fills. */
extern void rows_apply(Applier *applier, const RowChange *change);
extern void rows_apply_to(Applier *applier, const RowChange *change, RowLines lines);
extern void rows_truncate(Applier *applier, const WireTruncate *truncate);

/* In these two, change is NULL for a truncate.  target is a line's, as a label, or NULL for all. */
extern void rows_divert(Applier *applier, Oid id, const RowChange *change,
						const Diversion *diversion);
extern void rows_reapply(Applier *applier, const WireTable *description, const RowChange *change,
						 const char *target);

/* Before a commit, and after each source transaction: do what has been deferred. */
extern void rows_end_transaction(Applier *applier);

/* Finish and close everything: before DDL, ddlgate's own SQL, and commit. */
extern void rows_release(Applier *applier);

#endif
