/*
 * survey.h
 *		Comparing the two ends once, under as many snapshots as it takes.
 */
#ifndef DDLGATE_VERIFY_SURVEY_H
#define DDLGATE_VERIFY_SURVEY_H

#include "verify/inquiry.h"

/* What to compare. */
typedef struct Extent
{
	/* Both are NIL unless the caller has named some tables. */
	List *named; /* their OIDs on the source, and their partitions' */
	List *names; /* of QualifiedName */

	bool definitions;
	bool sequences;
	bool large_objects;
	bool every_table;
	List *tables; /* or else the rows of these */

	bool stores_early; /* before each further round, which a repair under way may fail */
} Extent;

/* Of Finding.  Called between a procedure's steps. */
extern List *survey(Inquiry *inquiry, const Extent *extent);

/* Why large objects that only this end has may be its own; else NULL.  Needs a transaction. */
extern const char *survey_keeps_large_objects(const Inquiry *inquiry);

#endif
