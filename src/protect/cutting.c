/*
 * cutting.c
 *		Which parts of a table's definition an extract leaves out.
 *
 * A hidden column's default is a value of that column, so it is always cut, and with it the NOT
 * NULL that it satisfied.  All else is cut only under PRUNEDEPENDENCIES.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "catalog/pg_rewrite.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteSupport.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/clauses.h"
#include "protect/cutting.h"
#include "protect/left_out.h"
#include "protect/protection.h"
#include "util/catalog_rows.h"

void
cutting_note(Cutting *cutting, int start, int end, const char *reason)
{
	ObjectVerdict *cut = palloc(sizeof(ObjectVerdict));

	*cut = *(const ObjectVerdict *) linitial(cutting->verdict->objects);
	cut->included = false;
	cut->rule =
		psprintf("%scut %.*s: %s", cutting->extract->options.prunes ? "PRUNEDEPENDENCIES " : "",
				 end - start, cutting->statement->text + start, reason);
	cutting->verdict->objects = lappend(cutting->verdict->objects, cut);
}

static const char *
reason_in_column(const TableRules *rules, const char *name)
{
	return name && rows_hide(rules, name) ? psprintf("column \"%s\" is withheld or masked", name)
										  : NULL;
}

static const char *
reason_in_names(const TableRules *rules, List *names)
{
	foreach_node (String, name, names)
		if (rows_hide(rules, strVal(name)))
			return reason_in_column(rules, strVal(name));
	return NULL;
}

static const char *
reason_in_expression(const Cutting *cutting, Node *expression)
{
	foreach_ptr (const char, name, ddl_column_names(expression))
		if (rows_hide(cutting->rules, name))
			return reason_in_column(cutting->rules, name);
	return NULL;
}

const char *
cutting_reason_for_index(const Cutting *cutting, List *elements, Node *condition)
{
	const char *reason = reason_in_expression(cutting, condition);

	foreach_node (IndexElem, element, elements)
		if (reason == NULL)
			reason = element->name ? reason_in_column(cutting->rules, element->name)
								   : reason_in_expression(cutting, element->expr);
	return reason;
}

/* The names in one command, bound as they were in the whole statement. */
static Outline *
outline_of_command(const Cutting *cutting, AlterTableCmd *command)
{
	AlterTableStmt *alter = makeNode(AlterTableStmt);
	Outline *outline;

	alter->relation = copyObject(cutting->table->range);
	alter->objtype = OBJECT_TABLE;
	alter->cmds = list_make1(copyObject(command));
	outline = outline_of((Node *) alter, cutting->statement->names->user);
	outline_bind_from(outline, cutting->statement->names);
	return outline;
}

static const char *
reason_in_outline(const Cutting *cutting, const Outline *outline)
{
	return left_out_names(cutting->extract, cutting->statement->names, outline, 1,
						  list_length(outline->slots));
}

static const char *
reason_in_referenced(const Cutting *cutting, const Constraint *key)
{
	const NameSlot *slot = NULL;
	const TableRules *rules;
	const char *reason;
	Oid relid;

	foreach_ptr (const NameSlot, named, cutting->statement->outline->slots)
		slot = named->range == key->pktable ? named : slot;
	if (slot == NULL || slot->entry == NULL)
		return NULL;
	relid = left_out_relation(slot);
	rules = OidIsValid(relid) ? protection_of(cutting->extract, relid) : cutting->rules;
	if ((reason = left_out_rows(rules, (QualifiedName){slot->entry->schema, slot->name})) != NULL)
		return reason;
	if (key->pk_attrs != NIL)
		return reason_in_names(rules, key->pk_attrs);
	if (!OidIsValid(relid))
		return cutting->has_lost_key ? "the key that it refers to is cut" : NULL;
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							  Anum_pg_constraint_conrelid, relid))
		if (((Form_pg_constraint) GETSTRUCT(row))->contype == CONSTRAINT_PRIMARY)
			reason = left_out_object(cutting->extract, ConstraintRelationId,
									 ((Form_pg_constraint) GETSTRUCT(row))->oid);
	return reason;
}

