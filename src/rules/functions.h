/*
 * functions.h
 *		The functions of WHERE, FILTER and COLMAP.
 */
#ifndef DDLGATE_RULES_FUNCTIONS_H
#define DDLGATE_RULES_FUNCTIONS_H

#include "nodes/pg_list.h"

/* What an argument is read as. */
#define ARGUMENT_TEXT 't'
#define ARGUMENT_NUMBER 'n'
#define ARGUMENT_INTEGER 'i'
#define ARGUMENT_CONDITION 'b'
#define ARGUMENT_BYTES 'y'
#define ARGUMENT_VALUE 'v'	/* as it is */
#define ARGUMENT_COLUMN 'c' /* these three must be written as such */
#define ARGUMENT_STRING 's'
#define ARGUMENT_WORD 'w'

typedef struct RowFunction
{
	const char *name;
	const char *arguments;
	int least;
	int repeated;	   /* so many of the last may come again, any number of times */
	Oid result;		   /* BOOLOID for a condition, which is 1 or 0 as a value */
	const char *sql;   /* with %1 for the first argument; NULL if project/calls.c makes it */
	const char *words; /* that an argument may be, each between blanks */
} RowFunction;

/* NULL if there is none of that name, which is in upper case. */
extern const RowFunction *function_find(const char *name);
extern List *function_names(void);

/* Why one of GoldenGate's functions is refused; else NULL. */
extern const char *function_refusal(const char *name);

/* The kind of an argument, counted from 0; '\0' if there are not so many. */
extern char function_argument(const RowFunction *function, int number);
extern bool function_takes(const RowFunction *function, int count);

#endif
