/*
 * definitions.h
 *		The statements of a load: getting them from the source, and applying them.
 */
#ifndef DDLGATE_SYNC_SCHEMA_DEFINITIONS_H
#define DDLGATE_SYNC_SCHEMA_DEFINITIONS_H

#include "sync/job/job.h"
#include "wire/buffer.h"

/* Where a definition must come, whatever pg_dump's order. */
typedef enum DefinitionStage
{
	STAGE_GROUND, /* owners need their rights on the database and its schemas first */
	STAGE_ANY,
	STAGE_EVENT_TRIGGER /* it must not see the load's own statements */
} DefinitionStage;

/* A statement that has passed the extract.  It takes many times the memory once it is decoded. */
typedef struct Definition
{
	WireReader encoded; /* a LoadRecord */
	List *settings;
	List *key_indexes; /* of KeyIndex, for the foreign key that it adds */
	DefinitionStage stage;
	bool unfiltered;
	bool begins_detach;
	bool owns_previous; /* it gives the object that the one before it creates an owner */
} Definition;

/* fetch.c: these set job->definitions, in a transaction. */
extern void definitions_fetch_all(LoadJob *job);
extern void definitions_fetch_refreshes(LoadJob *job);
extern void definitions_fetch_tables(LoadJob *job, List *names); /* of QualifiedName */

/* definitions.c: begins a transaction, and leaves it open.  Call created_start() first. */
extern void definitions_apply(LoadJob *job);

#endif
