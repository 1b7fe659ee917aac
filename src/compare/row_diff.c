/*
 * row_diff.c
 *		Finding the rows in which a group's tables differ.
 *
 * Both ends add up their rows' hashes in buckets, at the same time.  If some sums differ, both read
 * their tables once more and list the hashes in those buckets.  Sorted by the hash of the key, the
 * two lists pair off, and what is left over differs.  The sorts spill to disk, so any number may
 * differ.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "apply/heap/row_role.h"
#include "compare/row_diff.h"
#include "project/passage.h"
#include "remote/ask.h"
#include "serve/digest.h"
#include "util/compat.h"
#include "util/value_text.h"

/* These two are sorted as bytes, which brings equal fields together. */
typedef struct Listed
{
	uint64 key;
	uint64 hash;
	bool is_here; /* the source's come first */
	RowPlace place;
} Listed;

typedef struct Ordered
{
	uint8 kind;
	uint32 table; /* these two have their high byte first */
	uint32 block;
	Mismatch mismatch;
} Ordered;

typedef struct Differ
{
	Comparison *comparison;
	const TableGroup *group;
	bool pairs;
	DigestRequest request;
	uint64 *sums; /* the source's less this end's */
	Tuplesortstate *listed;
	RowDiff *result;
} Differ;

/* The rows of one key that have found no equal, as arrays of RowPlace. */
typedef struct Leftovers
{
	StringInfoData there;
	StringInfoData here;
	int earlier; /* the length of there before the hash in hand */
	bool any_equal;
} Leftovers;

typedef struct SentRow
{
	ItemPointerData place;
	RowChange row;
} SentRow;

static Tuplesortstate *
sort_begin(void)
{
	return tuplesort_begin_datum(BYTEAOID, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr,
								 InvalidOid, false, maintenance_work_mem, NULL, TUPLESORT_NONE);
}

static void
sort_put(Tuplesortstate *sort, const void *item, size_t size)
{
	bytea *bytes = palloc(VARHDRSZ + size);

	SET_VARSIZE(bytes, VARHDRSZ + size);
	memcpy(VARDATA(bytes), item, size);
	tuplesort_putdatum(sort, PointerGetDatum(bytes), false);
	pfree(bytes);
}

static bool
sort_get(Tuplesortstate *sort, void *item, size_t size)
{
	Datum bytes;
	bool isnull;

	CHECK_FOR_INTERRUPTS();
	if (!compat_next_sorted(sort, &bytes, &isnull))
		return false;
	memcpy(item, VARDATA(DatumGetPointer(bytes)), size);
	pfree(DatumGetPointer(bytes));
	return true;
}

static void
take_entries(const Differ *differ, WireReader entries, bool is_here, int table)
{
	Listed listed;

	memset(&listed, 0, sizeof(listed));
	listed.is_here = is_here;
	listed.place.table = table;
	while (entries.next < entries.end)
	{
		DigestEntry entry = wire_get_digest_entry(&entries);

		listed.key = entry.key;
		listed.hash = entry.hash;
		listed.place.row = entry.place;
		sort_put(differ->listed, &listed, sizeof(listed));
	}
}

static void
hash_here(Differ *differ)
{
	Digest *digest = digest_create(&differ->request);

	foreach_ptr (const Sender, sender, differ->group->tells_senders ? differ->group->senders : NIL)
		digest->senders = lappend(digest->senders, sender->columns);
	foreach_oid (leaf, differ->group->leaves)
		for (ReadPlace place = {0}; place.next_block != InvalidBlockNumber;)
		{
			digest_stretch(digest, leaf, &place);
			take_entries(differ, wire_reader(&digest->entries), true, foreach_current_index(leaf));
			resetStringInfo(&digest->entries);
			differ->comparison->rows += differ->request.wanted ? 0 : digest->rows;
			digest->rows = 0;
			comparison_heed(differ->comparison);
		}
	for (int i = 0; i < differ->request.buckets; i++)
		differ->sums[i] -= digest->sums[i];
}

static void
ask_for_hashes(const Differ *differ, const Sender *sender, ReadPlace from)
{
	DigestRequest request = differ->request;
	StringInfo bytes = makeStringInfo();

	if (sender->projection != NULL)
	{
		ask_about_table(differ->comparison->source, "source_scan",
						differ->comparison->applier->link.replicat->extract, sender->table->id,
						psprintf("%u, %d", from.next_block, from.next_item));
		return;
	}
	request.columns = sender->columns;
	wire_put_digest_request(bytes, &request);
	ask_about_table(differ->comparison->source, "source_digest",
					differ->comparison->applier->link.replicat->extract, sender->table->id,
					psprintf("%s, %u, %d", ask_bytes(bytes), from.next_block, from.next_item));
}

bool
row_diff_project(const Comparison *comparison, const Sender *sender, RowChange *row)
{
	const RowChange sent = *row;

	wire_raise_failure(row);
	if (sender->projection == NULL)
		return true;
	row_role_enter(comparison->applier, sender->role);
	return passage_project(sender->projection, &sent, false, row) != PASSAGE_NONE;
}

