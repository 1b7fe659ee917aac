/*
 * walk_create.c
 *		The CREATE statements that need more than their row in the policy table.
 */
#include "postgres.h"

#include "ddl/walk.h"
#include "ddl/words.h"

void
walk_create_table(Walk *walk, Node *tree)
{
	CreateStmt *create = (CreateStmt *) tree; /* a foreign table's statement begins with one */
	NameSlot *table = walk_subject(walk, (Node *) create->relation);

	foreach_ptr (RangeVar, range, create->inhRelations)
	{
		NameSlot *parent = slot_of_range(walk, range);

		if (create->partbound)
			table->parent = parent;
	}
	walk_node(walk, create->ofTypename);
	walk_node(walk, create->tableElts);
	walk_node(walk, create->partbound);
	walk->has_created = true;
	walk_node(walk, create->partspec);
	walk->has_created = false;
	walk->outline->borrows_columns |= create->inhRelations || create->ofTypename;
}

static void
walk_filled(Walk *walk, IntoClause *into, Node *query)
{
	walk_subject(walk, (Node *) into->rel);
	walk->scope->ranges = NIL;
	walk->fills_table = walk->objtype == OBJECT_TABLE;
	walk_node(walk, query);
}

void
walk_create_table_as(Walk *walk, Node *tree)
{
	CreateTableAsStmt *create = castNode(CreateTableAsStmt, tree);

	walk->objtype = create->objtype;
	walk_filled(walk, create->into, create->query);
}

/* The INTO of a set operation stands in its leftmost query. */
IntoClause *
select_into(const SelectStmt *select)
{
	while (select->larg)
		select = select->larg;
	return select->intoClause;
}

void
walk_select_into(Walk *walk, Node *tree)
{
	walk_filled(walk, select_into(castNode(SelectStmt, tree)), tree);
}

/* An object whose name the server will choose is judged by its table's name. */
static void
walk_unnamed_subject(Walk *walk, RangeVar *table)
{
	walk_subject(walk, (Node *) table)->creates = false;
	walk->subject->own->implied_schema = NULL;
	walk->subject->unnamed = true;
}

void
walk_create_index(Walk *walk, Node *tree)
{
	IndexStmt *index = castNode(IndexStmt, tree);

	if (index->idxname)
		walk_member_subject(walk, NAME_INDEX, index->relation, &index->idxname);
	else
		walk_unnamed_subject(walk, index->relation);
	/* Under IF NOT EXISTS the name may be that of an existing index which the server named. */
	if (index->if_not_exists)
		walk->subject->own->creates = false;
	walk->method = index->accessMethod;
	walk_node(walk, index->indexParams);
	walk->method = NULL;
	walk_node(walk, index->whereClause);
}

void
walk_create_trigger(Walk *walk, Node *tree)
{
	CreateTrigStmt *trigger = castNode(CreateTrigStmt, tree);

	walk_member_subject(walk, NAME_TRIGGER, trigger->relation, &trigger->trigname);
	slot_of_range(walk, trigger->constrrel);
	slot_of_names(walk, NAME_FUNCTION, trigger->funcname, 0)->arity = 0;
	walk_node(walk, trigger->whenClause);
}

void
walk_create_statistics(Walk *walk, Node *tree)
{
	CreateStatsStmt *statistics = castNode(CreateStatsStmt, tree);
	RangeVar *table = linitial(statistics->relations);

	if (!IsA(table, RangeVar))
		table = NULL;
	if (!statistics->defnames && table)
		walk_unnamed_subject(walk, table);
	else
	{
		subject_begin(walk);
		subject_set(walk, slot_of_names(walk, NAME_STATISTICS, statistics->defnames, 0));
		walk->scope->ranges = NIL;
		if (table)
			scope_expose(walk, slot_of_range(walk, table));
	}
	walk_node(walk, statistics->exprs);
}

void
walk_create_schema(Walk *walk, Node *tree)
{
	CreateSchemaStmt *create = castNode(CreateSchemaStmt, tree);
	const char *owner = role_name(walk, create->authrole);
	NameSlot *schema;

	subject_begin(walk);
	schema = create->schemaname ? slot_of_word(walk, NAME_SCHEMA, &create->schemaname)
								: slot_add(walk, NAME_SCHEMA, owner);
	schema->word = &create->schemaname;
	subject_set(walk, schema);

	walk->new_schema = schema->name;
	foreach_ptr (Node, element, create->schemaElts)
		walk_statement(walk, element);
	walk->new_schema = NULL;
}

void
walk_create_function(Walk *walk, Node *tree)
{
	CreateFunctionStmt *create = castNode(CreateFunctionStmt, tree);

	walk->objtype = create->is_procedure ? OBJECT_PROCEDURE : OBJECT_FUNCTION;
	walk_subject(walk, (Node *) create->funcname);
	walk_node(walk, create->parameters);
	walk_node(walk, create->returnType);
	walk_options(walk, OBJECT_FUNCTION, create->options);
	walk_node(walk, create->sql_body);
}

void
walk_create_cast(Walk *walk, Node *tree)
{
	CreateCastStmt *cast = castNode(CreateCastStmt, tree);

	walk_subject(walk, (Node *) list_make2(cast->sourcetype, cast->targettype));
	slot_of_routine(walk, NAME_FUNCTION, cast->func);
}

void
walk_create_transform(Walk *walk, Node *tree)
{
	CreateTransformStmt *transform = castNode(CreateTransformStmt, tree);

	walk_subject(walk, (Node *) list_make2(transform->type_name, makeString(transform->lang)));
	slot_of_routine(walk, NAME_FUNCTION, transform->fromsql);
	slot_of_routine(walk, NAME_FUNCTION, transform->tosql);
}

static void
walk_method_subject(Walk *walk, List *names, const char *method)
{
	subject_begin(walk);
	subject_set(walk, slot_of_names(walk, kind_of_objtype(walk->objtype), names, 0))->method =
		method;
}

void
walk_create_opclass(Walk *walk, Node *tree)
{
	CreateOpClassStmt *create = castNode(CreateOpClassStmt, tree);

	walk_method_subject(walk, create->opclassname, create->amname);
	if (create->opfamilyname)
		slot_of_names(walk, NAME_OPFAMILY, create->opfamilyname, 0)->method = create->amname;
	walk_node(walk, list_make2(create->datatype, create->items));
}

void
walk_opfamily(Walk *walk, Node *tree)
{
	if (IsA(tree, CreateOpFamilyStmt))
		walk_method_subject(walk, ((CreateOpFamilyStmt *) tree)->opfamilyname,
							((CreateOpFamilyStmt *) tree)->amname);
	else
	{
		AlterOpFamilyStmt *alter = castNode(AlterOpFamilyStmt, tree);

		walk_method_subject(walk, alter->opfamilyname, alter->amname);
		walk_node(walk, alter->items);
	}
}

void
walk_import_schema(Walk *walk, Node *tree)
{
	ImportForeignSchemaStmt *import = castNode(ImportForeignSchemaStmt, tree);

	subject_begin(walk)->objtype = OBJTYPE_FOREIGN_SCHEMA;
	subject_set(walk, slot_of_word(walk, NAME_SCHEMA, &import->local_schema));
}
