/*
 * name_index.c
 *		Finding the pattern that wins for a name, among any number of them.
 *
 * A pattern is hashed by the text before the first wildcard and after the last one, in its schema
 * and in its object part.  The lengths of those four pieces are its shape.  A lookup cuts the name
 * to each shape in use and probes once, so its cost follows the number of shapes, which is small,
 * and not the number of patterns.  A part such as "*log*" has neither piece, so it is hashed by
 * the first text that it does have, and that is probed for at every offset.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/hsearch.h"

#include "rules/name_index.h"

/* The prefix length of a part without wildcards. */
#define WHOLE (-1)

typedef struct PartShape
{
	int prefix;
	int suffix;
	int floating; /* 1 if the prefix may start anywhere; not a bool, since padding is hashed too */
} PartShape;

typedef struct Shape
{
	PartShape schema;
	PartShape object;
} Shape;

typedef struct Entry
{
	const NamePattern *pattern;
	const void *value;
	int64 rank; /* the lowest wins */
} Entry;

typedef struct Bucket
{
	uint64 hash;
	List *entries; /* of Entry, as added */
} Bucket;

struct NameIndex
{
	HTAB *buckets;
	HTAB *known_shapes;
	List *shapes; /* of Shape, in known_shapes */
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
	return palloc0(sizeof(NameIndex));
}

/* At how many offsets a part can have the shape. */
static int
count_offsets(const char *part, PartShape shape)
{
	int spare = (int) strlen(part) - Max(shape.prefix, 0) - shape.suffix;

	return shape.floating ? spare + 1 : spare >= 0;
}

static uint64
hash_part(uint64 seed, const char *part, PartShape shape)
{
	int length = (int) strlen(part);
	const unsigned char *bytes = (const unsigned char *) part;

	seed = hash_bytes_extended(bytes, shape.prefix == WHOLE ? length : shape.prefix,
							   seed + shape.prefix);
	return hash_bytes_extended(bytes + length - shape.suffix, shape.suffix, seed);
}

static PartShape
hash_glob(uint64 *hash, const char *glob)
{
	GlobLiterals literals = glob_literals(glob);
	PartShape shape = {literals.exact ? WHOLE : literals.prefix, literals.suffix};

	if (shape.prefix == 0 && shape.suffix == 0 && literals.length > 0)
	{
		literals = glob_literals(glob + strspn(glob, "*?"));
		shape = (PartShape){.prefix = literals.prefix, .floating = 1};
	}
	*hash = hash_part(*hash, literals.text, shape);
	return shape;
}

static void
note_shape(NameIndex *index, const Shape *shape)
{
	bool found;
	Shape *kept = hash_search(index->known_shapes, shape, HASH_ENTER, &found);

	if (!found)
		index->shapes = lappend(index->shapes, kept);
}

void
name_index_add(NameIndex *index, const NamePattern *pattern, const void *value)
{
	Entry *entry = palloc(sizeof(Entry));
	uint64 hash = 0;
	Shape shape;
	Bucket *bucket;
	bool found;

	if (index->count++ == 0)
	{
		index->buckets = create_table(sizeof(uint64), sizeof(Bucket));
		index->known_shapes = create_table(sizeof(Shape), sizeof(Shape));
	}
	shape.schema = hash_glob(&hash, pattern->schema);
	shape.object = hash_glob(&hash, pattern->object);
	note_shape(index, &shape);

	entry->pattern = pattern;
	entry->value = value;
	entry->rank = index->count + (pattern_is_exact(pattern) ? 0 : (int64) PG_INT32_MAX);
	bucket = hash_search(index->buckets, &hash, HASH_ENTER, &found);
	bucket->entries = lappend(found ? bucket->entries : NIL, entry);
}

/* One lookup, and the best entry that it has found so far. */
typedef struct Search
{
	const NameIndex *index;
	const char *database;
	QualifiedName name;
	const Entry *best;
} Search;

static void
probe(Search *search, uint64 hash)
{
	const Bucket *bucket = hash_search(search->index->buckets, &hash, HASH_FIND, NULL);
	ListCell *cell;

	if (bucket == NULL)
		return;
	foreach (cell, bucket->entries)
	{
		const Entry *entry = lfirst(cell);

		if (search->best != NULL && search->best->rank <= entry->rank)
			return;
		if (pattern_matches(entry->pattern, search->database, search->name))
			search->best = entry;
	}
}

static void
probe_shape(Search *search, const Shape *shape)
{
	const char *schema = search->name.schema;
	const char *object = search->name.name != NULL ? search->name.name : "";
	int schema_offsets = count_offsets(schema, shape->schema);
	int object_offsets = count_offsets(object, shape->object);

	for (int i = 0; i < schema_offsets; i++)
	{
		uint64 hash = hash_part(0, schema + i, shape->schema);

		for (int j = 0; j < object_offsets; j++)
			probe(search, hash_part(hash, object + j, shape->object));
	}
}

const void *
name_index_find(const NameIndex *index, const char *database, QualifiedName name)
{
	Search search = {index, database, name};
	ListCell *cell;

	if (name.schema == NULL)
		return NULL;
	foreach (cell, index->shapes)
		probe_shape(&search, lfirst(cell));
	return search.best != NULL ? search.best->value : NULL;
}
