/*
 * existing.h
 *		What the target has before a load, and the schemas that it lacks.
 */
#ifndef DDLGATE_SYNC_SCHEMA_EXISTING_H
#define DDLGATE_SYNC_SCHEMA_EXISTING_H

#include "sync/job/job.h"

/* Whether a statement would define something that was there before, which is then kept as it is. */
extern bool existing_keeps(const LoadJob *job, const Node *tree, const ObjectVerdict *judged);

/* Create the target's schema if it is missing, with the owner and grants of the source's. */
extern void existing_ensure_schema(LoadJob *job, const char *source, const char *target);

#endif
