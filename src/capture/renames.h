/*
 * renames.h
 *		Keeping a table's protection on it through a migration.
 */
#ifndef DDLGATE_CAPTURE_RENAMES_H
#define DDLGATE_CAPTURE_RENAMES_H

#include "catalog/objectaccess.h"

#include "capture/frame.h"

/* A table as it was before the statement. */
typedef struct Moved
{
	Oid relid;
	SourceTable *name;
	List *parents;
} Moved;

/* Before the statement runs. */
extern void renames_begin(const Node *executed);

/* For each change to the catalogs, while that is not yet visible. */
extern void renames_see(Frame *frame, ObjectAccessType access, Oid classid, Oid objid);

extern void renames_finish(const Frame *frame);

#endif