/* An identity that stays needs its NOT NULL, and fills the column on the target. */
static const char *
reason_for_not_null(const Cutting *cutting, const char *name, const ColumnDef *written)
{
	HeapTuple row =
		OidIsValid(cutting->relid) && name ? SearchSysCacheCopyAttName(cutting->relid, name) : NULL;
	Form_pg_attribute column = row ? (Form_pg_attribute) GETSTRUCT(row) : NULL;

	if (column && column->attidentity && !cutting->extract->options.prunes)
		return NULL;
	if (cutting->extract->options.prunes || (column && column->atthasdef) ||
		(written && ddl_column_default(written)))
		return reason_in_column(cutting->rules, name);
	return NULL;
}

static const char *
reason_in_constrained(const Cutting *cutting, const Constraint *constraint, const ColumnDef *column)
{
	const char *reason = reason_in_names(
		cutting->rules, list_concat(list_concat_copy(constraint->keys, constraint->including),
									constraint->fk_attrs));
	List *elements = NIL;

	if (constraint->contype == CONSTR_CHECK)
		return reason_in_expression(cutting, constraint->raw_expr);
	foreach_ptr (List, pair, constraint->exclusions)
		elements = lappend(elements, linitial(pair));
	reason = reason ? reason : reason_in_column(cutting->rules, column ? column->colname : NULL);
	return reason ? reason : cutting_reason_for_index(cutting, elements, constraint->where_clause);
}

const char *
cutting_reason_for_constraint(Cutting *cutting, Constraint *constraint, const ColumnDef *column)
{
	ConstrType kind = constraint->contype;
	bool is_key = kind == CONSTR_PRIMARY || kind == CONSTR_UNIQUE;
	const char *reason =
		kind == CONSTR_DEFAULT ? reason_in_column(cutting->rules, column->colname) : NULL;

	if (kind == CONSTR_IDENTITY && cutting->extract->options.prunes)
		return reason_in_column(cutting->rules, column->colname);
	if (kind == CONSTR_NOTNULL)
		return reason_for_not_null(
			cutting, column ? column->colname : strVal(linitial(constraint->keys)), column);
	if (reason != NULL || !cutting->extract->options.prunes ||
		!(is_key || kind == CONSTR_DEFAULT || kind == CONSTR_CHECK || kind == CONSTR_EXCLUSION ||
		  kind == CONSTR_FOREIGN))
		return reason;
	if (kind != CONSTR_DEFAULT)
		reason = reason_in_constrained(cutting, constraint, column);
	if (reason == NULL && kind == CONSTR_FOREIGN)
		reason = reason_in_referenced(cutting, constraint);
	if (reason == NULL)
		reason = reason_in_outline(
			cutting, outline_of_command(cutting, &(AlterTableCmd){T_AlterTableCmd, AT_AddConstraint,
																  .def = (Node *) constraint}));
	cutting->has_lost_key |= is_key && reason != NULL;
	return reason;
}

const char *
cutting_reason_for_command(Cutting *cutting, AlterTableCmd *command)
{
	bool prunes = cutting->extract->options.prunes;

	switch (command->subtype)
	{
		case AT_AddConstraint:
			return cutting_reason_for_constraint(cutting, castNode(Constraint, command->def), NULL);
		case AT_SetNotNull:
			return reason_for_not_null(cutting, command->name, NULL);
		case AT_AddIdentity:
		case AT_SetIdentity:
			return prunes ? reason_in_column(cutting->rules, command->name) : NULL;
		case AT_ColumnDefault:
			if (command->def != NULL && rows_hide(cutting->rules, command->name))
				return reason_in_column(cutting->rules, command->name);
			break;
		case AT_EnableRule:
		case AT_EnableAlwaysRule:
		case AT_EnableReplicaRule:
		case AT_DisableRule:
			return prunes ? left_out_object(cutting->extract, RewriteRelationId,
											get_rewrite_oid(cutting->relid, command->name, true))
						  : NULL;
		case AT_AddColumn:
		case AT_AlterColumnType:
			return NULL;
		default:
			break;
	}
	return prunes ? reason_in_outline(cutting, outline_of_command(cutting, command)) : NULL;
}
