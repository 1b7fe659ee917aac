/*
 * ddl_further.c
 *		What a statement means for the targets of further MAP lines.
 *
 * They follow their source's name, owner and columns, and nothing else. A history gets no key
 * and no NOT NULL, keeps a column that is dropped, and changes a type only to one that holds its
 * past too.  All of it runs as the statement's own role.
 */
#include "postgres.h"

#include "apply/lines/history_table.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "apply/ddl/ddl_job.h"
#include "apply/rows/row_contents.h"
#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "rules/compiled.h"
#include "rules/row_rules.h"

typedef struct Follower
{
	const DdlJob *job;
	TreeRunner run;
	const TableRules *rules;
	Oid relid;
} Follower;

static RangeVar *
name_of(QualifiedName name)
{
	return makeRangeVar(pstrdup(name.schema), pstrdup(name.name), -1);
}

static void
alter(const Follower *follower, const char *commands)
{
	follower->run(follower->job,
				  ddl_parse(psprintf("ALTER TABLE %s %s", relation_label(follower->rules->target),
									 commands)));
}

static bool
has_column(const Follower *follower, const char *name)
{
	return get_attnum(follower->relid, name) != InvalidAttrNumber;
}

static TypeName *
without_serial(TypeName *type)
{
	static const char *const serials[][2] = {{"smallserial", "int2"}, {"serial2", "int2"},
											 {"serial", "int4"},	  {"serial4", "int4"},
											 {"bigserial", "int8"},	  {"serial8", "int8"}};

	for (size_t i = 0; list_length(type->names) == 1 && i < lengthof(serials); i++)
		if (strcmp(strVal(linitial(type->names)), serials[i][0]) == 0)
			return makeTypeNameFromNameList(
				list_make2(makeString("pg_catalog"), makeString(pstrdup(serials[i][1]))));
	return type;
}

/* A domain could refuse the nulls of a history, or be dropped from under it. */
static const char *
history_type(TypeName *written)
{
	Oid type;
	int32 typmod;

	typenameTypeIdAndMod(NULL, without_serial(written), &type, &typmod);
	type = getBaseTypeAndTypmod(type, &typmod);
	return type >= FirstNormalObjectId ? "pg_catalog.text" : format_type_with_typemod(type, typmod);
}

static void
widen(const Follower *follower, const char *column, const char *wanted)
{
	Oid type;
	int32 typmod;
	const char *command;

	typenameTypeIdAndMod(
		NULL, ((const TypeCast *) term_parse_sql(psprintf("NULL::%s", wanted)))->typeName, &type,
		&typmod);
	if ((command = history_widening(follower->relid, column, type, typmod)) != NULL)
		alter(follower, command);
}

static void
add_to_history(const Follower *follower, const char *column, const char *type)
{
	if (rows_map_for(follower->rules, column) != NULL && has_column(follower, column))
		return;
	if (has_column(follower, column))
		widen(follower, column, type);
	else
		alter(follower, psprintf("ADD %s %s", quote_identifier(column), type));
}

static void
alter_history(const Follower *follower, const AlterTableCmd *command)
{
	const ColumnDef *column = (const ColumnDef *) command->def;

	if (command->subtype == AT_AddColumn)
		add_to_history(follower, column->colname, history_type(column->typeName));
	else if (command->subtype == AT_AlterColumnType && has_column(follower, command->name))
		add_to_history(follower, command->name, history_type(column->typeName));
	else if ((command->subtype == AT_DropColumn || command->subtype == AT_DropNotNull) &&
			 has_column(follower, command->name))
		alter(follower, psprintf("ALTER %s DROP NOT NULL", quote_identifier(command->name)));
}

static bool
has_primary_key(Oid relid)
{
	Relation table = RelationIdGetRelation(relid);
	bool found;

	list_free(RelationGetIndexList(table));
	found = OidIsValid(table->rd_pkindex);
	RelationClose(table);
	return found;
}

/* Its other constraints have names, which the first table has taken. */
static List *
value_constraints(List *constraints)
{
	List *kept = NIL;

	foreach_node (Constraint, constraint, constraints)
		if (constraint->contype == CONSTR_DEFAULT || constraint->contype == CONSTR_GENERATED ||
			constraint->contype == CONSTR_IDENTITY)
			kept = lappend(kept, constraint);
	return kept;
}

