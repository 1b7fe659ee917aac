/*
 * source_defaults.h
 *		The settings under which a load's statements compute.
 */
#ifndef DDLGATE_SYNC_JOB_SOURCE_DEFAULTS_H
#define DDLGATE_SYNC_JOB_SOURCE_DEFAULTS_H

#include "remote/source.h"

/* Both are lists of Setting. */
typedef struct SourceDefaults
{
	List *for_refresh;
	List *for_dump; /* those that cannot change how pg_dump's text is read */
} SourceDefaults;

extern SourceDefaults source_defaults_fetch(Source *source);

/* A new list, in which the defaults take the place of the settings that have their names. */
extern List *source_defaults_over(List *defaults, List *settings);

#endif
