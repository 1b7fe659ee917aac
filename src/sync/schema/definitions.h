/*
 * definitions.h
 *		The statements of a load: getting them from the source, and applying them.
 */
#ifndef DDLGATE_SYNC_SCHEMA_DEFINITIONS_H
#define DDLGATE_SYNC_SCHEMA_DEFINITIONS_H

#include "sync/job/job.h"

typedef struct Definition
{
	LoadRecord source;
	const Node *tree;	/* NULL if only a newer server can parse it */
	bool owns_previous; /* it gives the object that the one before it creates an owner */
} Definition;

/* fetch.c: these set job->definitions, in a transaction. */
extern void definitions_fetch_all(LoadJob *job);
extern void definitions_fetch_refreshes(LoadJob *job);
extern void definitions_fetch_tables(LoadJob *job, List *names); /* of QualifiedName */

/* definitions.c: begins a transaction, and leaves it open.  Call created_start() first. */
extern void definitions_apply(LoadJob *job);

#endif
