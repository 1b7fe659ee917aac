/*
 * program.c
 *		One expression, compiled for one table.
 *
 * It becomes SQL, with a parameter for each column that it reads, and the server's executor runs
 * that.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "project/analyze.h"
#include "project/calls.h"
#include "project/program.h"
#include "rules/functions.h"

static Fragment *
compile_constant(const Term *term)
{
	Fragment *constant = term->kind == TERM_NUMBER
							 ? fragment_create(term->text, NUMERICOID, NIL)
							 : fragment_create(quote_literal_cstr(term->text), UNKNOWNOID, NIL);

	constant->term = term;
	return constant;
}

/* WHERE's @PRESENT admits NULL. */
static Fragment *
compile_state_test(const Fragment *operand, const char *symbol, const char *word)
{
	bool is_equal = strcmp(symbol, "=") == 0;
	const char *state = state_of(operand);

	if (strcmp(word, "@NULL") == 0)
		return fragment_create(
			psprintf("%s IS NULL AND %s IS %sNULL", state, operand->value, is_equal ? "" : "NOT "),
			BOOLOID, NIL);
	return fragment_create(
		psprintf("%s IS %sNULL", state, is_equal == (strcmp(word, "@PRESENT") == 0) ? "" : "NOT "),
		BOOLOID, NIL);
}

/* What the left side decides does not depend on the right side, whatever that would do. */
static Fragment *
compile_logic(const Fragment *left, const char *symbol, const Fragment *right)
{
	const char *decides = strcmp(symbol, "AND") == 0 ? "FALSE" : "TRUE";
	Fragment *whole =
		fragment_create(psprintf("%s %s %s", left->value, symbol, right->value), BOOLOID, NIL);

	whole->state =
		state_either(left->state, right->state ? psprintf("(CASE WHEN %s IS NOT %s THEN %s END)",
														  left->value, decides, right->state)
											   : NULL);
	return whole;
}

static Fragment *
compile_operator(const char *symbol, Fragment *left, Fragment *right)
{
	if (right->term != NULL && right->term->kind == TERM_WORD)
		return compile_state_test(left, symbol, right->term->text);
	if (isalpha((unsigned char) symbol[0]))
		return compile_logic(fragment_as(left, ARGUMENT_CONDITION), symbol,
							 fragment_as(right, ARGUMENT_CONDITION));
	if (strchr("<=>", symbol[0]) != NULL)
		return fragment_compare(left, symbol, right);
	left = fragment_as(left, ARGUMENT_NUMBER);
	right = fragment_as(right, ARGUMENT_NUMBER);
	return fragment_create(psprintf("%s(%s %s %s)", symbol[0] == '/' ? "trim_scale" : "",
									left->value, symbol[0] == '\\' ? "%" : symbol, right->value),
						   NUMERICOID, list_make2(left, right));
}

static Fragment *
compile_term(Inputs *inputs, const Term *term)
{
	static const char *const images[] = {
		[IMAGE_BEFORE] = "BEFORE", [IMAGE_AFTER] = "AFTER", [IMAGE_EITHER] = "BEFOREAFTER"};
	List *arguments = NIL;

	check_stack_depth();
	if (term->kind == TERM_COLUMN)
		return inputs_column(inputs, term->text, IMAGE_CURRENT);
	if (term->kind != TERM_CALL && term->kind != TERM_OPERATOR)
		return compile_constant(term);
	for (Image image = IMAGE_BEFORE; image <= IMAGE_EITHER; image++)
		if (term_is(term, TERM_CALL, images[image]))
			return inputs_column(inputs, ((const Term *) linitial(term->arguments))->text, image);
	foreach_ptr (const Term, argument, term->arguments)
		arguments = lappend(arguments, compile_term(inputs, argument));
	if (term->kind == TERM_CALL)
		return call_compile(inputs, term->text, arguments);
	return compile_operator(term->text, linitial(arguments), lsecond(arguments));
}

static int
width_of(TupleDesc columns, const char *name)
{
	for (int i = 0; columns != NULL && name != NULL && i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (namestrcmp(&column->attname, name) == 0 &&
			(column->atttypid == BPCHAROID || column->atttypid == VARCHAROID))
			return Max(column->atttypmod - VARHDRSZ, 0);
	}
	return 0;
}

static ExprState *
prepare(Node *expression)
{
	return ExecInitExpr(expression_planner((Expr *) expression), NULL);
}

Program *
program_compile(const RowShape *shape, const Term *term, const char *target)
{
	Program *program = palloc0(sizeof(Program));
	Inputs *inputs = &program->inputs;
	const Fragment *whole;
	Node *expression;
	Oid output;
	bool varlena;

	*inputs = (Inputs){.shape = shape, .width = width_of(shape->target, target)};
	whole = compile_term(inputs, term);
	if (target == NULL || whole->is_condition)
		whole = fragment_as(whole, target ? ARGUMENT_INTEGER : ARGUMENT_CONDITION);
	expression = analyze_sql(inputs, whole->value);
	program->types = lappend_oid(inputs_types(inputs), exprType(expression));
	if (inputs->uses_time)
		program->types = lappend_oid(program->types, TIMESTAMPTZOID);
	getTypeOutputInfo(exprType(expression), &output, &varlena);
	fmgr_info(output, &program->output);
	program->value = prepare(expression);
	program->state = whole->state ? prepare(analyze_sql(inputs, whole->state)) : NULL;
	program->context = CreateStandaloneExprContext();
	program->context->ecxt_param_list_info = inputs_prepare(inputs);
	return program;
}

ResultKind
program_run(const Program *program, const WireValue *const rows[IMAGE_KINDS], Datum *value)
{
	bool is_missing = inputs_read(&program->inputs, rows, program->context->ecxt_param_list_info);
	bool isnull;

	ResetExprContext(program->context);
	if (program->state != NULL && (is_missing || program->inputs.has_state))
	{
		Datum state = ExecEvalExpr(program->state, program->context, &isnull);

		if (!isnull)
			return DatumGetInt32(state) == pg_strtoint32(STATE_MISSING) ? RESULT_MISSING
																		: RESULT_INVALID;
	}
	*value = ExecEvalExpr(program->value, program->context, &isnull);
	return isnull ? RESULT_NULL : RESULT_VALUE;
}