/* The source cannot run this end's rules, so such a table's rows come here to be hashed. */
static void
hash_sent_rows(Differ *differ, int number, WireReader answer)
{
	const Sender *sender = list_nth(differ->group->senders, number);
	DigestRequest request = differ->request;
	List *rows = NIL;
	const Hashing *hashing;
	Digest *digest;
	int nest_level;

	request.columns = sender->columns;
	digest = digest_create(&request);
	(void) wire_get_description(&answer);
	while (answer.next < answer.end)
	{
		SentRow *kept = palloc(sizeof(SentRow));

		CHECK_FOR_INTERRUPTS();
		kept->place = wire_get_row_place(&answer);
		wire_get_change(&answer, &kept->row);
		if (kept->row.action != ROW_INSERT ||
			kept->row.ncolumns != sender->projection->shape.table->ncolumns)
			wire_corrupt("a row does not fit its table");
		if (row_diff_project(differ->comparison, sender, &kept->row))
			rows = lappend(rows, kept);
	}
	row_role_leave(differ->comparison->applier);
	nest_level = value_text_pin();
	hashing =
		digest_begin(digest, &sender->projection->table, differ->comparison->source->encoding);
	foreach_ptr (const SentRow, kept, rows)
		digest_add(hashing, &kept->row, kept->place);
	AtEOXact_GUC(false, nest_level);
	take_entries(differ, wire_reader(&digest->entries), false, number);
	for (int i = 0; i < request.buckets; i++)
		differ->sums[i] += digest->sums[i];
}

static ReadPlace
take_hashes(Differ *differ, int sender)
{
	WireReader answer = ask_await(differ->comparison->source);
	ReadPlace next = wire_get_read_place(&answer);

	if (((const Sender *) list_nth(differ->group->senders, sender))->projection != NULL)
	{
		hash_sent_rows(differ, sender, answer);
		return next;
	}
	if (differ->request.wanted)
		take_entries(differ, answer, false, sender);
	for (int i = 0; differ->request.wanted == NULL && i < differ->request.buckets; i++)
		differ->sums[i] += wire_get_number(&answer);
	return next;
}

/* This end's tables are read while the source works on its first answer. */
static void
hash_both(Differ *differ)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "hashes", ALLOCSET_DEFAULT_SIZES);
	bool is_first = true;

	MemoryContextSwitchTo(context);
	foreach_ptr (const Sender, sender, differ->group->senders)
		for (ReadPlace place = {0}; place.next_block != InvalidBlockNumber; is_first = false)
		{
			ask_for_hashes(differ, sender, place);
			if (is_first)
				hash_here(differ);
			place = take_hashes(differ, foreach_current_index(sender));
			comparison_heed(differ->comparison);
			MemoryContextReset(context);
		}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

static bool
is_judged(const TableGroup *group, MismatchKind kind)
{
	if (kind == MISMATCH_MISSING)
		return !group->keeps_old || group->has_key;
	return !group->keeps_old && (kind == MISMATCH_CHANGED || group->keeps_extra == NULL);
}

static void
put_mismatch(const Differ *differ, Mismatch mismatch)
{
	const RowPlace *read = mismatch.kind == MISMATCH_EXTRA ? &mismatch.target : &mismatch.source;
	Ordered ordered;

	memset(&ordered, 0, sizeof(ordered));
	ordered.kind = (uint8) mismatch.kind;
	ordered.table = pg_hton32(read->table);
	ordered.block = pg_hton32(ItemPointerGetBlockNumber(&read->row));
	ordered.mismatch = mismatch;
	sort_put(differ->result->sorted, &ordered, sizeof(ordered));
	differ->result->counts[mismatch.kind]++;
}

static void
note_mismatch(const Differ *differ, Mismatch mismatch)
{
	if (!is_judged(differ->group, mismatch.kind))
		differ->result->unjudged++;
	else if (mismatch.kind != MISMATCH_CHANGED || differ->pairs)
		put_mismatch(differ, mismatch);
	else
	{
		put_mismatch(differ, (Mismatch){MISMATCH_EXTRA, .target = mismatch.target});
		put_mismatch(differ, mismatch);
	}
}

/* A row counts as changed only if its key tells which one it is. */
static void
end_key(const Differ *differ, Leftovers *left)
{
	const RowPlace *there = (const RowPlace *) left->there.data;
	const RowPlace *here = (const RowPlace *) left->here.data;
	int nthere = (int) (left->there.len / sizeof(RowPlace));
	int nhere = (int) (left->here.len / sizeof(RowPlace));
	int paired = differ->group->has_key && !left->any_equal && nthere == 1 && nhere > 0 ? 1 : 0;

	if (paired)
		note_mismatch(differ, (Mismatch){MISMATCH_CHANGED, there[0], here[0]});
	for (int i = paired; i < nthere; i++)
		note_mismatch(differ, (Mismatch){MISMATCH_MISSING, there[i]});
	for (int i = paired; i < nhere; i++)
		note_mismatch(differ, (Mismatch){MISMATCH_EXTRA, .target = here[i]});
	resetStringInfo(&left->there);
	resetStringInfo(&left->here);
	left->any_equal = false;
}

