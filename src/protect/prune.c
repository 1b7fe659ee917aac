/*
 * prune.c
 *		Taking out of a statement what an extract must not send, or its target could not run.
 *
 * CREATE TABLE and ALTER TABLE lose single constraints and commands.  Any other statement is left
 * out for each object that depends on something left out.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "protect/cutting.h"
#include "protect/left_out.h"
#include "protect/protection.h"
#include "protect/prune.h"
#include "util/text.h"

/* The tokens of one item in a list. */
typedef struct Item
{
	int first;
	int last;
} Item;

static const NameSlot *
table_of(const DdlStatement *statement)
{
	const NameSlot *own = ((const DdlSubject *) linitial(statement->outline->subjects))->own;

	return own->owner ? own->owner : own;
}

/* A generated column is withheld for what it is, so one that takes its name need not be. */
static const TableRules *
without_dropped(const RuleSet *extract, Oid relid, const TableRules *rules, const Node *tree)
{
	TableRules *rest = memcpy(palloc(sizeof(TableRules)), rules, sizeof(TableRules));

	foreach_node (AlterTableCmd, command,
				  IsA(tree, AlterTableStmt) ? ((const AlterTableStmt *) tree)->cmds : NIL)
		if (command->subtype == AT_DropColumn && text_is_listed(rest->colsexcept, command->name) &&
			!rows_hide(
				protection_under(extract, ddl_source_table(relid), protection_parents(relid)),
				command->name))
			rest->colsexcept = list_delete_nth_cell(list_copy(rest->colsexcept),
													name_position(rest->colsexcept, command->name));
	return rest;
}

const TableRules *
prune_rules_of(const RuleSet *extract, const DdlStatement *statement)
{
	const DdlObject *object = linitial(statement->objects);
	const NameSlot *table = table_of(statement);
	Oid relid = table->kind == NAME_RELATION ? left_out_relation(table) : InvalidOid;
	const TableRules *rules = OidIsValid(relid) ? protection_of(extract, relid) : NULL;
	List *inherited = IsA(statement->tree, CreateStmt)
						  ? ((const CreateStmt *) statement->tree)->inhRelations
						  : NIL;
	List *parents = NIL;

	if (rules != NULL)
		return without_dropped(extract, relid, rules, statement->tree);
	foreach_ptr (const NameSlot, slot, statement->outline->slots)
		if (list_member_ptr(inherited, slot->range) && OidIsValid(left_out_relation(slot)))
			parents = lappend_oid(parents, left_out_relation(slot));
	return protection_under(
		extract, &(SourceTable){statement->names->database, object->base, object->ancestors},
		parents);
}

static Item
item_from(const SqlTokens *tokens, int first)
{
	int index = first;

	for (int depth = 0; index < tokens->count; index++)
	{
		if (tokens_match(tokens, index, "(") || tokens_match(tokens, index, "["))
			depth++;
		else if (tokens_match(tokens, index, ")") || tokens_match(tokens, index, "]"))
			depth--;
		if (depth < 0 || (depth == 0 && tokens_match(tokens, index, ",")))
			break;
	}
	return (Item){first, index - 1};
}

static bool
is_attribute(const Constraint *constraint)
{
	return constraint->contype > CONSTR_FOREIGN;
}

/* A column's constraint takes the DEFERRABLE after it along, but not a COLLATE. */
static void
cut_column(Cutting *cutting, const SqlTokens *tokens, Item item, const ColumnDef *column)
{
	const char *reason = NULL;

	foreach_node (Constraint, constraint, column->constraints)
	{
		int next = foreach_current_index(constraint) + 1;
		int end =
			next < list_length(column->constraints)
				? tokens_at(tokens, list_nth_node(Constraint, column->constraints, next)->location)
				: item.last + 1;
		int collation = column->collClause ? tokens_at(tokens, column->collClause->location) : -1;
		int first = tokens_at(tokens, constraint->location);

		if (!is_attribute(constraint))
			reason = cutting_reason_for_constraint(cutting, constraint, column);
		if (reason == NULL)
			continue;
		end = tokens->items[(collation > first && collation < end ? collation : end) - 1].end;
		cutting->edits = edits_add(cutting->edits, tokens->items[first - 1].end, end, " ");
		if (!is_attribute(constraint))
			cutting_note(cutting, constraint->location, end, reason);
	}
}

