/*
 * shape.c
 *		Telling a table's indexes, constraints and sequences apart without their names.
 *
 * The server names these after their table, so they are called otherwise on a target whose table
 * is.  A shape holds only what mapping leaves alone: the kind, and the names of the columns.
 * Equals are numbered in order of creation, out of their count, so that a table with a different
 * number of them finds none rather than the wrong one.  No table is opened.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/defrem.h"
#include "lib/stringinfo.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/lookup.h"
#include "ddl/resolved_names.h"
#include "ddl/shape.h"

#define SEQUENCE_SHAPE "sequence"

typedef struct Member
{
	Oid id;
	char *form; /* its shape, before numbering */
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
	ListCell *cell;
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
	foreach (cell, names)
		appendStringInfo(form, " %s", quote_identifier(lfirst(cell)));
}

/* An index that a failed concurrent build left was never made on the target. */
static char *
index_form(HeapTuple tuple)
{
	Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);
	Oid method = GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(index->indexrelid));
	StringInfoData form;

	if (!OidIsValid(method) ||
		(!index->indisvalid && get_rel_relkind(index->indexrelid) == RELKIND_INDEX))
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
	appendStringInfoString(&form, SEQUENCE_SHAPE);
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
	*member = (Member){id, form};
	return lappend(members, member);
}

/* Each of the catalogs has the member's OID first. */
static List *
scan_members(const MemberSource *source, Oid owner)
{
	Relation catalog = table_open(source->catalog, AccessShareLock);
	List *members = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, source->owner_column, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(owner));
	scan = systable_beginscan(catalog, source->index, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		members = add_member(members, *(Oid *) GETSTRUCT(tuple), source->form(tuple));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return members;
}

static List *
owned_sequences(Oid table)
{
	List *members = NIL;
	ListCell *cell;

	foreach (cell, getOwnedSequences(table))
		members = add_member(members, lfirst_oid(cell), sequence_form(lfirst_oid(cell)));
	return members;
}

static char *
numbered(const List *members, const Member *member)
{
	int ordinal = 0;
	int equals = 0;

	for (int i = 0; i < list_length(members); i++)
	{
		const Member *other = list_nth(members, i);

		if (strcmp(other->form, member->form) != 0)
			continue;
		equals++;
		ordinal += other->id <= member->id;
	}
	return psprintf("%s; %d of %d", member->form, ordinal, equals);
}

static char *
shape_among(const List *members, Oid id)
{
	for (int i = 0; i < list_length(members); i++)
		if (((const Member *) list_nth(members, i))->id == id)
			return numbered(members, list_nth(members, i));
	return NULL;
}

static Oid
find_among(const List *members, const char *shape)
{
	for (int i = 0; i < list_length(members); i++)
	{
		const Member *member = list_nth(members, i);

		if (strncmp(member->form, shape, strlen(member->form)) == 0 &&
			strcmp(numbered(members, member), shape) == 0)
			return member->id;
	}
	return InvalidOid;
}

static Oid
constraint_owner(Oid constraint, const MemberSource *source)
{
	return GetSysCacheOid1(CONSTROID, source->owner_column, ObjectIdGetDatum(constraint));
}

char *
shape_of_constraint(Oid constraint)
{
	const MemberSource *source = OidIsValid(constraint_owner(constraint, &table_constraints))
									 ? &table_constraints
									 : &domain_constraints;
	Oid owner = constraint_owner(constraint, source);

	return OidIsValid(owner) ? shape_among(scan_members(source, owner), constraint) : NULL;
}

Oid
shape_find_in_domain(Oid domain, const char *shape)
{
	return find_among(scan_members(&domain_constraints, domain), shape);
}

char *
shape_of_statistics(Oid table, Oid statistics)
{
	return shape_among(scan_members(&table_statistics, table), statistics);
}

QualifiedName
shape_find_statistics(Oid table, const char *shape)
{
	Oid found = find_among(scan_members(&table_statistics, table), shape);
	HeapTuple tuple = SearchSysCacheCopy1(STATEXTOID, ObjectIdGetDatum(found));
	Form_pg_statistic_ext statistics;

	if (!HeapTupleIsValid(tuple))
		return (QualifiedName){NULL, NULL};
	statistics = (Form_pg_statistic_ext) GETSTRUCT(tuple);
	return (QualifiedName){schema_name(statistics->stxnamespace), NameStr(statistics->stxname)};
}

char *
ddl_shape_of(Oid classid, Oid objid, Oid *table)
{
	*table = InvalidOid;
	if (classid == ConstraintRelationId)
		*table = constraint_owner(objid, &table_constraints);
	else if (classid == RelationRelationId)
		*table = lookup_owning_table(objid);
	if (!OidIsValid(*table))
		return NULL;

	if (classid == ConstraintRelationId)
		return shape_of_constraint(objid);
	if (get_rel_relkind(objid) == RELKIND_SEQUENCE)
		return shape_among(owned_sequences(*table), objid);
	return shape_among(scan_members(&indexes, *table), objid);
}

Oid
ddl_find_by_shape(Oid classid, Oid table, const char *shape)
{
	if (!OidIsValid(table))
		return InvalidOid;
	if (classid == ConstraintRelationId)
		return find_among(scan_members(&table_constraints, table), shape);
	if (strncmp(shape, SEQUENCE_SHAPE, strlen(SEQUENCE_SHAPE)) == 0)
		return find_among(owned_sequences(table), shape);
	return find_among(scan_members(&indexes, table), shape);
}
