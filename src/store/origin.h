/*
 * origin.h
 *		The replication origin that holds a replicat's position.
 *
 * No rollback restores a position, so origins are made and dropped only just before a commit.
 */
#ifndef DDLGATE_STORE_ORIGIN_H
#define DDLGATE_STORE_ORIGIN_H

#include "access/xlogdefs.h"

/* These are about a replicat of this database. */
extern char *origin_name(const char *replicat);
extern bool origin_exists(const char *replicat);
extern void origin_create(const char *replicat, XLogRecPtr position);

/* Forget the position, which no rollback undoes.  No process may have the origin. */
extern void origin_rewind(const char *replicat);

/* How far it has applied, or has found nothing to apply; InvalidXLogRecPtr if not known. */
extern XLogRecPtr origin_progress(const char *replicat);

/* Replicat NULL drops all of the database's. */
extern void origin_drop(Oid database, const char *replicat);

#endif
