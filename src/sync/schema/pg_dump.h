/*
 * pg_dump.h
 *		Finding pg_dump, and running it against the source.
 */
#ifndef DDLGATE_SYNC_SCHEMA_PG_DUMP_H
#define DDLGATE_SYNC_SCHEMA_PG_DUMP_H

#include "remote/source.h"
#include "sync/job/watch.h"

/* Register ddlgate.pg_dump. */
extern void pg_dump_init(void);

/* Why a server of that version cannot be dumped from here, and the cure; NULL if it can. */
extern char *pg_dump_problem(int server_version);

/* Raises that as an error. */
extern const char *pg_dump_require(int server_version);

typedef struct Dump
{
	char *script; /* in this database's encoding */
	char *error;  /* NULL if it succeeded */
} Dump;

/* The definitions that an exported snapshot sees.  options is a list of more arguments. */
extern Dump pg_dump_run(const Source *source, const char *snapshot, List *options, Watch *watch);

#endif