/* A constant in USING could be the column's new value. */
static void
cut_conversion(Cutting *cutting, const SqlTokens *tokens, Item item, const AlterTableCmd *command)
{
	bool has_constant = false;
	int start = item.last + 1;

	if (!rows_hide(cutting->rules, command->name))
		return;
	for (int i = item.first; i <= item.last; i++)
	{
		if (start > item.last && tokens_match(tokens, i, "using"))
			start = i;
		has_constant |=
			i > start &&
			(tokens->items[i].kind == SQL_STRING ||
			 (isdigit((unsigned char) tokens->text[tokens->items[i].start]) &&
			  ddl_column_references(castNode(ColumnDef, command->def)->raw_default) == NIL));
	}
	if (!has_constant)
		return;
	cutting->edits = edits_add(cutting->edits, tokens->items[start].start,
							   tokens->items[item.last].end, "USING NULL");
	cutting_note(cutting, tokens->items[start].start, tokens->items[item.last].end,
				 psprintf("column \"%s\" is withheld or masked", command->name));
}

/* Returns why the whole item is cut, or NULL. */
static const char *
cut_item(Cutting *cutting, const SqlTokens *tokens, Item item, Node *node)
{
	AlterTableCmd *command = IsA(node, AlterTableCmd) ? (AlterTableCmd *) node : NULL;

	if (IsA(node, ColumnDef) || (command && command->subtype == AT_AddColumn))
		cut_column(cutting, tokens, item, castNode(ColumnDef, command ? command->def : node));
	else if (command && command->subtype == AT_AlterColumnType)
		cut_conversion(cutting, tokens, item, command);
	else if (command && command->subtype == AT_DropIdentity && !command->missing_ok &&
			 rows_hide(cutting->rules, command->name))
		cutting->edits = edits_add(cutting->edits, tokens->items[item.last].start,
								   tokens->items[item.last].end, "IDENTITY IF EXISTS");
	else if (command)
		return cutting_reason_for_command(cutting, command);
	return IsA(node, Constraint) ? cutting_reason_for_constraint(cutting, (Constraint *) node, NULL)
								 : NULL;
}

/* A primary key that is cut has still made its other columns NOT NULL.  Returns those. */
static List *
required_by(const Cutting *cutting, const Node *node)
{
	const Node *part = IsA(node, AlterTableCmd) ? ((const AlterTableCmd *) node)->def : node;
	const Constraint *key = part && IsA(part, Constraint) ? (const Constraint *) part : NULL;
	List *names = NIL;

	foreach_node (String, name, key && key->contype == CONSTR_PRIMARY ? key->keys : NIL)
		if (!rows_hide(cutting->rules, strVal(name)))
			names = lappend(names, strVal(name));
	return names;
}

static const char *
not_null_commands(List *columns)
{
	StringInfo text = makeStringInfo();

	foreach_ptr (const char, name, columns)
		appendStringInfo(text, "%sALTER %s SET NOT NULL", text->len ? ", " : "",
						 quote_identifier(name));
	return text->data;
}

/* Returns whether any item stays. */
static bool
cut_list(Cutting *cutting, const SqlTokens *tokens, int first, List *nodes)
{
	bool keeps_any = false;

	foreach_ptr (Node, node, nodes)
	{
		Item item = item_from(tokens, first);
		const char *reason = cut_item(cutting, tokens, item, node);
		bool is_last = foreach_current_index(node) == list_length(nodes) - 1;
		List *required = reason ? required_by(cutting, node) : NIL;
		bool is_replaced = required != NIL && IsA(node, AlterTableCmd);

		first = item.last + 2;
		keeps_any |= reason == NULL || is_replaced;
		if (reason == NULL)
			continue;
		cutting->required = list_concat(cutting->required, required);
		cutting->edits = edits_add(
			cutting->edits, tokens->items[item.first - (keeps_any && !is_replaced ? 1 : 0)].start,
			tokens->items[item.last + (keeps_any || is_last ? 0 : 1)].end,
			is_replaced ? not_null_commands(required) : "");
		cutting_note(cutting, tokens->items[item.first].start, tokens->items[item.last].end,
					 reason);
	}
	return keeps_any;
}

/* The token after a table's name, and after the "*" or ")" that ALTER TABLE allows there. */
static int
after_name(const SqlTokens *tokens, const RangeVar *name)
{
	int index = tokens_at(tokens, name->location) + 1;

	while (tokens_match(tokens, index, "."))
		index += 2;
	return index + (tokens_match(tokens, index, "*") || tokens_match(tokens, index, ")") ? 1 : 0);
}

/* The parenthesis that opens the columns of a CREATE TABLE. */
static int
list_start(const SqlTokens *tokens, const CreateStmt *create)
{
	int index = after_name(tokens, create->relation);

	while (index < tokens->count && !tokens_match(tokens, index, "("))
		index++;
	return index;
}

static const char *
with_not_null(const char *text, List *columns)
{
	const CreateStmt *create = (const CreateStmt *) ddl_parse(text);
	const SqlTokens *tokens = tokens_scan(text);
	Item item = {.last = list_start(tokens, create) - 1};
	List *edits = NIL;

	foreach_ptr (const Node, node, create->tableElts)
	{
		item = item_from(tokens, item.last + 2);
		if (IsA(node, ColumnDef) && text_is_listed(columns, ((const ColumnDef *) node)->colname))
			edits = edits_add(edits, tokens->items[item.last].end, tokens->items[item.last].end,
							  " NOT NULL");
	}
	return edits_apply(text, edits);
}

