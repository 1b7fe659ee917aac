/*
 * script.h
 *		pg_dump's script, as statements that both servers understand.
 */
#ifndef DDLGATE_SYNC_SCHEMA_SCRIPT_H
#define DDLGATE_SYNC_SCHEMA_SCRIPT_H

#include "nodes/parsenodes.h"

typedef struct ScriptStatement
{
	const char *text;
	const char *role;	/* that must run it: a grantor; else NULL */
	List *settings;		/* of Setting; shared with other statements */
	bool owns_previous; /* it gives the object that the one before it creates an owner */
} ScriptStatement;

/* A list of ScriptStatement.  source_version is as in server_version_num. */
extern List *script_read(const char *script, int source_version);

/* One that is to be added to them. */
extern ScriptStatement *script_statement(const char *text);

/* The settings that all of them are written for. */
extern List *script_settings(void);

#endif
