/*
 * shape.c
 *		Telling a table's indexes, constraints and sequences apart without their names.
 *
 * The server names these after their table, so they are called otherwise on a target whose table
 * is.  A shape holds only what mapping leaves alone: the kind, and the names of the columns.
 * Equals are numbered out of their count, so that a table with a different number of them finds
 * none rather than the wrong one.
 *
 * They are numbered in one of two orders.  The order of creation needs no lock, and is all that
 * older releases know, but a load does not keep it.  The other goes by each one's definition, which
 * either end prints for itself: the texts need only sort alike, not be the same.
 *
 * What a statement has just made is numbered among its transaction's new objects alone, since
 * another transaction may add or drop an equal before this one commits.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "common/string.h"
#include "lib/stringinfo.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "ddl/lookup.h"
#include "ddl/resolved_names.h"
#include "ddl/shape.h"
#include "util/catalog_rows.h"
#include "util/value_text.h"

/* How a shape ends. */
#define WITHOUT_EQUALS "; 1 of 1"
#define BY_DEFINITION " by definition"
#define AMONG_NEW " new"

typedef struct Member
{
	Oid id;
	char *form;				/* its shape, before numbering */
	const char *definition; /* empty unless it decides among equals */
	char *shape;
	const char *plain_shape;
} Member;

/* How to find one kind of member. */
typedef struct MemberSource
{
	Oid catalog;
	Oid index;
	AttrNumber owner_column;
	char *(*form)(HeapTuple tuple); /* NULL for one that does not count */
} MemberSource;

bool
name_looks_chosen(const char *name)
{
	static const char *const endings[] = {"check", "excl", "fkey", "idx", "key",
										  "null",  "pkey", "seq",  "stat"};
	const char *ending = name ? strrchr(name, '_') : NULL;

	for (size_t i = 0; ending && i < lengthof(endings); i++)
	{
		size_t length = strlen(endings[i]);

		if (strncmp(ending + 1, endings[i], length) == 0 &&
			strspn(ending + 1 + length, "0123456789") == strlen(ending + 1 + length))
			return true;
	}
	return false;
}

static void
append_column(StringInfo form, Oid table, AttrNumber column)
{
	const char *name = get_attname(table, column, true);

	appendStringInfo(form, " %s", name ? quote_identifier(name) : "?");
}

static int
compare_strings(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* By name, as the target's columns may be in another order. */
static void
append_used_columns(StringInfo form, const char *label, HeapTuple index, AttrNumber field)
{
	Oid table = ((Form_pg_index) GETSTRUCT(index))->indrelid;
	Bitmapset *columns = NULL;
	List *names = NIL;
	bool isnull;
	Datum tree = SysCacheGetAttr(INDEXRELID, index, field, &isnull);

	if (isnull)
		return;
	pull_varattnos(stringToNode(TextDatumGetCString(tree)), 1, &columns);
	for (int bit = -1; (bit = bms_next_member(columns, bit)) >= 0;)
	{
		char *name =
			get_attname(table, (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber), true);

		names = name ? lappend(names, name) : names;
	}
	list_sort(names, compare_strings);
	appendStringInfoString(form, label);
	foreach_ptr (const char, name, names)
		appendStringInfo(form, " %s", quote_identifier(name));
}

/* An index that a failed concurrent build left is not on the target, unless it was attached. */
static char *
index_form(HeapTuple tuple)
{
	Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);
	Oid method = GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(index->indexrelid));
	StringInfoData form;

	if (!OidIsValid(method) ||
		(!index->indisvalid && get_rel_relkind(index->indexrelid) == RELKIND_INDEX &&
		 !get_rel_relispartition(index->indexrelid)))
		return NULL;
	initStringInfo(&form);
	appendStringInfo(&form, "index %s%s%s%s:", get_am_name(method),
					 index->indisunique ? " unique" : "", index->indisprimary ? " primary" : "",
					 index->indisexclusion ? " exclusion" : "");
	for (int i = 0; i < index->indnatts; i++)
	{
		if (i == index->indnkeyatts)
			appendStringInfoString(&form, "; include");
		append_column(&form, index->indrelid, index->indkey.values[i]);
	}
	append_used_columns(&form, "; computed from", tuple, Anum_pg_index_indexprs);
	append_used_columns(&form, "; where", tuple, Anum_pg_index_indpred);
	return form.data;
}

