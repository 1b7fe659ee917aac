/*
 * sent.c
 *		On the source: what the definitions that this transaction has sent could depend on.
 *
 * A name may stand in a text bare, quoted, or escaped inside a constant.  All of that adds only
 * punctuation, so texts are kept as the hashes of their words and of each two neighbouring words.
 * A name may be taken to occur although it does not, but never the other way round.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "serve/sent.h"

/* Both last until the transaction ends. */
static HTAB *words;
static HTAB *relations;

static void
forget(void *argument)
{
	*(HTAB **) argument = NULL;
}

static void
add(HTAB **set, uint32 member)
{
	if (*set == NULL)
	{
		MemoryContextCallback *at_end =
			MemoryContextAlloc(TopTransactionContext, sizeof(MemoryContextCallback));
		HASHCTL table = {
			.keysize = sizeof(uint32), .entrysize = sizeof(uint32), .hcxt = TopTransactionContext};

		*at_end = (MemoryContextCallback){.func = forget, .arg = set};
		MemoryContextRegisterResetCallback(TopTransactionContext, at_end);
		*set = hash_create("ddlgate sent", 1024, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	hash_search(*set, &member, HASH_ENTER, NULL);
}

static bool
has(HTAB *set, uint32 member)
{
	return set != NULL && hash_search(set, &member, HASH_FIND, NULL) != NULL;
}

static bool
is_of_word(char byte)
{
	return IS_HIGHBIT_SET(byte) || isalnum((unsigned char) byte) || byte == '_';
}

/* Move past the next word and give its hash.  False at the end. */
static bool
next_word(const char **text, uint32 *hash)
{
	const char *start = *text;

	while (*start && !is_of_word(*start))
		start++;
	for (*text = start; is_of_word(**text);)
		(*text)++;
	*hash = hash_bytes((const unsigned char *) start, (int) (*text - start));
	return *text > start;
}

void
sent_note_text(const char *text)
{
	uint32 word;

	for (uint32 previous = 0; next_word(&text, &word); previous = word)
	{
		add(&words, word);
		add(&words, hash_combine(previous, word));
	}
}

bool
sent_mentions(const char *schema, const char *name)
{
	const char *text = schema ? psprintf("%s.%s", schema, name) : name;
	uint32 word;

	for (uint32 previous = 0; next_word(&text, &word); previous = word)
		if (!has(words, word) || (previous != 0 && !has(words, hash_combine(previous, word))))
			return false;
	return true;
}

void
sent_note_relation(Oid relid)
{
	add(&relations, relid);
}

bool
sent_covers(Oid relid)
{
	return has(relations, relid);
}
