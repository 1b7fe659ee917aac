/*
 * findings.c
 *		Lists of findings: keeping them, matching two, and storing one.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "store/catalog.h"
#include "util/steps.h"
#include "verify/findings.h"

static const char *
keep(const char *text)
{
	return text ? pstrdup(text) : NULL;
}

List *
findings_keep(List *kept, List *findings, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	List *tables = NIL;

	foreach_ptr (const Finding, finding, findings)
	{
		Finding *copy = palloc(sizeof(Finding));

		*copy = *finding;
		copy->object = keep(finding->object);
		copy->key = keep(finding->key);
		copy->detail = keep(finding->detail);
		copy->tables = tables =
			equal(tables, finding->tables) ? tables : list_copy(finding->tables);
		kept = lappend(kept, copy);
	}
	MemoryContextSwitchTo(caller);
	return kept;
}

bool
finding_is(const Finding *finding, const char *kind)
{
	return strcmp(finding->kind, kind) == 0;
}

bool
finding_is_of_large_objects(const Finding *finding)
{
	return same_name(finding->object, LARGE_OBJECTS_NAME);
}

static uint64
add_text(uint64 hash, const char *text)
{
	return text ? hash_bytes_extended((const unsigned char *) text, (int) strlen(text), hash)
				: ~hash;
}

/* A row is the same one whether it is missing, extra or changed. */
static uint64
identify(const Finding *finding, bool with_detail)
{
	bool is_unjudged = finding->key == NULL && finding_is(finding, FOUND_UNJUDGED);
	uint64 hash =
		add_text(add_text(is_unjudged + finding->has_failed, finding->object), finding->key);

	return with_detail ? add_text(hash, finding->detail) : hash;
}

static List *
sift(List *findings, List *others, bool with_detail, bool common)
{
	HASHCTL control = {
		.keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = CurrentMemoryContext};
	HTAB *known = hash_create("ddlgate findings", list_length(others) + 1, &control,
							  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	List *sifted = NIL;

	foreach_ptr (const Finding, other, others)
		(void) hash_search(known, &(uint64){identify(other, with_detail)}, HASH_ENTER, NULL);
	foreach_ptr (Finding, finding, findings)
		if ((hash_search(known, &(uint64){identify(finding, with_detail)}, HASH_FIND, NULL) !=
			 NULL) == common)
			sifted = lappend(sifted, finding);
	hash_destroy(known);
	return sifted;
}

List *
findings_common(List *findings, List *others, bool same_detail)
{
	return sift(findings, others, same_detail, true);
}

List *
findings_apart(List *findings, List *others)
{
	return sift(findings, others, false, false);
}

int64
findings_count(List *findings)
{
	int64 count = 0;

	foreach_ptr (const Finding, finding, findings)
		count += finding->count;
	return count;
}

typedef struct Storing
{
	const char *replicat;
	List *findings;
} Storing;

static void
store(const void *argument)
{
	const Storing *storing = argument;

	MemoryContextSwitchTo(CurTransactionContext);
	catalog_execute("DELETE FROM ddlgate.difference WHERE process = $1", 1, &storing->replicat);
	foreach_ptr (const Finding, finding, storing->findings)
	{
		const char *args[] = {storing->replicat,
							  psprintf("%d", foreach_current_index(finding)),
							  finding->kind,
							  finding->object,
							  finding->key,
							  finding->detail,
							  finding->repaired ? "true" : "false"};

		catalog_execute(
			"INSERT INTO ddlgate.difference VALUES ($1, $2::integer, $3, $4, $5, $6, $7::boolean)",
			lengthof(args), args);
	}
}

void
findings_store(const char *replicat, List *findings)
{
	step_run(store, &(Storing){replicat, findings});
}
