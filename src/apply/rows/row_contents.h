/*
 * row_contents.h
 *		The rows that a target table holds, its partitions' included.
 *
 * The rows that an extension's own script put in a configuration table do not count.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_CONTENTS_H
#define DDLGATE_APPLY_ROWS_ROW_CONTENTS_H

extern bool contents_exist(Oid relid);

/* Fires no trigger.  Readers see the rows until the transaction commits; writers wait for it. */
extern void contents_delete(Oid relid);

#endif