static void
pair_off(const Differ *differ)
{
	Leftovers left = {0};
	Listed previous = {0};
	Listed row;

	initStringInfo(&left.there);
	initStringInfo(&left.here);
	for (int64 count = 0; sort_get(differ->listed, &row, sizeof(row)); count++, previous = row)
	{
		if (row.key != previous.key)
			end_key(differ, &left);
		if (row.key != previous.key || row.hash != previous.hash)
			left.earlier = left.there.len;
		if (row.is_here && left.there.len > left.earlier)
		{
			left.there.len -= sizeof(RowPlace);
			left.any_equal = true;
		}
		else
			appendBinaryStringInfo(row.is_here ? &left.here : &left.there,
								   (const char *) &row.place, sizeof(RowPlace));
		if (count % MOST_LISTED == 0)
			comparison_heed(differ->comparison);
	}
	end_key(differ, &left);
}

/* NULL if all sums agree. */
static const char *
differing_buckets(const Differ *differ)
{
	char *wanted = palloc(differ->request.buckets);

	for (int i = 0; i < differ->request.buckets; i++)
		wanted[i] = (char) (differ->sums[i] != 0);
	return memchr(wanted, 1, differ->request.buckets) ? wanted : NULL;
}

static void
read_ahead(RowDiff *diff)
{
	Ordered ordered;

	if ((diff->has_next = sort_get(diff->sorted, &ordered, sizeof(ordered))))
		diff->next = ordered.mismatch;
}

RowDiff *
row_diff(Comparison *comparison, const TableGroup *group, bool pairs)
{
	int buckets = (int) pg_nextpower2_32((uint32) Min(group->blocks + 1, DIGEST_MOST_BUCKETS));
	Differ differ = {.comparison = comparison,
					 .group = group,
					 .pairs = pairs,
					 .request = {comparison->seed,
								 comparison->source->encoding != GetDatabaseEncoding(),
								 group->columns, buckets},
					 .sums = palloc0(buckets * sizeof(uint64)),
					 .result = palloc0(sizeof(RowDiff))};

	hash_both(&differ);
	if ((differ.request.wanted = differing_buckets(&differ)) == NULL)
		return differ.result;
	differ.listed = sort_begin();
	hash_both(&differ);
	tuplesort_performsort(differ.listed);
	differ.result->sorted = sort_begin();
	pair_off(&differ);
	tuplesort_end(differ.listed);
	tuplesort_performsort(differ.result->sorted);
	read_ahead(differ.result);
	return differ.result;
}

void
row_diff_close(RowDiff *diff)
{
	if (diff->sorted != NULL)
		tuplesort_end(diff->sorted);
}

static bool
go_together(const Mismatch *one, const Mismatch *other)
{
	return one->kind == other->kind &&
		   (one->kind == MISMATCH_EXTRA ? one->target.table == other->target.table
										: one->source.table == other->source.table);
}

List *
row_diff_next(RowDiff *diff, int most)
{
	List *batch = NIL;

	for (; diff->has_next && list_length(batch) < most; read_ahead(diff))
	{
		if (batch != NIL && !go_together(linitial(batch), &diff->next))
			break;
		batch = lappend(batch, memcpy(palloc(sizeof(Mismatch)), &diff->next, sizeof(Mismatch)));
	}
	return batch;
}

void
row_diff_fetch(const Comparison *comparison, const TableGroup *group, List *mismatches,
			   SourceRowFunction take, void *argument)
{
	const Sender *sender =
		list_nth(group->senders, ((const Mismatch *) linitial(mismatches))->source.table);

	for (int done = 0; done < list_length(mismatches);)
	{
		StringInfo places = makeStringInfo();
		WireTable *description;
		WireReader answer;

		wire_put_number(places, list_length(mismatches) - done);
		for (int i = done; i < list_length(mismatches); i++)
			wire_put_row_place(places, ((const Mismatch *) list_nth(mismatches, i))->source.row);
		ask_about_table(comparison->source, "source_fetch",
						comparison->applier->link.replicat->extract, sender->table->id,
						ask_bytes(places));
		answer = ask_await(comparison->source);
		(void) wire_get_read_place(&answer);
		description = wire_get_description(&answer);
		do
		{
			RowChange row;

			wire_get_change(&answer, &row);
			if (row.action != ROW_INSERT || row.ncolumns != description->ncolumns)
				wire_corrupt("a fetched row does not fit its table");
			take(argument, list_nth(mismatches, done++), description, &row);
		} while (answer.next < answer.end && done < list_length(mismatches));
	}
}
