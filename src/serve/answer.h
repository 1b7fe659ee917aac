/*
 * answer.h
 *		What the ddlgate.source_* functions of the load have in common.
 *
 * They run on the source for a replicat.  Each takes an extract's name first, and returns a set of
 * wire messages.
 */
#ifndef DDLGATE_SERVE_ANSWER_H
#define DDLGATE_SERVE_ANSWER_H

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "rules/rules.h"
#include "wire/buffer.h"

/* These raise an error for a caller without REPLICATION, and for an extract that is not there. */
extern void answer_require_replication(void);
extern const RuleSet *answer_extract(const char *name);

/* Check both, start the result, and return the extract's rules. */
extern const RuleSet *answer_begin(FunctionCallInfo fcinfo);

/* message may be NULL. */
extern void answer_add(FunctionCallInfo fcinfo, const StringInfoData *message);

/* A bytea argument that a replicat wrote. */
extern WireReader answer_argument(FunctionCallInfo fcinfo, int number);

#endif
