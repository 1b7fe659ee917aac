/*
 * ddl_chosen.c
 *		Giving what a statement has just made the names that the source chose for it.
 *
 * All the objects are found before any is renamed.  One that holds a wanted name, and is as new,
 * gets the other's name in exchange, so any order in which the server made them can be put right.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "commands/alter.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "common/string.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "apply/ddl/ddl_job.h"
#include "ddl/lookup.h"
#include "ddl/shape.h"
#include "ddl/tokens.h"
#include "publish/chosen.h"
#include "util/catalog_rows.h"

/* The object that keeps this one from taking a name, or InvalidOid. */
static Oid
holder_of(const ObjectAddress *object, const char *name)
{
	Oid domain = shape_domain_of(object->classId, object->objectId);

	if (OidIsValid(domain))
		return get_domain_constraint_oid(domain, name, true);
	if (object->classId == ConstraintRelationId)
		return get_relation_constraint_oid(shape_table_of(object->classId, object->objectId), name,
										   true);
	if (object->classId == RelationRelationId)
		return get_relname_relid(name, get_object_namespace(object));
	return GetSysCacheOid2(STATEXTNAMENSP, Anum_pg_statistic_ext_oid, CStringGetDatum(name),
						   ObjectIdGetDatum(get_object_namespace(object)));
}

static void
rename_object(const ObjectAddress *object, const char *from, const char *to)
{
	Oid id = object->objectId;

	if (object->classId == ConstraintRelationId)
		RenameConstraintById(id, to);
	else if (object->classId == RelationRelationId)
		RenameRelationInternal(id, to, true, get_rel_relkind(id) != RELKIND_SEQUENCE);
	else
	{
		RenameStmt *rename = makeNode(RenameStmt);

		rename->renameType = OBJECT_STATISTIC_EXT;
		rename->object =
			(Node *) list_make2(makeString(get_namespace_name(get_object_namespace(object))),
								makeString(pstrdup(from)));
		rename->newname = pstrdup(to);
		(void) ExecRenameStmt(rename);
	}
	CommandCounterIncrement();
}

/* Whether an index is named after its table and its own columns, as the server would name it. */
static bool
has_natural_name(const ObjectAddress *object, const char *name)
{
	Oid table = object->classId == RelationRelationId ? IndexGetRelation(object->objectId, true)
													  : InvalidOid;
	StringInfo columns = makeStringInfo();
	const char *column;

	if (!OidIsValid(table))
		return false;
	for (AttrNumber i = 1; (column = get_attname(object->objectId, i, true)) != NULL; i++)
		appendStringInfo(columns, "%s%s", i > 1 ? "_" : "", column);
	return strcmp(name,
				  makeObjectName(get_rel_name(table), columns->data, strrchr(name, '_') + 1)) == 0;
}

static void
adopt_name(const ObjectAddress *object, const char *wanted)
{
	const char *name = chosen_name_of(object->classId, object->objectId);
	const char *interim = psprintf("ddlgate_exchange_%u", object->objectId);
	ObjectAddress holder = {object->classId, InvalidOid, 0};

	/* Two plain names that differ were written and mapped, unless this one was chosen here. */
	if (name == NULL || strcmp(name, wanted) == 0 || strlen(wanted) >= NAMEDATALEN ||
		!(chosen_may_differ(name) || chosen_may_differ(wanted) || !pg_is_ascii(wanted) ||
		  has_natural_name(object, name)))
		return;
	holder.objectId = holder_of(object, wanted);
	if (!OidIsValid(holder.objectId))
		rename_object(object, name, wanted);
	else if (shape_is_new(holder.classId, holder.objectId) &&
			 chosen_name_of(holder.classId, holder.objectId))
	{
		rename_object(object, name, interim);
		rename_object(&holder, wanted, name);
		rename_object(object, interim, wanted);
	}
}

static bool
is_written(const char *name, const char *text)
{
	const SqlTokens *tokens = tokens_scan(text);

	for (int i = 0; i < tokens->count; i++)
		if (tokens->items[i].kind == SQL_IDENTIFIER && strcmp(tokens->items[i].value, name) == 0)
			return true;
	return false;
}

/*
 * The server numbers a NOT NULL constraint if any table of the schema has one of that name, which
 * may not have been so on the source, and pg_dump leaves out a name that has no number.  If the
 * source did number it, the facts will say so.
 */
void
chosen_drop_numbers(Oid table, const CreateStmt *create, const char *text)
{
	List *rows = catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							  Anum_pg_constraint_conrelid, table);

	/* LIKE copies names as they are. */
	foreach_ptr (Node, element, create->tableElts)
		if (IsA(element, TableLikeClause))
			return;
	foreach_ptr (HeapTupleData, row, rows)
	{
		Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(row);
		const char *name = NameStr(constraint->conname);
		char *plain = pstrdup(name);

		for (size_t end = strlen(plain); end > 0 && isdigit((unsigned char) plain[end - 1]);)
			plain[--end] = '\0';
		if (strcmp(plain, name) != 0 && pg_str_endswith(plain, "_not_null") &&
			constraint->conislocal && strlen(name) < NAMEDATALEN - 1 && !is_written(name, text) &&
			!OidIsValid(get_relation_constraint_oid(table, plain, true)))
			rename_object(&(ObjectAddress){ConstraintRelationId, constraint->oid, 0}, name, plain);
	}
}

void
chosen_adopt(const Applier *applier, const DdlFacts *facts)
{
	ShapeMemo memo = {0};
	DdlFacts own = {0};
	List *objects = NIL;
	List *wanted = NIL;
	ListCell *cell;
	ListCell *name;

	if (!facts_hold_choices(facts))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_ptr (const ChosenName, chosen, facts->chosen)
	{
		QualifiedName table = judge_mapped_table(applier->rules, chosen->table);
		bool of_domain = chosen->catalog == TypeRelationId;
		Oid owner = lookup_object(&(NameSlot){.kind = of_domain ? NAME_TYPE : NAME_RELATION},
								  get_namespace_oid(table.schema, true), table.name, NIL);
		ObjectAddress *object = palloc(sizeof(ObjectAddress));

		ObjectAddressSet(*object, of_domain ? ConstraintRelationId : chosen->catalog,
						 shape_find(&memo, chosen->catalog, owner, chosen->shape));
		if (!shape_is_new(object->classId, object->objectId))
			continue;
		objects = lappend(objects, object);

		/* The objects of a table that has another name here are named after that. */
		wanted = lappend(wanted, strcmp(table.name, chosen->table->name.name) == 0
									 ? unconstify(char *, chosen->name)
									 : NULL);
	}
	forboth (cell, objects, name, wanted)
		if (lfirst(name))
			adopt_name(lfirst(cell), lfirst(name));
	own.attached = attached_adopt(applier, facts->attached);
	own.key_indexes = key_indexes_adopt(applier, facts->key_indexes);
	publish_chosen(applier->link.provenance, objects, own);
	PopActiveSnapshot();
}
