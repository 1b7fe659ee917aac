/*
 * comparison.h
 *		Comparing this database with a replicat's source, and what that finds.
 */
#ifndef DDLGATE_COMPARE_COMPARISON_H
#define DDLGATE_COMPARE_COMPARISON_H

#include "apply/state/applier.h"
#include "util/wait_hook.h"

/* The source's snapshot, and the active one here, stand for one position in the stream. */
typedef struct Comparison
{
	Applier *applier;
	Source *source;
	WaitHook hook;
	uint64 seed;
	int64 rows; /* hashed here so far */
	int room;	/* how many more rows may be listed */

	/* Other replicats of this database */
	bool has_neighbours;
	bool shares_all; /* one could not say which tables it fills */
	List *shared;	 /* the lineages of those that they fill */
} Comparison;

/* Asks the other replicats' sources, if there are any.  Needs a transaction. */
extern Comparison *comparison_create(Applier *applier, Source *source, WaitHook hook);

/* Whether another replicat puts rows in a table too. */
extern bool comparison_is_shared(const Comparison *comparison, Oid target);

/* Of LoadTable: those whose rows the rules of both ends take, smallest first. */
extern List *comparison_tables(const Comparison *comparison, bool unlogged);

static inline void
comparison_heed(const Comparison *comparison)
{
	if (comparison->hook.call)
		comparison->hook.call(comparison->hook.argument);
}

/* The kinds in ddlgate.differences */
#define FOUND_MISSING "missing"
#define FOUND_EXTRA "extra"
#define FOUND_CHANGED "changed"
#define FOUND_MORE "more"
#define FOUND_DEFINITION "definition"
#define FOUND_SEQUENCE "sequence"
#define FOUND_LARGE_OBJECT "large object"
#define FOUND_UNJUDGED "unjudged"

/* So many of a table's rows are listed, and as many large objects.  The rest are counted. */
#define MOST_LISTED 1000
#define MOST_LISTED_IN_ALL 100000

/* The object of a finding about large objects */
#define LARGE_OBJECTS_NAME "pg_catalog.pg_largeobject"

typedef struct Finding
{
	const char *kind;
	const char *object;
	const char *key; /* may be NULL */
	const char *detail;
	int64 count;	 /* of the differences that it stands for */
	List *tables;	 /* OIDs of the source tables whose rows a repair of it needs */
	bool holds;		 /* the stream may pass over none of their changes meanwhile */
	bool has_failed; /* it is unjudged because of an error */
	bool repaired;
} Finding;

extern Finding *finding_create(const char *kind, const char *object, const char *key,
							   const char *detail);

/* The detail for two texts, either of which may be NULL if that end lacks the thing. */
extern char *finding_both_sides(const char *source, const char *target);

#endif
