/*
 * analyze.c
 *		SQL text as an expression over the parameters.
 *
 * An extract evaluates in the output plugin, under a historic snapshot, where only built-in
 * immutable code is safe.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_param.h"

#include "project/analyze.h"

static void
forget_position(void *argument)
{
	errposition(0);
}

Node *
analyze_sql(const Inputs *inputs, const char *sql)
{
	ErrorContextCallback context = {error_context_stack, forget_position, NULL};
	List *types = inputs_types(inputs);
	Oid *array = palloc(list_length(types) * sizeof(Oid));
	ParseState *state = make_parsestate(NULL);
	Node *expression;

	foreach_oid (type, types)
		array[foreach_current_index(type)] = type;
	setup_parse_fixed_parameters(state, array, list_length(types));
	error_context_stack = &context;
	expression = transformExpr(state, term_parse_sql(sql), EXPR_KIND_ALTER_COL_TRANSFORM);
	if (exprType(expression) == UNKNOWNOID)
		expression = coerce_to_specific_type(state, expression, TEXTOID, "@SQL");
	assign_expr_collations(state, expression);
	error_context_stack = context.previous;
	return expression;
}

static bool
is_users_function(Oid function, void *context)
{
	return function >= FirstNormalObjectId;
}

static bool
uses_users_object(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (!IsA(node, List) && !IsA(node, CaseWhen) &&
		(exprType(node) >= FirstNormalObjectId || exprCollation(node) >= FirstNormalObjectId ||
		 exprInputCollation(node) >= FirstNormalObjectId ||
		 check_functions_in_node(node, is_users_function, context)))
		return true;
	return expression_tree_walker(node, uses_users_object, context);
}

typedef struct Spelling
{
	Inputs *inputs;
	List *columns; /* of Fragment */
} Spelling;

static const char *
spell_parameter(const char *column, void *argument)
{
	Spelling *spelling = argument;

	spelling->columns =
		lappend(spelling->columns, inputs_column(spelling->inputs, column, IMAGE_CURRENT));
	return ((const Fragment *) llast(spelling->columns))->value;
}

Fragment *
analyze_users_sql(Inputs *inputs, const char *sql)
{
	Spelling spelling = {inputs};
	const char *spelled = psprintf("%s\n", term_spell_sql(sql, spell_parameter, &spelling));
	Node *expression = analyze_sql(inputs, spelled);
	bool is_mutable = contain_mutable_functions(expression);
	Fragment *fragment;

	if (inputs->shape->side == PROCESS_EXTRACT &&
		(is_mutable || uses_users_object(expression, NULL)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			is_mutable
				? errmsg("on an extract, @SQL may use only immutable functions")
				: errmsg(
					  "on an extract, @SQL may use only built-in functions, operators, types and collations"),
			errhint("A replicat's MAP has no such limit."));
	inputs->varies |= is_mutable;
	inputs->uses_time = true;
	fragment = fragment_create(spelled, exprType(expression), spelling.columns);
	fragment->is_condition = false;
	return fragment;
}
