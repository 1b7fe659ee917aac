/*
 * same_statement.h
 *		Whether two printed definitions mean the same.
 */
#ifndef DDLGATE_COMPARE_SAME_STATEMENT_H
#define DDLGATE_COMPARE_SAME_STATEMENT_H

/* With any_name, an index, constraint or trigger may be called otherwise. */
extern bool same_statement(const char *one, const char *other, bool any_name);

#endif