/* Leaves of a command what a copy takes.  What has been done by hand is not done again. */
static bool
is_for_copy(const Follower *follower, AlterTableCmd *command)
{
	ColumnDef *column = (ColumnDef *) command->def;
	Constraint *key = (Constraint *) command->def;

	switch (command->subtype)
	{
		case AT_AddColumn:
			column->constraints = value_constraints(column->constraints);
			return !has_column(follower, column->colname) ||
				   ddl_subcommand(follower->job->tree, AT_DropColumn);
		case AT_AddConstraint:
			key->conname = NULL;
			return key->contype == CONSTR_PRIMARY && key->keys != NIL &&
				   !has_primary_key(follower->relid);
		case AT_AlterColumnType:
		case AT_DropColumn:
		case AT_DropNotNull:
		case AT_DropExpression:
			return has_column(follower, command->name);
		default:
			return false;
	}
}

static bool
computes_values(const AlterTableCmd *command)
{
	ColumnDef *column = (ColumnDef *) command->def;

	if (command->subtype == AT_AddColumn)
		return column->constraints != NIL || without_serial(column->typeName) != column->typeName;
	return command->subtype == AT_AlterColumnType && column->raw_default != NULL;
}

static void
alter_copy(const Follower *follower, const AlterTableStmt *original)
{
	AlterTableStmt *tree = copyObject(unconstify(AlterTableStmt *, original));
	List *follow_ups;

	tree->relation = name_of(follower->rules->target);
	foreach_node (AlterTableCmd, command, tree->cmds)
	{
		if (!is_for_copy(follower, command))
			tree->cmds = foreach_delete_current(tree->cmds, command);
		else if (follower->job->facts->rewritten != NIL && computes_values(command) &&
				 contents_exist(follower->relid))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"the values that the source computed cannot be given to table %s, which a further MAP fills",
					relation_label(follower->rules->target)),
				errhint(
					"Add the column to that table by hand, or drop the one that is converted."));
	}
	if (tree->cmds == NIL)
		return;
	follow_ups = adjust_defaults((Node *) tree, follower->job->facts->values);
	foreach_ptr (Node, next, lcons(tree, follow_ups))
		follower->run(follower->job, next);
}

static void
follow_alter(const Follower *follower, const AlterTableStmt *tree)
{
	if (!rows_keep_history(follower->rules))
		alter_copy(follower, tree);
	foreach_node (AlterTableCmd, command, tree->cmds)
	{
		if (command->subtype == AT_ChangeOwner)
			alter(follower,
				  psprintf("OWNER TO %s", quote_identifier(get_rolespec_name(command->newowner))));
		else if (rows_keep_history(follower->rules))
			alter_history(follower, command);
	}
}

static void
add_columns_of(const Follower *follower, Oid model)
{
	Relation table = RelationIdGetRelation(model);
	TupleDesc columns = CreateTupleDescCopy(RelationGetDescr(table));

	RelationClose(table);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped)
			add_to_history(follower, NameStr(column->attname),
						   history_type(makeTypeNameFromOid(column->atttypid, column->atttypmod)));
	}
}

static void
add_written_columns(const Follower *follower, const CreateStmt *tree)
{
	if (tree->ofTypename != NULL)
		add_columns_of(follower, typeidTypeRelid(typenameTypeId(NULL, tree->ofTypename)));
	foreach_ptr (Node, element, list_concat_copy(tree->inhRelations, tree->tableElts))
	{
		if (IsA(element, ColumnDef) && ((ColumnDef *) element)->typeName != NULL)
			add_to_history(follower, ((ColumnDef *) element)->colname,
						   history_type(((ColumnDef *) element)->typeName));
		else if (IsA(element, RangeVar) || IsA(element, TableLikeClause))
			add_columns_of(follower, RangeVarGetRelid(IsA(element, RangeVar)
														  ? (RangeVar *) element
														  : ((TableLikeClause *) element)->relation,
													  AccessShareLock, false));
	}
}

