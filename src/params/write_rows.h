/*
 * write_rows.h
 *		Writing a TABLE line.
 */
#ifndef DDLGATE_PARAMS_WRITE_ROWS_H
#define DDLGATE_PARAMS_WRITE_ROWS_H

#include "rules/pattern.h"
#include "rules/rules.h"

/* The line for those tables and that choice of rows and columns. */
extern char *params_table_line(NamePattern tables, const TableRules *rows);

/* The same as a rule to follow all others, between the switches that it needs and their undoing. */
extern char *params_last_table_line(const RuleSet *rules, NamePattern tables,
									const TableRules *rows);

extern const char *params_term(const Term *term);

#endif
