/*
 * copy_state.h
 *		What a replicat has still to copy.
 *
 * A request names a source table whose rows are wanted, by an initial load or by reload_table.  It
 * is deleted by the transaction that brings them.  Marks say more about tables that have one.  Both
 * are kept in tables of catalog 1.0, so that loads go on before the extension is updated.
 */
#ifndef DDLGATE_STORE_COPY_STATE_H
#define DDLGATE_STORE_COPY_STATE_H

#include "nodes/pg_list.h"

#include "util/qualified_name.h"

typedef struct CopyRequest
{
	int64 id;
	Oid table;			/* on the source */
	QualifiedName name; /* there, when it was last seen */
} CopyRequest;

/* These are stored in ddlgate.load_object in place of a catalog's OID.  Never renumber. */
typedef enum CopyMark
{
	/* On a source table */
	MARK_UNFILLED = 1, /* the initial load has yet to bring its rows */
	MARK_CREATED = 2,  /* a load or reload made its target */

	/* On a relation of the target */
	MARK_IN_PARTS = 3, /* jobs may have committed some of its rows, and its indexes are invalid */
	MARK_STALE = 4,	   /* it awaits rows, and what it has may be out of date */
	MARK_EMPTIED = 5,  /* it has lost rows, so every table that leads to it needs a reload */
	MARK_REFRESH = 6,  /* a materialized view that was filled during a reload */

	/* On a large object */
	MARK_LARGE_OBJECTS = 7, /* the initial load has copied them up to this one */

	/* On a source table, again */
	MARK_MEND = 8, /* only the rows that differ are to be changed */
	MARK_HELD = 9, /* its changes are applied meanwhile, since a snapshot may not show them all */

	/* On nothing */
	MARK_RESYNC = 10, /* the position is lost, and a new slot is to be made */

	MARK_LIMIT = 100
} CopyMark;

#define mark_is_one(classid) ((classid) > 0 && (classid) <= MARK_LIMIT)

/* Of CopyRequest, oldest first. */
extern List *requests_read(const char *process);

/* Returns the id that it gets. */
extern int64 request_add(const char *process, const CopyRequest *request);
extern void request_rename(const CopyRequest *request);
extern void request_delete(int64 id);

/* Delete it together with the marks on its source table. */
extern void request_finish(const char *process, const CopyRequest *request);

/* A list of OIDs. */
extern List *marks_read(const char *process, CopyMark mark);
extern void mark_add(const char *process, CopyMark mark, Oid object);

/* The same without looking for it first, which for each of many tables would take too long. */
extern void mark_add_new(const char *process, CopyMark mark, Oid object);

extern void mark_remove(const char *process, CopyMark mark, Oid object);
extern void marks_clear(const char *process, CopyMark mark);

/* Delete all requests and marks, but for MARK_IN_PARTS, which calls for cleaning up. */
extern void copy_state_clear(const char *process);

#endif
