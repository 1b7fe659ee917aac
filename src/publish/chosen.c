/*
 * chosen.c
 *		Names that the server chose, and that a target might choose otherwise.
 *
 * The server calls an index, sequence or constraint t_id_seq1 if t_id_seq is taken.  What took it
 * may never be on the target: an invalid index, an excluded table, or one that another transaction
 * was dropping just then.  Or the statement took it itself, for one of several objects that it
 * copies in the order of their OIDs, which a load does not keep.  So if a statement chose one such
 * name, all that it chose travel in its facts.
 *
 * A constraint is also numbered if any other table of its schema has one of that name.  The target
 * alone may have that table, or get it sooner, so a constraint's plain name travels too.
 *
 * A copy of an index is named after the columns' names of the time when the original was made,
 * which a load does not keep either.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/shape.h"
#include "publish/chosen.h"

static bool
is_numbered(const char *name)
{
	return isdigit((unsigned char) name[strlen(name) - 1]);
}

bool
chosen_may_differ(const char *name)
{
	/* Each of a long name's two parts is cut at a character, which depends on the encoding. */
	return is_numbered(name) ||
		   (strlen(name) >= NAMEDATALEN - 2 * MAX_MULTIBYTE_CHAR_LEN && !pg_is_ascii(name));
}

const char *
chosen_name_of(Oid catalog, Oid object)
{
	const char *name = NULL;
	HeapTuple tuple;

	if (catalog == RelationRelationId)
		name = get_rel_name(object);
	else if (catalog == StatisticExtRelationId)
	{
		tuple = SearchSysCacheCopy1(STATEXTOID, ObjectIdGetDatum(object));
		name = tuple ? NameStr(((Form_pg_statistic_ext) GETSTRUCT(tuple))->stxname) : NULL;
	}

	/* A key's constraint takes its index's name. */
	else if (catalog == ConstraintRelationId && !OidIsValid(get_constraint_index(object)))
	{
		name = get_constraint_name(object);

		/* From version 18, a derived foreign key has its parent's name and a number. */
		if (OidIsValid(GetSysCacheOid1(CONSTROID, Anum_pg_constraint_conparentid,
									   ObjectIdGetDatum(object))))
			return name;
	}
	return name_looks_chosen(name) ? name : NULL;
}

static bool
has_old_column_names(const ObjectAddress *object)
{
	HeapTuple tuple = object->classId == RelationRelationId
						  ? SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(object->objectId))
						  : NULL;
	Form_pg_index index = tuple ? (Form_pg_index) GETSTRUCT(tuple) : NULL;

	for (int i = 0; index && i < index->indnatts; i++)
		if (index->indkey.values[i] > 0 &&
			strcmp(get_attname(index->indrelid, index->indkey.values[i], false),
				   get_attname(index->indexrelid, (AttrNumber) (i + 1), false)) != 0)
			return true;
	return false;
}

/* The target itself takes the numbers off a new table's NOT NULLs, of which there are many. */
static bool
may_be_numbered_there(const ObjectAddress *object, bool makes_table)
{
	return object->classId == ConstraintRelationId &&
		   !(makes_table && pg_str_endswith(get_constraint_name(object->objectId), "_not_null"));
}

static SourceTable *
domain_name(Oid domain)
{
	HeapTuple tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(domain));
	Form_pg_type type = (Form_pg_type) GETSTRUCT(tuple);
	SourceTable *name = palloc0(sizeof(SourceTable));

	*name = (SourceTable){get_database_name(MyDatabaseId),
						  {get_namespace_name(type->typnamespace), NameStr(type->typname)},
						  NIL};
	return name;
}

static List *
add_name(List *names, const ObjectAddress *object, const char *name, ShapeMemo *memo)
{
	Oid domain = shape_domain_of(object->classId, object->objectId);
	Oid owner = OidIsValid(domain) ? domain : shape_table_of(object->classId, object->objectId);
	Oid catalog = OidIsValid(domain) ? TypeRelationId : object->classId;
	const char *shape = shape_in(memo, catalog, owner, object->objectId);
	ChosenName *chosen;

	if (shape == NULL)
		return names;
	chosen = palloc(sizeof(ChosenName));
	*chosen = (ChosenName){OidIsValid(domain) ? domain_name(domain) : ddl_source_table(owner),
						   shape, name, catalog};
	return lappend(names, chosen);
}

void
chosen_names(List *created, bool may_differ, bool makes_table, DdlFacts *facts)
{
	ShapeMemo among_new = {.order = SHAPE_AMONG_NEW};
	ShapeMemo by_creation = {0};
	List *names = NIL;
	ListCell *object;
	ListCell *name;

	foreach_ptr (const ObjectAddress, address, created)
	{
		const char *chosen = chosen_name_of(address->classId, address->objectId);

		may_differ |= chosen && (chosen_may_differ(chosen) || has_old_column_names(address) ||
								 may_be_numbered_there(address, makes_table));
		names = lappend(names, unconstify(char *, chosen));
	}
	facts->chosen = facts->numbered = NIL;
	forboth (object, may_differ ? created : NIL, name, names)
	{
		const ObjectAddress *address = lfirst(object);

		if (lfirst(name) == NULL)
			continue;
		facts->chosen = add_name(facts->chosen, address, lfirst(name), &among_new);
		if (is_numbered(lfirst(name)) && address->classId != StatisticExtRelationId &&
			!OidIsValid(shape_domain_of(address->classId, address->objectId)))
			facts->numbered = add_name(facts->numbered, address, lfirst(name), &by_creation);
	}
}