static const DdlStatement *
cut_table(Cutting *cutting)
{
	const DdlStatement *statement = cutting->statement;
	const SqlTokens *tokens = tokens_scan(statement->text);
	const char *text;

	if (IsA(statement->tree, CreateStmt))
	{
		const CreateStmt *create = (const CreateStmt *) statement->tree;
		int first = list_start(tokens, create);

		if (!cut_list(cutting, tokens, first + 1, create->tableElts) && cutting->edits != NIL &&
			(create->partbound || create->ofTypename))
			cutting->edits = edits_add(NIL, tokens->items[first].start,
									   tokens->items[tokens_partner(tokens, first)].end, "");
	}
	else if (!cut_list(cutting, tokens, after_name(tokens, cutting->table->range),
					   ((AlterTableStmt *) statement->tree)->cmds))
		cutting->verdict->objects = list_delete_first(cutting->verdict->objects);
	if (cutting->edits == NIL || !verdict_passes(cutting->verdict))
		return NULL;
	text = edits_apply(statement->text, cutting->edits);
	if (IsA(statement->tree, CreateStmt) && cutting->required != NIL)
		text = with_not_null(text, cutting->required);
	return ddl_describe_from(text, statement->names);
}

static const char *
reason_for_object(const Cutting *cutting, int position, bool has_parts)
{
	const DdlStatement *statement = cutting->statement;
	const Outline *outline = statement->outline;
	const IndexStmt *index =
		IsA(statement->tree, IndexStmt) ? (const IndexStmt *) statement->tree : NULL;
	int first =
		position > 0 ? ((const DdlSubject *) list_nth(outline->subjects, position))->first_slot : 0;
	int end = position + 1 < list_length(outline->subjects)
				  ? ((const DdlSubject *) list_nth(outline->subjects, position + 1))->first_slot
				  : list_length(outline->slots);
	const char *reason;

	if (has_parts)
	{
		first = cutting->table->number;
		end = first + 1;
	}
	reason = left_out_names(cutting->extract, statement->names, outline, first, end);
	if (reason == NULL && index && index->unique)
		reason = cutting_reason_for_index(
			cutting, list_concat_copy(index->indexParams, index->indexIncludingParams),
			index->whereClause);
	return reason;
}

static bool
makes_table(const DdlStatement *statement)
{
	return strcmp(((const DdlObject *) linitial(statement->objects))->objtype, "TABLE") == 0 &&
		   strcmp(((const DdlObject *) linitial(statement->objects))->optype, "CREATE") == 0;
}

/* The target may have the view as it was, and from now on it counts as left out. */
static const DdlStatement *
drop_replaced_view(Cutting *cutting, const char *reason)
{
	const DdlObject *view = linitial(cutting->statement->objects);
	const char *text = psprintf("DROP VIEW IF EXISTS %s CASCADE", relation_label(view->name));

	cutting_note(cutting, 0, (int) strlen(cutting->statement->text), reason);
	return ddl_describe(text, ddl_parse(text));
}

const DdlStatement *
prune_statement(const RuleSet *extract, Verdict *verdict)
{
	const DdlStatement *statement = verdict->statement;
	Cutting cutting = {extract, verdict, statement};
	const Node *tree = statement->tree;
	bool has_parts;

	if (!(extract->options.prunes || extract->options.protects) || !verdict_passes(verdict))
		return NULL;
	cutting.table = table_of(statement);
	has_parts = IsA(tree, CreateStmt) ||
				(IsA(tree, AlterTableStmt) &&
				 strcmp(((const DdlObject *) linitial(statement->objects))->objtype, "TABLE") == 0);
	if (has_parts || IsA(tree, IndexStmt) || IsA(tree, ViewStmt))
	{
		cutting.relid = left_out_relation(cutting.table);
		cutting.rules = prune_rules_of(extract, statement);
	}
	foreach_ptr (ObjectVerdict, judged,
				 extract->options.prunes && !makes_table(statement) ? verdict->objects : NIL)
	{
		const char *reason = judged->included
								 ? reason_for_object(&cutting, judged->source->position, has_parts)
								 : NULL;

		if (reason == NULL)
			continue;
		if (IsA(tree, ViewStmt) && ((const ViewStmt *) tree)->replace &&
			OidIsValid(cutting.relid) && !verdict->is_of_load)
			return drop_replaced_view(&cutting, reason);
		judged->included = false;
		judged->rule = psprintf("PRUNEDEPENDENCIES: %s", reason);
	}
	return has_parts && verdict_passes(verdict) ? cut_table(&cutting) : NULL;
}
