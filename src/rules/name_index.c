/*
 * name_index.c
 *		Finding the pattern that wins for a name, among any number of them.
 *
 * A pattern is hashed by the text before the first wildcard and after the last one, in its schema
 * and in its object part.  The lengths of those four pieces are its cut.  A lookup divides the
 * name by each cut in use and probes once, so its cost follows the number of cuts, which is small,
 * and not the number of patterns.  A part such as "*log*" has neither piece, so it is hashed by
 * the first text that it does have, and that is probed for at every offset.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/hsearch.h"

#include "rules/name_index.h"

/* The prefix length of a part without wildcards. */
#define WHOLE (-1)

/* How many earlier patterns of the same name are compared with a new one, to keep adding linear. */
#define MAX_COMPARED 32

typedef struct PartCut
{
	int prefix;
	int suffix;
	int floating; /* 1 if the prefix may start anywhere; not a bool, since padding is hashed too */
} PartCut;

typedef struct Cut
{
	PartCut schema;
	PartCut object;
} Cut;

typedef struct Entry
{
	const NamePattern *pattern;
	const void *value;
	int64 rank;			/* the lowest wins */
	struct Entry *next; /* with the same hash, added later */
} Entry;

typedef struct Bucket
{
	uint64 hash;
	Entry first;
	Entry *last;
} Bucket;

struct NameIndex
{
	MemoryContext context;
	HTAB *buckets;
	HTAB *known_cuts;
	List *cuts; /* of Cut, in known_cuts */
	int count;
};

static HTAB *
create_table(Size key_size, Size entry_size)
{
	HASHCTL control = {.keysize = key_size, .entrysize = entry_size, .hcxt = CurrentMemoryContext};

	return hash_create("ddlgate names", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

NameIndex *
name_index_create(void)
{
	NameIndex *index = palloc(sizeof(NameIndex));

	*index = (NameIndex){.context = CurrentMemoryContext};
	return index;
}

/* At how many offsets a part can be divided by the cut. */
static int
count_offsets(const char *part, PartCut cut)
{
	int spare = (int) strlen(part) - Max(cut.prefix, 0) - cut.suffix;

	return cut.floating ? spare + 1 : spare >= 0;
}

static uint64
hash_part(uint64 seed, const char *part, PartCut cut)
{
	int length = (int) strlen(part);
	const unsigned char *bytes = (const unsigned char *) part;

	seed = hash_bytes_extended(bytes, cut.prefix == WHOLE ? length : cut.prefix, seed + cut.prefix);
	return hash_bytes_extended(bytes + length - cut.suffix, cut.suffix, seed);
}

static PartCut
hash_glob(uint64 *hash, const char *glob)
{
	GlobLiterals literals = glob_literals(glob);
	PartCut cut = {literals.exact ? WHOLE : literals.prefix, literals.suffix};

	if (cut.prefix == 0 && cut.suffix == 0 && literals.length > 0)
	{
		literals = glob_literals(glob + strspn(glob, "*?"));
		cut = (PartCut){.prefix = literals.prefix, .floating = 1};
	}
	*hash = hash_part(*hash, literals.text, cut);
	return cut;
}

static void
note_cut(NameIndex *index, const Cut *cut)
{
	MemoryContext caller = MemoryContextSwitchTo(index->context);
	bool found;
	Cut *kept;

	if (index->count++ == 0)
	{
		index->buckets = create_table(sizeof(uint64), sizeof(Bucket));
		index->known_cuts = create_table(sizeof(Cut), sizeof(Cut));
	}
	kept = hash_search(index->known_cuts, cut, HASH_ENTER, &found);
	if (!found)
		index->cuts = lappend(index->cuts, kept);
	MemoryContextSwitchTo(caller);
}

/* Exact patterns in one bucket differ in their database part alone. */
static const void *
find_earlier(const Entry *entry, const Entry *added)
{
	const char *database = added->pattern->database;

	for (int i = 0; i < MAX_COMPARED && entry != added; i++, entry = entry->next)
	{
		if (database == NULL || entry->pattern->database == NULL ||
			glob_matches(entry->pattern->database, database))
			return entry->value;
	}
	return NULL;
}

const void *
name_index_add(NameIndex *index, const NamePattern *pattern, const void *value)
{
	bool exact = pattern_is_exact(pattern);
	uint64 hash = 0;
	Cut cut;
	Bucket *bucket;
	bool found;

	cut.schema = hash_glob(&hash, pattern->schema);
	cut.object = hash_glob(&hash, pattern->object);
	note_cut(index, &cut);

	bucket = hash_search(index->buckets, &hash, HASH_ENTER, &found);
	if (found)
		bucket->last->next = MemoryContextAlloc(index->context, sizeof(Entry));
	bucket->last = found ? bucket->last->next : &bucket->first;
	*bucket->last = (Entry){pattern, value, index->count + (exact ? 0 : (int64) PG_INT32_MAX)};
	return exact ? find_earlier(&bucket->first, bucket->last) : NULL;
}

/* One lookup, and the best entry that it has found so far. */
typedef struct Search
{
	const NameIndex *index;
	const char *database;
	QualifiedName name;
	const Entry *best;
	List **all; /* unless NULL, every entry that matches goes here instead */
} Search;

static void
probe(Search *search, uint64 hash)
{
	const Bucket *bucket = hash_search(search->index->buckets, &hash, HASH_FIND, NULL);

	for (const Entry *entry = bucket != NULL ? &bucket->first : NULL; entry; entry = entry->next)
	{
		if (search->best != NULL && search->best->rank <= entry->rank)
			return;
		if (!pattern_matches(entry->pattern, search->database, search->name))
			continue;
		if (search->all != NULL)
			*search->all = list_append_unique_ptr(*search->all, unconstify(Entry *, entry));
		else
			search->best = entry;
	}
}

static void
probe_cut(Search *search, const Cut *cut)
{
	const char *schema = search->name.schema;
	const char *object = search->name.name != NULL ? search->name.name : "";
	int schema_offsets = count_offsets(schema, cut->schema);
	int object_offsets = count_offsets(object, cut->object);

	for (int i = 0; i < schema_offsets; i++)
	{
		uint64 hash = hash_part(0, schema + i, cut->schema);

		for (int j = 0; j < object_offsets; j++)
			probe(search, hash_part(hash, object + j, cut->object));
	}
}

const void *
name_index_find(const NameIndex *index, const char *database, QualifiedName name)
{
	Search search = {index, database, name};

	if (name.schema == NULL)
		return NULL;
	foreach_ptr (const Cut, cut, index->cuts)
		probe_cut(&search, cut);
	return search.best != NULL ? search.best->value : NULL;
}

static int
compare_ranks(const ListCell *a, const ListCell *b)
{
	return ((const Entry *) lfirst(a))->rank < ((const Entry *) lfirst(b))->rank ? -1 : 1;
}

List *
name_index_find_all(const NameIndex *index, const char *database, QualifiedName name)
{
	List *found = NIL;
	ListCell *cell;

	foreach_ptr (const Cut, cut, index->cuts)
		probe_cut(&(Search){index, database, name, .all = &found}, cut);
	list_sort(found, compare_ranks);
	foreach (cell, found)
		lfirst(cell) = unconstify(void *, ((const Entry *) lfirst(cell))->value);
	return found;
}