static void
append_key(StringInfo form, HeapTuple constraint, AttrNumber field, Oid table)
{
	bool isnull;
	Datum value = SysCacheGetAttr(CONSTROID, constraint, field, &isnull);
	ArrayType *columns = isnull ? NULL : DatumGetArrayTypeP(value);

	appendStringInfoChar(form, ':');
	for (int i = 0; columns && i < ArrayGetNItems(ARR_NDIM(columns), ARR_DIMS(columns)); i++)
		append_column(form, table, ((int16 *) ARR_DATA_PTR(columns))[i]);
}

static char *
constraint_form(HeapTuple tuple)
{
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(tuple);
	StringInfoData form;

	initStringInfo(&form);
	appendStringInfo(&form, "constraint %c", constraint->contype);
	append_key(&form, tuple, Anum_pg_constraint_conkey, constraint->conrelid);
	if (constraint->contype == CONSTRAINT_FOREIGN)
	{
		/* The server adds one for each partition of the table that is referred to. */
		if (OidIsValid(constraint->conparentid))
			appendStringInfoString(&form, "; derived");
		append_key(&form, tuple, Anum_pg_constraint_confkey, constraint->confrelid);
	}
	return form.data;
}

static char *
statistics_form(HeapTuple tuple)
{
	Form_pg_statistic_ext statistics = (Form_pg_statistic_ext) GETSTRUCT(tuple);
	StringInfoData form;

	initStringInfo(&form);
	appendStringInfoString(&form, "statistics");
	for (int i = 0; i < statistics->stxkeys.dim1; i++)
		append_column(&form, statistics->stxrelid, statistics->stxkeys.values[i]);
	return form.data;
}

static char *
sequence_form(Oid sequence)
{
	StringInfoData form;
	Oid table;
	int32 column;

	if (!sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column) &&
		!sequenceIsOwned(sequence, DEPENDENCY_INTERNAL, &table, &column))
		return NULL;
	initStringInfo(&form);
	appendStringInfoString(&form, "sequence");
	append_column(&form, table, (AttrNumber) column);
	return form.data;
}

static const MemberSource indexes = {IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid,
									 index_form};
static const MemberSource table_constraints = {ConstraintRelationId,
											   ConstraintRelidTypidNameIndexId,
											   Anum_pg_constraint_conrelid, constraint_form};
static const MemberSource domain_constraints = {ConstraintRelationId, ConstraintTypidIndexId,
												Anum_pg_constraint_contypid, constraint_form};

static const MemberSource table_statistics = {StatisticExtRelationId, StatisticExtRelidIndexId,
											  Anum_pg_statistic_ext_stxrelid, statistics_form};

static List *
add_member(List *members, Oid id, char *form)
{
	Member *member;

	if (!form)
		return members;
	member = palloc(sizeof(Member));
	*member = (Member){.id = id, .form = form, .definition = ""};
	return lappend(members, member);
}

/* Each of the catalogs has the member's OID first. */
static List *
scan_members(const MemberSource *source, Oid owner)
{
	List *members = NIL;

	foreach_ptr (HeapTupleData, row,
				 catalog_rows(source->catalog, source->index, source->owner_column, owner))
		members = add_member(members, *(Oid *) GETSTRUCT(row), source->form(row));
	return members;
}

static List *
owned_sequences(Oid table)
{
	List *members = NIL;

	foreach_oid (sequence, getOwnedSequences(table))
		members = add_member(members, sequence, sequence_form(sequence));
	return members;
}

/* What a pg_get_*def function prints, without the first words, which hold the object's name. */
static const char *
printed(PGFunction print, Oid object, int skipped_words)
{
	LOCAL_FCINFO(call, 1);
	bool quoted = false;
	const char *rest;
	Datum result;

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(object), false};
	result = print(call);
	for (rest = call->isnull ? "" : TextDatumGetCString(result); *rest && skipped_words > 0; rest++)
	{
		quoted ^= *rest == '"';
		skipped_words -= *rest == ' ' && !quoted;
	}
	return rest;
}

/* The name of the constraint that a partition's is derived from, at the top; else NULL. */
static const char *
root_constraint_name(Oid constraint)
{
	const char *name = NULL;

	while (OidIsValid(constraint = GetSysCacheOid1(CONSTROID, Anum_pg_constraint_conparentid,
												   ObjectIdGetDatum(constraint))))
		name = get_constraint_name(constraint);
	return name;
}

/* The bound that a detach left on a hash partition names the parent by an OID of its own end. */
static const char *
without_parent_oids(const char *text)
{
	static const char call[] = "satisfies_hash_partition('";
	StringInfo kept = makeStringInfo();

	for (const char *found; (found = strstr(text, call)) != NULL;)
	{
		found += strlen(call);
		appendBinaryStringInfo(kept, text, (int) (found - text));
		text = found + strspn(found, "0123456789");
	}
	appendStringInfoString(kept, text);
	return kept->data;
}

