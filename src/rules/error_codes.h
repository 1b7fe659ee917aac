/*
 * error_codes.h
 *		The ways in which DDLERROR and REPERROR name an error.
 */
#ifndef DDLGATE_RULES_ERROR_CODES_H
#define DDLGATE_RULES_ERROR_CODES_H

#include "nodes/pg_list.h"

#define MAX_SQLSTATES_PER_CODE 3

/*
 * Read a SQLSTATE, a condition name or an Oracle number into sqlstates, which is all zero.
 * Returns its canonical spelling, or NULL if it is none of those.
 */
extern const char *error_code_parse(const char *text, int sqlstates[MAX_SQLSTATES_PER_CODE]);

extern List *error_condition_names(void);

/* The number that stands for a SQLSTATE, or -1. */
extern int error_oracle_number(int sqlstate);

#endif
