/*
 * program.h
 *		One expression, compiled for one table.
 */
#ifndef DDLGATE_PROJECT_PROGRAM_H
#define DDLGATE_PROJECT_PROGRAM_H

#include "nodes/execnodes.h"

#include "project/inputs.h"

typedef struct Program
{
	Inputs inputs;
	List *types; /* OIDs of those whose text it reads or writes */
	ExprState *value;
	ExprState *state; /* may be NULL */
	ExprContext *context;
	FmgrInfo output;
} Program;

typedef enum ResultKind
{
	RESULT_VALUE,
	RESULT_NULL,
	RESULT_MISSING,
	RESULT_INVALID
} ResultKind;

/* target names the column that takes the result, and is NULL for a filter. */
extern Program *program_compile(const RowShape *shape, const Term *term, const char *target);

/* The value is in the current memory context.  A filter's is a boolean. */
extern ResultKind program_run(const Program *program, const WireValue *const rows[IMAGE_KINDS],
							  Datum *value);

#endif