static const char *
definition_of(Oid catalog, const Member *member)
{
	const char *comment = GetComment(member->id, catalog, 0);
	const char *root = NULL;
	const char *text;

	if (catalog == RelationRelationId)
	{
		List *ancestors = get_partition_ancestors(member->id);
		bool unique = strncmp(printed(pg_get_indexdef, member->id, 1), "UNIQUE", 6) == 0;

		text = psprintf("%s\n%s", printed(pg_get_indexdef, member->id, unique ? 4 : 3),
						printed(pg_get_constraintdef, get_index_constraint(member->id), 0));
		root = ancestors ? get_rel_name(llast_oid(ancestors)) : NULL;
	}
	else if (catalog != StatisticExtRelationId)
	{
		text = without_parent_oids(printed(pg_get_constraintdef, member->id, 0));
		root = root_constraint_name(member->id);
	}
	else
		text = printed(pg_get_statisticsobjdef, member->id, 3);
	return psprintf("%s\n%s\n%s", text, root ? root : "", comment ? comment : "");
}

static int
compare_members(const ListCell *a, const ListCell *b)
{
	const Member *left = lfirst(a);
	const Member *right = lfirst(b);
	int order = strcmp(left->form, right->form);

	if (order == 0)
		order = strcmp(left->definition, right->definition);
	return order != 0 ? order : (left->id > right->id) - (left->id < right->id);
}

/* In a sorted list, the number of members from first on that have its form. */
static int
count_equals(const List *members, int first)
{
	int end = first + 1;

	while (end < list_length(members) && strcmp(((Member *) list_nth(members, first))->form,
												((Member *) list_nth(members, end))->form) == 0)
		end++;
	return end - first;
}

static void
sort_equals_by_definition(List *members, Oid catalog)
{
	for (int first = 0, count; first < list_length(members); first += count)
	{
		int nest_level;

		if ((count = count_equals(members, first)) == 1)
			continue;
		nest_level = value_text_pin();
		for (int i = first; i < first + count; i++)
			((Member *) list_nth(members, i))->definition =
				definition_of(catalog, list_nth(members, i));
		AtEOXact_GUC(false, nest_level);
	}
	list_sort(members, compare_members);
}

/* A concurrent build's last transaction writes only pg_index. */
bool
shape_is_new(Oid catalog, Oid object)
{
	int cache = catalog == StatisticExtRelationId ? STATEXTOID : CONSTROID;
	HeapTuple tuple;
	bool ours;

	if (catalog == RelationRelationId)
		cache = get_rel_relkind(object) == RELKIND_SEQUENCE ? RELOID : INDEXRELID;
	tuple = SearchSysCache1(cache, ObjectIdGetDatum(object));
	if (!HeapTupleIsValid(tuple))
		return false;
	ours = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
	ReleaseSysCache(tuple);
	return ours;
}

