/*
 * name_index.c
 *		Finding the pattern that wins for a name, among any number of them.
 *
 * A pattern is hashed by the text before the first wildcard and after the last one, in its schema
 * and in its object part.  The lengths of those four pieces are its shape.  A lookup cuts the name
 * to each shape in use and probes once, so its cost follows the number of shapes, which is small,
 * and not the number of patterns.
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

/* Fold a part, cut to a shape, into the hash.  False if it is too short to have that shape. */
static bool
hash_part(uint64 *hash, const char *part, PartShape shape)
{
	int length = (int) strlen(part);
	int prefix = shape.prefix == WHOLE ? length : shape.prefix;
	const unsigned char *bytes = (const unsigned char *) part;

	if (prefix + shape.suffix > length)
		return false;
	*hash = hash_bytes_extended(bytes, prefix, *hash + shape.prefix);
	*hash = hash_bytes_extended(bytes + length - shape.suffix, shape.suffix, *hash);
	return true;
}

static PartShape
hash_glob(uint64 *hash, const char *glob)
{
	GlobLiterals literals = glob_literals(glob);
	PartShape shape = {literals.exact ? WHOLE : literals.prefix, literals.suffix};

	hash_part(hash, literals.text, shape);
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

static const Entry *
probe(const NameIndex *index, const Shape *shape, const char *database, QualifiedName name)
{
	uint64 hash = 0;
	const Bucket *bucket;
	ListCell *cell;

	if (!hash_part(&hash, name.schema, shape->schema) ||
		!hash_part(&hash, name.name != NULL ? name.name : "", shape->object))
		return NULL;
	bucket = hash_search(index->buckets, &hash, HASH_FIND, NULL);
	if (bucket == NULL)
		return NULL;
	foreach (cell, bucket->entries)
	{
		const Entry *entry = lfirst(cell);

		if (pattern_matches(entry->pattern, database, name))
			return entry;
	}
	return NULL;
}

const void *
name_index_find(const NameIndex *index, const char *database, QualifiedName name)
{
	const Entry *best = NULL;
	ListCell *cell;

	if (name.schema == NULL)
		return NULL;
	foreach (cell, index->shapes)
	{
		const Entry *entry = probe(index, lfirst(cell), database, name);

		if (entry != NULL && (best == NULL || entry->rank < best->rank))
			best = entry;
	}
	return best != NULL ? best->value : NULL;
}
