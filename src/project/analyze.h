/*
 * analyze.h
 *		SQL text as an expression over the parameters.
 */
#ifndef DDLGATE_PROJECT_ANALYZE_H
#define DDLGATE_PROJECT_ANALYZE_H

#include "project/inputs.h"

extern Node *analyze_sql(const Inputs *inputs, const char *sql);

/* The text of @SQL.  An extract refuses what a publication's row filter would. */
extern Fragment *analyze_users_sql(Inputs *inputs, const char *sql);

#endif
