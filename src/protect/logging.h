/*
 * logging.h
 *		What replicats' rules need of this database's logging.
 */
#ifndef DDLGATE_PROTECT_LOGGING_H
#define DDLGATE_PROTECT_LOGGING_H

#include "rules/rules.h"

typedef enum LoggingNeed
{
	LOGGING_PLAIN,
	LOGGING_CONVERTED_ROWS, /* the rows of a conversion, which the target cannot compute */
	LOGGING_WHOLE_ROWS		/* those, and REPLICA IDENTITY FULL */
} LoggingNeed;

/* The most that any replicat has asked for. */
extern LoggingNeed logging_requested(const SourceTable *table);

/* Whether the rows that those commands of an ALTER TABLE rewrite must replace the target's. */
extern bool logging_wants_conversion(List *commands, Oid relid);

/* Take a replicat's requests, as JSON, in place of its earlier ones.  Returns whether any changed.
 */
extern bool logging_store(const char *extract, const char *slot, const char *requests);

/* On the target: that JSON for its rules. */
extern char *logging_wanted(const RuleSet *replicat);

#endif
