/*
 * findings.h
 *		Lists of findings: keeping them, matching two, and storing one.
 */
#ifndef DDLGATE_VERIFY_FINDINGS_H
#define DDLGATE_VERIFY_FINDINGS_H

#include "compare/comparison.h"

/* Append copies that live in the given context. */
extern List *findings_keep(List *kept, List *findings, MemoryContext context);

/* Those that another list has too; with same_detail, word for word.  Or else those that it lacks.
 */
extern List *findings_common(List *findings, List *others, bool same_detail);
extern List *findings_apart(List *findings, List *others);

extern bool finding_is(const Finding *finding, const char *kind);
extern bool finding_is_of_large_objects(const Finding *finding);

/* How many differences they stand for. */
extern int64 findings_count(List *findings);

/* Make them the replicat's rows of ddlgate.differences, in a step. */
extern void findings_store(const char *replicat, List *findings);

#endif
