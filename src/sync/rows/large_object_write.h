/*
 * large_object_write.h
 *		Making the target's copy of one large object.
 */
#ifndef DDLGATE_SYNC_ROWS_LARGE_OBJECT_WRITE_H
#define DDLGATE_SYNC_ROWS_LARGE_OBJECT_WRITE_H

#include "apply/state/applier.h"

typedef struct LargeObjectGrant
{
	const char *grantor;
	const char *grantee; /* NULL for PUBLIC */
	const char *privilege;
	bool is_grantable;
} LargeObjectGrant;

/* As the source has it. */
typedef struct LargeObject
{
	Oid id;
	const char *owner;
	const char *comment; /* or NULL */
	bool has_acl;		 /* else it has the built-in privileges */
	List *grants;		 /* of LargeObjectGrant */
} LargeObject;

/* Make it, empty, and return a descriptor.  All three need an active snapshot. */
extern int large_object_create(const Applier *applier, const LargeObject *object);

/* Pages must come in order. */
extern void large_object_write(int descriptor, int64 offset, const char *data, int length);
extern void large_object_close(int descriptor);

/* With the rights of the replicat's run_as role. */
extern void large_object_remove(const Applier *applier, Oid id);

#endif