/* first is the table that the statement has made, or InvalidOid. */
static void
follow_create(Follower *follower, Oid first)
{
	bool is_copy = !rows_keep_history(follower->rules);

	if (!OidIsValid(follower->relid))
	{
		if (!OidIsValid(get_namespace_oid(follower->rules->target.schema, true)))
			follower->run(follower->job,
						  ddl_parse(psprintf("CREATE SCHEMA %s",
											 quote_identifier(follower->rules->target.schema))));
		follower->run(
			follower->job,
			ddl_parse(psprintf("CREATE TABLE %s (%s)", relation_label(follower->rules->target),
							   is_copy && OidIsValid(first)
								   ? psprintf("LIKE %s INCLUDING INDEXES",
											  relation_label(ddl_source_table(first)->name))
								   : "")));
		follower->relid = relation_named(follower->rules->target);
		history_note_made(follower->relid);
	}
	if (!is_copy && OidIsValid(first))
		add_columns_of(follower, first);
	else if (!is_copy && IsA(follower->job->tree, CreateStmt))
		add_written_columns(follower, (const CreateStmt *) follower->job->tree);
	foreach_ptr (const ColumnMap, map, follower->rules->colmap)
		if (!has_column(follower, map->target))
			alter(follower, psprintf("ADD %s %s", quote_identifier(map->target),
									 history_stamp_type(map->term)));
}

static void
follow_column_rename(const Follower *follower, const RenameStmt *tree)
{
	if (!has_column(follower, tree->subname) ||
		rows_map_for(follower->rules, tree->subname) != NULL)
		return;
	if (!has_column(follower, tree->newname))
		alter(follower, psprintf("RENAME %s TO %s", quote_identifier(tree->subname),
								 quote_identifier(tree->newname)));
	else if (rows_keep_history(follower->rules))
		add_to_history(follower, tree->newname,
					   format_type_be_qualified(get_atttype(
						   follower->relid, get_attnum(follower->relid, tree->subname))));
}

/* It takes the name that a line gives the table now, unless that is an earlier table's history. */
static void
follow_table_rename(const Follower *follower, const SourceTable *renamed)
{
	foreach_ptr (const TableRules, rules, rules_further(follower->job->applier->rules, renamed))
		if (rules->colmap == follower->rules->colmap &&
			rules->inserts_all == follower->rules->inserts_all &&
			strcmp(rules->target.schema, follower->rules->target.schema) == 0 &&
			!OidIsValid(relation_named(rules->target)))
		{
			alter(follower, psprintf("RENAME TO %s", quote_identifier(rules->target.name)));
			return;
		}
}

static void
follow(Follower *follower, const ObjectVerdict *judged)
{
	const DdlJob *job = follower->job;
	const RenameStmt *rename = IsA(job->tree, RenameStmt) ? (const RenameStmt *) job->tree : NULL;

	if (strcmp(judged->source->optype, "CREATE") == 0)
		follow_create(follower,
					  job->has_only_history ? InvalidOid : relation_named(judged->object->base));
	else if (!OidIsValid(follower->relid))
		return;
	else if (IsA(job->tree, AlterTableStmt))
		follow_alter(follower, (const AlterTableStmt *) job->tree);
	else if (rename && rename->renameType == OBJECT_COLUMN)
		follow_column_rename(follower, rename);
	else if (rename && rename->renameType == OBJECT_TABLE)
		follow_table_rename(follower, &(SourceTable){job->verdict->statement->names->database,
													 judged->source->new_base});
	else if (IsA(job->tree, DropStmt) && !rows_keep_history(follower->rules))
		follower->run(
			job, ddl_parse(psprintf("DROP TABLE %s", relation_label(follower->rules->target))));
}

void
further_follow(const DdlJob *job, TreeRunner run)
{
	const RuleSet *rules = job->applier->rules;

	foreach_ptr (const ObjectVerdict, judged,
				 rules->compiled->has_further ? job->verdict->objects : NIL)
	{
		const DdlObject *object = judged->source;
		SourceTable table = {job->verdict->statement->names->database, object->base,
							 object->ancestors};

		if (!judged->included || judged->scope != SCOPE_MAPPED ||
			strcmp(object->objtype, "TABLE") != 0 || object->base.name == NULL)
			continue;
		PushActiveSnapshot(GetTransactionSnapshot());
		foreach_ptr (const TableRules, line, rules_further(rules, &table))
			if (!line->only_mapped && !line->shares_target && !line->is_of_ancestor &&
				(job->has_only_history ||
				 !same_qualified_name(line->target, rules_for_table(rules, &table)->target)))
				follow(&(Follower){job, run, line, relation_named(line->target)}, judged);
		PopActiveSnapshot();
	}
}