/* Which names an end quotes depends on its version's keywords, and on quote_all_identifiers. */
static const char *
without_needless_quotes(const char *shape)
{
	StringInfo plain = makeStringInfo();

	for (const char *at = shape; *at; at++)
	{
		size_t length = *at == '"' ? strspn(at + 1, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;

		if (length > 0 && at[length + 1] == '"')
		{
			appendBinaryStringInfo(plain, at + 1, (int) length);
			at += length + 1;
		}
		else
			appendStringInfoChar(plain, *at);
	}
	return plain->data;
}

/* catalog is that of the members, or pg_type for the constraints of a domain. */
static List *
members_of(ShapeMemo *memo, Oid catalog, Oid owner)
{
	const char *ending = memo->order == SHAPE_BY_DEFINITION ? BY_DEFINITION : "";
	List *members;

	if (!OidIsValid(owner))
		return NIL;
	if (memo->catalog == catalog && memo->owner == owner)
		return memo->members;
	if (catalog == RelationRelationId)
		members = list_concat(scan_members(&indexes, owner), owned_sequences(owner));
	else if (catalog == StatisticExtRelationId)
		members = scan_members(&table_statistics, owner);
	else
		members = scan_members(catalog == TypeRelationId ? &domain_constraints : &table_constraints,
							   owner);
	foreach_ptr (Member, member, members)
		if (memo->order == SHAPE_AMONG_NEW && !shape_is_new(catalog, member->id))
			members = foreach_delete_current(members, member);
	list_sort(members, compare_members);
	if (memo->order != SHAPE_BY_CREATION)
		sort_equals_by_definition(members, catalog);
	for (int first = 0, count; first < list_length(members); first += count)
	{
		count = count_equals(members, first);
		for (int i = 0; i < count; i++)
		{
			Member *member = list_nth(members, first + i);

			member->shape = psprintf("%s; %d of %d%s", member->form, i + 1, count,
									 memo->order == SHAPE_AMONG_NEW ? AMONG_NEW
									 : count > 1					? ending
																	: "");
			member->plain_shape = without_needless_quotes(member->shape);
		}
	}
	*memo = (ShapeMemo){memo->order, catalog, owner, members};
	return members;
}

Oid
shape_table_of(Oid catalog, Oid object)
{
	if (catalog == ConstraintRelationId)
		return GetSysCacheOid1(CONSTROID, Anum_pg_constraint_conrelid, ObjectIdGetDatum(object));
	if (catalog == StatisticExtRelationId)
		return GetSysCacheOid1(STATEXTOID, Anum_pg_statistic_ext_stxrelid,
							   ObjectIdGetDatum(object));
	return catalog == RelationRelationId ? lookup_owning_table(object) : InvalidOid;
}

Oid
shape_domain_of(Oid catalog, Oid object)
{
	if (catalog != ConstraintRelationId)
		return InvalidOid;
	return GetSysCacheOid1(CONSTROID, Anum_pg_constraint_contypid, ObjectIdGetDatum(object));
}

char *
shape_in(ShapeMemo *memo, Oid catalog, Oid owner, Oid object)
{
	List *members = members_of(memo, catalog, owner);

	foreach_ptr (Member, member, members)
		if (member->id == object)
			return member->shape;
	return NULL;
}

Oid
shape_find(ShapeMemo *memo, Oid catalog, Oid owner, const char *shape)
{
	ShapeOrder order = pg_str_endswith(shape, AMONG_NEW)	   ? SHAPE_AMONG_NEW
					   : pg_str_endswith(shape, BY_DEFINITION) ? SHAPE_BY_DEFINITION
															   : SHAPE_BY_CREATION;
	List *members;

	if (memo->order != order)
		*memo = (ShapeMemo){.order = order};
	members = members_of(memo, catalog, owner);
	shape = without_needless_quotes(shape);
	foreach_ptr (Member, member, members)
		if (strcmp(member->plain_shape, shape) == 0)
			return member->id;
	return InvalidOid;
}

/* Printing a definition locks the table, for which describing a statement must not wait. */
static char *
defined_shape_if_free(Oid catalog, Oid table, Oid object)
{
	Relation relation = RelationIdGetRelation(table);
	bool held = relation && CheckRelationLockedByMe(relation, AccessShareLock, true);
	char *shape;

	if (relation)
		RelationClose(relation);
	if (!held && !ConditionalLockRelationOid(table, AccessShareLock))
		return NULL;
	shape = shape_in(&(ShapeMemo){.order = SHAPE_BY_DEFINITION}, catalog, table, object);
	if (!held)
		UnlockRelationOid(table, AccessShareLock);
	return shape;
}

void
shape_describe(NameEntry *entry, Oid catalog, Oid object)
{
	Oid table = shape_table_of(catalog, object);

	if (catalog == ConstraintRelationId && !OidIsValid(table))
		entry->shape =
			shape_in(&(ShapeMemo){0}, TypeRelationId, shape_domain_of(catalog, object), object);
	else if ((entry->shape = shape_in(&(ShapeMemo){0}, catalog, table, object)) != NULL &&
			 !pg_str_endswith(entry->shape, WITHOUT_EQUALS) && !HistoricSnapshotActive())
		entry->defined_shape = defined_shape_if_free(catalog, table, object);
}

Oid
shape_find_entry(const NameEntry *entry, Oid catalog, Oid owner)
{
	return shape_find(&(ShapeMemo){0}, catalog, owner,
					  entry->defined_shape ? entry->defined_shape : entry->shape);
}

QualifiedName
shape_find_statistics(const NameEntry *entry, Oid table)
{
	Oid found = shape_find_entry(entry, StatisticExtRelationId, table);
	HeapTuple tuple = SearchSysCacheCopy1(STATEXTOID, ObjectIdGetDatum(found));
	Form_pg_statistic_ext statistics;

	if (!HeapTupleIsValid(tuple))
		return (QualifiedName){NULL, NULL};
	statistics = (Form_pg_statistic_ext) GETSTRUCT(tuple);
	return (QualifiedName){schema_name(statistics->stxnamespace), NameStr(statistics->stxname)};
}
