/*
 * discards.h
 *		Keeping the changes that are discarded or skipped.
 */
#ifndef DDLGATE_APPLY_LINES_DISCARDS_H
#define DDLGATE_APPLY_LINES_DISCARDS_H

#include "apply/rows/row_table.h"

extern void discards_init(void);

/*
 * change is NULL for a truncate.  With is_of_one_line it is kept for that table's line alone. These
 * need the tables closed.  They return false if there was no room, which they count.
 */
extern bool discards_keep(Applier *applier, const RowTable *table, bool is_of_one_line,
						  const RowChange *change, const char *error);
extern bool discards_keep_statement(Applier *applier, const char *statement, const char *error);

/* A row that only says something. */
extern void discards_note(const Applier *applier, const char *text);

/* What was kept of a change. */
typedef struct Discard
{
	const char *process;
	const char *target; /* the label of the one line's target; NULL for all lines */
	int encoding;
	List *path; /* as in Provenance */
	Circumstances circumstances;
	WireTable *table;
	RowChange *change; /* NULL for a truncate */
} Discard;

/* Remove it.  Raises an error if there is none, or it is no change. */
extern Discard discards_take(int64 id);

#endif
