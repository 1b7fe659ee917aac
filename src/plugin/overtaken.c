/*
 * overtaken.c
 *		What other transactions changed between a statement and its commit.
 *
 * A statement locks neither its schemas nor its types, and LIKE lets others index its model.  The
 * target runs the statement after whatever committed first, where its text may mean something else.
 * So the catalogs of the statement's moment are compared with the commit view.  Outside the view
 * they are only scanned; see commit_view.c.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_index.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/lookup.h"
#include "plugin/overtaken.h"
#include "util/catalog_rows.h"
#include "util/types.h"

/* A relation's own columns, as Form_pg_attribute. */
static List *
attributes_of(Oid relid)
{
	List *rows = catalog_rows(AttributeRelationId, AttributeRelidNumIndexId,
							  Anum_pg_attribute_attrelid, relid);
	List *attributes = NIL;

	foreach_ptr (HeapTupleData, row, rows)
	{
		Form_pg_attribute attribute = (Form_pg_attribute) GETSTRUCT(row);

		if (attribute->attnum > 0 && !attribute->attisdropped)
			attributes = lappend(attributes, attribute);
	}
	return attributes;
}

/* Adds the users' types among a type's parts. */
static List *
add_type(List *types, Oid type)
{
	if (type < FirstNormalObjectId || list_member_oid(types, type))
		return types;
	foreach_oid (part, type_parts(type))
		if (part >= FirstNormalObjectId)
			types = list_append_unique_oid(types, part);
	return types;
}

static List *
add_columns(List *types, Oid relid)
{
	List *attributes = OidIsValid(relid) ? attributes_of(relid) : NIL;

	foreach_ptr (FormData_pg_attribute, attribute, attributes)
		types = add_type(types, attribute->atttypid);
	return types;
}

/* The types that any function or operator of that name takes or returns. */
static List *
add_signatures(List *types, const NameKey *key)
{
	CatCList *namesakes = SearchSysCacheList1(
		key->kind == NAME_FUNCTION ? PROCNAMEARGSNSP : OPERNAMENSP, CStringGetDatum(key->name));

	for (int i = 0; i < namesakes->n_members; i++)
	{
		Form_pg_operator operation = (Form_pg_operator) GETSTRUCT(&namesakes->members[i]->tuple);
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(&namesakes->members[i]->tuple);

		if (key->kind == NAME_OPERATOR)
			types = add_type(add_type(add_type(types, operation->oprleft), operation->oprright),
							 operation->oprresult);
		else
			for (int j = -1; j < function->pronargs; j++)
				types =
					add_type(types, j < 0 ? function->prorettype : function->proargtypes.values[j]);
	}
	ReleaseSysCacheList(namesakes);
	return types;
}

/* Every user's type that a value in the statement could have.  The view is entered. */
static List *
types_within_reach(const ResolvedNames *names)
{
	List *types = NIL;

	foreach_ptr (const NameEntry, entry, names->entries)
	{
		NameSlot slot = {.kind = entry->key.kind};
		Oid schema = entry->schema ? get_namespace_oid(entry->schema, true) : InvalidOid;

		if (slot.kind == NAME_RELATION)
			types = add_columns(types, lookup_object(&slot, schema, entry->key.name, NIL));
		else if (slot.kind == NAME_TYPE)
			types = add_type(types, lookup_object(&slot, schema, entry->key.name, NIL));
		else if (slot.kind == NAME_FUNCTION || slot.kind == NAME_OPERATOR)
			types = add_signatures(types, &entry->key);
	}
	return types;
}

static bool
attributes_differ(const List *then, const List *now)
{
	ListCell *left;
	ListCell *right;

	forboth (left, then, right, now)
	{
		Form_pg_attribute a = lfirst(left);
		Form_pg_attribute b = lfirst(right);

		if (a->attnum != b->attnum || a->atttypid != b->atttypid || a->atttypmod != b->atttypmod ||
			namestrcmp(&a->attname, NameStr(b->attname)) != 0)
			return true;
	}
	return list_length(then) != list_length(now);
}

/* The view is entered, before and after. */
static const char *
altered_type(CommitView *view, const ResolvedNames *names)
{
	List *types = types_within_reach(names);

	foreach_oid (type, types)
	{
		Oid relid = get_typ_typrelid(type);
		List *then;

		if (!OidIsValid(relid))
			continue;
		commit_view_leave(view);
		then = attributes_of(relid);
		commit_view_enter(view);
		if (attributes_differ(then, attributes_of(relid)))
			return get_rel_name(relid);
	}
	return NULL;
}

static bool
names_schema(const ResolvedNames *names, const char *schema)
{
	foreach_ptr (const NameEntry, entry, names->entries)
	{
		const char *named = entry->key.kind == NAME_SCHEMA ? entry->key.name : entry->schema;

		if (named != NULL && strcmp(named, schema) == 0)
			return true;
	}
	return false;
}

bool
overtaken_mark(CommitView *view, DdlRecord *record)
{
	List *schemas = commit_view_changed_rows(view, NamespaceRelationId);
	List *labels = commit_view_changed_rows(view, EnumRelationId);

	commit_view_enter(view);
	foreach_ptr (FormData_pg_namespace, schema, schemas)
	{
		const char *now = get_namespace_name(schema->oid);

		if (now && namestrcmp(&schema->nspname, now) != 0 &&
			names_schema(record->statement.names, NameStr(schema->nspname)))
			record->renamed_schema = NameStr(schema->nspname);
	}
	foreach_ptr (FormData_pg_enum, label, labels)
	{
		HeapTuple now = SearchSysCacheCopy1(ENUMOID, ObjectIdGetDatum(label->oid));

		if (now &&
			namestrcmp(&label->enumlabel, NameStr(((Form_pg_enum) GETSTRUCT(now))->enumlabel)) != 0)
			record->renamed_labels = lappend(record->renamed_labels, NameStr(label->enumlabel));
	}
	record->altered_type = altered_type(view, record->statement.names);
	commit_view_leave(view);
	return record->renamed_schema || record->renamed_labels != NIL || record->altered_type;
}

/* A constraint's index cannot come or go, since that takes a lock which LIKE keeps out. */
bool
overtaken_models(CommitView *view, const CopiedIndexes *copied)
{
	bool all_valid = true;
	int count = 0;

	commit_view_enter(view);
	foreach_oid (model, copied->models)
	{
		List *indexes =
			catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, model);

		foreach_ptr (HeapTupleData, row, indexes)
		{
			Form_pg_index index = (Form_pg_index) GETSTRUCT(row);

			all_valid &= index->indisvalid;
			count += !OidIsValid(get_index_constraint(index->indexrelid));
		}
	}
	commit_view_leave(view);
	return copied->models == NIL || !all_valid || count != copied->count;
}
